"""Polygons that an analyst drew or corrected, as the truth for training and scoring."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import shapely
from pyproj import CRS

from ..errors import JointGapError
from ..geometry.crs import reproject
from ..joint import Outline
from ..reporter import Reporter
from ..settings import Source
from .joint_layers import read_joints


@dataclass(frozen=True)
class Label:
    outline: Outline
    crs: CRS
    bridge_id: str | None
    is_joint: bool
    """False for what the analyst rejected: an example of something that only resembles a joint."""

    def outline_in(self, crs: CRS) -> Outline:
        shapes = reproject(np.array([self.outline.device, *self.outline.openings], object), self.crs, crs)
        return replace(self.outline, device=shapes[0], openings=tuple(shapes[1:]))


def read_labels(joints: Source, gaps: Source, reporter: Reporter) -> list[Label]:
    rows, crs, _ = read_joints(joints, reporter, gaps)
    drawn = [joint for joint in rows if shapely.area(joint.device) > 0]
    if not drawn:
        raise JointGapError(f"{joints} has no polygon: draw one around each joint's steel and openings.")
    if crs is None:
        raise JointGapError(f"{joints} has no CRS, so its polygons cannot be laid over anything: assign one.")
    return [Label(joint.outline(), crs, joint.row["bridge_id"], joint.row["decision"] != "rejected") for joint in drawn]
