"""Millimetres on the ground, whatever the map's units and distortion."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pyproj
import shapely
from affine import Affine


def apply(transform: Affine, points: np.ndarray) -> np.ndarray:
    """Transform rows of (x, y)."""
    x, y, t = points[..., 0], points[..., 1], transform
    return np.stack([t.a * x + t.b * y + t.c, t.d * x + t.e * y + t.f], axis=-1)


def rotation(angle_rad: float) -> np.ndarray:
    """Its columns are the directions along and across that angle."""
    cos, sin = np.cos(angle_rad), np.sin(angle_rad)
    return np.array([[cos, -sin], [sin, cos]])


def transformed(geometry: Any, transform: Affine) -> Any:
    """Transform a geometry or an array of them."""
    return shapely.transform(geometry, lambda points: apply(transform, points))


@dataclass(frozen=True)
class Ground:
    """A flat plane in millimetres that touches the ellipsoid at one place, with y towards true north."""

    from_map: Affine

    @classmethod
    def at(cls, crs: Any, x: float, y: float) -> Ground:
        """`crs` is anything that pyproj takes, or None for plain metres."""
        step, offset_m = _ruler(crs.to_wkt() if hasattr(crs, "to_wkt") else crs)
        (a, d), (b, e) = (np.multiply(offset_m(x, y, *to), 1000 / step) for to in ((x + step, y), (x, y + step)))
        return cls(Affine(a, b, 0, d, e, 0) @ Affine.translation(-x, -y))

    def to_mm(self, geometry: Any) -> Any:
        return transformed(geometry, self.from_map)

    def to_map(self, geometry: Any) -> Any:
        return transformed(geometry, ~self.from_map)


@lru_cache
def _ruler(definition: Any) -> tuple[float, Callable[[float, float, float, float], tuple[float, float]]]:
    """A step of about a metre in map units, and a function that gives the metres east and north between map points."""
    crs = None if definition is None else pyproj.CRS.from_user_input(definition).to_2d()
    unit = crs.axis_info[0].unit_conversion_factor if crs else 1.0
    geod = crs.get_geod() if crs else None
    if crs is None or crs.geodetic_crs is None or geod is None:
        return 1.0, lambda x0, y0, x1, y1: ((x1 - x0) * unit, (y1 - y0) * unit)
    to_angles = pyproj.Transformer.from_crs(crs, crs.geodetic_crs, always_xy=True)
    degrees = math.degrees(crs.geodetic_crs.axis_info[0].unit_conversion_factor)

    def offset_m(x0: float, y0: float, x1: float, y1: float) -> tuple[float, float]:
        angles = (*to_angles.transform(x0, y0), *to_angles.transform(x1, y1))
        azimuth_deg, _, length_m = geod.inv(*(angle * degrees for angle in angles))
        return length_m * math.sin(math.radians(azimuth_deg)), length_m * math.cos(math.radians(azimuth_deg))

    return 1 / (unit * geod.a if crs.is_geographic else unit), offset_m
