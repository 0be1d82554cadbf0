"""From imagery to a raster of class shares that holds only the blocks near joints."""

from __future__ import annotations

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
import rasterio
import shapely
from affine import Affine
from rasterio.windows import Window

from ..schema import COARSEST_LOCATABLE_MM, COARSEST_MEASURABLE_MM
from .errors import JointGapError
from .frame import Band, Frame
from .ground import transformed
from .imagery import Reader, reading, warp
from .model import CLASSES, SIZE_STEP_PX, STRIP_PIXEL_MM, Model
from .mosaic import Mosaic, Tile
from .parallel import overlapped
from .scout import scout

MODEL_TAG, PIXEL_TAG = "JOINTGAP_MODEL", "JOINTGAP_PIXEL_MM"
_BLOCK_PX = 256
_STRETCH_PX, _OVERLAP_PX = 768, 96
_END_MARGIN_MM, _SIDE_MARGIN_PX = 300.0, 36
_SCOUT_SHARE = 0.4  # of the progress
_FAINTEST = 3  # of 255; below this is noise, which would only defeat compression


def working_pixel_mm(mosaic: Mosaic) -> float:
    return float(np.clip(min(mosaic.pixel_sides_mm), *STRIP_PIXEL_MM))


def strip_frame(mosaic: Mosaic, band: Band) -> Frame:
    """What the U-Net is shown of a band."""
    pixel_mm = working_pixel_mm(mosaic)
    return band.grown(_END_MARGIN_MM, _SIDE_MARGIN_PX * pixel_mm).frame(mosaic.ground, pixel_mm, SIZE_STEP_PX)


def segment(
    mosaic: Mosaic,
    model: Model,
    destination: Path,
    *,
    near: shapely.Geometry | None = None,
    progress: Callable[[float], None] = lambda _: None,
) -> shapely.Geometry:
    """Write the probability raster, looking only `near` an area of the map. Returns the area that was seen."""
    if mosaic.pixel_mm > COARSEST_LOCATABLE_MM:
        raise JointGapError(
            f"{mosaic.paths[0]} has {mosaic.pixel_mm:.0f} mm pixels, too coarse to show a joint; "
            f"measuring needs {COARSEST_MEASURABLE_MM:g} mm or finer."
        )
    with reading(mosaic) as reader, _create(probability_grid(mosaic, destination)) as raster:
        raster.descriptions = CLASSES
        raster.update_tags(**{MODEL_TAG: model.name, PIXEL_TAG: mosaic.pixel_mm})
        bands, seen = scout(reader, model, near, lambda done: progress(done * _SCOUT_SHARE))
        for done, band in enumerate(bands, 1):
            _store(raster, *_follow(reader, model, strip_frame(mosaic, band)))
            progress(_SCOUT_SHARE + (1 - _SCOUT_SHARE) * done / len(bands))
    return seen


def probability_grid(mosaic: Mosaic, path: Path) -> Mosaic:
    """The grid of a mosaic's probability raster: its own, with pixels of the size that the U-Net works at."""
    per_column, per_row = (working_pixel_mm(mosaic) / side_mm for side_mm in mosaic.pixel_sides_mm)
    tile = Tile(path, 0, 0, math.ceil(mosaic.width / per_column), math.ceil(mosaic.height / per_row))
    return Mosaic((tile,), mosaic.transform @ Affine.scale(per_column, per_row), mosaic.crs)


def _create(grid: Mosaic) -> rasterio.io.DatasetWriter:
    return rasterio.open(
        grid.paths[0],
        "w+",
        driver="GTiff",
        width=grid.width,
        height=grid.height,
        count=len(CLASSES),
        dtype="uint8",
        crs=grid.crs,
        transform=grid.transform,
        tiled=True,
        blockxsize=_BLOCK_PX,
        blockysize=_BLOCK_PX,
        interleave="band",
        compress="packbits",
        sparse_ok=True,
        bigtiff="yes",
    )


def _follow(reader: Reader, model: Model, frame: Frame) -> tuple[Frame, np.ndarray]:
    """Segment a strip, and go on past either end for as long as the joint does: the scout may have lost it."""
    shares = _segment_strip(reader, model, frame)
    more, redone = _STRETCH_PX // 2, min(2 * _OVERLAP_PX, frame.columns // 2 // SIZE_STEP_PX * SIZE_STEP_PX)
    while _holds_steel(shares[0, :, :16]):
        frame = frame.stretch(-more, frame.columns)
        start = _segment_strip(reader, model, frame.stretch(0, more + redone))
        shares = np.dstack([start[..., : more + redone // 2], shares[..., redone // 2 :]])
    while _holds_steel(shares[0, :, -16:]):
        frame = frame.stretch(0, frame.columns + more)
        end = _segment_strip(reader, model, frame.stretch(frame.columns - more - redone, frame.columns))
        shares = np.dstack([shares[..., : shares.shape[2] - redone // 2], end[..., redone // 2 :]])
    return frame, shares


def _holds_steel(device: np.ndarray) -> bool:
    return bool((device.mean(axis=1) > 128).sum() > 4)


def _segment_strip(reader: Reader, model: Model, frame: Frame) -> np.ndarray:
    """Bytes in (class, row, column). Overlapping stretches are cross-faded, so that they leave no seam."""
    count = max(1, math.ceil((frame.columns - _OVERLAP_PX) / (_STRETCH_PX - _OVERLAP_PX)))
    length = math.ceil((frame.columns + (count - 1) * _OVERLAP_PX) / count / SIZE_STEP_PX) * SIZE_STEP_PX
    starts = np.linspace(0, frame.columns - length, count).astype(int).tolist()
    fade = np.minimum(np.arange(1, length + 1), np.arange(length, 0, -1)).astype(np.float32) ** 3
    total = np.zeros(frame.columns, np.float32)
    for start in starts:
        total[start : start + length] += fade

    def weighted(pixels: np.ndarray, start: int) -> np.ndarray:
        shares = model.segment(pixels)
        shares *= 255 * fade / total[start : start + length]
        return np.add(shares, 0.5, out=shares).astype(np.uint8)

    blended = np.zeros((len(CLASSES), frame.rows, frame.columns), np.uint8)
    stretches = ((reader.sample(frame.stretch(start, start + length)), start) for start in starts)
    for start, shares in zip(starts, overlapped(weighted, stretches), strict=True):
        held = blended[..., start : start + length]
        held += np.minimum(shares, ~held)  # two roundings up must not wrap round
    blended *= blended >= _FAINTEST
    return blended


def _store(raster: rasterio.io.DatasetWriter, frame: Frame, shares: np.ndarray) -> None:
    if not (shares[0] > 127).any():
        return
    to_strip = ~frame.to_map @ raster.transform
    reach = transformed(frame.outline, ~raster.transform) & shapely.box(0, 0, raster.width, raster.height)
    if reach.is_empty:
        return
    left, top, right, bottom = (int(bound) for bound in reach.bounds)
    for y in range(top - top % _BLOCK_PX, bottom, _BLOCK_PX):
        for x in range(left - left % _BLOCK_PX, right, _BLOCK_PX):
            if not reach.intersects(shapely.box(x, y, x + _BLOCK_PX, y + _BLOCK_PX)):
                continue
            window = Window(x, y, min(_BLOCK_PX, raster.width - x), min(_BLOCK_PX, raster.height - y))
            to_block = to_strip @ Affine.translation(x, y)
            block = np.stack([warp(plane, to_block, (window.height, window.width)) for plane in shares])
            if block.any():
                raster.write(np.maximum(block, raster.read(window=window)), window=window)
