"""Whether a joint has teeth, which way they point, and where each one is."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ...schema import JointType

_LEAST_RISE = 0.17  # of the edges' run, summed; a straight joint's is near 0 and a shallow wave's 0.3
_LOWEST_TOOTH_MM, _LONGEST_PITCH_MM = 7.0, 350.0
_MOST_TAPER = 0.36  # a finger's flank lies within 20 degrees of the way that it points


@dataclass(frozen=True)
class Teeth:
    joint_type: JointType
    lean: float
    """How far a tooth moves along the joint for each unit across it: the tangent of the skew."""


def find_teeth(along: np.ndarray, across: np.ndarray) -> Teeth | None:
    """Judge from short pieces of the opening's edges, given as their extents. None for a straight joint.

    The flanks of teeth slope equally to either side of the way that the teeth point in.
    """
    rise = np.abs(across)
    if rise.sum() <= _LEAST_RISE * np.abs(along).sum():
        return None
    slopes, rise = along[rise > 0] / across[rise > 0], rise[rise > 0]
    order = np.argsort(slopes)
    low, high = slopes[order][np.searchsorted(np.cumsum(rise[order]), np.array([0.25, 0.75]) * rise.sum())]
    return Teeth("finger" if (high - low) / 2 < _MOST_TAPER else "wave", float(low + high) / 2)


def is_smooth(edge_mm: np.ndarray, spacing_mm: float) -> bool:
    """Whether an edge, given at even steps, has no teeth however it bends. NaN marks steps that do not meet it."""
    met = np.flatnonzero(np.isfinite(edge_mm))
    breaks_mm = (np.diff(met) - 1) * spacing_mm
    if len(met) < 2 or breaks_mm[breaks_mm < _LONGEST_PITCH_MM].sum() > 0.2 * np.ptp(met) * spacing_mm:
        return False  # a row of pockets
    every = max(1, round(10 / spacing_mm))
    heights_mm = edge_mm[met[::every]]
    window = np.ones(round(_LONGEST_PITCH_MM / spacing_mm / every) | 1)
    run_mm = np.convolve(
        np.pad(heights_mm, len(window) // 2, "reflect", reflect_type="odd"), window / len(window), "valid"
    )
    return bool(np.ptp(np.percentile(heights_mm - run_mm, [15, 85])) < _LOWEST_TOOTH_MM)


def pockets(positions: np.ndarray, offsets: np.ndarray) -> list[np.ndarray]:
    """Indices of the readings in the middle of each pocket between a finger's tip and the root that faces it.

    `offsets` say how far the opening lies from the joint's axis at each position; the pockets form two rows.
    """
    low, high = np.percentile(offsets, [10, 90])
    offsets = offsets - (low + high) / 2
    clear = np.flatnonzero(np.abs(offsets) > 0.25 * (high - low))
    turns = np.flatnonzero(np.diff(offsets[clear] > 0)) + 1
    spans = [positions[clear[[start, stop - 1]]] for start, stop in pairwise([0, *turns, len(clear)]) if stop > start]
    if not spans:
        return []
    usual, step = np.median(np.diff(spans)), np.median(np.diff(positions))
    middles = [
        np.flatnonzero(np.abs(positions - (first + last) / 2) <= max(0.14 * usual, 0.75 * step))
        for first, last in spans
        if 0.6 * usual - step
        <= last - first
        <= 1.5 * usual + step  # others are cut by a kerb or by something hiding them
    ]
    return [middle for middle in middles if len(middle)]
