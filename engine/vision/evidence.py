"""How far an outline can be trusted: whether it is a joint at all, its error bound, and the reasons to look at it.

The constants are fitted on rendered scenes that training never saw; the model card gives the result.
"""

from __future__ import annotations

import math
from bisect import bisect
from collections.abc import Sequence
from enum import IntEnum
from itertools import pairwise

import numpy as np

from ...schema import JointType
from ..geometry.curves import runs
from .correct import HALF, Masks, Steel
from .openings import Lanes, Opening
from .straight import has_faint_seam, has_open_rim, winds

MAY_BE_NO_JOINT = "it may not be a joint"
_CONFIDENCE_STEPS = (0.76, 0.85, 0.94)  # from each belief to the next
_SURE_OF_HAIRLINE = 0.96  # with no opening to see, all rests on the look of the steel
_SHORTEST_UNSURE_MM, _WIDEST_UNSURE_BOUND_PX = 900.0, 7.0
_WIDEST_USEFUL_BOUND_MM = 40.0
_HAIRLINE_PX = 1.5
_SHORTEST_FINGER_MM = 45.0  # little more than the overlap that fingers must keep
_CAMERA_PX = 0.5  # another tone curve or sharpening moves a width by up to this, which no gauge can know
_NEAR_MM = 100.0
_SHARP_HAZE_PX = 2.3  # what two sharp edges leave in a column


class Belief(IntEnum):
    """That some steel is a joint."""

    NONE = 0
    FAINT = 1
    """Worth an analyst's look, but not a width."""
    LIKELY = 2
    SURE = 3


def belief(masks: Masks, steel: Steel) -> Belief:
    """Another tool's mask is taken at its word."""
    return Belief.SURE if masks.seam is None else Belief(bisect(_CONFIDENCE_STEPS, steel.confidence))


def deserves_width(belief: Belief, lanes: Lanes, openings: Sequence[Opening], bound_px: float) -> bool:
    """Unsure steel that is also short, blurred or without an opening is more often paint or a patch than a joint."""
    if belief != Belief.LIKELY:
        return belief == Belief.SURE and bound_px * lanes.pixel_mm <= _WIDEST_USEFUL_BOUND_MM
    is_long = lanes.on_steel.sum() * lanes.pixel_mm >= _SHORTEST_UNSURE_MM
    return is_long and not is_hairline(lanes, openings) and bound_px <= _WIDEST_UNSURE_BOUND_PX


def is_hairline(lanes: Lanes, openings: Sequence[Opening]) -> bool:
    """In our own mask; another tool's is taken at its word."""
    is_shut = all(np.median(opening.width[opening.stations]) <= _HAIRLINE_PX for opening in openings)
    return is_shut and lanes.masks.seam is not None


def is_grate(lanes: Lanes, openings: Sequence[Opening], row_mm: float) -> bool:
    """A grate's slots lie in one row, where the pockets of a finger joint lie a finger's length apart."""
    if lanes.masks.seam is None or not (openings and openings[0].pockets):
        return False
    offsets_px = (openings[0].middle - lanes.steel.middle)[openings[0].stations]
    return bool(np.ptp(np.percentile(offsets_px, [10, 90])) * row_mm < _SHORTEST_FINGER_MM)


def bound_px(openings: Sequence[Opening], pixel_mm: float) -> float:
    """95 % bound on the error of the least width."""
    narrowest = min(openings, key=lambda opening: opening.least_px)
    of_lean = 2 * max(0, narrowest.stray_px - 0.3) if narrowest.pockets else 0
    # Another cell may be the narrowest after all.
    return of_lean + max(
        max(_own_bound_px(each, pixel_mm), _unseen_pinch_px(each, pixel_mm)) - (each.least_px - narrowest.least_px)
        for each in openings
    )


def _unseen_pinch_px(opening: Opening, pixel_mm: float) -> float:
    """A pinch that passes out of sight, as it does where steel meets steel, may go as deep again."""
    stations = opening.stations
    least = stations[opening.width[stations].argmin()]
    unseen = stations[0] + np.flatnonzero(~opening.seen[stations[0] : stations[-1]])
    is_cut_off = (np.abs(unseen - least) * pixel_mm < _NEAR_MM).any()
    return min(opening.doubt.pinch_px, opening.least_px) if is_cut_off else 0.0


def _own_bound_px(opening: Opening, pixel_mm: float) -> float:
    if opening.gauged_bound_px is not None:
        return math.hypot(opening.gauged_bound_px, _CAMERA_PX)
    stations = opening.stations
    near_least = stations[np.abs(stations - stations[opening.width[stations].argmin()]) * pixel_mm < _NEAR_MM]
    haze_px, local_haze_px = (
        max(0.0, float(haze) - _SHARP_HAZE_PX)
        for haze in (np.median(opening.haze[stations]), opening.haze[near_least].mean())
    )
    doubt = opening.doubt
    of_fit = 0.7 * (doubt.scatter_px + doubt.dropped_px) + 1.1 * doubt.pinch_px * min(1, local_haze_px / 1.5)
    return 0.6 + 0.55 * haze_px + of_fit


def debris_pct(masks: Masks) -> float | None:
    is_open = masks.gap > HALF
    if masks.debris is None or not is_open.any():
        return None
    return round(100 * float((masks.debris[is_open] > 0.6 * masks.gap[is_open]).mean()), 1)


def review_reasons(
    belief: Belief, lanes: Lanes, openings: Sequence[Opening], joint_type: JointType | None
) -> tuple[str, ...]:
    masks, steel, is_straight = lanes.masks, lanes.steel, joint_type in {"single", "modular"}
    rails_px = [np.median(far.middle - near.middle - (far.width + near.width) / 2) for near, far in pairwise(openings)]
    doubts = {
        MAY_BE_NO_JOINT: belief < Belief.SURE
        or (is_hairline(lanes, openings) and steel.confidence < _SURE_OF_HAIRLINE),
        "the mask shows steel without an opening": masks.seam is None
        and any(_lacks_gap(lanes, each) for each in openings),
        "two rails may be touching": (len(rails_px) > 1 and max(rails_px) > 1.7 * min(rails_px))
        or (is_straight and has_faint_seam(lanes)),
        "a cell may lie along the rim": is_straight and has_open_rim(lanes),
        "the opening is not straight": is_straight and any(winds(each, lanes.pixel_mm) for each in openings),
        "a vehicle hides an end": _ends_under_vehicle(masks, steel),
    }
    return tuple(reason for reason, holds in doubts.items() if holds)


def _lacks_gap(lanes: Lanes, opening: Opening) -> bool:
    """Over a stretch too long for a stone. In another tool's mask, that may be shut or merely hidden."""
    lacking = lanes.on_steel & ~(opening.seen & (opening.read_width > 0))
    return any((run.stop - run.start) * lanes.pixel_mm > _NEAR_MM for run in runs(lacking))


def _ends_under_vehicle(masks: Masks, steel: Steel) -> bool:
    if masks.vehicle is None:
        return False
    along_middle = masks.vehicle[steel.middle.astype(int).clip(0, masks.frame.rows - 1), np.arange(masks.frame.columns)]
    first, _, last, _ = (int(bound) for bound in steel.outline.bounds)
    return any(len(end) and np.median(end) > 0.9 * 255 for end in (along_middle[: max(first, 0)], along_middle[last:]))
