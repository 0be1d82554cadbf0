"""Reading each opening off the masks, column by column, to a fraction of a pixel.

In a frame whose columns follow the direction of measurement, an opening of any type is a middle and a width at
each column. The width is the sum of the gap's shares, which no threshold has rounded.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import pairwise

import cv2
import numpy as np
import shapely

from ..geometry.curves import Steadied, running_median, runs, steadied, stiff_curve
from ..geometry.teeth import Teeth, find_teeth, pockets
from .correct import HALF, Masks, Steel, shares

Lane = tuple[np.ndarray, np.ndarray]
"""An index into a frame: the rows between two offsets from the device's middle, at every column."""

_SLIVER_PX = 0.02  # how wide a shut opening is drawn
_SHORTEST_SEEN_MM = 60.0
_BEND_MM = 100.0
_LEAST_BESIDE_OPEN = 0.3  # mean parting along a cell


@dataclass(frozen=True)
class Opening:
    """One cell in a frame, in pixels."""

    middle: np.ndarray
    width: np.ndarray
    seen: np.ndarray
    haze: np.ndarray
    """How many pixels of each column the mask is unsure of; about 1.5 between two sharp edges."""
    stations: np.ndarray
    """The columns at which the width was read: the clear ones, or on a finger joint one for each finger."""
    scatter_px: float = 0.0
    pinch_px: float = 0.0
    """How far the least width lies below the run of the rest."""
    dropped_px: float = 0.0
    """How far below the least width lies a dip that was taken for noise."""
    pixel_scatter_px: float | None = None
    """Of the edges as the pixels place them; None where they show no two clean edges."""

    def polygons(self) -> shapely.MultiPolygon:
        columns, half = np.arange(len(self.width)) + 0.5, np.maximum(self.width, _SLIVER_PX) / 2
        parts = []
        for run in runs(self.seen):
            sides = [np.c_[columns[run], self.middle[run] + sign * half[run]] for sign in (-1, 1)]
            # Both sides keep the same columns, so that they cannot cross.
            corners = shapely.simplify(shapely.linestrings(sides), _SLIVER_PX, preserve_topology=False)
            kept = np.isin(columns[run], shapely.get_coordinates(corners)[:, 0])
            parts.append(shapely.Polygon(np.r_[sides[0][kept], sides[1][kept][::-1]]))
        return shapely.MultiPolygon(parts)


def _lane(masks: Masks, steel: Steel, first: int, last: int) -> Lane:
    rows = np.rint(steel.middle).astype(np.int32) + np.arange(first, last, dtype=np.int32)[:, None]
    return rows.clip(0, masks.frame.rows - 1), np.arange(masks.frame.columns)


def _parting_across(masks: Masks, steel: Steel) -> tuple[np.ndarray, int]:
    """The parting on the columns that show steel, in rows that follow the device; and the row of its middle."""
    half = max(2, round(float(np.median(steel.bottom - steel.top)) / 2))
    on_steel = masks.device[_lane(masks, steel, 0, 1)][0] > HALF
    return shares(masks.parting[_lane(masks, steel, -half, half)].compress(on_steel, axis=1)), half


def teeth_in(masks: Masks, steel: Steel) -> Teeth | None:
    return find_teeth(_parting_across(masks, steel)[0], masks.frame.pixel_mm)


