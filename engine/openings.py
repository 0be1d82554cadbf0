"""Reading each opening off the masks, column by column, to a fraction of a pixel.

In a frame whose columns follow the direction of measurement, an opening of any type is a middle and a width at
each column. The width is the sum of the gap's shares, which no threshold has rounded.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import cv2
import numpy as np
import shapely

from .correct import Masks, Steel
from .curves import running_median, runs, steadied, stiff_curve
from .teeth import Teeth, find_teeth, pockets

_SLIVER_PX = 0.02  # how wide a shut opening is drawn
_SHORTEST_SEEN_MM = 60.0


@dataclass(frozen=True)
class Opening:
    """One cell in a frame, in pixels."""

    middle: np.ndarray
    width: np.ndarray
    seen: np.ndarray
    haze: np.ndarray
    """How many pixels of each column the mask is unsure of; about 1.5 between two sharp edges."""
    stations: np.ndarray
    """The columns at which the width is the gap: all that are seen, but for fingers."""
    scatter_px: float = 0.0
    in_pinch: bool = False
    shift_px: float | None = None
    shift_scatter_px: float = 0.0
    clean: float = 0.0

    def polygons(self) -> shapely.MultiPolygon:
        columns, half = np.arange(len(self.width)) + 0.5, np.maximum(self.width, _SLIVER_PX) / 2
        parts = []
        for run in runs(self.seen):
            sides = [np.c_[columns[run], self.middle[run] + sign * half[run]] for sign in (-1, 1)]
            parts.append(shapely.Polygon(np.r_[sides[0], sides[1][::-1]]))
        return shapely.MultiPolygon(parts).simplify(_SLIVER_PX)


def _lane(masks: Masks, steel: Steel, first: float, last: float) -> tuple[np.ndarray, np.ndarray]:
    """An index to the rows that lie between two offsets from the device's middle."""
    rows = np.rint(steel.middle).astype(int) + np.arange(int(first), int(last))[:, None]
    return rows.clip(0, masks.frame.rows - 1), np.arange(masks.frame.columns)


def _half_height(steel: Steel) -> int:
    return max(2, round(float(np.median(steel.bottom - steel.top)) / 2))


def teeth_in(masks: Masks, steel: Steel) -> Teeth | None:
    inside = np.zeros_like(masks.parting)
    lane = _lane(masks, steel, -_half_height(steel), _half_height(steel))
    inside[lane] = masks.parting[lane]
    along_row, along_column = (cv2.Scharr(cv2.GaussianBlur(inside, (0, 0), 1), -1, *axis) for axis in ((1, 0), (0, 1)))
    strength = cv2.magnitude(along_row, along_column)
    edge = strength > 0.3 * strength.max()
    return find_teeth(along_column[edge], -along_row[edge])


