"""jointgap:segment: imagery to a probability raster."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from qgis.core import (
    QgsProcessingParameterDefinition,
    QgsProcessingParameterRasterDestination,
    QgsProcessingParameterRasterLayer,
)

from ..jointgap_plugin.text import tr
from . import parameters
from .base import Job, Step
from .parameters import advanced, helped


class SegmentAlgorithm(Step):
    def name(self) -> str:
        return "segment"

    def displayName(self) -> str:
        return tr("1. Segment imagery")

    def shortHelpString(self) -> str:
        return tr(
            "Runs the network where joints are likely, and writes for each pixel how probable it is to be a joint, "
            "and to be an opening. Only the tiles near joints take up space.\n"
            "With <b>Bridges</b>, only imagery near them is searched."
        )

    def define_parameters(self) -> Iterable[QgsProcessingParameterDefinition]:
        yield helped(QgsProcessingParameterRasterLayer("IMAGERY", tr("Imagery")), tr("One orthoimage, in any CRS."))
        yield parameters.bridges()
        yield from (parameter for parameter in parameters.inventory() if parameter.name() != "REGISTER")
        yield from advanced(parameters.service_pixel(), parameters.model(tr("Model")))
        yield QgsProcessingParameterRasterDestination("OUTPUT", tr("Probability"))

    def execute(self, job: Job) -> dict[str, Any]:
        options = parameters.shared_options(job.inputs)
        job.engine("segment", [str(job.inputs.image("IMAGERY"))], output=job.outputs.draft("OUTPUT"), **options)
        return {}
