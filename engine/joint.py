"""A joint as it passes between the stages. Attributes are named after the fields in `schema`."""

from __future__ import annotations

from dataclasses import dataclass

from shapely import LineString, MultiPolygon

from ..schema import COARSEST_MEASURABLE_MM, JointType, Status


def is_too_coarse(pixel_mm: float) -> bool:
    """A grid's scale factor may put pixels of exactly the limit a little over it."""
    return pixel_mm > COARSEST_MEASURABLE_MM * 1.005


@dataclass(frozen=True)
class Outline:
    """The polygons of one joint in map coordinates. All but the polygons may be unknown, as when drawn by hand."""

    device: MultiPolygon
    openings: tuple[MultiPolygon, ...]
    """Absent where the opening is hidden, a sliver where it is shut. Any grouping of the parts will do."""
    joint_type: JointType | None = None
    heading_deg: float | None = None
    pixel_mm: float | None = None
    gap_u95_mm: float | None = None
    debris_pct: float | None = None
    review_reasons: tuple[str, ...] = ()


@dataclass(frozen=True)
class GapLine:
    """A line from steel to steel in map coordinates, whose ground length is the gap."""

    cell: int
    station_m: float
    gap_mm: float
    line: LineString


@dataclass(frozen=True)
class Reading:
    """What was measured on an outline."""

    status: Status
    joint_type: JointType | None
    length_m: float
    heading_deg: float
    skew_deg: float | None = None
    visible_pct: float | None = None
    cells: int | None = None
    gap_min_mm: float | None = None
    gap_median_mm: float | None = None
    gap_max_mm: float | None = None
    gap_total_mm: float | None = None
    gap_u95_mm: float | None = None
    finger_overlap_mm: float | None = None
    review_reasons: tuple[str, ...] = ()
    """The outline's reasons, followed by those that measuring added."""
    openings: tuple[MultiPolygon, ...] = ()
    """The outline's openings, one for each cell."""
    gap_lines: tuple[GapLine, ...] = ()
    gap_profile: tuple[GapLine, ...] = ()
