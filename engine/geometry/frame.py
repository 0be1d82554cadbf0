"""A grid of pixels laid over the map in a joint's own direction."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
import shapely
from affine import Affine

from .ground import Ground, transformed


@dataclass(frozen=True)
class Band:
    """A rectangle on the ground, in millimetres."""

    centre_mm: tuple[float, float]
    angle_rad: float
    """Of its length, anticlockwise from east."""
    length_mm: float
    width_mm: float
    support_m2: float = 0.0
    """For a band that was fitted to points: their area, each times its weight."""

    @classmethod
    def around(cls, geometry_mm: shapely.Geometry) -> Band:
        """The smallest band that holds a geometry."""
        corners = shapely.get_coordinates(shapely.oriented_envelope(geometry_mm))[:4]
        short, long = sorted(np.diff(corners[:3], axis=0), key=lambda side: math.hypot(*side))
        # Turned to run east or north; the odd limit keeps joints that lie on a grid line from flipping.
        angle_rad = (math.atan2(long[1], long[0]) + 1) % math.pi - 1
        return cls(tuple(corners.mean(axis=0)), angle_rad, math.hypot(*long), math.hypot(*short))

    @property
    def to_ground(self) -> Affine:
        """From millimetres along and across the band, counted from its centre."""
        return Affine.translation(*self.centre_mm) @ Affine.rotation(math.degrees(self.angle_rad))

    def grown(self, along_mm: float, across_mm: float) -> Band:
        """With a margin at each end and on each side."""
        return replace(self, length_mm=self.length_mm + 2 * along_mm, width_mm=self.width_mm + 2 * across_mm)

    @property
    def outline_mm(self) -> shapely.Polygon:
        half_length_mm, half_width_mm = self.length_mm / 2, self.width_mm / 2
        return transformed(shapely.box(-half_length_mm, -half_width_mm, half_length_mm, half_width_mm), self.to_ground)

    def frame(self, ground: Ground, pixel_mm: float, multiple: int = 1) -> Frame:
        """Square pixels over the band, whose rows run along it."""
        rows, columns = (multiple * math.ceil(mm / pixel_mm / multiple) for mm in (self.width_mm, self.length_mm))
        to_band = Affine.scale(pixel_mm, -pixel_mm) @ Affine.translation(-columns / 2, -rows / 2)
        return Frame(~ground.from_map @ self.to_ground @ to_band, rows, columns, pixel_mm)


@dataclass(frozen=True)
class Frame:
    to_map: Affine
    """From (column, row), with (0, 0) at the corner of the first pixel."""
    rows: int
    columns: int
    pixel_mm: float

    @property
    def outline(self) -> shapely.Polygon:
        return transformed(shapely.box(0, 0, self.columns, self.rows), self.to_map)

    def stretch(self, start: int, stop: int) -> Frame:
        """Those columns only; they may lie beyond either end."""
        return replace(self, to_map=self.to_map @ Affine.translation(start, 0), columns=stop - start)

    def sheared(self, columns_per_row: float) -> Frame:
        """With its columns leaning, as teeth do on a skewed joint."""
        lean = Affine(1, columns_per_row, -columns_per_row * self.rows / 2, 0, 1, 0)
        return replace(self, to_map=self.to_map @ lean)
