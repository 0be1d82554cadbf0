"""jointgap:measure: the whole survey in one dialog."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from qgis.core import (
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingOutputNumber,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterFileDestination,
)

from .. import schema
from ..jointgap_plugin.text import tr
from . import parameters
from .base import Algorithm, Job
from .parameters import advanced, sink


class MeasureAlgorithm(Algorithm):
    def name(self) -> str:
        return "measure"

    def displayName(self) -> str:
        return tr("Measure joint gaps")

    def shortHelpString(self) -> str:
        return tr(
            "Finds the expansion joints in orthoimagery of bridges, and measures each gap from steel to steel in "
            "millimetres on the ground. A width needs pixels of 8 mm or finer.\n"
            "Only <b>Imagery</b> is needed. With <b>Bridges</b>, the search is faster and a copy of that layer gets "
            "the narrowest gap and the worst joint of each bridge.\n"
            "To learn which joints will run out of gap, also give the <b>Temperature</b> and, under Advanced, the "
            "expansion length, the material and a climate. The first three may come from a field or an expression "
            "of the bridges: use the button beside each.\n"
            "Look at every joint that is marked for review before you rely on its numbers."
        )

    def initAlgorithm(self, config: dict[str, Any] | None = None) -> None:
        super().initAlgorithm(config)
        self.addOutput(QgsProcessingOutputNumber("JOINT_COUNT", tr("Number of joints")))
        self.addOutput(QgsProcessingOutputNumber("FAILED_COUNT", tr("Number of images that could not be used")))

    def define_parameters(self) -> Iterable[QgsProcessingParameterDefinition]:
        yield parameters.imagery(tr("Orthoimages of the decks, in any CRS. For many files, use the folder instead."))
        yield parameters.bridges()
        yield parameters.id_field()
        yield from parameters.survey("BRIDGES")
        yield from advanced(parameters.image_folder(), *parameters.forecast("BRIDGES"))
        yield from parameters.limits()
        yield from parameters.inventory()
        yield from advanced(parameters.service_pixel(), parameters.model(tr("Model")))
        yield sink("OUTPUT", tr("Bridges with gaps"), schema.BRIDGES)
        yield sink("JOINTS", tr("Joints"), schema.JOINTS)
        yield sink("GAPS", tr("Gaps"), schema.GAPS, by_default=False)
        yield sink("GAP_LINES", tr("Gap lines"), schema.GAP_LINES)
        yield sink("PROFILE", tr("Gap profile"), schema.GAP_PROFILE)
        yield QgsProcessingParameterFileDestination("REPORT", tr("Report"), tr("HTML files (*.html)"), optional=True)

    def checkParameterValues(self, given: dict[str, Any], context: QgsProcessingContext) -> tuple[bool, str]:
        if not given.get("IMAGERY") and not given.get("IMAGE_FOLDER"):
            return False, tr("Choose the imagery, or a folder of images under Advanced.")
        # QGIS would refuse the whole run for one unreadable image.
        return super().checkParameterValues({**given, "IMAGERY": None}, context)

    def execute(self, job: Job) -> dict[str, Any]:
        options = parameters.shared_options(job.inputs)
        if not (images := parameters.images(job.inputs)):
            raise QgsProcessingException(tr("No imagery covers the bridges: check the layers and their CRSs."))
        result = job.engine_to_sinks("measure", images, report=job.outputs.draft("REPORT"), **options)
        return {"JOINT_COUNT": result["joints"], "FAILED_COUNT": len(result["failed"])}
