"""jointgap:assess: widths and temperature to closure temperature, reserves and rating."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from qgis.core import QgsProcessingParameterDefinition

from .. import schema
from ..jointgap_plugin.text import tr
from . import parameters
from .base import Job, Step
from .parameters import POLYGONS, advanced, sink, source


class AssessAlgorithm(Step):
    def name(self) -> str:
        return "assess"

    def displayName(self) -> str:
        return tr("4. Assess heat and cold")

    def shortHelpString(self) -> str:
        return tr(
            "Forecasts for each joint the temperature at which it shuts, what is left of its gap at the hot and "
            "cold design temperatures, and a rating: critical, watch, ok or unknown.\n"
            "Temperature, expansion length and material may each be a value, or a field or an expression of the "
            "joints or the bridges: use the button beside each. What is not given is taken from the joints. Where "
            "something is missing there is no forecast, and forecast_note says what."
        )

    def define_parameters(self) -> Iterable[QgsProcessingParameterDefinition]:
        yield source("JOINTS", tr("Measured joints"), tr("From Measure gap lines or Measure joint gaps."), POLYGONS)
        yield from parameters.survey("JOINTS")
        yield from parameters.forecast("JOINTS")
        yield from parameters.limits()
        yield from advanced(parameters.bridges(), parameters.id_field(), *parameters.inventory())
        yield sink("OUTPUT", tr("Assessed joints"), schema.JOINTS)

    def execute(self, job: Job) -> dict[str, Any]:
        job.engine_to_sinks("assess", **parameters.shared_options(job.inputs))
        return {}
