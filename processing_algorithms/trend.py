"""jointgap:trend: several surveys to narrowing per year and locked joints."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from qgis.core import QgsProcessingParameterDefinition

from ..history_schema import TRENDS
from ..jointgap_plugin.text import tr
from .base import HistoryAlgorithm, Job
from .parameters import sink, source


class TrendAlgorithm(HistoryAlgorithm):
    def name(self) -> str:
        return "trend"

    def displayName(self) -> str:
        return tr("Find trends in the history")

    def shortHelpString(self) -> str:
        return tr(
            "For each joint of a survey history: how fast it narrows in mm per year with temperature taken out, the "
            "year in which its hot reserve runs out, and whether it has stopped moving with temperature.\n"
            "It needs four surveys that span 10 °C, and two years for the narrowing. With less, the value is NULL "
            "and trend_note says why. A joint that was replaced starts afresh."
        )

    def define_parameters(self) -> Iterable[QgsProcessingParameterDefinition]:
        yield source("HISTORY", tr("Survey history"), tr("The table that Update the asset database keeps."))
        yield sink("OUTPUT", tr("Trends"), TRENDS)

    def execute(self, job: Job) -> dict[str, Any]:
        job.engine_to_sinks("trend", [str(job.inputs.table("HISTORY"))])
        return {}
