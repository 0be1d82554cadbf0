"""Whether a joint has teeth, which way they point, and where each one is."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ...schema import JointType

PIXEL_MM = 3.0
"""Fine enough to judge teeth by."""

_PITCH_MM = (25.0, 500.0)
_DRIFT_MM = 1600.0  # over which teeth can be relied on to keep in step
_LEAST_REPEATING = 0.02  # share of the edges' power; most teeth have over 0.1
_MOST_FOR_BOLTS = 0.25  # the same, beside a straight edge
_MOST_TAPER, _LEAST_FLANK = 0.5, 0.25  # a finger gains that share of its length on flanks as steep as this
_LEANS = np.tan(np.radians(np.arange(-1100, 1101) / 20))
_SLOPES = np.arange(-300, 301) * 0.02
_HARMONICS, _SPECTRUM_SIZE = 32, 4096


@dataclass(frozen=True)
class Teeth:
    joint_type: JointType
    lean: float
    """How far a tooth moves along the joint for each unit across it: the tangent of the skew."""


def find_teeth(parting: np.ndarray, pixel_mm: float) -> Teeth | None:
    """Judge from a picture of the openings, in 0..1 with the joint along its rows. None for a straight joint."""
    if min(parting.shape) < 3 or not parting.any():
        return None
    shrink = min(1, pixel_mm / PIXEL_MM)
    parting = _trimmed(cv2.resize(parting, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA))
    soft, pixel_mm = cv2.GaussianBlur(parting, (0, 0), 1), pixel_mm / shrink
    edges = np.diff(soft, axis=0)
    has_straight_edge = np.abs(edges.mean(axis=1)).max() > 0.8 * np.percentile(np.abs(edges).max(axis=0), 75)
    if _repeating_share(edges, pixel_mm) < (_MOST_FOR_BOLTS if has_straight_edge else _LEAST_REPEATING):
        return None
    rises = _rise_at_each_slope(soft)
    # Flanks slope equally to either side of the lean. That is less exact than symmetry, which may slip by a tooth.
    balance = np.interp(_LEANS, np.linspace(_SLOPES[0], _SLOPES[-1], 2 * len(rises) - 1), np.convolve(rises, rises))
    lean = float(_LEANS[(_symmetry(parting, pixel_mm) * np.sqrt(balance)).argmax()])
    on_flanks = rises[np.abs(_SLOPES - lean) < _MOST_TAPER].sum()
    return Teeth("finger" if on_flanks > _LEAST_FLANK * rises.sum() else "wave", lean)


def _trimmed(parting: np.ndarray) -> np.ndarray:
    """Without the rows of bare plate, and of a length whose Fourier transform is quick."""
    columns = next(length for length in range(parting.shape[1], 0, -1) if cv2.getOptimalDFTSize(length) == length)
    marked = parting.max(axis=1) > 0.05 * parting.max()
    return parting[max(marked.argmax() - 5, 0) : len(marked) - marked[::-1].argmax() + 5, :columns]


def _rise_at_each_slope(soft: np.ndarray) -> np.ndarray:
    """How far the edges run across the joint at each of `_SLOPES`."""
    along_row, along_column = cv2.Scharr(soft, -1, 1, 0), cv2.Scharr(soft, -1, 0, 1)
    edge = np.abs(along_row) > 0.02 * np.abs(along_row).max()
    slopes, rises = -along_column[edge] / along_row[edge], np.abs(along_row[edge], dtype=float)
    counts, _ = np.histogram(slopes, len(_SLOPES), (_SLOPES[0] - 0.01, _SLOPES[-1] + 0.01), weights=rises)
    return cv2.GaussianBlur(counts[None], (0, 0), 2)[0]


def _repeating_share(edges: np.ndarray, pixel_mm: float) -> float:
    """How much of the picture's power stands out at a single pitch. Noise, stones and bends have none."""
    power = np.square(np.abs(np.fft.rfft(edges))).sum(axis=0)
    length_mm = edges.shape[1] * pixel_mm
    first, last = max(2, math.ceil(length_mm / _PITCH_MM[1])), math.ceil(length_mm / _PITCH_MM[0])
    reach = max(1, round(length_mm / _DRIFT_MM))
    peaks = np.convolve(power[first:last], np.ones(2 * reach + 1))[reach:-reach] if power[first:last].any() else [0]
    teeth = first + int(np.argmax(peaks))
    noise = (2 * reach + 1) * np.median(power[teeth // 2 : 2 * teeth + 4])
    return float((np.max(peaks) - 3 * noise) / (power[0] / 2 + power[1:].sum() + 1e-9))


def _symmetry(parting: np.ndarray, pixel_mm: float) -> np.ndarray:
    """How well the teeth are their own mirror image about each of `_LEANS`.

    Each row of a symmetric pattern is a sum of cosines about the axis, so its squared harmonics all turn from row
    to row at a rate that the lean alone sets.
    """
    per_px = np.fft.rfftfreq(parting.shape[1])
    # Fine harmonics count for more: they hold the flanks, while a tip may be cut askew.
    spectra = np.fft.rfft(parting) * (per_px * (per_px > pixel_mm / _PITCH_MM[1])).astype(np.float32)
    agreement, rates = np.zeros(len(_LEANS)), np.arange(_SPECTRUM_SIZE) / _SPECTRUM_SIZE
    for harmonic in np.argsort(np.square(np.abs(spectra)).sum(axis=0))[-_HARMONICS:]:
        turning = np.abs(np.fft.fft(spectra[:, harmonic] ** 2, _SPECTRUM_SIZE))
        agreement += np.interp(-2 * per_px[harmonic] * _LEANS % 1, rates, turning)
    return agreement


def pockets(positions: np.ndarray, offsets: np.ndarray) -> list[np.ndarray]:
    """Indices of the readings in the middle of each pocket between a finger's tip and the root that faces it.

    `offsets` say how far the opening lies from the joint's axis at each position; the pockets form two rows.
    """
    low, high = np.percentile(offsets, [10, 90])
    offsets = offsets - (low + high) / 2
    clear = np.flatnonzero(np.abs(offsets) > 0.25 * (high - low))
    turns = np.flatnonzero(np.diff(offsets[clear] > 0)) + 1
    # A side clearance may stray from the axis too, but not as far as a pocket lies.
    groups = [group for group in np.split(clear, turns) if np.abs(offsets[group]).max(initial=0) > 0.35 * (high - low)]
    spans = [positions[group[[0, -1]]] for group in groups]
    if not spans:
        return []
    usual, step = np.median(np.diff(spans)), np.median(np.diff(positions))
    # Others are cut by a kerb, or by something that hides them.
    whole = [(first, last) for first, last in spans if 0.6 * usual - step <= last - first <= 1.5 * usual + step]
    middles = [np.flatnonzero(np.abs(positions - np.mean(span)) <= max(0.14 * usual, 0.75 * step)) for span in whole]
    return [middle for middle in middles if len(middle)]
