"""Gap lines and widths from a joint's polygons. Pure geometry: no pixel is read."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import shapely
from affine import Affine

from ...schema import CLOSED_MM, COARSEST_MEASURABLE_MM, JointType
from ..joint import GapLine, Outline, Reading, is_too_coarse
from .chords import RAY_SPACING_MM, Chords, cut, into_cells, past_stones, widest_on_each_ray
from .coverage import coverage
from .crs import ground_at
from .frame import Band
from .ground import apply, transformed
from .teeth import PIXEL_MM, Teeth, find_teeth, pockets

KERB_MM = 100.0
STATION_SPACING_MM = 100.0
_LEAST_VISIBLE_PCT, _WELL_VISIBLE_PCT = 20.0, 75.0
_PACKED_PCT = 90.0
_MOST_PIXELS = 4e6  # of the picture in which teeth are looked for
_WIDEST_BOUND_MM, _WIDEST_BOUND_PX = 3.0, 1.4


def measure_gaps(outline: Outline, crs: Any) -> Reading:
    """Measure a joint steel to steel, in millimetres on the ground.

    `crs` is anything that pyproj takes, or None for plain metres. A joint whose opening is outlined on too little
    of its length is `obscured`.
    """
    ground = ground_at(outline.device, crs)
    axis = Band.around(ground.to_mm(outline.device))
    to_axis = ~axis.to_ground @ ground.from_map
    openings = _mended(transformed(np.array(outline.openings, object), to_axis))
    teeth = _teeth(outline, axis, openings)
    lean = teeth.lean if teeth else 0.0
    # Rays become parallel to y, and y counts millimetres along them.
    from_axis = Affine(1, -lean, 0, 0, math.hypot(1, lean), 0)
    to_rays = from_axis @ to_axis
    device = shapely.make_valid(transformed(outline.device, to_rays))
    unmeasured = Reading(
        "obscured",
        teeth.joint_type if teeth else outline.joint_type,
        length_m=round(float(np.ptp(_kerbs_mm(device))) / 1000, 2),
        heading_deg=round(math.degrees(math.atan(lean) - axis.angle_rad) % 180, 2),
        skew_deg=round(abs(math.degrees(math.atan(lean))), 1) if teeth else None,
        review_reasons=outline.review_reasons,
        openings=outline.openings,
    )
    if outline.pixel_mm and is_too_coarse(outline.pixel_mm):
        reason = f"pixels are {outline.pixel_mm:g} mm; a width needs {COARSEST_MEASURABLE_MM:g} mm or finer"
        return replace(unmeasured, status="too_coarse", joint_type=None, review_reasons=(reason,), openings=())

    openings, to_map = transformed(openings, from_axis), ~to_rays
    chords = cut(openings)
    by_cell = [widest_on_each_ray(chords)] if teeth or outline.joint_type == "single" else into_cells(chords)
    cells = [_cell(own, device, teeth) for own in by_cell if len(own) > 2]
    visible_pct = round(min((cell.visible_pct for cell in cells), default=0.0), 1)
    if visible_pct < _LEAST_VISIBLE_PCT or not all(len(cell.gaps) for cell in cells):
        reasons = (*outline.review_reasons, "too little of the opening can be seen")
        return replace(unmeasured, visible_pct=visible_pct, review_reasons=tuple(dict.fromkeys(reasons)))

    widths_mm = np.concatenate([cell.widths_mm for cell in cells])
    stations_mm = np.concatenate([cell.gaps.x for cell in cells])
    total_mm = float(np.sum([np.interp(stations_mm, cell.gaps.x, cell.widths_mm) for cell in cells], axis=0).min())
    shut_mm = max(CLOSED_MM, outline.pixel_mm or 0)
    joint_type: JointType = teeth.joint_type if teeth else "modular" if len(cells) > 1 else "single"
    reading = replace(
        unmeasured,
        status="closed" if total_mm <= shut_mm else "measured",
        joint_type=joint_type,
        visible_pct=visible_pct,
        cells=len(cells),
        gap_min_mm=round(float(widths_mm.min()), 2),
        gap_median_mm=round(float(np.median(widths_mm)), 2),
        gap_max_mm=round(float(widths_mm.max()), 2),
        gap_total_mm=round(total_mm, 2),
        gap_u95_mm=outline.gap_u95_mm or outline.pixel_mm,
        finger_overlap_mm=_overlap_mm(cells[0].gaps) if joint_type == "finger" else None,
        openings=tuple(transformed(parts, to_map) for parts in _by_cell(openings, cells)),
        gap_lines=tuple(cell.lines(n, [int(cell.widths_mm.argmin())], to_map)[0] for n, cell in enumerate(cells, 1)),
        gap_profile=tuple(line for n, cell in enumerate(cells, 1) for line in cell.lines(n, cell.stations(), to_map)),
    )
    left_out_mm = 0 if teeth else (len(chords) - sum(map(len, by_cell))) * RAY_SPACING_MM
    reasons = outline.review_reasons + _doubts(reading, outline, left_out_mm)
    return replace(reading, review_reasons=tuple(dict.fromkeys(reasons)))


@dataclass(frozen=True)
class _Cell:
    gaps: Chords
    """The chords that count."""
    slopes: np.ndarray
    """Of a straight opening against the joint's axis at each chord; its gap is taken square to the edges."""
    first_kerb_mm: float
    visible_pct: float

    @property
    def widths_mm(self) -> np.ndarray:
        return self.gaps.width / np.hypot(1, self.slopes)

    def stations(self) -> list[int]:
        """The narrowest chord in each stretch; every finger where they stand further apart than rays do."""
        if np.diff(self.gaps.x).min(initial=np.inf) > 2 * RAY_SPACING_MM:
            return list(range(len(self.gaps)))
        stretch = (self.gaps.x - self.first_kerb_mm) // STATION_SPACING_MM
        order = np.lexsort((self.widths_mm, stretch))
        return order[np.unique(stretch[order], return_index=True)[1]].tolist()

    def lines(self, number: int, chosen: list[int], to_map: Affine) -> list[GapLine]:
        slopes, chords = self.slopes[chosen], self.gaps[np.array(chosen)]
        halves = np.c_[-slopes, np.ones_like(slopes)] * (chords.width / (1 + slopes**2) / 2)[:, None]
        ends = (apply(to_map, np.c_[chords.x, chords.middle] + side * halves) for side in (-1, 1))
        stations_m, gaps_mm = (chords.x - self.first_kerb_mm) / 1000, self.widths_mm[chosen]
        lines = shapely.linestrings(np.stack(list(ends), axis=1))
        rows = zip(stations_m.tolist(), gaps_mm.tolist(), lines, strict=True)
        return [GapLine(number, round(station_m, 3), round(gap_mm, 2), line) for station_m, gap_mm, line in rows]


