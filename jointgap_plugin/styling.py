"""Gives results the plugin's styles, on the map and in their GeoPackage."""

from __future__ import annotations

from pathlib import Path
from typing import ClassVar

from osgeo import gdal, ogr
from qgis.core import (
    QgsMapLayer,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingLayerPostProcessorInterface,
)

from .environment import PLUGIN_FOLDER
from .table_files import dataset_of, opened

STYLE_NAME = "JointGap"
_STYLE_FIELDS = {
    **dict.fromkeys(("f_table_catalog", "f_table_schema", "f_table_name", "f_geometry_column"), ogr.OFTString),
    **dict.fromkeys(("styleName", "styleQML", "styleSLD", "description", "owner", "ui"), ogr.OFTString),
    "useAsDefault": ogr.OFTInteger,
    "update_time": ogr.OFTDateTime,
}


class Styler(QgsProcessingLayerPostProcessorInterface):
    # Processing holds only the C++ half of a post-processor, and calls it long after the algorithm has gone.
    _waiting: ClassVar[list[Styler]] = []

    def __init__(self, table: str, provenance: dict[str, str]) -> None:
        super().__init__()
        self._table, self._provenance = table, provenance
        self._waiting.append(self)

    def postProcessLayer(
        self, layer: QgsMapLayer, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> None:
        if (style := _style(self._table)).exists():
            layer.loadNamedStyle(str(style), True)  # True: this file, not the database's default
            layer.triggerRepaint()
        metadata = layer.metadata()
        for key, value in self._provenance.items():
            metadata.addHistoryItem(f"{key}={value}")
        layer.setMetadata(metadata)


def store_style(geopackage: Path, layer_name: str, table: str) -> None:
    """Make the style of the schema's `table` the layer's default, unless a style is stored for it already.

    QGIS's own `saveStyle` leaves the file in a journal mode in which its open layers read as empty.
    """
    if not _style(table).exists():
        return
    with opened(geopackage, layer_name) as layer:
        geometry_column = layer.GetGeometryColumn() if layer is not None else ""
    with dataset_of(geopackage, gdal.OF_UPDATE) as dataset:
        styles = dataset.GetLayerByName("layer_styles")
        if styles is None:
            styles = dataset.CreateLayer("layer_styles", geom_type=ogr.wkbNone, options=["FID=id"])
            for name, kind in _STYLE_FIELDS.items():
                field = ogr.FieldDefn(name, kind)
                field.SetSubType(ogr.OFSTBoolean if kind == ogr.OFTInteger else ogr.OFSTNone)
                styles.CreateField(field)
        if layer_name not in [row["f_table_name"] for row in styles]:
            row = ogr.Feature(styles.GetLayerDefn())
            row["f_table_catalog"] = row["f_table_schema"] = ""
            row["f_table_name"], row["f_geometry_column"] = layer_name, geometry_column
            row["styleName"], row["useAsDefault"] = STYLE_NAME, 1
            row["styleQML"] = _style(table).read_text(encoding="utf-8")
            styles.CreateFeature(row)


def _style(table: str) -> Path:
    return PLUGIN_FOLDER / "styles" / f"{table}.qml"
