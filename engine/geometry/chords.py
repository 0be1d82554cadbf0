"""Cutting openings with parallel rays, and sorting the pieces into cells."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import shapely

from .curves import running_median, runs

RAY_SPACING_MM = 5.0
_STONE_REACH_MM = 80.0
_STONE_STEP_MM = 2.0  # from one ray to the next; steel does not turn so sharply


@dataclass(frozen=True)
class Chords:
    """Where rays cross an opening, in millimetres: x along the joint and y along the rays."""

    x: np.ndarray
    start: np.ndarray
    stop: np.ndarray

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, which: np.ndarray) -> Chords:
        return Chords(self.x[which], self.start[which], self.stop[which])

    @property
    def width(self) -> np.ndarray:
        return self.stop - self.start

    @property
    def middle(self) -> np.ndarray:
        return (self.start + self.stop) / 2


def cut(openings: shapely.Geometry) -> Chords:
    """All chords of rays parallel to y, ordered by x and then y."""
    if openings.is_empty:
        return Chords(*np.empty((3, 0)))
    left, bottom, right, top = openings.bounds
    x = np.arange(left + RAY_SPACING_MM / 2, right, RAY_SPACING_MM)
    rays = shapely.linestrings(np.c_[x, np.full_like(x, bottom - 1), x, np.full_like(x, top + 1)].reshape(-1, 2, 2))
    # An overlay of the rays and the polygons gives the same, at five times the cost.
    edges = edges_of(openings)
    ray, edge = shapely.STRtree(shapely.linestrings(edges)).query(rays)
    crosses = np.logical_xor(*(x[ray] >= edges[edge, :, 0].T))  # a corner on a ray counts for one of its edges
    x, ((x0, x1), (y0, y1)) = x[ray[crosses]], edges[edge[crosses]].T
    y = y0 + (y1 - y0) * (x - x0) / (x1 - x0)
    order = np.lexsort((y, x))
    chords = Chords(x[order[::2]], y[order[::2]], y[order[1::2]])
    return chords[chords.width > 0]


def edges_of(polygons: shapely.Geometry) -> np.ndarray:
    """In (edge, end, axis)."""
    points, ring = shapely.get_coordinates(shapely.get_rings(shapely.get_parts(polygons)), return_index=True)
    return np.stack([points[:-1], points[1:]], axis=1)[np.diff(ring) == 0]


def widest_on_each_ray(chords: Chords) -> Chords:
    order = np.lexsort((-chords.width, chords.x))
    return chords[order[np.unique(chords.x[order], return_index=True)[1]]]


def into_cells(chords: Chords) -> list[Chords]:
    """Parallel openings, in order of y. A blob that few rays cross is no cell."""
    if not len(chords):
        return []
    x, first, counts = np.unique(chords.x, return_index=True, return_counts=True)
    cells = int(np.quantile(counts, 0.85, method="lower"))
    full = counts == cells
    tracks = np.array([np.interp(chords.x, x[full], chords.middle[first[full] + cell]) for cell in range(cells)])
    nearest = np.abs(tracks - chords.middle).argmin(axis=0)
    return [widest_on_each_ray(chords[nearest == cell]) for cell in range(cells)]


def past_stones(chords: Chords) -> Chords:
    """Without the short, abrupt narrowings that a stone against one edge makes. A pinch is gradual, and stays."""
    shortfall = running_median(chords.width, round(_STONE_REACH_MM / RAY_SPACING_MM)) - chords.width
    is_unbroken = np.diff(chords.x) < 1.5 * RAY_SPACING_MM  # what lies across a hidden stretch is no step
    steps = np.pad(np.where(is_unbroken, np.diff(chords.width), np.nan), 1)
    steepness, kinks = np.maximum(np.abs(steps[:-1]), np.abs(steps[1:])), np.abs(np.diff(steps))
    is_abrupt = np.minimum(steepness, kinks) >= _STONE_STEP_MM
    clear = np.ones(len(chords), bool)
    for run in runs(shortfall > 0.3):
        clear[run] = not is_abrupt[max(run.start - 1, 0) : run.stop + 1].any()
    return chords[clear]