def _mended(openings: np.ndarray) -> shapely.Geometry:
    """One valid geometry without holes: a stone that is outlined in the gap does not narrow it."""
    parts = shapely.get_parts(shapely.make_valid(openings, method="structure", keep_collapsed=False))
    return shapely.union_all(shapely.polygons(shapely.get_exterior_ring(parts[~shapely.is_empty(parts)])))


def _teeth(outline: Outline, axis: Band, openings: shapely.Geometry) -> Teeth | None:
    if outline.joint_type in {"single", "modular"}:
        return None
    if outline.joint_type and outline.heading_deg is not None:
        return Teeth(outline.joint_type, math.tan(math.radians(outline.heading_deg) + axis.angle_rad))
    if openings.is_empty:
        return None
    left, bottom, right, top = shapely.buffer(openings.envelope, 4 * PIXEL_MM).bounds
    pixel_mm = max(PIXEL_MM, math.sqrt((right - left) * (top - bottom) / _MOST_PIXELS))
    bold = openings.buffer(PIXEL_MM / 6, quad_segs=2)  # so that a side clearance shows
    in_pixels = transformed(bold, Affine.scale(1 / pixel_mm) @ Affine.translation(-left, -bottom))
    shape = (math.ceil((top - bottom) / pixel_mm), math.ceil((right - left) / pixel_mm))
    teeth = find_teeth(coverage(in_pixels, shape), pixel_mm)
    return replace(teeth, joint_type=outline.joint_type) if teeth and outline.joint_type else teeth


def _kerbs_mm(device: shapely.Geometry, opening: Chords | None = None) -> tuple[float, float]:
    """Where the device ends, on its axis or in line with the ends of a straight opening."""
    left, _, right, _ = device.bounds
    first_y, last_y = (0, 0) if opening is None else opening.middle[[0, -1]]
    first, last = (device.convex_hull & shapely.LineString([(left - 1, y), (right + 1, y)]) for y in (first_y, last_y))
    return left if first.is_empty else first.bounds[0], right if last.is_empty else last.bounds[2]


