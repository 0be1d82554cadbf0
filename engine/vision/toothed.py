"""The opening of a finger or wave joint, in a frame that leans as its teeth do."""

from __future__ import annotations

from dataclasses import replace
from itertools import compress

import cv2
import numpy as np

from ..geometry.curves import runs, steadied, stiff_curve
from ..geometry.teeth import Teeth, pockets
from .correct import Steel
from .openings import Lanes, Opening


def toothed_openings(lanes: Lanes, teeth: Teeth) -> list[Opening]:
    profile = lanes.profile
    rows = runs(profile > 0.25 * profile.max())
    if not rows:
        return []
    most = max(profile[row].sum() for row in rows)
    rows = [row for row in rows if profile[row].sum() > 0.25 * most]  # lighter ones are rows of bolts
    opening = lanes.read(rows[0].start - 8, rows[-1].stop + 8, has_flanks=teeth.joint_type == "finger")
    if opening is None:
        return []
    if teeth.joint_type == "wave":
        return [_without_ripple(opening, lanes.steel, lanes.pixel_mm).steadied(lanes.pixel_mm)]
    return _steady_pockets(opening, lanes.steel, lanes.pixel_mm)


def _without_ripple(opening: Opening, steel: Steel, pixel_mm: float) -> Opening:
    """A wave is as wide on its flanks as at its crests, so whatever repeats with it is the light's doing."""
    stations, width, haze = opening.stations, opening.width.copy(), opening.haze.copy()
    offsets = cv2.GaussianBlur((opening.middle - steel.middle)[None], (0, 0), 5 / pixel_mm)[0]
    heights = np.searchsorted(np.percentile(offsets[stations], [20, 50, 80]), offsets[stations])
    phases = 2 * heights + (np.gradient(offsets)[stations] > 0)
    groups = [stations[phases == phase] for phase in np.unique(phases)]
    width_left = width - stiff_curve(stations * pixel_mm, width[stations], np.arange(len(width)) * pixel_mm)
    ripples, hazes = ([np.median(values[group]) for group in groups] for values in (width_left, haze + 0.1))
    for group, ripple, own_haze in zip(groups, ripples, hazes, strict=True):
        width[group] -= ripple - np.median(ripples)
        haze[group] *= min(hazes) / own_haze  # a column crosses a sloping edge over more pixels
    return replace(opening, width=width, haze=haze)


def _steady_pockets(opening: Opening, steel: Steel, pixel_mm: float) -> list[Opening]:
    """Fingers repeat, so each pocket's depth is pooled with those of its neighbours."""
    offsets = opening.middle - steel.middle
    middles = [opening.stations[pocket] for pocket in pockets(opening.stations, offsets[opening.stations])]
    if len(middles) < 3:
        return []
    columns = np.array([middle[len(middle) // 2] for middle in middles])
    depths = np.array([np.median(opening.width[middle]) for middle in middles])
    haze = np.array([np.median(opening.haze[middle]) for middle in middles])
    near_row, far_row = np.percentile(offsets[columns], [10, 90])
    from_axis = (offsets - (near_row + far_row) / 2) / max(far_row - near_row, 1)
    is_far = from_axis[columns] > 0
    step_px, far_share = _row_step(depths, haze, is_far)
    clear = haze < 1.5 + 1.5 * np.median(haze)
    depths, doubt = steadied(columns[clear] * pixel_mm, (depths - step_px * is_far)[clear], haze[clear])
    depth = np.interp(np.arange(len(offsets)), columns[clear], depths)
    depth = np.maximum(depth + step_px * (from_axis > 0 if far_share is None else far_share), 0)
    width = np.where(np.abs(from_axis) > 0.35, np.maximum(opening.width, depth), opening.width)  # half-seen pockets too
    for middle, column in zip(middles, columns, strict=True):
        width[max(middle[0] - 1, 0) : middle[-1] + 2] = depth[column]
    doubt = replace(doubt, scatter_px=doubt.scatter_px + min(abs(step_px), 3) / 8)
    return [replace(opening, width=width, stations=columns[clear], pockets=[*compress(middles, clear)], doubt=doubt)]


def _row_step(depths: np.ndarray, haze: np.ndarray, is_far: np.ndarray) -> tuple[float, float | None]:
    """How much deeper the far row of pockets reads, and how much of that to believe of both; None if it is real.

    The plates move as one, so a step is the light's doing unless it is large and both rows are sharp.
    """
    if is_far.all() or not is_far.any():
        return 0.0, None
    step_px = float(np.median(depths[is_far]) - np.median(depths[~is_far]))
    near_haze, far_haze = (max(1.5, float(np.median(haze[row]))) for row in (~is_far, is_far))
    if abs(step_px) > 3 + 5 * abs(far_haze - near_haze):
        return step_px, None
    return step_px, near_haze**3 / (near_haze**3 + far_haze**3)
