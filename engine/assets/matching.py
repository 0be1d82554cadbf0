"""Which bridge a joint belongs to, and the skew that the bridge's axis gives it."""

from __future__ import annotations

import math

import numpy as np
import shapely

from ..geometry.crs import ground_at
from ..records import Joint, long_axis
from ..tables.values import as_key
from .bridges import Bridges, Nearby
from .review import flag, reasons_of

AMBIGUOUS = "may belong to another bridge"
FAR = "lies far from its bridge"
NO_BRIDGE = "matches no bridge"

# By how much the nearest bridge must win, by the rougher geometry's dimension.
_MARGIN_M = {0: 30.0, 1: 3.0, 2: 1.0}
GREATEST_SKEW_DEG = 65.0


def match(joint: Joint, bridges: Bridges) -> None:
    """Set the joint's bridge. A `bridge_id` that it has already, and that is not in doubt, settles a close call."""
    row, stated = joint.row, trusted_bridge_id(joint)
    if joint.device is not None and joint.crs is not None:
        nearby = bridges.near(joint.device.centroid, joint.crs)
        nearby = [near for near in nearby if stated and as_key(bridges.id_of(near.row)) == as_key(stated)] or nearby
        rows = [near.row for near in nearby if _rivals(nearby[0], near)]
        if not row["decision"]:
            flag(row, FAR, bool(nearby) and nearby[0].is_far)
        if nearby and row["skew_deg"] is None and row["status"] != "not_found":
            row["skew_deg"] = _skew_on(nearby[0], joint)
    else:
        rows = bridges.rows_with(row["bridge_id"])
    row["bridge_row"], joint.rival_rows = rows[0] if rows else None, rows[1:]
    if rows or joint.placed:
        row["bridge_id"] = bridges.id_of(rows[0]) if rows else None
    if not row["decision"]:
        flag(row, AMBIGUOUS, len(rows) > 1)
        flag(row, NO_BRIDGE, not rows)


def trusted_bridge_id(joint: Joint) -> str | None:
    return joint.row["bridge_id"] if joint.row["decision"] or AMBIGUOUS not in reasons_of(joint.row) else None


def _rivals(nearest: Nearby, other: Nearby) -> bool:
    if nearest.dimension == 2 and nearest.distance_m == 0 and other.dimension < 2:
        return False  # it lies on the deck
    return other.distance_m - nearest.distance_m < _MARGIN_M[min(nearest.dimension, other.dimension)]


def _skew_on(bridge: Nearby, joint: Joint) -> float | None:
    """Skew from the centre line or the deck's sides beside the joint, so that curved and wide decks are right."""
    if bridge.dimension == 0:
        return None
    ground = ground_at(joint.device, joint.crs)
    device, deck = ground.to_mm(joint.device), ground.to_mm(bridge.shape)
    along_joint = long_axis(device)
    if along_joint is None:
        return None
    edges = deck if bridge.dimension == 1 else shapely.multipolygons(shapely.get_parts(deck.buffer(0))).boundary
    beside = edges.intersection(device.centroid.buffer(device.centroid.distance(edges) + max(device.length / 2, 8000)))
    points, line = shapely.get_coordinates(shapely.get_parts(beside), return_index=True)
    steps = np.diff(points, axis=0)[line[1:] == line[:-1]]
    lengths = np.hypot(*steps.T)
    skews = np.degrees(np.arcsin(np.minimum(np.abs(steps @ along_joint) / np.maximum(lengths, 1e-9), 1)))
    sides = skews < GREATEST_SKEW_DEG  # the rest are the deck's ends
    skews, lengths = skews[sides], lengths[sides]
    agreeing = np.abs(skews[:, None] - skews) < 6
    support = agreeing @ lengths
    if not support.any() or support.max() < 0.6 * lengths.sum():
        return None
    chosen = agreeing[support.argmax()]
    return round(float(np.average(skews[chosen], weights=lengths[chosen])), 1)


def skew_in_strip(joint: Joint, road_along: str | None) -> float | None:
    along_joint = long_axis(joint.device)
    if along_joint is None:
        return None
    along_road, across_road = np.abs(along_joint if road_along == "width" else along_joint[::-1])
    return round(math.degrees(math.atan2(along_road, across_road)), 1)
