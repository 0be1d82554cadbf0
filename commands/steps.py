"""What the commands that write a GeoPackage have in common."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..engine.coverage import Cover
from ..engine.errors import JointGapError
from ..engine.geopackage import check_geopackage
from ..engine.inventory import Inventory
from ..engine.joint_layers import read_joints
from ..engine.records import Joint
from ..engine.results import Results
from ..schema import EXIT_DONE, EXIT_PARTIAL, JOINTS
from . import Reporter, options


class Step:
    """A command that reads a joints layer. The layers of parts beside it are carried along, so that they still join."""

    def __init__(self, arguments: Namespace, reporter: Reporter, *, needs_status: bool = False) -> None:
        self._output, settings = arguments.output, options.settings_of(arguments)
        gaps = getattr(arguments, "gaps", None)
        self.joints, self.crs, self.parts = read_joints(arguments.joints, reporter, gaps)
        if needs_status and not all(joint.row["status"] for joint in self.joints):
            raise JointGapError(f"{arguments.joints} has joints that are not measured yet: run gaplines on it first.")
        self._inputs = [arguments.joints, gaps, *settings.files, *getattr(arguments, "imagery", [])]
        self._check([JOINTS.name])
        self.failures: dict[Path, str] = {}
        self.inventory = Inventory(settings, reporter, {name for joint in self.joints for name in joint.row})

    def complete(self) -> list[Joint]:
        before = {joint: joint.row["joint_id"] for joint in self.joints}
        self.joints = self.inventory.complete(self.joints)
        renamed = sum(before[joint] not in (None, joint.row["joint_id"]) for joint in self.joints)
        if renamed and not self.parts:
            self.inventory.reporter.warning(
                f"{renamed} joints have new ids, which the gap layers of earlier steps lack: "
                "give the register to vectorize or gaplines too."
            )
        return self.joints

    def finish(self, missed: Sequence[Joint] = (), covers: Mapping[int, Cover] | None = None) -> int:
        results = Results.of([*self.joints, *missed], self.crs, self.parts, self.inventory, covers)
        results.failures = self.failures
        self._check(list(results.layers))
        results.write(self._output)
        return announce(results, self._output, self.inventory.reporter)

    def _check(self, names: Sequence[str]) -> None:
        decided = [joint.row["joint_id"] for joint in self.joints if joint.row["decision"]]
        check_geopackage(self._output, self._inputs, names, decided)


def announce(results: Results, output: Path, reporter: Reporter) -> int:
    counts = results.counts()
    details = [f"{count} {status.replace('_', ' ')}" for status, count in counts["statuses"].items()]
    details += [
        f"{counts[name]} {words}"
        for name, words in (("critical", "critical"), ("review", "for review"))
        if counts[name]
    ]
    lines = [
        f"{counts['joints']} joint{'' if counts['joints'] == 1 else 's'}{': ' * bool(details)}{', '.join(details)}."
    ]
    lines += [f"Failed: {path}" for path in results.failures]
    reporter.result({"output": str(output), **counts}, "\n".join([*lines, f"The result is {output}."]))
    return EXIT_PARTIAL if results.failures else EXIT_DONE
