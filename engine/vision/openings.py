"""Reading each opening off the masks, column by column, to a fraction of a pixel.

In a frame whose columns follow the direction of measurement, an opening of any type is a middle and a width at
each column. The width is the sum of the gap's shares, which no threshold has rounded.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import cv2
import numpy as np
import shapely

from ..geometry.curves import Doubt, runs, steadied
from .correct import HALF, Masks, Steel, shares

_SLIVER_PX = 0.02  # how wide a shut opening is drawn
_SHORTEST_SEEN_MM = 60.0


@dataclass(frozen=True)
class Opening:
    """One cell in a frame, in pixels."""

    middle: np.ndarray
    width: np.ndarray
    read_width: np.ndarray
    """As the mask has it, before any steadying."""
    seen: np.ndarray
    haze: np.ndarray
    """How many pixels of each column the mask is unsure of; about 1.5 between two sharp edges."""
    stations: np.ndarray
    """The columns at which the width was read: the clear ones, or on a finger joint one for each finger."""
    pockets: Sequence[np.ndarray] = ()
    """On a finger joint, the columns in the middle of each pocket."""
    stray_px: float = 0.0
    """How much gap a column crosses besides its width. Teeth that are cut in the wrong direction leave a lot."""
    doubt: Doubt = field(default_factory=Doubt)
    gauged_bound_px: float | None = None
    """The gauge's bound on the error of the least width; None without imagery."""

    @property
    def least_px(self) -> float:
        return float(self.width[self.stations].min())

    def steadied(self, pixel_mm: float) -> Opening:
        widths, doubt = steadied(self.stations * pixel_mm, self.width[self.stations], self.haze[self.stations])
        return replace(self, width=np.interp(np.arange(len(self.width)), self.stations, widths), doubt=doubt)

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


class Lanes:
    """The masks in rows that follow a device, counted from its upper edge."""

    def __init__(self, masks: Masks, steel: Steel) -> None:
        self.masks, self.steel, self.pixel_mm = masks, steel, masks.frame.pixel_mm
        self.rows = 2 * max(2, round(float(np.median(steel.bottom - steel.top)) / 2))
        self._top = np.rint(steel.middle).astype(np.int32) - self.rows // 2
        self.on_steel = masks.device[self._lane(self.rows // 2, self.rows // 2 + 1)][0] > HALF
        self.parting = shares(masks.parting[self._lane(0, self.rows)].compress(self.on_steel, axis=1))
        """On the columns that show steel."""
        self.profile = self.parting.mean(axis=1) if self.parting.size else np.zeros(1)

    def _lane(self, first: int, last: int) -> tuple[np.ndarray, np.ndarray]:
        rows = self._top + np.arange(first, last, dtype=np.int32)[:, None]
        return rows.clip(0, self.masks.frame.rows - 1), np.arange(self.masks.frame.columns)

    def read(self, first: int, last: int, *, has_flanks: bool = False) -> Opening | None:
        """The opening between two rows, as the mask has it."""
        masks, lane = self.masks, self._lane(first, last)
        parting = shares(masks.parting[lane])
        own = _heaviest_run(parting)
        gap = shares(masks.gap[lane] * own)
        weights = gap + 0.2 * parting * own + 1e-9
        middle = (weights * np.arange(len(weights), dtype=np.float32)[:, None]).sum(axis=0) / weights.sum(axis=0)
        middle += self._top + first + 0.5
        width, haze, peak = gap.sum(axis=0, dtype=float), (4 * gap * (1 - gap)).sum(axis=0), parting.max(axis=0)
        sureness = shares(masks.device[lane].mean(axis=0))
        if not (clear := sureness > 0.6).any():
            return None
        clear &= sureness > np.median(sureness[clear]) - 0.15
        clear &= peak > (0.15 if has_flanks else 0.4) * np.percentile(peak[clear], 75)
        if clear.any() and not has_flanks:  # a side clearance is hazy from end to end
            clear &= haze < 1.5 + 1.5 * np.percentile(haze[clear], 35)
        is_leaving = gap[[0, -1]].max(axis=0) > 0.5  # at a bend; part of its width would pass for a pinch
        if not has_flanks and is_leaving.mean() < 0.5:
            clear &= ~is_leaving
        seen = self.without_flicker(clear)
        stations = np.flatnonzero(seen if has_flanks else seen & clear)
        if len(stations) <= 3:
            return None
        stray_px = float((shares(masks.gap[lane]).sum(axis=0) - width)[stations].mean())
        return Opening(middle, width, width, seen, haze, stations, stray_px=stray_px)

    def without_flicker(self, clear: np.ndarray) -> np.ndarray:
        """Bridge the breaks that a stone makes, then drop the islands."""
        kernel = np.ones((1, round(_SHORTEST_SEEN_MM / self.pixel_mm) | 1), np.uint8)
        closed = cv2.morphologyEx(clear.view(np.uint8)[None], cv2.MORPH_CLOSE, kernel)
        return cv2.morphologyEx(closed, cv2.MORPH_OPEN, kernel)[0].view(bool)


def _heaviest_run(parting: np.ndarray) -> np.ndarray:
    """In each column, the unbroken run that holds the most: a bolt or a shadow beside the opening is left out."""
    rows, columns = parting.shape
    run = np.cumsum(cv2.dilate(parting, np.ones((3, 1), np.uint8)) < 0.12, axis=0, dtype=np.int32)
    totals = np.bincount((run * columns + np.arange(columns)).ravel(), parting.ravel(), (rows + 1) * columns)
    heaviest = totals.reshape(-1, columns).argmax(axis=0)
    return cv2.dilate((run == heaviest).view(np.uint8), np.ones((3, 1), np.uint8))
