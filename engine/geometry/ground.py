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


def transformed(geometry: Any, transform: Affine) -> Any:
    """Transform a geometry or an array of them."""
    return shapely.transform(geometry, lambda points: apply(transform, points))


@dataclass(frozen=True)
class Ground:
    """A flat plane in millimetres that touches the ellipsoid at one place, with y towards grid north."""

    from_map: Affine

    @classmethod
    def at(cls, crs: Any, x: float, y: float) -> Ground:
        """`crs` is anything that pyproj takes, or None for plain metres."""
        step, distance_m = _ruler(crs.to_wkt() if hasattr(crs, "to_wkt") else crs)
        east, north, diagonal = (
            1000 * distance_m(x, y, x + dx, y + dy) / step for dx, dy in ((step, 0), (0, step), (step, step))
        )
        lean = (diagonal**2 - east**2 - north**2) / (2 * north)
        return cls(Affine(math.sqrt(east**2 - lean**2), 0, 0, lean, north, 0) @ Affine.translation(-x, -y))

    def to_mm(self, geometry: Any) -> Any:
        return transformed(geometry, self.from_map)

    def to_map(self, geometry: Any) -> Any:
        return transformed(geometry, ~self.from_map)


@lru_cache
def _ruler(definition: Any) -> tuple[float, Callable[[float, float, float, float], float]]:
    """A step of about a metre in map units, and a function that gives true distances between map points."""
    crs = None if definition is None else pyproj.CRS.from_user_input(definition).to_2d()
    unit = crs.axis_info[0].unit_conversion_factor if crs else 1.0
    geod = crs.get_geod() if crs else None
    if crs is None or crs.geodetic_crs is None or geod is None:
        return 1.0, lambda x0, y0, x1, y1: math.hypot(x1 - x0, y1 - y0) * unit
    to_angles = pyproj.Transformer.from_crs(crs, crs.geodetic_crs, always_xy=True)
    degrees = math.degrees(crs.geodetic_crs.axis_info[0].unit_conversion_factor)

    def distance_m(x0: float, y0: float, x1: float, y1: float) -> float:
        angles = (*to_angles.transform(x0, y0), *to_angles.transform(x1, y1))
        return geod.inv(*(angle * degrees for angle in angles))[2]

    return 1 / (unit * geod.a if crs.is_geographic else unit), distance_m