def _cell(chords: Chords, device: shapely.Geometry, teeth: Teeth | None) -> _Cell:
    first_kerb_mm, last_kerb_mm = _kerbs_mm(device, None if teeth else chords)
    first_mm, last_mm = first_kerb_mm + KERB_MM, last_kerb_mm - KERB_MM
    gaps = _finger_gaps(chords) if teeth and teeth.joint_type == "finger" else past_stones(chords)
    gaps = gaps[(gaps.x >= first_mm) & (gaps.x <= last_mm)]
    # Fingers may be outlined pocket by pocket, so only a longer break is a hidden stretch.
    steps_mm = np.diff(np.r_[first_mm, chords.x.clip(first_mm, last_mm), last_mm])
    hidden_mm = steps_mm[steps_mm > (STATION_SPACING_MM if teeth else 2 * RAY_SPACING_MM)].sum()
    slopes = np.zeros(len(gaps)) if teeth or len(gaps) < 2 else _slopes(gaps)
    return _Cell(gaps, slopes, first_kerb_mm, 100 * (1 - hidden_mm / max(last_mm - first_mm, 1)))


def _slopes(gaps: Chords) -> np.ndarray:
    behind, ahead = (
        (gaps.x + step_mm).clip(gaps.x[0], gaps.x[-1]) for step_mm in (-STATION_SPACING_MM, STATION_SPACING_MM)
    )
    return (np.interp(ahead, gaps.x, gaps.middle) - np.interp(behind, gaps.x, gaps.middle)) / (ahead - behind)


def _finger_gaps(chords: Chords) -> Chords:
    """One chord for each finger, from the middle of its tip to the root that faces it."""
    middles = pockets(chords.x, chords.middle)
    return chords[np.array([middle[np.argsort(chords.width[middle])[len(middle) // 2]] for middle in middles], int)]


def _overlap_mm(gaps: Chords) -> float | None:
    """How far each fingertip reaches past the next one, which belongs to the other plate."""
    rises = np.diff(gaps.middle)
    overlaps = np.where(rises > 0, gaps.start[1:] - gaps.stop[:-1], gaps.start[:-1] - gaps.stop[1:])
    overlaps = overlaps[np.abs(rises) > np.median(np.abs(rises)) / 2] if len(rises) else overlaps
    return round(float(np.percentile(overlaps, 10)), 1) if len(overlaps) else None


def _by_cell(openings: shapely.Geometry, cells: list[_Cell]) -> list[shapely.MultiPolygon]:
    parts = shapely.get_parts(openings)
    x, y = shapely.get_coordinates(shapely.point_on_surface(parts)).T
    nearest = np.argmin([np.abs(np.interp(x, cell.gaps.x, cell.gaps.middle) - y) for cell in cells], axis=0)
    return [shapely.MultiPolygon(list(parts[nearest == index])) for index in range(len(cells))]


def _doubts(reading: Reading, outline: Outline, left_out_mm: float) -> tuple[str, ...]:
    least_mm, total_mm, bound_mm = reading.gap_min_mm or 0, reading.gap_total_mm or 0, reading.gap_u95_mm or 0
    pixel_mm, is_open = outline.pixel_mm or 0, reading.status == "measured"
    shut_mm = max(CLOSED_MM, pixel_mm)
    doubts = {
        "part of the opening is hidden": (reading.visible_pct or 0) < _WELL_VISIBLE_PCT,
        "the edges are unclear": bound_mm > max(_WIDEST_BOUND_MM, _WIDEST_BOUND_PX * pixel_mm),
        "the joint may be shut": is_open and total_mm - bound_mm <= shut_mm,
        "it may be slightly open": not is_open and total_mm + bound_mm / 2 > shut_mm,
        "it is shut on part of its length only": not is_open and (reading.gap_median_mm or 0) > 2 * shut_mm,
        "an outlined opening was left out": left_out_mm > 2 * STATION_SPACING_MM,
        "one cell is shut": is_open and (reading.cells or 0) > 1 and least_mm <= shut_mm,
        "the opening is packed with debris": is_open and (outline.debris_pct or 0) >= _PACKED_PCT,
    }
    return tuple(reason for reason, holds in doubts.items() if holds)
