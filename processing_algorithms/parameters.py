"""Parameters that several algorithms share, and the engine's options that they stand for."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar, get_args

from qgis.core import (
    Qgis,
    QgsProcessingParameterCrs,
    QgsProcessingParameterDateTime,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterEnum,
    QgsProcessingParameterFeatureSink,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
    QgsProcessingParameterFile,
    QgsProcessingParameterMultipleLayers,
    QgsProcessingParameterNumber,
    QgsPropertyDefinition,
)

from ..jointgap_plugin.inputs import Inputs
from ..jointgap_plugin.text import tr
from ..schema import CLIMATES, Material, Table, TemperatureOf

Parameter = TypeVar("Parameter", bound=QgsProcessingParameterDefinition)

ANY_TABLE = Qgis.ProcessingSourceType.Vector
POLYGONS = Qgis.ProcessingSourceType.VectorPolygon

COMPUTED_PREFIX = "jointgap_given_"

# These may be a value, a field or an expression.
VARYING = ("TEMPERATURE", "EXPANSION_LENGTH", "MATERIAL")
_PLAIN = (
    *("ID_FIELD", "SEARCH_DISTANCE", "LAYER_CRS", "MODEL", "DATE", "TEMPERATURE_OF", "CLIMATE", "HOT", "COLD"),
    *("LEAST_OPENING", "GREATEST_OPENING", "LEAST_OVERLAP", "TEMPERATURE_UNCERTAINTY", "MOSAIC_UNCERTAINTY"),
)


def helped(parameter: Parameter, text: str) -> Parameter:
    parameter.setHelp(text)
    return parameter


def advanced(*parameters: Parameter) -> list[Parameter]:
    for parameter in parameters:
        parameter.setFlags(parameter.flags() | Qgis.ProcessingParameterFlag.Advanced)
    return list(parameters)


def source(
    name: str, label: str, text: str, kind: Qgis.ProcessingSourceType = ANY_TABLE, *, optional: bool = False
) -> QgsProcessingParameterFeatureSource:
    return helped(QgsProcessingParameterFeatureSource(name, label, [kind], optional=optional), text)


def number(
    name: str, label: str, text: str, least: float, most: float, *, whole: bool = False
) -> QgsProcessingParameterNumber:
    kinds = Qgis.ProcessingNumberParameterType
    kind = kinds.Integer if whole else kinds.Double
    parameter = QgsProcessingParameterNumber(name, label, kind, None, True, least, most)
    parameter.setMetadata({"widget_wrapper": {"decimals": 1}})
    return helped(parameter, text)


def choice(name: str, label: str, text: str, options: Sequence[str]) -> QgsProcessingParameterEnum:
    return helped(QgsProcessingParameterEnum(name, label, list(options), optional=True, usesStaticStrings=True), text)


def sink(name: str, label: str, table: Table, *, by_default: bool = True) -> QgsProcessingParameterFeatureSink:
    kinds = Qgis.ProcessingSourceType
    kind = {"MultiPolygon": kinds.VectorPolygon, "LineString": kinds.VectorLine, None: kinds.Vector}[table.geometry]
    parameter = QgsProcessingParameterFeatureSink(name, label, kind, optional=True, createByDefault=by_default)
    parameter.setMetadata({"table": table.name})
    return parameter


def imagery(text: str, *, optional: bool = True) -> QgsProcessingParameterMultipleLayers:
    raster = Qgis.ProcessingSourceType.Raster
    return helped(QgsProcessingParameterMultipleLayers("IMAGERY", tr("Imagery"), raster, optional=optional), text)


def image_folder() -> QgsProcessingParameterFile:
    folder = Qgis.ProcessingFileParameterBehavior.Folder
    parameter = QgsProcessingParameterFile("IMAGE_FOLDER", tr("Folder of images"), folder, optional=True)
    return helped(parameter, tr("Every image in it and below it, besides those chosen as imagery."))


def images(inputs: Inputs) -> list[Path]:
    return inputs.images("IMAGERY") + ([inputs.value("IMAGE_FOLDER")] if "IMAGE_FOLDER" in inputs else [])


def service_pixel() -> QgsProcessingParameterNumber:
    text = tr("The true ground size of a pixel of the imagery behind a WMS or tile layer, which does not tell it.")
    return number("SERVICE_PIXEL", tr("Pixel size of a web service (mm)"), text, 0.1, 1000)


def model(label: str) -> QgsProcessingParameterFile:
    parameter = QgsProcessingParameterFile("MODEL", label, optional=True, fileFilter=tr("JointGap models (*.onnx)"))
    return helped(parameter, tr("A model made by Train a model. Empty: the one that comes with JointGap."))


def bridges(*, optional: bool = True) -> QgsProcessingParameterFeatureSource:
    text = tr("Decks, centre lines or points, in any CRS. Only imagery near them is searched.")
    return source("BRIDGES", tr("Bridges"), text, optional=optional)


def id_field(*, optional: bool = True) -> QgsProcessingParameterField:
    parameter = QgsProcessingParameterField("ID_FIELD", tr("Bridge id field"), None, "BRIDGES", optional=optional)
    return helped(parameter, tr("The field that names each bridge."))


def search_distance() -> QgsProcessingParameterNumber:
    text = tr("How far a joint may lie from its bridge. Not set: 10 m from decks, 30 m from lines, 150 m from points.")
    return number("SEARCH_DISTANCE", tr("Search distance (m)"), text, 0, 5000)


def inventory() -> list[QgsProcessingParameterDefinition]:
    register = tr("One row for each known joint, with its id and engineering data. Last year's joints layer serves.")
    surveys = tr(
        "One row for each image: its time and temperature, and for a line-scan strip its bridge and pixel size."
    )
    crs = QgsProcessingParameterCrs("LAYER_CRS", tr("CRS of tables with coordinates"), optional=True)
    return advanced(
        search_distance(),
        source("REGISTER", tr("Joint register"), register, optional=True),
        source("SURVEYS", tr("Survey table"), surveys, optional=True),
        helped(crs, tr("For bridges or a register that state no CRS, such as a CSV file.")),
    )


def survey(features: str) -> list[QgsProcessingParameterDefinition]:
    """When the images were taken. Fields and expressions are those of the parameter `features`."""
    day = Qgis.ProcessingDateTimeParameterDataType.Date
    date = QgsProcessingParameterDateTime("DATE", tr("Survey date"), day, optional=True)
    text = tr("When the images were taken. Without it there is no forecast.")
    return [
        helped(date, tr("The day on which the images were taken. The survey history needs it.")),
        _varying(number("TEMPERATURE", tr("Temperature during the survey (°C)"), text, -60, 80), features),
    ]


def forecast(features: str) -> list[QgsProcessingParameterDefinition]:
    """What a forecast cannot do without."""
    length = tr("The length of deck that expands into the joint: both sides at a pier. A register's value goes first.")
    measured = tr("Whether the deck or the air was measured. Not set: air, which widens the uncertainty.")
    preset = tr("Design temperatures by material. Or give your own below; there is no default.")
    extreme = tr("Of the deck, not the air. Replaces the preset's value.")
    material = choice("MATERIAL", tr("Deck material"), tr("Sets the thermal expansion."), get_args(Material))
    return [
        choice("TEMPERATURE_OF", tr("Temperature measured on"), measured, get_args(TemperatureOf)),
        _varying(number("EXPANSION_LENGTH", tr("Expansion length (m)"), length, 0.5, 3000), features),
        _varying(material, features),
        choice("CLIMATE", tr("Climate preset"), preset, list(CLIMATES)),
        number("HOT", tr("Hot design temperature (°C)"), extreme, -60, 100),
        number("COLD", tr("Cold design temperature (°C)"), extreme, -80, 80),
    ]


def limits() -> list[QgsProcessingParameterDefinition]:
    widest = tr("For each cell. Not set: 100 mm, or 80 mm for a cell of a modular joint.")
    temperature = tr("95 % bound. Not set: 3 °C for the deck's temperature, 10 °C for the air's.")
    mosaic = tr("95 % bound on what the mosaic's own geometry adds to a width. Not set: 1 mm.")
    return advanced(
        number("LEAST_OPENING", tr("Least allowed opening (mm)"), tr("For each cell. Not set: 0 mm."), 0, 2000),
        number("GREATEST_OPENING", tr("Greatest allowed opening (mm)"), widest, 0, 2000),
        number("LEAST_OVERLAP", tr("Least allowed finger overlap (mm)"), tr("Not set: 38 mm."), 0, 2000),
        number("TEMPERATURE_UNCERTAINTY", tr("Temperature uncertainty (°C)"), temperature, 0, 50),
        number("MOSAIC_UNCERTAINTY", tr("Mosaic uncertainty (mm)"), mosaic, 0, 2000),
    )


def shared_options(inputs: Inputs) -> dict[str, Any]:
    """The engine's options for those of this module's parameters that are given.

    Fields and expressions are worked out here, and reach the engine as further columns of the joints or the bridges.
    """
    options = {name.lower(): inputs.value(name) for name in (*_PLAIN, *VARYING)}
    computed = {COMPUTED_PREFIX + name.lower(): name for name in VARYING if inputs.varies(name)}
    options |= {name.lower(): column for column, name in computed.items()}
    for name in ("BRIDGES", "REGISTER", "SURVEYS", "JOINTS", "GAPS"):
        only = options["id_field"] if name == "BRIDGES" else None
        own = {column: parameter for column, parameter in computed.items() if inputs.subject_of(parameter) == name}
        options[name.lower()] = inputs.table(name, only, own)
    return options


def _varying(parameter: Parameter, features: str) -> Parameter:
    templates = QgsPropertyDefinition.StandardPropertyTemplate
    template = templates.Double if parameter.type() == "number" else templates.String
    parameter.setIsDynamic(True)
    parameter.setDynamicPropertyDefinition(QgsPropertyDefinition(parameter.name(), parameter.description(), template))
    parameter.setDynamicLayerParameterName(features)
    return parameter
