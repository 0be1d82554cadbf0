"""A quick look at a whole mosaic, to find the one per cent of it that deserves a close one."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial

import cv2
import numpy as np
import shapely
from affine import Affine
from rasterio.features import shapes
from rasterio.windows import Window

from ..geometry.frame import Band
from ..geometry.ground import apply, transformed
from ..parallel import overlapped
from ..rasters.imagery import Reader
from ..rasters.pixels import is_blank
from .bands import find_bands
from .model import SCOUT_PIXEL_MM, SCOUT_STRIDE, SIZE_STEP_PX, Model

_BLOCK_PX = 512
_MARGIN_PX = SIZE_STEP_PX
_FAINT, _CLEAR = 0.08, 0.3  # chances
_SPILL_CELLS = 1.25  # how far the scout marks past each side of the steel, as a rule
_LEAST_SUPPORT_M2_PER_M = 0.008
# A shut joint is often faint. A little of what is faint costs little to look at, but a long deck has a lot of it.
_FAINT_ALLOWANCE_MM, _MOST_FAINT_POINTS = 8000.0, 2000
_VIEWS = ((1.0, 0), (1.0, 1))  # zoom, and quarter turns
# A small picture shows little of a joint, and costs little to look at again.
_FEW_BLOCKS, _MORE_VIEWS = 2, ((0.7, 2), (1.4, 3))
_TURNS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}
_COVER_STEP_PX = 4
_NODATA_CELLS = 5  # a black or white patch is nodata only when it is wider than any gap or marking


def scout_reduction(side_mm: float) -> int:
    """The power of two that brings a pixel into the scout's range."""
    return 2 ** max(0, math.floor(math.log2(SCOUT_PIXEL_MM[1] / side_mm)))


