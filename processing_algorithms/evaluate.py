"""jointgap:evaluate: score a result against label polygons or tape readings."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from qgis.core import (
    QgsProcessingOutputVariant,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterFileDestination,
)

from ..jointgap_plugin.table_files import write_table
from ..jointgap_plugin.text import tr
from .base import Job, ModelAlgorithm
from .parameters import POLYGONS, source


class EvaluateAlgorithm(ModelAlgorithm):
    def name(self) -> str:
        return "evaluate"

    def displayName(self) -> str:
        return tr("Score a result")

    def shortHelpString(self) -> str:
        return tr(
            "Compares a result with the truth. Against polygons: precision, recall and F1, and the share of gaps "
            "identified, by joint type. Against tape readings: bias, mean error and a plot.\n"
            "Give the true joints and gaps, the tape readings, or both."
        )

    def initAlgorithm(self, config: dict[str, Any] | None = None) -> None:
        super().initAlgorithm(config)
        self.addOutput(QgsProcessingOutputVariant("SCORES", tr("Scores")))

    def define_parameters(self) -> Iterable[QgsProcessingParameterDefinition]:
        yield source("JOINTS", tr("Joints of the result"), tr("From Measure joint gaps."), POLYGONS)
        yield source("GAPS", tr("Gaps of the result"), tr("Needed to score polygons."), POLYGONS, optional=True)
        yield source("TRUE_JOINTS", tr("True joints"), tr("Drawn around each joint."), POLYGONS, optional=True)
        yield source("TRUE_GAPS", tr("True gaps"), tr("The openings, from steel to steel."), POLYGONS, optional=True)
        yield source("TAPE", tr("Tape readings"), tr("A table with joint_id and gap_mm."), optional=True)
        yield QgsProcessingParameterFileDestination("OUTPUT", tr("Scores"), tr("HTML files (*.html)"))

    def execute(self, job: Job) -> dict[str, Any]:
        inputs, result = job.inputs, job.folder / "result.gpkg"
        for name in ("JOINTS", "GAPS"):
            if name in inputs:
                write_table(result, name.lower(), inputs.features(name))
        truth = {"joints": inputs.table("TRUE_JOINTS"), "gaps": inputs.table("TRUE_GAPS"), "tape": inputs.table("TAPE")}
        return {"SCORES": job.engine("evaluate", [result], output=job.outputs.draft("OUTPUT"), **truth)}
