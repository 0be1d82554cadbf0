"""From imagery to a raster of class shares, which holds only the blocks near joints."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
import shapely

from ...schema import COARSEST_LOCATABLE_MM, COARSEST_MEASURABLE_MM
from ..errors import JointGapError
from ..geometry.frame import Band, Frame
from ..geometry.ground import apply
from ..parallel import overlapped
from ..rasters.classes import CLASSES
from ..rasters.imagery import Reader, reading
from ..rasters.mosaic import Mosaic
from ..rasters.probability import ProbabilityRaster, working_pixel_mm
from .bands import find_bands
from .correct import HALF
from .model import SIZE_STEP_PX, Model
from .scout import is_clear, scout

_STRETCH_PX, _OVERLAP_PX = 576, 48
_END_MARGIN_MM, _SIDE_MARGIN_PX = 300.0, 24
_SCOUT_SHARE = 0.4  # of the progress
_NOISE = 2  # of 255; such shares would only defeat compression
_MOST_ASKEW_RAD = math.radians(2.5)
_MOST_LOOKS = 8
# Steel that both networks are unsure of is marked down, so that it goes to review without a width.
_CONVINCING, _DOUBTED = 0.92 * 255, 0.9
_POINT_STEP_PX = 6


class Segmented(NamedTuple):
    geotiff: bytes
    seen: shapely.Geometry
    """The part of the map that was searched and had pixels."""


def strip_frame(mosaic: Mosaic, band: Band) -> Frame:
    """What the U-Net is shown of a band."""
    pixel_mm = working_pixel_mm(mosaic)
    return band.grown(_END_MARGIN_MM, _SIDE_MARGIN_PX * pixel_mm).frame(mosaic.ground, pixel_mm, SIZE_STEP_PX)


def segment(
    mosaic: Mosaic,
    model: Model,
    *,
    near: shapely.Geometry | None = None,
    progress: Callable[[float], None] = lambda _: None,
) -> Segmented:
    """Segment whatever the scout finds `near` an area of the map."""
    if mosaic.pixel_mm > COARSEST_LOCATABLE_MM:
        raise JointGapError(
            f"{mosaic.paths[0]} has {mosaic.pixel_mm:.0f} mm pixels, too coarse to show a joint; "
            f"measuring needs {COARSEST_MEASURABLE_MM:g} mm or finer."
        )
    with reading(mosaic) as reader, ProbabilityRaster(mosaic, model.name) as raster:
        bands, seen = scout(reader, model, near, lambda done: progress(done * _SCOUT_SHARE))
        bands = _distinct(bands)
        for done, strip in enumerate(overlapped(_follow, ((reader, model, band) for band in bands)), 1):
            if strip:
                raster.add(*strip)
            progress(_SCOUT_SHARE + (1 - _SCOUT_SHARE) * done / len(bands))
        return Segmented(raster.finish(), seen)


def _distinct(bands: list[Band]) -> list[Band]:
    """Without those that lie inside an earlier one."""
    strips = shapely.STRtree([band.grown(_END_MARGIN_MM, 0).outline_mm for band in bands])
    return [band for index, band in enumerate(bands) if not any(strips.query(band.outline_mm, "within") < index)]


def _follow(reader: Reader, model: Model, band: Band) -> tuple[Frame, np.ndarray] | None:
    """The strip of the joint in a band, if there is one.

    The scout's band may be askew, aside, narrow or short, so the U-Net looks again until the steel lies along the
    middle of its strip, as it did in training.
    """
    was_clear = is_clear(band)
    for _ in range(_MOST_LOOKS):
        frame = strip_frame(reader.mosaic, band)
        shares = _segment_strip(reader, model, frame)
        device = shares[0, ::_POINT_STEP_PX, ::_POINT_STEP_PX]
        points_px = np.argwhere(device > HALF)[:, ::-1] * _POINT_STEP_PX + 0.5
        to_ground = reader.mosaic.ground.from_map @ frame.to_map
        found = find_bands(apply(to_ground, points_px), _POINT_STEP_PX * frame.pixel_mm)
        if not found:
            return None
        steel = max(found, key=lambda band: band.length_mm * band.width_mm)
        corners_px = apply(~to_ground, shapely.get_coordinates(steel.outline_mm))
        room_px = np.minimum(corners_px.min(axis=0), (frame.columns, frame.rows) - corners_px.max(axis=0))
        runs_on, is_cut = room_px < (2 * _POINT_STEP_PX, _POINT_STEP_PX / 2)
        is_cut |= max(device[0].mean(), device[-1].mean()) > HALF / 3  # without road beside it, steel is only guessed
        is_askew = abs(math.sin(steel.angle_rad - band.angle_rad)) > _MOST_ASKEW_RAD
        is_aside = abs(np.mean([corners_px[:, 1].min(), corners_px[:, 1].max()]) - frame.rows / 2) > _SIDE_MARGIN_PX
        if not (runs_on or is_cut or is_askew or is_aside):
            break
        band = steel.grown(steel.length_mm / 2 * runs_on, steel.width_mm / 4 * is_cut)
    if not was_clear and device[device > HALF].mean() < _CONVINCING:
        shares[0] = shares[0] * _DOUBTED
    return frame, shares


def _segment_strip(reader: Reader, model: Model, frame: Frame) -> np.ndarray:
    """Bytes in (class, row, column). Overlapping stretches are cross-faded, so that they leave no seam."""
    count = max(1, math.ceil((frame.columns - _OVERLAP_PX) / (_STRETCH_PX - _OVERLAP_PX)))
    length = math.ceil((frame.columns + (count - 1) * _OVERLAP_PX) / count / SIZE_STEP_PX) * SIZE_STEP_PX
    starts = np.linspace(0, frame.columns - length, count).astype(int).tolist()
    stretches = ((reader.sample(frame.stretch(start, start + length)),) for start in starts)
    blended, filled = np.empty((len(CLASSES), frame.rows, frame.columns), np.uint8), 0
    for start, shares in zip(starts, overlapped(partial(_shares_as_bytes, model), stretches), strict=True):
        rising = np.linspace(0, 1, filled - start, dtype=np.float32) ** 3
        new, old = shares[..., : filled - start], blended[..., start:filled]
        new[:] = (new * rising + old * rising[::-1]) / (rising + rising[::-1]) + 0.5
        filled = start + length
        blended[..., start:filled] = shares
    return blended


def _shares_as_bytes(model: Model, pixels: np.ndarray) -> np.ndarray:
    shares = model.segment(pixels)
    planes = cv2.convertScaleAbs(shares.reshape(-1, shares.shape[2]), alpha=255)
    return cv2.threshold(planes, _NOISE, 0, cv2.THRESH_TOZERO)[1].reshape(shares.shape)
