"""jointgap:attach: joints to attributes on a copy of the bridge layer."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from qgis.core import QgsProcessingParameterDefinition

from .. import schema
from ..jointgap_plugin.text import tr
from . import parameters
from .base import Job, Step
from .parameters import POLYGONS, advanced, sink, source


class AttachAlgorithm(Step):
    def name(self) -> str:
        return "attach"

    def displayName(self) -> str:
        return tr("5. Attach joints to bridges")

    def shortHelpString(self) -> str:
        return tr(
            "Matches each joint to its bridge, and copies the bridge layer with the narrowest gap and the worst "
            "joint of each bridge in gap_* fields. The analyst's decisions are honoured.\n"
            "Give the <b>Imagery</b> that was flown, so that a bridge with no joint, or one that was only half seen, "
            "is told from one that was not flown."
        )

    def define_parameters(self) -> Iterable[QgsProcessingParameterDefinition]:
        yield source("JOINTS", tr("Measured joints"), tr("From Measure gap lines or Assess heat and cold."), POLYGONS)
        yield parameters.bridges(optional=False)
        yield parameters.id_field()
        yield parameters.imagery(tr("What was flown. Not set: the images that the joints name."))
        yield from advanced(parameters.image_folder(), *parameters.inventory(), parameters.service_pixel())
        yield sink("OUTPUT", tr("Bridges with gaps"), schema.BRIDGES)
        yield sink("OUTPUT_JOINTS", tr("Joints with their bridges"), schema.JOINTS)

    def execute(self, job: Job) -> dict[str, Any]:
        options = parameters.shared_options(job.inputs)
        job.engine_to_sinks("attach", imagery=parameters.images(job.inputs), **options)
        return {}