def straight_openings(masks: Masks, steel: Steel) -> list[Opening]:
    parting, half = _parting_across(masks, steel)
    profile = parting.mean(axis=1) if parting.size else np.zeros(1)
    # A shut joint's seam may be faint; beside an open cell, something as faint is a stain.
    least = _LEAST_BESIDE_OPEN if profile.max() > 0.6 else max(0.08, 0.6 * profile.max())
    if masks.seam is None:  # another tool's cell has pixels only where it is open
        least = 0.1
    cells = [cell for cell in runs(profile > least / 2) if profile[cell].max() > least]
    if not cells and masks.seam is None:  # to another tool, a shut joint is steel without gap pixels
        shut, on_steel = np.zeros(masks.frame.columns), masks.device[_lane(masks, steel, 0, 1)][0] > HALF
        seen = _without_flicker(on_steel, round(_SHORTEST_SEEN_MM / masks.frame.pixel_mm))
        return [Opening(steel.middle, shut, seen, shut, np.flatnonzero(seen))] if seen.any() else []
    borders = [0, *((one.stop + following.start) // 2 for one, following in pairwise(cells)), 2 * half]
    openings, pixel_mm = [], masks.frame.pixel_mm
    at_mm = np.arange(masks.frame.columns) * pixel_mm
    for cell, (first, last) in zip(cells, pairwise(borders), strict=False):
        reach = max(4, (cell.stop - cell.start) // 3)
        lane = _lane(masks, steel, max(first, cell.start - reach) - half, min(last, cell.stop + reach) - half)
        if opening := _read(masks, lane):
            stiff = stiff_curve(at_mm[opening.stations], opening.middle[opening.stations], at_mm)
            every = max(1, round(_BEND_MM / 5 / pixel_mm))
            bend = running_median((opening.middle - stiff)[opening.stations[::every]], 5)
            middle = stiff + np.interp(at_mm, at_mm[opening.stations[::every]], bend)
            openings.append(_steady(replace(opening, middle=middle), pixel_mm))
    return openings


def has_faint_seam(masks: Masks, steel: Steel) -> bool:
    """Beside an open cell: too faint to be read as a shut one, but too clear to pass over."""
    parting, _ = _parting_across(masks, steel)
    if masks.seam is None or not parting.size:
        return False
    profile = parting.mean(axis=1)
    peaks = [profile[run].max() for run in runs(profile > _LEAST_BESIDE_OPEN / 3)]
    return profile.max() > 0.6 and min(peaks) <= _LEAST_BESIDE_OPEN


def toothed_openings(masks: Masks, steel: Steel, teeth: Teeth) -> list[Opening]:
    """The frame leans as the teeth do."""
    parting, half = _parting_across(masks, steel)
    profile = parting.mean(axis=1) if parting.size else np.zeros(1)
    rows = runs(profile > 0.25 * profile.max())
    if not rows:
        return []
    most = max(profile[row].sum() for row in rows)
    rows = [row for row in rows if profile[row].sum() > 0.25 * most]  # lighter ones are rows of bolts
    lane = _lane(masks, steel, rows[0].start - half - 8, rows[-1].stop - half + 8)
    opening = _read(masks, lane, has_flanks=teeth.joint_type == "finger")
    if opening is None:
        return []
    if teeth.joint_type == "wave":
        return [_steady(_without_ripple(opening, steel, masks.frame.pixel_mm), masks.frame.pixel_mm)]
    return _steady_pockets(opening, steel, masks.frame.pixel_mm)


def _read(masks: Masks, lane: Lane, *, has_flanks: bool = False) -> Opening | None:
    parting = shares(masks.parting[lane])
    own = _heaviest_run(parting)
    gap = shares(masks.gap[lane] * own)
    weights = gap + 0.2 * parting * own + 1e-9
    middle = (weights * np.arange(len(weights), dtype=np.float32)[:, None]).sum(axis=0) / weights.sum(axis=0)
    middle += lane[0][len(weights) // 2] - len(weights) // 2 + 0.5
    width, haze, peak = gap.sum(axis=0, dtype=float), (4 * gap * (1 - gap)).sum(axis=0), parting.max(axis=0)
    sureness = shares(masks.device[lane].mean(axis=0))
    if not (clear := sureness > 0.6).any():
        return None
    clear &= sureness > np.median(sureness[clear]) - 0.15
    clear &= peak > (0.15 if has_flanks else 0.4) * np.percentile(peak[clear], 75)
    if clear.any() and not has_flanks:  # a side clearance is hazy from end to end
        clear &= haze < 1.5 + 1.5 * np.percentile(haze[clear], 35)
    seen = _without_flicker(clear, round(_SHORTEST_SEEN_MM / masks.frame.pixel_mm))
    stations = np.flatnonzero(seen if has_flanks else seen & clear)
    return Opening(middle, width, seen, haze, stations) if len(stations) > 3 else None


def _heaviest_run(parting: np.ndarray) -> np.ndarray:
    """In each column, the unbroken run that holds the most: a bolt or a shadow beside the opening is left out."""
    rows, columns = parting.shape
    run = np.cumsum(cv2.dilate(parting, np.ones((3, 1), np.uint8)) < 0.12, axis=0, dtype=np.int32)
    totals = np.bincount((run * columns + np.arange(columns)).ravel(), parting.ravel(), (rows + 1) * columns)
    heaviest = totals.reshape(-1, columns).argmax(axis=0)
    return cv2.dilate((run == heaviest).view(np.uint8), np.ones((3, 1), np.uint8))


def _without_flicker(clear: np.ndarray, shortest: int) -> np.ndarray:
    """Bridge the breaks that a stone makes, then drop the islands."""
    kernel = np.ones((1, shortest | 1), np.uint8)
    closed = cv2.morphologyEx(clear.view(np.uint8)[None], cv2.MORPH_CLOSE, kernel)
    return cv2.morphologyEx(closed, cv2.MORPH_OPEN, kernel)[0].view(bool)


def _with(opening: Opening, steady: Steadied, width: np.ndarray) -> Opening:
    return replace(
        opening, width=width, scatter_px=steady.scatter_px, pinch_px=steady.pinch_px, dropped_px=steady.dropped_px
    )


def _steady(opening: Opening, pixel_mm: float) -> Opening:
    steady = steadied(opening.stations * pixel_mm, opening.width[opening.stations], opening.haze[opening.stations])
    return _with(opening, steady, np.interp(np.arange(len(opening.width)), opening.stations, steady.widths_px))


def _without_ripple(opening: Opening, steel: Steel, pixel_mm: float) -> Opening:
    """A wave is as wide on its flanks as at its crests, so whatever repeats with it is the light's doing."""
    stations, width, haze = opening.stations, opening.width.copy(), opening.haze.copy()
    offsets = cv2.GaussianBlur((opening.middle - steel.middle)[None], (0, 0), 5 / pixel_mm)[0]
    heights = np.searchsorted(np.percentile(offsets[stations], [20, 50, 80]), offsets[stations])
    phases = 2 * heights + (np.gradient(offsets)[stations] > 0)
    groups = [stations[phases == phase] for phase in np.unique(phases)]
    width_left = width - stiff_curve(stations * pixel_mm, width[stations], np.arange(len(width)) * pixel_mm)
    ripple, usual_haze = (np.array([np.median(each[group]) for group in groups]) for each in (width_left, haze))
    for group, wider, hazier in zip(
        groups, ripple - np.median(ripple), (usual_haze + 0.1) / (usual_haze.min() + 0.1), strict=True
    ):
        width[group] -= wider
        haze[group] /= hazier  # a column crosses a sloping edge over more pixels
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
    steady = steadied(columns[clear] * pixel_mm, (depths - step_px * is_far)[clear], haze[clear])
    depth = np.interp(np.arange(len(offsets)), columns[clear], steady.widths_px)
    depth += step_px * (from_axis > 0 if far_share is None else far_share)
    width = np.where(np.abs(from_axis) > 0.35, np.maximum(opening.width, depth), opening.width)  # half-seen pockets too
    for middle, column in zip(middles, columns, strict=True):
        width[max(middle[0] - 1, 0) : middle[-1] + 2] = depth[column]
    steady = replace(steady, scatter_px=steady.scatter_px + min(abs(step_px), 3) / 8)
    return [replace(_with(opening, steady, width), stations=columns[clear])]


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
