"""Finding the frame in which a joint's openings can be read, and reading them as its type demands."""

from __future__ import annotations

import math

from ...schema import JointType
from ..geometry.frame import Frame
from ..geometry.teeth import find_teeth
from ..rasters.imagery import Reader
from .correct import Masks, find_steel
from .openings import Lanes, Opening
from .straight import straight_openings
from .toothed import toothed_openings

_UPRIGHT = 0.01  # so slight a lean changes no pocket's depth, and is not worth a second sampling


def lanes_in(reader: Reader, frame: Frame) -> Lanes | None:
    """Of the steel in a frame, if there is any."""
    masks = Masks(frame, reader.sample(frame))
    steel = find_steel(masks)
    return Lanes(masks, steel) if steel else None


def read_openings(reader: Reader, lanes: Lanes) -> tuple[Lanes, JointType | None, list[Opening]]:
    """A joint's type and its openings, with the lanes that they were read in: these lean as its teeth do."""
    frame, teeth = lanes.masks.frame, find_teeth(lanes.parting, lanes.pixel_mm)
    if teeth is None:
        openings = straight_openings(lanes)
        return lanes, "modular" if len(openings) > 1 else "single", openings
    if teeth.joint_type == "wave" or abs(teeth.lean) >= _UPRIGHT:
        slack = math.ceil(abs(teeth.lean) * frame.rows / 2)
        if (leaning := lanes_in(reader, frame.stretch(-slack, frame.columns + slack).sheared(teeth.lean))) is None:
            return lanes, None, []
        lanes = leaning
    return lanes, teeth.joint_type, toothed_openings(lanes, teeth)
