"""The cells of a single or modular joint."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise

import numpy as np

from ..geometry.curves import running_median, runs, stiff_curve
from .openings import Lanes, Opening

_BEND_MM, _MOST_SWING_MM = 100.0, 20.0
_OPEN, _LEAST_BESIDE_OPEN = 0.6, 0.3  # mean parting along a cell


def straight_openings(lanes: Lanes) -> list[Opening]:
    profile, is_foreign = lanes.profile, lanes.masks.seam is None
    # A shut joint's seam may be faint; beside an open cell, something as faint is a stain.
    least = _LEAST_BESIDE_OPEN if profile.max() > _OPEN else max(0.08, 0.6 * profile.max())
    if is_foreign:  # another tool's cell has pixels only where it is open
        least = 0.1
    cells = [cell for cell in runs(profile > least / 2) if profile[cell].max() > least]
    # A dark line along the device's rim has steel on one side only.
    cells = [cell for cell in cells if cell.start > 0 and cell.stop < lanes.rows] or cells
    if not cells and is_foreign:  # to another tool, a shut joint is steel without gap pixels
        shut, seen = np.zeros(len(lanes.on_steel)), lanes.without_flicker(lanes.on_steel)
        return [Opening(lanes.steel.middle, shut, shut, seen, shut, np.flatnonzero(seen))] if seen.any() else []
    borders = [0, *((one.stop + following.start) // 2 for one, following in pairwise(cells)), lanes.rows]
    openings = []
    for cell, (first, last) in zip(cells, pairwise(borders), strict=False):
        reach = max(4, (cell.stop - cell.start) // 3)
        if opening := lanes.read(max(first, cell.start - reach), min(last, cell.stop + reach)):
            openings.append(_with_smooth_middle(opening, lanes.pixel_mm).steadied(lanes.pixel_mm))
    return openings


def _with_smooth_middle(opening: Opening, pixel_mm: float) -> Opening:
    at_mm = np.arange(len(opening.middle)) * pixel_mm
    stiff = stiff_curve(at_mm[opening.stations], opening.middle[opening.stations], at_mm)
    some = opening.stations[:: max(1, round(_BEND_MM / 5 / pixel_mm))]
    bend = running_median((opening.middle - stiff)[some], 5)
    return replace(opening, middle=stiff + np.interp(at_mm, at_mm[some], bend))


def winds(opening: Opening, pixel_mm: float) -> bool:
    """As teeth do that are too few or too long to be known by their repeating, and as a sealed crack does."""
    at_mm, middle = opening.stations * pixel_mm, opening.middle[opening.stations]
    return bool(np.ptp(np.percentile(middle - stiff_curve(at_mm, middle, at_mm), [5, 95])) * pixel_mm > _MOST_SWING_MM)


def has_faint_seam(lanes: Lanes) -> bool:
    """Beside an open cell: too faint to be read as a shut one, but too clear to pass over."""
    if lanes.masks.seam is None or lanes.profile.max() <= _OPEN:
        return False
    return any(lanes.profile[run].max() <= _LEAST_BESIDE_OPEN for run in runs(lanes.profile > _LEAST_BESIDE_OPEN / 3))


def has_open_rim(lanes: Lanes) -> bool:
    """Whether what was passed over for lack of steel on its far side is as clear as an open cell."""
    cells = [cell for cell in runs(lanes.profile > _LEAST_BESIDE_OPEN / 2) if lanes.profile[cell].max() > _OPEN]
    return len(cells) > 1 and (cells[0].start == 0 or cells[-1].stop == lanes.rows)
