"""Fitting along a joint. Steel is stiff, so most of what wiggles is noise."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

_KNOT_SPACING_MM, _WIDTH_KNOT_SPACING_MM = 2500.0, 4000.0
_MOST_SAMPLES = 400
_PINCH_SCALE_MM = 45.0


def runs(flags: np.ndarray) -> list[slice]:
    """The stretches in which the flags are true."""
    changes = np.flatnonzero(np.diff(flags.astype(np.int8), prepend=0, append=0)).tolist()
    return [slice(start, stop) for start, stop in zip(changes[::2], changes[1::2], strict=True)]


def running_median(values: np.ndarray, reach: int) -> np.ndarray:
    """Over `reach` neighbours on each side."""
    return np.median(sliding_window_view(np.pad(values, reach, "reflect"), 2 * reach + 1), axis=1)


def spread(residuals: np.ndarray) -> float:
    """A standard deviation that outliers do not move."""
    return 1.4826 * float(np.median(np.abs(residuals)))


def stiff_curve(
    x_mm: np.ndarray,
    y: np.ndarray,
    at_mm: np.ndarray,
    trust: np.ndarray | None = None,
    knot_spacing_mm: float = _KNOT_SPACING_MM,
) -> np.ndarray:
    """A line that may bend every few metres, fitted past outliers. `x_mm` ascends."""
    every = math.ceil(len(x_mm) / _MOST_SAMPLES)
    x_mm, y, trust = x_mm[::every], y[::every], (np.ones(len(y)) if trust is None else trust)[::every]
    if len(x_mm) < 4:
        return np.full(len(at_mm), np.median(y))
    pieces = min(math.ceil(np.ptp(x_mm) / knot_spacing_mm), len(x_mm) // 4)
    knots_mm = np.quantile(x_mm, np.linspace(0, 1, pieces + 1))[1:-1]

    def basis(where_mm: np.ndarray) -> np.ndarray:
        return np.c_[
            np.ones_like(where_mm), (where_mm - x_mm[0]) / 1e3, np.maximum(where_mm[:, None] - knots_mm, 0) / 1e3
        ]

    design, weights = basis(x_mm), trust
    for _ in range(6):
        coefficients = np.linalg.solve(
            (design.T * weights) @ design + 1e-9 * np.eye(design.shape[1]), design.T @ (y * weights)
        )
        residuals = y - design @ coefficients
        weights = trust / (1 + (residuals / (2 * spread(residuals) + 1e-3)) ** 2)
    return basis(at_mm) @ coefficients


@dataclass(frozen=True)
class Doubt:
    """What steadying leaves open."""

    scatter_px: float = 0.0
    """Of the smoothed readings about the stiff curve."""
    pinch_px: float = 0.0
    """How far the least width lies below the least of the stiff curve."""
    dropped_px: float = 0.0
    """How much lower the least width would be if every departure were real."""


def steadied(x_mm: np.ndarray, widths_px: np.ndarray, haze_px: np.ndarray) -> tuple[np.ndarray, Doubt]:
    """Widths whose least is not the luckiest of many noisy readings, but in which a real pinch stays.

    Each departure from the stiff curve counts as far as it is likely. Bent steel runs smoothly, with edges as sharp as
    the rest; sand or a shadow makes the readings jump and leaves the mask unsure, so such a dip must be far deeper.
    """
    usual_haze_px = max(1.5, float(np.percentile(haze_px, 35)))
    base = stiff_curve(x_mm, widths_px, x_mm, np.maximum(haze_px / usual_haze_px, 1) ** -3.0, _WIDTH_KNOT_SPACING_MM)
    spacing_mm = float(np.median(np.diff(x_mm))) if len(x_mm) > 1 else _PINCH_SCALE_MM
    departure = running_median(widths_px - base, max(1, round(_PINCH_SCALE_MM / spacing_mm)))
    kernel = np.hanning(2 * round(_PINCH_SCALE_MM / spacing_mm) + 3)
    departure = np.convolve(np.pad(departure, len(kernel) // 2, "edge"), kernel / kernel.sum(), "valid")
    jumps_px, widths = np.abs(widths_px - base - departure), base.copy()
    for lobe in runs(departure > 0) + runs(departure < 0):
        size_px = np.abs(departure[lobe])
        core = lobe.start + np.flatnonzero(size_px >= size_px.max() / 2)
        odds = (size_px.max() / _noise_px(jumps_px[core].mean(), usual_haze_px, haze_px[core].mean())) ** 4
        widths[lobe] += departure[lobe] * odds / (1 + odds)
    least_read_px = (base + departure).min()
    widths = np.maximum(widths, least_read_px)  # a line can undershoot every reading at its end
    pinch_px, dropped_px = base.min() - widths.min(), widths.min() - least_read_px
    return np.maximum(widths, 0), Doubt(spread(departure), max(0.0, float(pinch_px)), float(dropped_px))


def _noise_px(jump_px: float, usual_haze_px: float, own_haze_px: float) -> float:
    """The size at which a departure is as likely real as not, fitted on rendered scenes."""
    extra_haze_px = max(0, own_haze_px - usual_haze_px)
    haziness = (1 + extra_haze_px / 0.3) ** 0.5 * (usual_haze_px / 2) ** 1.5
    return max(0.35 + 1.25 * extra_haze_px, 0.6 * ((jump_px + 0.02) / 0.1) ** 0.6 * haziness)
