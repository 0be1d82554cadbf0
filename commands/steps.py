"""What the commands that write a GeoPackage have in common."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..engine.assets.coverage import Cover
from ..engine.assets.inventory import Inventory
from ..engine.assets.review import status_of
from ..engine.errors import JointGapError
from ..engine.records import Joint
from ..engine.runs.results import Results
from ..engine.tables.geopackage import check_geopackage
from ..engine.tables.joint_layers import read_joints
from ..schema import EXIT_DONE, EXIT_PARTIAL, JOINTS
from . import Reporter, options


class Step:
    """A command that reads a joints layer. The layers of parts beside it are carried along, so that they still join."""

    def __init__(self, arguments: Namespace, reporter: Reporter, *, needs_status: bool = False) -> None:
        self._output, settings = arguments.output, options.settings_of(arguments)
        gaps = getattr(arguments, "gaps", None)
        self.joints, self.crs, self.parts = read_joints(arguments.joints, reporter, gaps)
        for joint in self.joints:
            if needs_status and not joint.row["status"]:
                _take_typed_width(joint.row, arguments.joints)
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


def _take_typed_width(row: dict[str, Any], source: str) -> None:
    """A width without a status, such as a tape reading, is that of a single opening unless it has a total too."""
    widths_mm = [row[name] for name in ("gap_min_mm", "gap_total_mm") if row[name] is not None]
    if not widths_mm or (len(widths_mm) == 1 and (row["cells"] or 1) > 1):
        raise JointGapError(f"{source} has joints that are not measured yet: run gaplines on it first.")
    row.update(gap_min_mm=widths_mm[0], gap_total_mm=widths_mm[-1], status=status_of(widths_mm[-1], row["pixel_mm"]))


def announce(results: Results, output: Path, reporter: Reporter) -> int:
    counts = results.counts()
    tallies = {**counts["statuses"], "critical": counts["critical"], "for review": counts["review"]}
    details = ", ".join(f"{count} {name.replace('_', ' ')}" for name, count in tallies.items() if count)
    lines = [f"Joints: {counts['joints']}" + (f" ({details})" if details else "")]
    lines += [f"Failed: {path}" for path in results.failures]
    reporter.result({"output": str(output), **counts}, "\n".join([*lines, f"Result: {output}"]))
    return EXIT_PARTIAL if results.failures else EXIT_DONE
