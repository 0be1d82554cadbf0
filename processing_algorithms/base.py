"""What every algorithm does around its call of the engine."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingParameterDefinition,
)
from qgis.PyQt.QtGui import QIcon

from ..jointgap_plugin.child import stop_if_canceled
from ..jointgap_plugin.destinations import check_destinations, destination_of
from ..jointgap_plugin.fields import plain
from ..jointgap_plugin.inputs import Inputs
from ..jointgap_plugin.launcher import run_engine
from ..jointgap_plugin.outputs import Outputs
from ..jointgap_plugin.table_files import Features, read_result
from ..jointgap_plugin.text import tr
from ..schema import BRIDGES, JOINTS
from .parameters import COMPUTED_PREFIX

RESULT = "result.gpkg"


@dataclass(frozen=True)
class Job:
    """One run of an algorithm."""

    inputs: Inputs
    outputs: Outputs
    context: QgsProcessingContext
    feedback: QgsProcessingFeedback
    folder: Path

    def engine(self, command: str, paths: Iterable[Path | str] = (), /, **options: Any) -> dict[str, Any]:
        """Run a command. An option that is None is left out, and one that is a list is repeated."""
        flags = [
            f"--{name.replace('_', '-')}={value}"  # one word, so that no value can be taken for an option
            for name, values in options.items()
            for value in (values if isinstance(values, list) else [values])
            if value is not None
        ]
        return run_engine([command, *map(str, paths), *flags], self.feedback, reword=self._reword)

    def engine_to_sinks(self, command: str, paths: Iterable[Path | str] = (), /, **options: Any) -> dict[str, Any]:
        """Run a command that writes a GeoPackage, and hand its layers to the sinks."""
        result = self.folder / RESULT
        values = self.engine(command, paths, output=result, **options)
        for name, table in self.outputs.table_names().items():
            stop_if_canceled(self.feedback)
            features = read_result(result, table)
            if table == BRIDGES.name and "BRIDGES" in self.inputs and not self.inputs.sheet("BRIDGES"):
                # The owner's rows never leave QGIS, and so keep every type and value.
                own = self.inputs.features("BRIDGES")
                joined = own.with_columns(
                    own.columns(lambda name: not _is_finding(name)), features.columns(_is_finding)
                )
                features = replace(joined, provenance=features.provenance)
            elif table == JOINTS.name:
                features = self._without_scaffolding(features)
            provenance = {key: self.inputs.as_the_user_knows(text) for key, text in features.provenance.items()}
            self.outputs.add_table(name, replace(features, provenance=provenance))
        return values

    def _reword(self, message: str) -> str:
        """An engine's message with the dialog's names for layers and options, and with no word of drafts."""
        message = re.sub(rf"\n.*{re.escape(str(self.folder / RESULT))}\.?$", "", message)
        message = self.outputs.as_the_user_knows(self.inputs.as_the_user_knows(message))
        return re.sub(r"(?<= )--([a-z-]+)", self.inputs.label_of, message)

    def _without_scaffolding(self, joints: Features) -> Features:
        """The joints without the columns and the names of temporary images that the engine was handed."""
        for row in joints.rows:
            row["image"] = plain(row["image"]) and self.inputs.as_the_user_knows(row["image"])
        return joints.with_columns(joints.columns(lambda name: not name.startswith(COMPUTED_PREFIX)))


class Algorithm(QgsProcessingAlgorithm):
    """Subclasses name their parameters and do their work in `execute`."""

    def define_parameters(self) -> Iterable[QgsProcessingParameterDefinition]:
        raise NotImplementedError

    def execute(self, job: Job) -> dict[str, Any]:
        """Returns the results other than destinations."""
        raise NotImplementedError

    def createInstance(self) -> Algorithm:
        return type(self)()

    def icon(self) -> QIcon:
        return self.provider().icon() if self.provider() else super().icon()

    def tags(self) -> list[str]:
        return tr("bridge,expansion,joint,gap,orthophoto,inspection").split(",")

    def validateInputCrs(self, parameters: dict[str, Any], context: QgsProcessingContext) -> bool:
        return True  # any mix of CRSs will do, and QGIS would open every image to compare them

    def initAlgorithm(self, config: dict[str, Any] | None = None) -> None:
        for parameter in self.define_parameters():
            self.addParameter(parameter)

    def processAlgorithm(
        self, parameters: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> dict[str, Any]:
        try:
            return self._process(parameters, context, feedback)
        except QgsProcessingException as error:
            message = str(error)
        except OSError as error:
            message = tr("A working file in {folder} cannot be written ({cause}): free some space there.")
            message = message.format(folder=tempfile.gettempdir(), cause=error.strerror or error)
        # A fresh error: QGIS never frees the traceback, which would keep every feature and open file alive.
        raise QgsProcessingException(message)

    def _process(
        self, parameters: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> dict[str, Any]:
        wanted = self.destinationParameterDefinitions()
        destinations = [d for p in wanted if (d := destination_of(p, parameters.get(p.name()), context))]
        with (
            tempfile.TemporaryDirectory(prefix="jointgap-", ignore_cleanup_errors=True) as folder,
            Outputs(destinations, parameters, context) as outputs,
        ):
            inputs = Inputs(self, parameters, context, feedback, Path(folder))
            check_destinations(destinations, list(inputs.places()), _decided_joints(inputs))
            outputs.prepare()
            results = self.execute(Job(inputs, outputs, context, feedback, Path(folder)))
            if destinations:  # an update has committed by now
                stop_if_canceled(feedback)
            return results | outputs.publish()


class Step(Algorithm):
    def group(self) -> str:
        return tr("Steps for models")

    def groupId(self) -> str:
        return "steps"


class HistoryAlgorithm(Algorithm):
    def group(self) -> str:
        return tr("Asset database")

    def groupId(self) -> str:
        return "assets"


class ModelAlgorithm(Algorithm):
    def group(self) -> str:
        return tr("Training and scoring")

    def groupId(self) -> str:
        return "training"


def _is_finding(field: str) -> bool:
    return field.lower() in BRIDGES.names


def _decided_joints(inputs: Inputs) -> Collection[str]:
    """The joints whose decisions come in with the input, and so may be overwritten in an earlier output."""
    rows = inputs.features("JOINTS").rows if "JOINTS" in inputs else []
    if not rows or min(map(rows[0].fieldNameIndex, ("joint_id", "decision"))) < 0:
        return ()
    return {row["joint_id"] for row in rows if plain(row["decision"])}
