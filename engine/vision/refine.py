"""Placing edges from the pixels. The network says which step in brightness is steel; the image says exactly where.

Brightness is taken in linear light, since gamma pulls a blurred edge towards its dark side, and is pooled along
the steel, since one column is mostly noise.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from affine import Affine

from ..geometry.curves import spread
from ..geometry.frame import Frame
from ..rasters.imagery import Reader
from .openings import Opening

_LINEAR = ((np.arange(256) / 255) ** 2.2).astype(np.float32)
_STEP_PX = 0.25
_REACH_PX = 4.0  # of the profile on each side of an edge
_SEARCH_PX = 1.25  # further from the network's edge, a step is a shadow's or a wall's
_MOST_TRUST, _AGREEMENT_PX = 0.75, 0.35  # fitted on rendered scenes
_MOST_COLUMNS = 30_000  # that OpenCV remaps at once
_POOL_MM = 200.0
_LEAST_CONTRAST = 0.2  # the step, as a share of the brighter side


def refined(reader: Reader, frame: Frame, openings: Sequence[Opening]) -> list[Opening]:
    """The openings, with their widths corrected where the pixels show both edges cleanly."""
    if not openings:
        return []
    scale = min(1.0, min(reader.mosaic.pixel_sides_mm) / frame.pixel_mm)  # imagery may be finer than the mask
    top = math.floor(min((o.middle - o.width / 2)[o.stations].min() for o in openings) - 2 * _REACH_PX)
    bottom = max((o.middle + o.width / 2)[o.stations].max() for o in openings) + 2 * _REACH_PX
    to_map = frame.to_map @ Affine.translation(0, top) @ Affine.scale(1, scale)
    fine = Frame(to_map, math.ceil((bottom - top) / scale), frame.columns, frame.pixel_mm * scale)
    light = cv2.LUT(cv2.cvtColor(reader.sample(fine), cv2.COLOR_RGB2GRAY), _LINEAR)
    return [_refined(opening, light, top, scale, frame.pixel_mm) for opening in openings]


def _refined(opening: Opening, light: np.ndarray, top: float, scale: float, pixel_mm: float) -> Opening:
    columns = opening.stations
    if np.median(opening.width[columns]) < _REACH_PX * scale:  # the two edges blur into one line
        return opening
    pools = np.flatnonzero(np.diff(columns * pixel_mm // _POOL_MM, prepend=-1))
    offsets = np.arange(-_REACH_PX, _REACH_PX + _STEP_PX / 2, _STEP_PX)
    outwards = []
    for side in (-1, 1):
        rows = (opening.middle + side * opening.width / 2 - top)[columns, None] / scale - 0.5 + side * offsets
        profiles = np.add.reduceat(_sampled(light, columns, rows), pools)
        outwards.append(_steps(profiles, (offsets[1:] + offsets[:-1]) / 2))
    clean = [side[np.isfinite(side)] for side in outwards]
    if min(map(len, clean)) < max(2, 0.35 * len(pools)):
        return opening
    shift_px = sum(float(np.median(side)) for side in clean) * scale
    scatter_px = math.hypot(*(spread(side - np.median(side)) for side in clean)) * scale
    # Steps that disagree from pool to pool are as much a shadow's or the grit's as the steel's.
    trust = _MOST_TRUST / (1 + (scatter_px / _AGREEMENT_PX) ** 4)
    width = np.maximum(opening.width + trust * shift_px, 0)
    return replace(opening, width=width, pixel_scatter_px=scatter_px)


def _sampled(light: np.ndarray, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """At fractional rows, a set for each column."""
    pieces = []
    for start in range(0, len(columns), _MOST_COLUMNS):
        own_rows = rows[start : start + _MOST_COLUMNS].astype(np.float32)
        x = np.indices(own_rows.shape, np.float32)[0]
        pieces.append(cv2.remap(light[:, columns[start : start + _MOST_COLUMNS]], x, own_rows, cv2.INTER_CUBIC))
    return np.concatenate(pieces)


def _steps(profiles: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Where each profile is steepest near its middle; NaN where that is no single, clear step."""
    slopes = np.diff(profiles, axis=1)
    peak = (np.abs(slopes) * (np.abs(offsets) <= _SEARCH_PX)).argmax(axis=1)
    height = np.take_along_axis(slopes, peak[:, None], axis=1)
    slopes = slopes / np.where(height == 0, np.inf, height)
    near = np.abs(offsets - offsets[peak, None]) <= 2
    lobe = np.maximum(slopes - 0.3, 0) * near + 1e-9
    contrast = np.abs((slopes * near).sum(axis=1) * height[:, 0]) / np.maximum(profiles.max(axis=1), 1e-9)
    is_single = (slopes.max(axis=1) <= 1.0001) & (np.abs(slopes * ~near).max(axis=1) < 0.5)
    return np.where(is_single & (contrast > _LEAST_CONTRAST), lobe @ offsets / lobe.sum(axis=1), np.nan)
