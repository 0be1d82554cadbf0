"""One row for a joint that several images show. Widths are never pooled: one image's reading is chosen."""

from __future__ import annotations

import datetime
import math
from collections.abc import Sequence

import numpy as np
import shapely

from ..geometry.crs import SpatialIndex, ground_at
from ..records import Joint, are_parallel, long_axis
from .review import flag

MOSAIC_OFFSET_M = 2.5
_IN_LINE_MM = 150
_WHOLE = 0.9

IN_PARTS = "seen only in parts, in several images"
DISAGREES = "another image gives another width"
SHUT_ELSEWHERE = "shut in another image"


def each_once(joints: Sequence[Joint]) -> list[Joint]:
    """The joints, which share a CRS, with one view of each."""
    placed = [joint for joint in joints if joint.placed]
    if len({joint.origin for joint in placed}) < 2:
        return list(joints)
    index = SpatialIndex(np.array([joint.device for joint in placed]), placed[0].crs)
    pairs = sorted(
        (apart_mm, one, other)
        for one, joint in enumerate(placed)
        for other in index.near(joint.device, joint.crs, MOSAIC_OFFSET_M)
        if other > one and (apart_mm := _apart_mm(joint, placed[other])) is not None
    )
    views = {joint: [joint] for joint in joints}
    for _, one, other in pairs:
        first, second = views[placed[one]], views[placed[other]]
        # Two joints that lie side by side in one image stay two.
        if first is not second and not any(a.origin == b.origin and not _in_line(a, b) for a in first for b in second):
            first += second
            views |= dict.fromkeys(second, first)
    return [_choose(group) for joint, group in views.items() if group[0] is joint]


def _offsets_mm(one: Joint, other: Joint) -> tuple[float, float, float] | None:
    """Of parallel joints: the distance across, the length that they share, and the shorter one's length."""
    ground = ground_at(one.device, one.crs)
    shapes = sorted((ground.to_mm(joint.device) for joint in (one, other)), key=lambda shape: -shape.convex_hull.length)
    if not are_parallel(*shapes):
        return None
    along = long_axis(shapes[0])
    along = np.array([1.0, 0.0]) if along is None else along
    a, b = (shapely.get_coordinates(shape) @ along for shape in shapes)
    step = np.subtract(shapes[1].centroid.coords[0], shapes[0].centroid.coords[0])
    across = abs(step[0] * along[1] - step[1] * along[0])
    return across, min(a.max(), b.max()) - max(a.min(), b.min()), min(np.ptp(a), np.ptp(b))


def _in_line(one: Joint, other: Joint) -> bool:
    offsets = _offsets_mm(one, other)
    return offsets is not None and offsets[0] < _IN_LINE_MM


def _apart_mm(one: Joint, other: Joint) -> float | None:
    """How far apart two views of one joint are, or None if these are two joints."""
    if one.origin == other.origin or (offsets := _offsets_mm(one, other)) is None:
        return None
    across_mm, shared_mm, shorter_mm = offsets
    if across_mm < _IN_LINE_MM and shared_mm > 0.5 * shorter_mm:
        return across_mm
    bridges = {one.row["bridge_row"], other.row["bridge_row"]} - {None}
    if across_mm < _IN_LINE_MM and shared_mm > -_IN_LINE_MM and len(bridges) < 2:
        return across_mm + _IN_LINE_MM  # cut by the images' edges
    offset = across_mm < MOSAIC_OFFSET_M * 1000 and shared_mm > 0.5 * shorter_mm
    return across_mm if offset and (_shows(one, other) or _shows(other, one)) else None


def _shows(viewer: Joint, joint: Joint) -> bool:
    """Whether the viewer's image covers the joint's place, and would so have shown it as a second joint."""
    return viewer.sight is not None and shapely.intersects(viewer.sight.area, shapely.centroid(joint.device))


def _choose(views: list[Joint]) -> Joint:
    """The latest survey's surest whole view, or the narrowest of its partial ones."""
    if len(views) == 1:
        return views[0]
    usable = [view for view in views if view.row["gap_min_mm"] is not None]
    if not usable:
        return max(views, key=lambda view: (view.row["status"] == "obscured", view.row["length_m"] or 0))
    latest = max(map(_day, usable))
    survey = [view for view in usable if _day(view) == latest]
    hull = ground_at(views[0].device, views[0].crs).to_mm(shapely.GeometryCollection([view.device for view in views]))
    in_line = all(_in_line(views[0], view) for view in views)
    length_m = max(view.row["length_m"] or 0 for view in views)
    if in_line and (along := long_axis(hull)) is not None:
        length_m = np.ptp(shapely.get_coordinates(hull) @ along) / 1000
    whole = [view for view in survey if (view.row["length_m"] or 0) >= _WHOLE * length_m]
    if whole:
        chosen = min(whole, key=lambda view: (view.row["review"], view.row["gap_u95_mm"] or math.inf))
    else:
        chosen = min(survey, key=lambda view: view.row["gap_min_mm"])
        flag(chosen.row, IN_PARTS)
    for view in usable:
        if view.row["status"] == "closed" != chosen.row["status"]:
            flag(chosen.row, SHUT_ELSEWHERE)
        elif view in survey and _contradicts(view, chosen, view in whole):
            flag(chosen.row, DISAGREES)
    return chosen


def _day(joint: Joint) -> datetime.date:
    return joint.row["survey_date"] or datetime.date.min


def _contradicts(view: Joint, chosen: Joint, whole: bool) -> bool:
    """A partial view may miss the narrowest place, so it contradicts only by being narrower."""
    narrower_mm = chosen.row["gap_min_mm"] - view.row["gap_min_mm"]
    bound_mm = max(2.0, sum(joint.row["gap_u95_mm"] or 0 for joint in (view, chosen)))
    return (abs(narrower_mm) if whole else narrower_mm) > bound_mm
