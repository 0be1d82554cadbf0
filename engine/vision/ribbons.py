"""What the gauge sees of an opening: pixels and masks across each edge, pooled over short stretches of steel."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np
from affine import Affine

from ..rasters.imagery import Reader
from .openings import Lanes, Opening

_REACH_PX = 8  # on each side of an edge
_OUTWARDS_PX = np.arange(-_REACH_PX, _REACH_PX + 1, dtype=np.float32)
_POOL_MM = 30.0
_MOST_COLUMNS = 30_000  # that OpenCV remaps at once
_SIDES = (-1, 1)
_GREY_AND_HUE = np.array([[1 / 3, 1 / 3, 1 / 3], [1, 0, -1]], np.float32)
# Where the features that depend on the camera lie.
LEVEL, CONTRAST, GREY, GRAIN, HUE = slice(10, 11), slice(11, 12), slice(15, 32), slice(32, 49), slice(49, 66)


class Ribbons(NamedTuple):
    columns: np.ndarray
    """Where each pool lies."""
    widths: np.ndarray
    """In pixels at each pool: a row as steadied, and a row as read."""
    features: np.ndarray
    """By side, pool and feature. They count outwards, so that a mirrored joint only has its sides swapped."""


class _Pools:
    """The clear columns of an opening, in groups: by pocket, or else by distance."""

    def __init__(self, opening: Opening, pixel_mm: float) -> None:
        if opening.pockets:
            self.columns, self.sizes = np.concatenate(opening.pockets), np.array([*map(len, opening.pockets)])
        else:
            self.columns = opening.stations
            self.sizes = np.unique(self.columns * pixel_mm // _POOL_MM, return_counts=True)[1]

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Of values that are given for each of `columns`."""
        return (np.add.reduceat(values, np.cumsum(self.sizes) - self.sizes).T / self.sizes).T

    def scatter(self, values: np.ndarray) -> np.ndarray:
        return np.sqrt(np.maximum(self.mean(values**2) - self.mean(values) ** 2, 0))


@dataclass(frozen=True)
class _Picture:
    """The rows of a frame from `top` on."""

    rgb: np.ndarray
    top: int
    source_mm: float


def ribbons_of(openings: Sequence[Opening], lanes: Lanes, pixels: Reader) -> list[Ribbons]:
    """For the openings of one joint, of which there must be some."""
    frame, edges = lanes.masks.frame, np.concatenate([_edges(each)[:, each.stations] for each in openings], axis=1)
    top, bottom = math.floor(edges.min()) - 2 * _REACH_PX, math.ceil(edges.max()) + 2 * _REACH_PX
    rgb = pixels.sample(replace(frame, to_map=frame.to_map @ Affine.translation(0, top), rows=bottom - top))
    return [_ribbons(opening, lanes, _Picture(rgb, top, pixels.mosaic.pixel_mm)) for opening in openings]


def _edges(opening: Opening) -> np.ndarray:
    return opening.middle + np.outer(_SIDES, opening.width / 2)


def _ribbons(opening: Opening, lanes: Lanes, picture: _Picture) -> Ribbons:
    """The shipped gauge was trained on exactly these features, in this order."""
    masks, pools = lanes.masks, _Pools(opening, lanes.pixel_mm)
    columns = pools.columns
    rows = _edges(opening)[:, columns, None].astype(np.float32) + np.outer(_SIDES, _OUTWARDS_PX)[:, None]
    colours = [cv2.transform(_across(picture.rgb, columns, own - picture.top), _GREY_AND_HUE) for own in rows]
    greys, hues = np.moveaxis(np.array(colours), 3, 0).copy()
    level, contrast = float(greys.mean()), float(greys.std()) + 0.02

    at, width_px = pools.mean(columns), pools.mean(opening.width[columns])
    excess_px = (opening.read_width - opening.width)[columns]
    along = [
        np.arcsinh(pools.mean(excess_px)),
        np.arcsinh(pools.scatter(excess_px)),
        np.log1p(pools.mean(opening.haze[columns])),
        np.arcsinh(width_px - np.median(width_px)),
        np.log1p(width_px) - 2,
        np.arcsinh(pools.mean(np.abs(np.gradient(opening.middle))[columns])),
        np.log(np.gradient(at) * lanes.pixel_mm / _POOL_MM) if len(at) > 1 else 0,
        np.log(pools.sizes) - 2,
        math.log(lanes.pixel_mm / 3),
        math.log(max(0.5, picture.source_mm / lanes.pixel_mm)),
        4 * level - 2,
        math.log(10 * contrast),
        bool(opening.pockets),
        masks.seam is None,
    ]
    from_axis_px = pools.mean((opening.middle - lanes.steel.middle)[columns])
    from_axis = np.arcsinh(from_axis_px - np.median(from_axis_px)) / 2
    debris = np.zeros_like(masks.gap) if masks.debris is None else masks.debris
    features = [
        np.column_stack(
            [
                *np.broadcast_arrays(*along, side * from_axis),
                pools.mean(grey - level) / contrast,
                2 * pools.scatter(grey) / contrast,
                pools.mean(hue) / contrast,
                2 * pools.mean(_across(masks.gap, columns, own)),
                *(2 * pools.mean(_across(share, columns, own, cv2.INTER_LINEAR)) for share in (masks.device, debris)),
            ]
        )
        for side, own, grey, hue in zip(_SIDES, rows, greys, hues, strict=True)
    ]
    widths = np.array([width_px, pools.mean(opening.read_width[columns])], np.float32)
    return Ribbons(at, widths, np.array(features, np.float32))


def _across(picture: np.ndarray, columns: np.ndarray, rows: np.ndarray, kernel: int = cv2.INTER_CUBIC) -> np.ndarray:
    """From bytes to 0..1, at a set of fractional rows for each column."""
    pieces = []
    for part in np.split(np.arange(len(columns)), np.flatnonzero(np.diff(columns // _MOST_COLUMNS)) + 1):
        first, last = columns[part[[0, -1]]]
        y = (rows[part] - 0.5).astype(np.float32)
        x = np.broadcast_to((columns[part] - first)[:, None], y.shape).astype(np.float32)
        pieces.append(cv2.remap(picture[:, first : last + 1], x, y, kernel))
    return np.concatenate(pieces) * np.float32(1 / 255)
