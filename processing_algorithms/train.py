"""jointgap:train: fine-tune the model on the user's polygons."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from qgis.core import (
    QgsProcessingOutputVariant,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterFileDestination,
)

from ..jointgap_plugin.text import tr
from . import parameters
from .base import Job, ModelAlgorithm
from .parameters import POLYGONS, advanced, choice, helped, number, source


class TrainAlgorithm(ModelAlgorithm):
    def name(self) -> str:
        return "train"

    def displayName(self) -> str:
        return tr("Train a model")

    def shortHelpString(self) -> str:
        return tr(
            "Teaches the model a look that it gets wrong, from joints and gaps that you drew or corrected. Some "
            "bridges are held back, and the log gives the score on them before and after.\n"
            "Outline every joint in the imagery that you give. A run that was canceled resumes when it is started "
            "again with the same output file. Run Set up the engine with the training packages first."
        )

    def initAlgorithm(self, config: dict[str, Any] | None = None) -> None:
        super().initAlgorithm(config)
        self.addOutput(QgsProcessingOutputVariant("SCORES", tr("Scores before and after")))

    def define_parameters(self) -> Iterable[QgsProcessingParameterDefinition]:
        yield parameters.imagery(tr("The images on which the polygons were drawn."), optional=False)
        yield source("JOINTS", tr("True joints"), tr("One polygon around each joint's steel and openings."), POLYGONS)
        yield source("GAPS", tr("True gaps"), tr("The openings, from steel to steel."), POLYGONS)
        yield helped(parameters.bridges(), tr("Keeps each bridge wholly in the training or wholly in the scoring."))
        yield from advanced(
            parameters.model(tr("Model to start from")),
            choice("RECIPE", tr("Recipe"), tr("paper: that of Kim et al. 2021."), ("default", "paper")),
            number("STEPS", tr("Training steps"), tr("Not set: 400."), 1, 10_000_000, whole=True),
            choice("DEVICE", tr("Device"), tr("cuda needs an NVIDIA graphics card."), ("cpu", "cuda")),
            parameters.service_pixel(),
        )
        yield QgsProcessingParameterFileDestination("OUTPUT", tr("Trained model"), tr("JointGap models (*.onnx)"))

    def execute(self, job: Job) -> dict[str, Any]:
        inputs = job.inputs
        layers = {name.lower(): inputs.table(name) for name in ("JOINTS", "GAPS", "BRIDGES")}
        values = {name.lower(): inputs.value(name) for name in ("MODEL", "RECIPE", "STEPS", "DEVICE")}
        # No draft: the checkpoint must lie beside the true output for the next run to find it.
        scores = job.engine("train", inputs.images("IMAGERY"), output=job.outputs.file("OUTPUT"), **layers, **values)
        return {"SCORES": scores}
