"""A bridge's `gap_*` fields from its joints."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, get_args

from ...schema import BRIDGES, REASON_SEPARATOR, BridgeStatus, Rating
from .review import as_reviewed

_UNREAD = {
    "obscured": "a joint is obscured",
    "too_coarse": "a joint's imagery is too coarse",
    "not_found": "a joint of the register was not found",
}
STATUS_NOTES = {
    "no_joint": "no joint was found",
    "too_coarse": "the imagery is too coarse",
    "failed": "an image failed",
}


def urgency(joint: Mapping[str, Any]) -> tuple[bool, int, float, float]:
    """Sorts the worst joint first: closed, then by rating, then by hot reserve, then by width."""
    joint = as_reviewed(joint)
    reserve_mm, gap_mm = joint.get("reserve_hot_mm"), joint.get("gap_min_mm")
    return (
        joint.get("status") != "closed",
        get_args(Rating).index(joint.get("rating") or "unknown"),
        math.inf if reserve_mm is None else reserve_mm,
        math.inf if gap_mm is None else gap_mm,
    )


def summarise_bridge(
    joints: Sequence[Mapping[str, Any]],
    cover_pct: float | None = None,
    *,
    status: BridgeStatus = "no_imagery",
    doubts: Sequence[str] = (),
) -> dict[str, Any]:
    """The bridge's fields from rows of `joints`, in which NULL is None.

    `status` is what the bridge says if it has no joint. `doubts` are reasons to think that it was only half seen,
    besides a `cover_pct` under 100 and joints without a width; any of these forbids the rating `ok`.
    """
    standing = [as_reviewed(joint) for joint in joints if joint.get("decision") != "rejected"]
    if joints and status == "no_imagery":
        status = "no_joint"
    summary: dict[str, Any] = dict.fromkeys(BRIDGES.names)
    summary |= {"gap_status": status, "gap_rating": "unknown", "gap_cover": cover_pct, "gap_review": False}
    if status == "no_imagery" and not doubts:
        return summary

    unseen = [*doubts, *(_UNREAD[joint["status"]] for joint in standing if joint["status"] in _UNREAD)]
    if cover_pct is not None and cover_pct < 100 and status == "no_joint":
        unseen.append("part of the deck was not imaged")
    if status in ("failed", "too_coarse") or (status == "no_joint" and not standing):
        unseen.append(STATUS_NOTES[status])
    if standing or status == "no_joint":
        summary["gap_count"] = sum(joint["status"] != "not_found" for joint in standing)
    if standing:
        summary |= _of_worst(min(standing, key=urgency))
    if measured := [joint for joint in standing if joint.get("gap_min_mm") is not None]:
        narrowest = min(measured, key=lambda joint: joint["gap_min_mm"])
        summary |= {name: narrowest.get(name) for name in ("gap_min_mm", "gap_u95_mm")}
        summary["gap_min_id"] = narrowest.get("joint_id")
    if unseen and summary["gap_rating"] == "ok":
        summary["gap_rating"] = "unknown"

    notes = list(dict.fromkeys(unseen))
    if any(joint.get("review") and not joint.get("decision") and joint["status"] not in _UNREAD for joint in standing):
        notes.append("a joint needs review")
    return summary | {"gap_review": bool(notes), "gap_note": REASON_SEPARATOR.join(notes) or None}


def _of_worst(joint: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "gap_joint": joint.get("joint_id"),
        "gap_status": joint["status"],
        "gap_rating": "critical" if joint["status"] == "closed" else joint.get("rating") or "unknown",
        "gap_shut_c": joint.get("closure_c"),
        "gap_date": joint.get("survey_date"),
        "gap_temp_c": joint.get("temperature_c"),
    }
