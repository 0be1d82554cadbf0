"""Training examples cut from the user's imagery, around the polygons that they drew."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import shapely
from numpy.random import Generator

from ..engine.geometry.coverage import coverage
from ..engine.geometry.frame import Band, Frame
from ..engine.geometry.ground import transformed
from ..engine.joint import Outline
from ..engine.rasters.classes import CLASSES
from ..engine.rasters.imagery import reading
from ..engine.rasters.mosaic import Mosaic
from ..engine.vision.scout import scout_reduction
from ..engine.vision.segment import strip_frame
from .examples import OVERVIEW_SHAPE, as_bytes

_UNDRAWN_MM = 150.0  # a longer stretch without an opening was hidden or left out; it is not shut


@dataclass(frozen=True)
class Lesson:
    """Bytes of RGB and labels in the last axis, and for each label whether it is known."""

    example: np.ndarray
    known: np.ndarray

    def crop(self, rng: Generator, shape: tuple[int, int]) -> Lesson:
        """A random stretch near the middle row, padded with black where the lesson is smaller."""
        rows, columns = self.example.shape[:2]
        leeway = max(16, (rows - shape[0]) // 2)
        top = (rows - shape[0]) // 2 + int(rng.integers(-leeway, leeway + 1))
        left = int(rng.integers(max(1, columns - shape[1] + 1)))
        at = np.ix_(np.arange(top, top + shape[0]), np.arange(left, left + shape[1]))
        inside = ((at[0] >= 0) & (at[0] < rows) & (at[1] < columns))[..., None]
        at = (at[0].clip(0, rows - 1), at[1].clip(0, columns - 1))
        return Lesson(self.example[at] * inside, self.known[at] * inside)


def lessons_of(mosaic: Mosaic, outline: Outline, joints: Sequence[Outline]) -> tuple[Lesson, Lesson]:
    """For the U-Net and for the scout, around one outline. `joints` are all the true ones in the mosaic."""
    band = Band.around(mosaic.ground.to_mm(outline.device))
    scout_mm = mosaic.pixel_mm * scout_reduction(mosaic.pixel_mm)
    reach_mm = OVERVIEW_SHAPE[0] * scout_mm / 2
    strip = strip_frame(mosaic, band.grown(0, 100))
    view = band.grown(reach_mm, reach_mm).frame(mosaic.ground, scout_mm)
    with reading(mosaic) as reader:
        strip_pixels, view_pixels = reader.sample(strip), reader.sample(view)

    devices = [joint.device for joint in joints]
    device, gap = _shares(devices, strip), _shares([part for joint in joints for part in joint.openings], strip)
    reach = np.ones((1, round(_UNDRAWN_MM / strip.pixel_mm) | 1), np.uint8)
    is_drawn = cv2.dilate(gap.any(axis=0).astype(np.uint8)[None], reach) > 0
    on_road = device < 0.5
    # Nobody draws seams or debris, so only their absence is known.
    known = {"device": device >= 0, "gap": on_road | is_drawn, "seam": on_road, "debris": on_road, "vehicle": gap > 0.5}
    return (
        Lesson(
            as_bytes(strip_pixels, [{"device": device, "gap": gap}.get(name) for name in CLASSES]),
            np.dstack([known[name] for name in CLASSES]),
        ),
        Lesson(as_bytes(view_pixels, [_shares(devices, view)]), np.ones((view.rows, view.columns, 1), bool)),
    )


def _shares(polygons: Sequence[shapely.Geometry], frame: Frame) -> np.ndarray:
    near = np.array([polygon for polygon in polygons if polygon.intersects(frame.outline)], object)
    merged = shapely.union_all(shapely.make_valid(transformed(near, ~frame.to_map), method="structure"))
    return coverage(merged, (frame.rows, frame.columns))
