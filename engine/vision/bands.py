"""Long, straight bands in a cloud of points: the shape that every joint has."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
import shapely

from ..geometry.frame import Band
from ..geometry.ground import rotation

LONGEST_BREAK_MM = 3200.0  # a lorry and its shadow
SHORTEST_MM = 450.0
_WIDEST_MM = 5000.0  # a modular joint on a long suspension bridge
_LONGEST_CLOUD_MM = 90_000.0  # more than the widest deck
_DECK_BREAK_MM = 150.0
_MOST_POINTS = 2000  # enough to find a direction
_BINS = 4  # in each spacing of the points; fine bins keep the grid's own rows from showing in a histogram


def find_bands(
    points_mm: np.ndarray,
    spacing_mm: float,
    *,
    weights: np.ndarray | None = None,
    decks_mm: Sequence[shapely.Geometry] = (),
) -> list[Band]:
    """Cover points on a grid of that spacing with bands, the best supported first.

    No band spans a break that lies between two decks.
    """
    bands: list[Band] = []
    for cloud in _clouds(np.c_[points_mm, np.ones(len(points_mm)) if weights is None else weights]):
        while len(cloud) * spacing_mm >= SHORTEST_MM:
            angle_rad, core, fringe = _strongest_line(cloud, spacing_mm)
            bands += _unbroken(cloud[core], angle_rad, spacing_mm, decks_mm)
            cloud = cloud[~fringe]
    return sorted(bands, key=lambda band: -band.support_m2)


def _clouds(points: np.ndarray) -> Iterator[np.ndarray]:
    """Groups of rows (x, y, weight) that lie too far apart to share a band."""
    cells, cell_of_point = np.unique(np.floor(points[:, :2] / (LONGEST_BREAK_MM / 4)) @ (1, 1j), return_inverse=True)
    regions = shapely.union_all(shapely.box(cells.real - 2.5, cells.imag - 2.5, cells.real + 2.5, cells.imag + 2.5))
    for region in shapely.get_parts(regions):
        yield from _short(points[shapely.contains_xy(region, cells.real, cells.imag)[cell_of_point]])


def _short(cloud: np.ndarray) -> Iterator[np.ndarray]:
    """Cut where it is thinnest. Marks along a kerb chain a deck's joints, which then line up along the deck."""
    if np.hypot(*np.ptp(cloud[:, :2], axis=0)) <= _LONGEST_CLOUD_MM:
        yield cloud
        return
    along_mm = cloud[:, :2] @ np.linalg.eigh(np.cov(cloud[:, :2].T))[1][:, -1]
    counts, ends_mm = np.histogram(along_mm, 30, np.interp([1 / 3, 2 / 3], [0, 1], [along_mm.min(), along_mm.max()]))
    is_before = along_mm < ends_mm[counts.argmin() :][:2].mean()
    yield from _short(cloud[is_before])
    yield from _short(cloud[~is_before])


def _density(cloud: np.ndarray, angle_rad: float, spacing_mm: float) -> tuple[np.ndarray, np.ndarray]:
    """A smooth histogram across a direction, and each point's bin."""
    offsets_mm = cloud[:, :2] @ rotation(angle_rad)[:, 1]
    bins = ((offsets_mm - offsets_mm.min()) * (_BINS / spacing_mm)).astype(np.intp) + 3 * _BINS
    counts = np.bincount(bins, cloud[:, 2], bins.max() + 3 * _BINS + 1).astype(np.float32)
    return cv2.GaussianBlur(counts[None], (6 * _BINS + 1, 1), 0.9 * _BINS)[0], bins


def _sharpest(cloud: np.ndarray, angles_rad: np.ndarray, spacing_mm: float) -> float:
    """The direction from which the points look most like a line."""
    if len(cloud) > _MOST_POINTS:
        cloud = cloud[np.random.default_rng(0).choice(len(cloud), _MOST_POINTS, replace=False)]
    return max(angles_rad, key=lambda angle: np.square(_density(cloud, angle, spacing_mm)[0]).sum())


def _strongest_line(cloud: np.ndarray, spacing_mm: float) -> tuple[float, np.ndarray, np.ndarray]:
    """Its direction, the points that give its width, and those that it accounts for."""
    angle_rad = _sharpest(cloud, np.radians(np.arange(-57, 123, 3)), 2 * spacing_mm)
    fringe = np.ones(len(cloud), bool)
    for step_deg in (0.5, 0.1):
        angle_rad = _sharpest(cloud[fringe], angle_rad + np.radians(np.arange(-6, 7) * step_deg), spacing_mm)
        density, bins = _density(cloud, angle_rad, spacing_mm)
        thin_bins = np.cumsum(density < 0.25 * density.max())
        beyond = np.abs(thin_bins[bins] - thin_bins[density.argmax()])
        fringe = beyond <= 2 * _BINS
    return angle_rad, beyond <= 1, fringe


def _unbroken(
    cloud: np.ndarray, angle_rad: float, spacing_mm: float, decks_mm: Sequence[shapely.Geometry]
) -> Iterator[Band]:
    axes = rotation(angle_rad)
    cloud = cloud[np.argsort(cloud[:, :2] @ axes[:, 0])]
    local = cloud[:, :2] @ axes
    jumps_mm = np.diff(local[:, 0])

    def deck_at(index: int, beyond_mm: float) -> int:
        return int(shapely.distance(decks_mm, shapely.Point(cloud[index, :2] + beyond_mm * axes[:, 0])).argmin())

    breaks = [
        index + 1
        for index in np.flatnonzero(jumps_mm > _DECK_BREAK_MM + spacing_mm).tolist()
        if jumps_mm[index] > LONGEST_BREAK_MM or (len(decks_mm) and deck_at(index, -500) != deck_at(index + 1, 500))
    ]
    for piece, weights in zip(np.split(local, breaks), np.split(cloud[:, 2], breaks), strict=True):
        low, high = piece.min(axis=0), piece.max(axis=0)
        filled_mm = len(np.unique(np.floor(piece[:, 0] / spacing_mm))) * spacing_mm
        if filled_mm >= SHORTEST_MM and high[1] - low[1] <= _WIDEST_MM:
            length_mm, width_mm = high - low + spacing_mm
            yield Band(
                tuple(axes @ (low + high) / 2), angle_rad, length_mm, width_mm, weights.sum() * spacing_mm**2 / 1e6
            )
