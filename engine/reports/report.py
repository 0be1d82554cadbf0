"""A result as one self-contained HTML page."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import itemgetter
from pathlib import Path
from typing import Any

import jinja2
import pyogrio

from ...display import facts, legend
from ...display.legend import Row
from ...display.profile_plot import profile_plot
from ...schema import BRIDGES, GAP_LINES, GAP_PROFILE, JOINTS, Table
from ..assets.review import as_reviewed
from ..assets.summary import summarise_bridge
from ..errors import JointGapError
from ..tables.layers import Layer, layer_names, open_layer
from ..tables.outputs import atomic
from ..tables.values import as_text
from .report_pictures import Photographer

MOST_NAMED = 50  # of the bridges that were not flown, which may be a whole inventory
PLOT_SIZE = (620, 200)


@dataclass
class Bridge:
    name: str
    row: Row
    joints: list[Row] = field(default_factory=list)

    @property
    def finding(self) -> legend.Finding:
        return legend.finding({"status": self.row["gap_status"], "rating": self.row["gap_rating"]})

    @property
    def first_closure(self) -> Row | None:
        """The joint that shuts first. The worst need not be it: that may be one that opens too far in the cold."""
        forecast = (joint for joint in self.joints if joint["closure_c"] is not None)
        return min(forecast, key=itemgetter("closure_c"), default=None)

    def worst_first(self) -> tuple[float, ...]:
        worst = legend.worst_first(self.joints[0])[2:] if self.joints else ()
        return legend.WORST_FIRST.index(self.finding), *worst


def write_report(result: Path, destination: Path, image_paths: Sequence[Path] = ()) -> None:
    """Pictures come from `image_paths`, or else from where the joints say that their images were."""
    joints_layer = _open(result, JOINTS)
    if joints_layer is None:
        raise JointGapError(f"{result} has no JointGap joints layer: give the output of `jointgap measure`.")
    joints = sorted(_rows(joints_layer), key=legend.worst_first)
    lines, stations = (_by(_rows(_open(result, table)), "joint_id") for table in (GAP_LINES, GAP_PROFILE))
    metadata = pyogrio.read_info(result, layer=JOINTS.name)["layer_metadata"] or {}
    strips, failures = (json.loads(metadata.get(key, "{}")) for key in ("JOINTGAP_STRIPS", "JOINTGAP_FAILURES"))
    bridges, unflown = _bridges(_open(result, BRIDGES), metadata.get("JOINTGAP_ID_FIELD"), joints)
    photographer = Photographer(image_paths, joints, joints_layer.crs, strips)
    counts = Counter(map(legend.finding, joints))
    dates = sorted({str(joint["survey_date"]) for joint in joints if joint["survey_date"]})

    def plot(joint: Row) -> str | None:
        return profile_plot(joint, own, *PLOT_SIZE) if (own := stations[joint["joint_id"]]) else None

    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    page = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True).get_template("report.html")
    stream = page.stream(
        joints=joints,
        bridges=bridges,
        dates=" to ".join(dict.fromkeys(dates[:1] + dates[-1:])),
        totals=[(item, counts[item]) for item in legend.WORST_FIRST if counts[item]],
        awaiting=sum(map(legend.awaits_review, joints)),
        omissions=[(Path(path).name, why.replace(path, Path(path).name)) for path, why in failures.items()]
        + _omissions(bridges, unflown),
        models=sorted({joint["model"] for joint in joints if joint["model"]}),
        pictures=lambda joint: photographer.take(joint, lines[joint["joint_id"]], stations[joint["joint_id"]]),
        plot=plot,
        legend=legend,
        facts=facts,
    )
    with atomic(destination) as draft:
        stream.dump(str(draft), encoding="utf-8")


def _open(result: Path, table: Table) -> Layer | None:
    """None if the result lacks the table, as that of a single step may."""
    if table is not JOINTS and table.name not in layer_names(result):
        return None
    layer = open_layer(f"{result}|layername={table.name}")
    return layer if set(table.names) <= set(layer.attributes.column_names) else None


def _rows(layer: Layer | None) -> list[Row]:
    if layer is None:
        return []
    return [row | {"geometry": shape} for row, shape in zip(layer.attributes.to_pylist(), layer.shapes, strict=True)]


def _by(rows: Sequence[Row], name: str) -> defaultdict[Any, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row[name]].append(row)
    return groups


def _bridges(layer: Layer | None, id_field: str | None, joints: Sequence[Row]) -> tuple[list[Bridge], list[str]]:
    """The surveyed bridges, most urgent first, and the names of the others. Joints on no bridge form one more."""
    joints_of, surveyed, unflown = _by(joints, "bridge_row"), [], []
    # A bridge is tied to its joints by the one that it names, since a copy of the layer may be in another order.
    row_of = {joint["joint_id"]: joint["bridge_row"] for joint in joints}
    if layer is not None:
        ids = layer.attributes[id_field].to_pylist() if id_field and layer.find(id_field) else [None] * len(layer)
        for index, status in enumerate(layer.attributes["gap_status"].to_pylist()):
            name = as_text(ids[index]) or f"Bridge in row {index + 1}"
            if status == "no_imagery":
                unflown.append(name)
                continue
            (row,) = layer.attributes.slice(index, 1).to_pylist()
            if row["gap_joint"] in row_of:
                own = joints_of.pop(row_of[row["gap_joint"]], [])
            else:
                all_rejected = all(joint["decision"] == "rejected" for joint in joints_of[index])
                own = joints_of.pop(index) if all_rejected else []
            surveyed.append(Bridge(name, row, own))
    if strays := sorted((joint for group in joints_of.values() for joint in group), key=legend.worst_first):
        surveyed.append(Bridge("Joints matched to no bridge", summarise_bridge(strays), strays))
    return sorted(surveyed, key=Bridge.worst_first), unflown


def _omissions(bridges: Sequence[Bridge], unflown: Sequence[str]) -> list[tuple[str, str]]:
    """What has no width, and why."""
    because, omissions = legend.NO_WIDTH_BECAUSE, []
    for bridge in bridges:
        if bridge.row["gap_joint"] is None:
            omissions.append((bridge.name, bridge.row["gap_note"] or because[bridge.row["gap_status"]]))
        elif (cover_pct := bridge.row["gap_cover"]) is not None and cover_pct < 100:
            omissions.append((f"Part of {bridge.name}", f"the imagery covers {cover_pct:g} % of the deck"))
        omissions += [
            (f"Joint {joint['joint_id']} ({bridge.name})", because[joint["status"]])
            for joint in map(as_reviewed, bridge.joints)
            if legend.finding(joint) is legend.UNMEASURED
        ]
    if unflown:
        rest = f" and {len(unflown) - MOST_NAMED:,} more" if len(unflown) > MOST_NAMED else ""
        omissions.append((", ".join(unflown[:MOST_NAMED]) + rest, because["no_imagery"]))
    return omissions
