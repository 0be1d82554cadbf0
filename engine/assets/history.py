"""The survey history: one row for each joint and survey, to which rows are only ever added.

Rows are dicts of `history_schema.HISTORY`'s fields, with None for NULL and dates as ISO text.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any

import shapely
from shapely import affinity

from ...history_schema import HISTORY
from ...schema import SCHEMA_VERSION
from ..errors import JointGapError
from ..reporter import Reporter
from .forecast import forecast

Row = dict[str, Any]

SAME_PLACE_M = 3.0  # how far the mosaics of two years may lie apart
SAME_ID_M = 10.0  # how far a joint may seem to have moved before its id is doubted
METRES_PER_DEGREE = 111_320.0

_CONTENT = [name for name in HISTORY.names if name not in ("revision", "superseded", "schema_version")]


def grouped(rows: Iterable[Row], field: str) -> dict[Any, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row[field]].append(row)
    return dict(groups)


def in_order(rows: Iterable[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: (row["survey_date"], row["revision"]))


def record(history: Sequence[Row], joints: Sequence[Row], reporter: Reporter) -> list[Row]:
    """The rows that one bridge's `joints` add to its `history`. Rows that they supersede are marked in place."""
    added: list[Row] = []
    for day, survey in sorted(grouped(joints, "survey_date").items()):
        known = [*history, *added]
        current = {row["joint_id"]: row for row in in_order(known) if row["survey_date"] == day}
        for joint in _identified(survey, known, reporter):
            earlier = current.get(joint["joint_id"])
            if earlier:
                joint = _with_decision_of(earlier, joint, reporter)
                if all(_equal(joint[name], earlier[name]) for name in _CONTENT):
                    continue
                earlier["superseded"] = True
            revision = earlier["revision"] + 1 if earlier else 1
            added.append(joint | {"revision": revision, "superseded": False, "schema_version": SCHEMA_VERSION})
    return added


def _identified(survey: Sequence[Row], known: Sequence[Row], reporter: Reporter) -> list[Row]:
    """The joints under the ids that the history has for their places.

    Without a register joints are numbered along the bridge, so one that is missed renumbers those after it.
    """
    for joint_id, namesakes in grouped(survey, "joint_id").items():
        if joint_id is None or len(namesakes) > 1:
            raise JointGapError(
                f"Bridge {survey[0]['bridge_id']} has a joint whose joint_id is {'repeated' if joint_id else 'empty'}: "
                "give each joint an id of its own."
            )
    places = {row["joint_id"]: row["location"] for row in in_order(known)}
    candidates = []
    for joint, (known_id, place) in product(survey, places.items()):
        distance_m = _distance_m(joint["location"], place)
        if joint["joint_id"] == known_id and (distance_m or 0) <= SAME_ID_M:
            candidates.append((0 if (distance_m or 0) <= SAME_PLACE_M else 2, 0.0, joint["joint_id"], known_id))
        elif distance_m is not None and distance_m <= SAME_PLACE_M:
            candidates.append((1, distance_m, joint["joint_id"], known_id))
    ids: dict[str, str] = {}
    for *_, own_id, known_id in sorted(candidates):
        if own_id not in ids and known_id not in ids.values():
            ids[own_id] = known_id
    for joint in survey:
        own_id = new_id = joint["joint_id"]
        while own_id not in ids and (new_id in places or new_id in ids.values()):
            new_id += "+"
        if ids.setdefault(own_id, new_id) != own_id:
            reporter.warning(
                f"By its place, joint {own_id} of bridge {joint['bridge_id']} is recorded as {ids[own_id]}."
            )
    return [joint | {"joint_id": ids[joint["joint_id"]]} for joint in survey]


def _distance_m(one: str | None, other: str | None) -> float | None:
    """From the middle of one rectangle to the other, which is still 0 when only half of a joint was seen."""
    if one is None or other is None:
        return None
    shapes = shapely.from_wkt([one, other])
    east_m = METRES_PER_DEGREE * math.cos(math.radians(shapes[0].centroid.y))
    a, b = (affinity.scale(shape, east_m, METRES_PER_DEGREE, origin=(0, 0)) for shape in shapes)
    return min(a.centroid.distance(b), b.centroid.distance(a))


def _with_decision_of(earlier: Row, joint: Row, reporter: Reporter) -> Row:
    """A rerun knows nothing of the review, so it takes over the verdict that it supersedes."""
    if joint["decision"] or not earlier["decision"]:
        return joint
    if earlier["decision"] == "accepted" and not _agree(earlier, joint):
        reporter.warning(
            f"Joint {joint['joint_id']} of bridge {joint['bridge_id']} no longer has the width that was accepted: "
            "review it again."
        )
        return joint
    decided = joint | {name: earlier[name] for name in ("decision", "gap_reviewed_mm")}
    return decided | forecast(decided)


def _agree(earlier: Row, joint: Row) -> bool:
    if None in (earlier["gap_min_mm"], joint["gap_min_mm"]):
        return earlier["status"] == joint["status"]
    return abs(earlier["gap_min_mm"] - joint["gap_min_mm"]) <= (earlier["gap_u95_mm"] or 0)


def _equal(one: Any, other: Any) -> bool:
    if isinstance(one, float) and isinstance(other, float):
        return math.isclose(one, other, rel_tol=1e-6, abs_tol=1e-9)  # text formats keep only 15 digits
    return bool(one == other)