def straight_openings(masks: Masks, steel: Steel) -> list[Opening]:
    half = _half_height(steel)
    lane = _lane(masks, steel, -half, half)
    on_steel = masks.device[lane].mean(axis=0) > 0.5
    profile = masks.parting[lane][:, on_steel].mean(axis=1) if on_steel.any() else np.zeros(0)
    cells = [cell for cell in runs(profile > 0.15) if profile[cell].max() > 0.3]
    borders = [
        0,
        *((one.stop + next_one.start) // 2 for one, next_one in zip(cells, cells[1:], strict=False)),
        2 * half,
    ]
    openings = []
    for cell, first, last in zip(cells, borders, borders[1:], strict=False):
        reach = max(4, (cell.stop - cell.start) // 2)
        opening = _read(
            masks, _lane(masks, steel, max(first, cell.start - reach) - half, min(last, cell.stop + reach) - half)
        )
        if len(opening.stations):
            at_mm = np.arange(masks.frame.columns) * masks.frame.pixel_mm
            stiff = stiff_curve(at_mm[opening.stations], opening.middle[opening.stations], at_mm)
            bend = running_median((opening.middle - stiff)[opening.stations], round(100 / masks.frame.pixel_mm))
            middle = stiff + np.interp(at_mm, at_mm[opening.stations], bend)
            openings.append(_steady(replace(opening, middle=middle), masks.frame.pixel_mm))
    return openings


def toothed_openings(masks: Masks, steel: Steel, teeth: Teeth) -> list[Opening]:
    """The frame leans as the teeth do."""
    lane = _lane(masks, steel, -_half_height(steel), _half_height(steel))
    reached = np.flatnonzero(masks.parting[lane].mean(axis=1) > 0.02) - _half_height(steel)
    if not len(reached):
        return []
    opening = _read(
        masks, _lane(masks, steel, reached[0] - 4, reached[-1] + 5), has_flanks=teeth.joint_type == "finger"
    )
    if not len(opening.stations):
        return []
    if teeth.joint_type == "wave":
        return [_steady(opening, masks.frame.pixel_mm)]
    return _steady_pockets(opening, steel, masks.frame.pixel_mm)


def _read(masks: Masks, lane: tuple[np.ndarray, np.ndarray], *, has_flanks: bool = False) -> Opening:
    gap, parting, device = masks.gap[lane], masks.parting[lane], masks.device[lane]
    weights = gap + 0.2 * np.maximum(parting - 0.2, 0) + 1e-9
    middle = (weights * (lane[0] + 0.5)).sum(axis=0) / weights.sum(axis=0)
    haze = (4 * gap * (1 - gap)).sum(axis=0)
    seen = (device.mean(axis=0) > 0.7) & (parting.max(axis=0) > (0.15 if has_flanks else 0.35))
    if seen.any() and not has_flanks:  # a side clearance is hazy from end to end
        seen &= haze < max(4.0, 2 * np.median(haze[seen]))
    seen = _without_flicker(seen, round(_SHORTEST_SEEN_MM / masks.frame.pixel_mm))
    return Opening(middle, gap.sum(axis=0, dtype=float), seen, haze, np.flatnonzero(seen))


def _without_flicker(seen: np.ndarray, shortest: int) -> np.ndarray:
    """Bridge the breaks that a stone makes, then drop the islands."""
    kernel = np.ones((1, shortest | 1), np.uint8)
    closed = cv2.morphologyEx(seen.view(np.uint8)[None], cv2.MORPH_CLOSE, kernel)
    return cv2.morphologyEx(closed, cv2.MORPH_OPEN, kernel)[0].view(bool)


def _steady(opening: Opening, pixel_mm: float) -> Opening:
    steady = steadied(opening.stations * pixel_mm, opening.width[opening.stations])
    width = np.interp(np.arange(len(opening.width)), opening.stations, steady.widths_px)
    return replace(opening, width=width, scatter_px=steady.scatter_px, in_pinch=steady.in_pinch)


def _steady_pockets(opening: Opening, steel: Steel, pixel_mm: float) -> list[Opening]:
    """Fingers repeat, so each pocket's depth is pooled with those of its neighbours."""
    offsets = opening.middle - steel.middle
    middles = [opening.stations[pocket] for pocket in pockets(opening.stations, offsets[opening.stations])]
    if len(middles) < 3:
        return []
    columns = np.array([middle[len(middle) // 2] for middle in middles])
    depths = np.array([np.median(opening.width[middle]) for middle in middles])
    in_far_row = offsets[columns] > np.mean(np.percentile(offsets[columns], [10, 90]))
    row_step = np.median(depths[in_far_row]) - np.median(depths[~in_far_row]) if 0 < in_far_row.mean() < 1 else 0.0
    steady = steadied(columns * pixel_mm, depths - row_step * in_far_row)
    # The plates move as one, so a small step between the rows is the light's doing.
    depths = steady.widths_px + row_step * (in_far_row if abs(row_step) > 2 else 0.5)
    width = opening.width.copy()
    for middle, depth in zip(middles, depths, strict=True):
        width[max(middle[0] - 1, 0) : middle[-1] + 2] = depth
    scatter_px = steady.scatter_px + min(abs(row_step), 2) / 4
    return [replace(opening, width=width, stations=columns, scatter_px=scatter_px, in_pinch=steady.in_pinch)]
