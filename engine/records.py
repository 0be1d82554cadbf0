"""Joints and imaged areas as they pass from measuring to the output layers."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, fields
from typing import Any, Literal, NamedTuple

import numpy as np
import shapely
from pyproj import CRS

from ..schema import GAP_LINES, GAP_PROFILE, GAPS, JOINTS, REASON_SEPARATOR
from .assets.review import reasons_of
from .geometry.crs import reproject
from .joint import Outline, Reading

PART_TABLES = (GAPS, GAP_LINES, GAP_PROFILE)


class Part(NamedTuple):
    """A row of one of `PART_TABLES`."""

    shape: shapely.Geometry | None
    cell: int | None
    station_m: float | None = None
    gap_mm: float | None = None


@dataclass(eq=False)
class Sight:
    """What became of one image, or of tiles that were read as one."""

    status: Literal["seen", "too_coarse", "failed"]
    area: shapely.Geometry | None
    crs: CRS | None
    survey: dict[str, Any] = field(default_factory=dict)
    """Its row of the survey table."""

    def move_to(self, crs: CRS | None) -> None:
        if self.crs and self.crs is not crs:
            self.area, self.crs = shapely.make_valid(reproject(self.area, self.crs, crs)), crs


@dataclass(eq=False)
class Joint:
    """A row of `joints` with its rows of the other layers, which therefore follow whatever id it is given."""

    row: dict[str, Any]
    device: shapely.Geometry | None
    crs: CRS | None
    parts: dict[str, list[Part]] = field(default_factory=dict)
    sight: Sight | None = None
    rival_rows: list[int] = field(default_factory=list)
    """Other bridges that it may belong to."""

    def __post_init__(self) -> None:
        self.row = dict.fromkeys(JOINTS.names) | self.row
        self.row["review"] = bool(self.row["review"])

    @property
    def placed(self) -> bool:
        """Whether it is known where on Earth the joint is. That of a line-scan strip is not."""
        return self.device is not None and self.crs is not None

    @property
    def origin(self) -> object:
        """The same for joints that were found together."""
        return self.sight or self.row["image"]

    @classmethod
    def of(cls, outline: Outline, crs: CRS | None) -> Joint:
        joint = cls({}, outline.device, crs)
        joint._take(outline)
        return joint

    def outline(self) -> Outline:
        known = {item.name: self.row[item.name] for item in fields(Outline) if item.name in JOINTS.names}
        openings = tuple(as_multipolygon(part.shape) for part in self.parts.get(GAPS.name, []) if part.shape)
        return Outline(as_multipolygon(self.device), openings, review_reasons=tuple(reasons_of(self.row)), **known)

    def record(self, reading: Reading) -> None:
        self._take(reading)
        for table in (GAP_LINES, GAP_PROFILE):
            lines = getattr(reading, table.name)
            self.parts[table.name] = [Part(gap.line, gap.cell, gap.station_m, gap.gap_mm) for gap in lines]

    def _take(self, found: Outline | Reading) -> None:
        self.row |= {
            item.name: as_stored(getattr(found, item.name)) for item in fields(found) if item.name in JOINTS.names
        }
        reasons = REASON_SEPARATOR.join(dict.fromkeys(found.review_reasons))
        self.row |= {"review": bool(reasons), "review_reason": reasons or None}
        if found.openings or isinstance(found, Outline):
            self.parts[GAPS.name] = [Part(opening, cell) for cell, opening in enumerate(found.openings, start=1)]

    def move_to(self, crs: CRS | None) -> None:
        """Change the CRS. A joint with no place loses its geometry rather than get a false one."""

        def moved(shapes: list[Any]) -> Any:
            return reproject(np.array(shapes, object), self.crs, crs) if self.crs and crs else [None] * len(shapes)

        if self.crs is not crs:
            (self.device,) = moved([self.device])
            for parts in self.parts.values():
                shapes = moved([part.shape for part in parts])
                parts[:] = [part._replace(shape=shape) for part, shape in zip(parts, shapes, strict=True)]
            self.crs = crs


def as_stored(value: Any) -> Any:
    """A value as a layer will hold it, so that it makes no difference whether a step reads it from one."""
    return round(float(value), 4) if isinstance(value, float | np.floating) else value


def as_multipolygon(shape: shapely.Geometry) -> shapely.MultiPolygon:
    parts = shapely.get_parts(shapely.get_parts(shape))
    return shapely.MultiPolygon([part for part in parts if isinstance(part, shapely.Polygon)])


def long_axis(shape: shapely.Geometry) -> np.ndarray | None:
    """Unit vector along a shape in ground units; None for one that is not clearly longer than wide."""
    corners = shapely.get_coordinates(shapely.oriented_envelope(shape))
    sides = sorted(np.diff(corners[:3], axis=0), key=lambda side: math.hypot(*side))
    if not sides or (len(sides) == 2 and math.hypot(*sides[1]) < 1.5 * math.hypot(*sides[0])):
        return None
    return sides[-1] / math.hypot(*sides[-1])


def are_parallel(one: shapely.Geometry, other: shapely.Geometry) -> bool:
    """Whether two shapes may run the same way, within 20 degrees."""
    axis, other_axis = long_axis(one), long_axis(other)
    return axis is None or other_axis is None or abs(axis @ other_axis) > math.cos(math.radians(20))
