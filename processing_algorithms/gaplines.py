"""jointgap:gaplines: polygons, also ones drawn or edited by hand, to gap lines and widths."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from qgis.core import QgsProcessingParameterDefinition

from .. import schema
from ..jointgap_plugin.text import tr
from . import parameters
from .base import Job, Step
from .parameters import POLYGONS, advanced, sink, source


class GapLinesAlgorithm(Step):
    def name(self) -> str:
        return "gaplines"

    def displayName(self) -> str:
        return tr("3. Measure gap lines")

    def shortHelpString(self) -> str:
        return tr(
            "Measures the openings of each joint in millimetres on the ground: square to the edges, or along the "
            "teeth of a finger or wave joint.\n"
            "It uses geometry alone, so you can correct an outline, or draw one, and measure again. Drawn polygons "
            "need no attributes: an opening belongs to the joint that it lies in."
        )

    def define_parameters(self) -> Iterable[QgsProcessingParameterDefinition]:
        yield source("JOINTS", tr("Joints"), tr("One polygon around each joint's steel and openings."), POLYGONS)
        yield source("GAPS", tr("Gaps"), tr("The openings, from steel to steel."), POLYGONS)
        yield from advanced(parameters.bridges(), parameters.id_field(), *parameters.inventory())
        yield sink("OUTPUT", tr("Measured joints"), schema.JOINTS)
        yield sink("OUTPUT_GAPS", tr("Gaps by cell"), schema.GAPS, by_default=False)
        yield sink("GAP_LINES", tr("Gap lines"), schema.GAP_LINES)
        yield sink("PROFILE", tr("Gap profile"), schema.GAP_PROFILE)

    def execute(self, job: Job) -> dict[str, Any]:
        job.engine_to_sinks("gaplines", **parameters.shared_options(job.inputs))
        return {}
