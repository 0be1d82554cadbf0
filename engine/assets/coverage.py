"""How much of each bridge the images show."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import shapely

from ...schema import BridgeStatus
from ..geometry.crs import widen
from ..records import Joint, Sight
from .bridges import Bridges, Nearby
from .review import reasons_in
from .summary import STATUS_NOTES

EXTENT_UNKNOWN = "it is not known whether the whole deck was imaged"
_EDGE_M = 0.5  # no inventory is drawn so exactly that a sliver along a kerb should count


@dataclass
class Cover:
    status: BridgeStatus = "no_joint"
    """What the bridge says if it has no joint."""
    pct: float | None = None
    doubts: list[str] = field(default_factory=lambda: [EXTENT_UNKNOWN])
    survey: dict[str, Any] = field(default_factory=dict)


def cover_of(bridges: Bridges, sights: Sequence[Sight], joints: Sequence[Joint]) -> dict[int, Cover]:
    """The cover of every bridge that has a joint or that a sight touches. The sights share a CRS."""
    with_joints = {joint.row["bridge_row"] for joint in joints} - {None}
    touching: dict[int, list[Sight]] = defaultdict(list)
    extents: dict[int, Nearby] = {}
    for sight in sights:
        rows = [] if sight.crs and sight.area else bridges.rows_with(sight.survey.get("bridge_id"))
        if sight.crs and sight.area:
            nearby = bridges.near(sight.area, sight.crs)
            extents |= {near.row: near for near in nearby if near.dimension}
            rows = [near.row for near in nearby if near.distance_m == 0 or near.row in with_joints]
            rows = rows or [near.row for near in nearby[:1] if not near.dimension]  # a point beside its bridge
        for row in rows:
            touching[row].append(sight)
    return {row: _cover(touching[row], extents.get(row)) for row in {*touching, *with_joints}}


def _cover(sights: Sequence[Sight], extent: Nearby | None) -> Cover:
    seen = [sight for sight in sights if sight.status == "seen"]
    cover = Cover(survey=seen[0].survey if seen else {})
    placed = [sight for sight in sights if sight.crs and sight.area]
    if extent is not None and (placed or not sights):
        areas = [widen(sight.area, sight.crs, _EDGE_M) for sight in seen if sight in placed]
        unseen = extent.shape.difference(shapely.union_all(areas))
        size = shapely.area if extent.dimension == 2 else shapely.length
        cover.pct, cover.doubts = math.floor(1000 * (1 - size(unseen) / size(extent.shape)) + 1e-6) / 10, []
    if cover.pct != 100:
        statuses = {sight.status for sight in sights}
        cover.status = "failed" if "failed" in statuses else "too_coarse" if "too_coarse" in statuses else "no_joint"
    if cover.status != "no_joint":
        cover.doubts = []
    return cover


def recorded_cover(bridges: Bridges) -> dict[int, Cover]:
    """The cover that the bridges layer of a finished result states."""
    covers, lasting = {}, (EXTENT_UNKNOWN, STATUS_NOTES["failed"], STATUS_NOTES["too_coarse"])
    columns = (bridges.layer.cells(name) for name in ("gap_status", "gap_cover", "gap_note"))
    for row, (status, pct, note) in enumerate(zip(*columns, strict=True)):
        if status not in (None, "no_imagery"):
            doubts = [reason for reason in reasons_in(note) if reason in lasting]
            covers[row] = Cover(status if status in ("failed", "too_coarse") else "no_joint", pct, doubts)
    return covers
