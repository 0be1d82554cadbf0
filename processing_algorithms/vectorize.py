"""jointgap:vectorize: a probability raster or a mask to polygons."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from qgis.core import QgsProcessingParameterDefinition, QgsProcessingParameterRasterLayer

from .. import schema
from ..jointgap_plugin.text import tr
from . import parameters
from .base import Job, Step
from .parameters import advanced, helped, sink


class VectorizeAlgorithm(Step):
    def name(self) -> str:
        return "vectorize"

    def displayName(self) -> str:
        return tr("2. Vectorize a mask")

    def shortHelpString(self) -> str:
        return tr(
            "Mends holes, specks and breaks in a probability raster, or in a mask made by another tool, and draws "
            "each joint and its openings as polygons.\n"
            "Give the <b>Imagery</b> too: it places the edges to a fraction of a pixel, which a mask cannot."
        )

    def define_parameters(self) -> Iterable[QgsProcessingParameterDefinition]:
        mask = QgsProcessingParameterRasterLayer("MASK", tr("Probability raster or mask"))
        yield helped(mask, tr("From Segment imagery, or from another tool."))
        imagery = QgsProcessingParameterRasterLayer("IMAGERY", tr("Imagery"), optional=True)
        yield helped(imagery, tr("The image that the mask was made from."))
        yield parameters.bridges()
        yield parameters.id_field()
        yield from parameters.inventory()
        yield from advanced(parameters.service_pixel())
        yield sink("JOINTS", tr("Joints"), schema.JOINTS)
        yield sink("GAPS", tr("Gaps"), schema.GAPS)

    def execute(self, job: Job) -> dict[str, Any]:
        options = parameters.shared_options(job.inputs)
        job.engine_to_sinks(
            "vectorize", [str(job.inputs.image("MASK"))], imagery=job.inputs.image("IMAGERY"), **options
        )
        return {}
