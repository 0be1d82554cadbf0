"""Ids for joints that have none: the bridge's id, or else the image's name, and a number along the bridge."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import count
from pathlib import PurePath

import numpy as np
import shapely

from ..records import Joint


def name_joints(joints: Sequence[Joint], reserved: Collection[str] = ()) -> None:
    """Give each joint an id of its own. One that it has is kept; no new one is among `reserved`."""
    taken: set[str] = set()
    unnamed = defaultdict(list)
    for joint in joints:
        row = joint.row
        if row["joint_id"] and row["joint_id"] not in taken:
            taken.add(row["joint_id"])
        else:
            unnamed[(row["bridge_id"] or PurePath(row["image"] or "").stem).strip()].append(joint)
    taken.update(reserved)
    for prefix, group in unnamed.items():
        names = (f"{prefix}-J{number}" if prefix else f"J{number}" for number in count(1))
        for joint, name in zip(_in_order(group), (name for name in names if name not in taken), strict=False):
            joint.row["joint_id"] = name


def sorted_by_id(joints: Sequence[Joint]) -> list[Joint]:
    """As people count: J2 comes before J10."""
    return sorted(joints, key=lambda joint: re.sub(r"\d+", lambda digits: digits[0].zfill(20), joint.row["joint_id"]))


def _in_order(joints: list[Joint]) -> list[Joint]:
    """West to east or south to north, whichever they spread along; in a strip, from its top left corner."""
    if not all(joint.device for joint in joints):
        return joints
    centres = shapely.get_coordinates(shapely.centroid([joint.device for joint in joints]))
    along = centres[:, np.ptp(centres, axis=0).argmax()]
    if not joints[0].placed:
        along = np.abs(along)
    return [joints[index] for index in np.argsort(along, kind="stable")]