class Overview:
    """A mosaic at the scout's scale. Blocks are kept for a while, so that the margins cost no second decoding."""

    def __init__(self, reader: Reader) -> None:
        mosaic = reader.mosaic
        reduction = (scout_reduction(mosaic.pixel_sides_mm[0]), scout_reduction(mosaic.pixel_sides_mm[1]))
        self.to_map = mosaic.transform @ Affine.scale(*reduction)
        self.width, self.height = -(-mosaic.width // reduction[0]), -(-mosaic.height // reduction[1])
        # A striped file is decoded a whole row at a time, whatever part of the row is asked for.
        self.is_striped = reader.dataset(mosaic.tiles[0]).block_shapes[0][1] >= mosaic.width
        self._block_width = self.width if self.is_striped else _BLOCK_PX
        # A cache on a method would make a cycle, and each image's blocks would stay until the collector came by.
        self._read = lru_cache(3 if self.is_striped else 32)(partial(reader.read_overview, reduction=reduction))

    def _block(self, left: int, top: int) -> np.ndarray:
        return self._read(
            Window(left, top, min(self._block_width, self.width - left), min(_BLOCK_PX, self.height - top))
        )

    def read(self, left: int, top: int, right: int, bottom: int) -> np.ndarray:
        """Pixels from a corner inside the mosaic, padded with black to a size that the scout takes."""
        right, bottom = min(right, self.width), min(bottom, self.height)
        pixels = np.zeros((_padded(bottom - top), _padded(right - left), 3), np.uint8)
        for y in range(top - top % _BLOCK_PX, bottom, _BLOCK_PX):
            for x in range(left - left % self._block_width, right, self._block_width):
                part = self._block(x, y)[max(top - y, 0) : bottom - y, max(left - x, 0) : right - x]
                pixels[max(y - top, 0) :, max(x - left, 0) :][: part.shape[0], : part.shape[1]] = part
        return pixels


def _padded(size_px: int) -> int:
    return size_px + -size_px % SIZE_STEP_PX


def scout(
    reader: Reader, model: Model | None, near: shapely.Geometry | None, progress: Callable[[float], None]
) -> tuple[list[Band], shapely.Geometry]:
    """Bands that may hold a joint, and the part of the map in which there were pixels to look at.

    Without a model, only the latter is found.
    """
    mosaic, overview = reader.mosaic, Overview(reader)
    area = transformed(mosaic.extent if near is None else mosaic.extent & near, ~overview.to_map)
    shapely.prepare(area)
    x, y = np.meshgrid(np.arange(0, overview.width, _BLOCK_PX), np.arange(0, overview.height, _BLOCK_PX))
    if overview.width > overview.height and not overview.is_striped:
        x, y = x.T, y.T  # across the short side first, so that neighbours are still kept
    wanted = shapely.intersects(area, shapely.box(x, y, x + _BLOCK_PX, y + _BLOCK_PX))
    corners = np.c_[x[wanted], y[wanted]].tolist()
    views = _VIEWS + _MORE_VIEWS if len(corners) <= _FEW_BLOCKS else _VIEWS

    def with_margin(left: int, top: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        corner = np.array([left, top])
        start = np.maximum(corner - _MARGIN_PX, 0)
        return overview.read(*start.tolist(), *(corner + _BLOCK_PX + _MARGIN_PX).tolist()), start, corner

    def look(pixels: np.ndarray, start: np.ndarray, corner: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        has_data = _has_data(pixels)
        chance = _chance(model, pixels, views) if model and has_data.any() else np.zeros((0, 0))
        points = (np.argwhere(chance > _FAINT)[:, ::-1] + 0.5) * SCOUT_STRIDE + start
        is_own = ((points >= corner) & (points < corner + _BLOCK_PX)).all(axis=1)
        return np.c_[points, chance[chance > _FAINT]][is_own], has_data

    points, seen = [np.empty((0, 3))], []
    looks = overlapped(look, (with_margin(*corner) for corner in corners))
    for done, (corner, (found, has_data)) in enumerate(zip(corners, looks, strict=True), 1):
        points.append(found[shapely.contains_xy(area, *found.T[:2])])
        to_overview = Affine.translation(*(max(at - _MARGIN_PX, 0) for at in corner)) @ Affine.scale(_COVER_STEP_PX)
        seen += [shapely.geometry.shape(patch) for patch, _ in shapes(has_data, has_data, transform=to_overview)]
        progress(done / len(corners))

    to_ground = mosaic.ground.from_map @ overview.to_map
    spacing_mm = SCOUT_STRIDE * math.sqrt(abs(to_ground.determinant))
    likely = np.concatenate(points)
    bands = [
        band.grown(0, -min(_SPILL_CELLS * spacing_mm, band.width_mm / 3))
        for band in _worth_a_look(apply(to_ground, likely[:, :2]), likely[:, 2], spacing_mm)
    ]
    return bands, transformed(shapely.union_all(seen).simplify(_COVER_STEP_PX) & area, overview.to_map)


def _chance(model: Model, pixels: np.ndarray, views: Sequence[tuple[float, int]]) -> np.ndarray:
    """A miss here is final, and so small a network seldom misses the same joint in every view."""
    size, chances = np.array(pixels.shape[1::-1]), []
    for zoom, turns in views:
        zoomed = cv2.resize(pixels, [_padded(round(side * zoom)) for side in size])
        chance = np.rot90(model.scout(cv2.rotate(zoomed, _TURNS[turns]) if turns else zoomed), -turns)
        most = 1 if zoom == 1 else _CLEAR  # off its own scale, the scout only gives hints
        chances.append(np.minimum(cv2.resize(chance, (size // SCOUT_STRIDE).tolist()), 0.99 * most))
    return np.max(chances, axis=0)


def is_clear(band: Band) -> bool:
    return band.support_m2 >= _LEAST_SUPPORT_M2_PER_M * band.length_mm / 1000


def _worth_a_look(points_mm: np.ndarray, chances: np.ndarray, spacing_mm: float) -> Iterator[Band]:
    """Every clear band, and then the best of the faint ones."""
    marked = find_bands(points_mm[chances > _CLEAR], spacing_mm, weights=chances[chances > _CLEAR] ** 3)
    clear = [band for band in marked if is_clear(band)]
    yield from clear
    explained = shapely.union_all([band.grown(4 * spacing_mm, 3 * spacing_mm).outline_mm for band in clear])
    others = np.flatnonzero(~shapely.contains_xy(explained, *points_mm.T))
    faint = others[np.argsort(-chances[others])[:_MOST_FAINT_POINTS]]
    allowance_mm = _FAINT_ALLOWANCE_MM
    for band in find_bands(points_mm[faint], spacing_mm, weights=chances[faint] ** 3):
        if band.length_mm <= allowance_mm:
            allowance_mm -= band.length_mm
            yield band


def _has_data(pixels: np.ndarray) -> np.ndarray:
    cells = pixels[_COVER_STEP_PX // 2 :: _COVER_STEP_PX, _COVER_STEP_PX // 2 :: _COVER_STEP_PX]
    return 1 - cv2.morphologyEx(is_blank(cells).view(np.uint8), cv2.MORPH_OPEN, np.ones((_NODATA_CELLS,) * 2, np.uint8))
