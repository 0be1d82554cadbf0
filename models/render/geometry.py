"""The plan of a joint, in millimetres.

`u` runs along the joint and `v` square to it. Edges are laid out against `s = u - v tan(skew)`, which stays
the same along the traffic, so kerbs are lines of equal `s` and fingers point along them.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import shapely
from numpy.random import Generator

from ...schema import JointType

KERB_MM = 100.0  # left out of the minimum at each end
Edge = np.ndarray  # rows of (s, v)


@dataclass(frozen=True)
class JointPlan:
    joint_type: JointType
    skew_rad: float
    edges: tuple[tuple[Edge, Edge], ...]
    """The two steel edges of each cell, vertex for vertex."""
    half_width_mm: float
    kerbs_mm: tuple[float, float]
    stations_mm: np.ndarray
    """The values of `s` at which the gap counts."""
    gaps_mm: np.ndarray
    """The true gap of each cell (rows) at each station (columns)."""

    def _to_plan(self, points: np.ndarray) -> np.ndarray:
        return points + np.outer(points[:, 1], [np.tan(self.skew_rad), 0])

    def _between_kerbs(self, geometry: shapely.Geometry) -> shapely.Geometry:
        first, last = self.kerbs_mm
        return shapely.transform(geometry & shapely.box(first, -1e4, last, 1e4), self._to_plan)

    @property
    def usual_gap_mm(self) -> float:
        return float(np.median(self.gaps_mm))

    @property
    def device(self) -> shapely.Geometry:
        return self._between_kerbs(shapely.box(-1e6, -self.half_width_mm, 1e6, self.half_width_mm))

    @property
    def openings(self) -> shapely.Geometry:
        cells = [shapely.Polygon(np.vstack([near, far[::-1]])) for near, far in self.edges]
        # Shut fingers with squared tips can cross by a hair on a steep skew.
        return self._between_kerbs(shapely.make_valid(shapely.MultiPolygon(cells), method="structure"))

    @property
    def seams(self) -> shapely.Geometry:
        """The lines midway between facing edges, which even a shut joint has."""
        return self._between_kerbs(shapely.MultiLineString([(near + far) / 2 for near, far in self.edges]))


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def random_plan(
    rng: Generator, joint_type: JointType, kerbs_mm: tuple[float, float], skew_rad: float, gap_mm: float | None = None
) -> JointPlan:
    """Draw a joint's dimensions. Without `gap_mm`, about one in six is shut or nearly so."""
    if gap_mm is None:
        usual_mm = rng.uniform(12, 150) if joint_type == "finger" else rng.uniform(9, 80)
        gap_mm = log_uniform(rng, 0.2, 9) if rng.random() < 0.17 else usual_mm
    build = {"single": _straight, "modular": _straight, "wave": _wave, "finger": _fingers}[joint_type]
    edges, half_width_mm, stations_mm, gaps_mm = build(rng, joint_type, kerbs_mm, skew_rad, gap_mm)
    counted = (stations_mm >= kerbs_mm[0] + KERB_MM) & (stations_mm <= kerbs_mm[1] - KERB_MM)
    return JointPlan(
        joint_type, skew_rad, tuple(edges), half_width_mm, kerbs_mm, stations_mm[counted], gaps_mm[:, counted]
    )


_Layout = tuple[list[tuple[Edge, Edge]], float, np.ndarray, np.ndarray]


def _widths(rng: Generator, s_mm: np.ndarray, gap_mm: float) -> np.ndarray:
    """A gap that may open as a wedge, bulge, step between lengths of steel, and be pinched over a few decimetres."""
    along = (s_mm - s_mm.mean()) / max(np.ptp(s_mm), 2000)
    widths = gap_mm * (1 + along * rng.uniform(-0.4, 0.4) * (rng.random() < 0.7))
    if rng.random() < 0.2:
        widths *= 1 + rng.uniform(0, 0.1) * np.sin(s_mm / rng.uniform(350, 1500) + rng.uniform(0, 7))
    if rng.random() < 0.04:
        widths *= 1 + rng.uniform(-0.3, 0.3) * (s_mm > rng.uniform(s_mm[0], s_mm[-1]))
    for _ in range(rng.poisson(0.35)):
        reach = (s_mm - rng.uniform(s_mm[0], s_mm[-1])) / log_uniform(rng, 80, 450)
        depth = min(rng.uniform(0.05, 0.45), 16 / gap_mm) if rng.random() < 0.88 else rng.uniform(0.2, 0.98)
        widths *= 1 - depth * np.exp(-(reach**2))
    return widths


def _straight(
    rng: Generator, joint_type: JointType, kerbs_mm: tuple[float, float], skew_rad: float, gap_mm: float
) -> _Layout:
    s_mm = np.arange(kerbs_mm[0] - 30, kerbs_mm[1] + 60, 30.0)
    cells = 1 if joint_type == "single" else int(rng.choice([2, 2, 2, 3, 3, 4, 5, 6]))
    gaps_mm = np.array([_widths(rng, s_mm, gap_mm * (rng.uniform(1, 1.4) if cell else 1)) for cell in range(cells)])
    if cells > 1 and rng.random() < 0.08:
        gaps_mm[rng.integers(cells)] = log_uniform(rng, 0.5, 8)
    rng.shuffle(gaps_mm)
    rail_mm = rng.uniform(35, 100)
    spacing_mm = gaps_mm.mean(axis=1) + rail_mm
    centres_mm = np.cumsum(spacing_mm) - spacing_mm / 2 - spacing_mm.sum() / 2
    edges = []
    bow_mm = rng.uniform(0, 4) * (rng.random() < 0.3) * np.sin(s_mm / rng.uniform(200, 700) + rng.uniform(0, 7))
    for centre_mm, widths in zip(centres_mm, gaps_mm, strict=True):
        middle = centre_mm + bow_mm + rng.uniform(-0.5, 0.5) * (widths - widths.mean())
        edges.append((np.c_[s_mm, middle - widths / 2], np.c_[s_mm, middle + widths / 2]))
    beam_mm = rng.uniform(14, 45) if gap_mm > 12 and rng.random() < 0.4 else rng.uniform(35, 120)
    return edges, max(-edges[0][0][:, 1].min(), edges[-1][1][:, 1].max()) + beam_mm, s_mm, gaps_mm


def _wave(rng: Generator, _: JointType, kerbs_mm: tuple[float, float], skew_rad: float, gap_mm: float) -> _Layout:
    pitch_mm = rng.uniform(100, 320)
    height_mm = pitch_mm * rng.uniform(0.15, 0.6)
    s_mm = np.arange(kerbs_mm[0] - pitch_mm * rng.uniform(0.1, 1.1), kerbs_mm[1] + pitch_mm, pitch_mm / 24)
    sine = np.sin(np.arange(len(s_mm)) * np.pi / 12)
    saw = np.arcsin(sine) * 2 / np.pi
    middle = (sine, saw, np.clip(saw * 1.2, -1, 1))[rng.choice(3, p=[0.45, 0.4, 0.15])] * height_mm / 2
    gaps_mm = _widths(rng, s_mm, gap_mm)
    half = gaps_mm * np.cos(skew_rad) / 2
    edges = (np.c_[s_mm, middle - half], np.c_[s_mm, middle + half])
    return [edges], height_mm / 2 + half.max() + rng.uniform(25, 150), s_mm, gaps_mm[None]


def _fingers(rng: Generator, _: JointType, kerbs_mm: tuple[float, float], skew_rad: float, gap_mm: float) -> _Layout:
    pitch_mm = rng.uniform(60, 170) / np.cos(skew_rad)
    length_mm = max(rng.uniform(90, 280), gap_mm * rng.uniform(1.1, 1.8)) * np.cos(skew_rad)
    clearance_mm = log_uniform(rng, 1, 6)
    taper_mm = min(rng.uniform(0.03, 0.3) * pitch_mm, 0.2 * length_mm) * (rng.random() < 0.55)
    tip_mm = (pitch_mm / 2 - taper_mm - clearance_mm) / 2
    root_mm = tip_mm + clearance_mm
    bulge = rng.uniform(0.5, 1) * (rng.random() < 0.35)
    if bulge and taper_mm:
        tip_mm *= rng.uniform(0.5, 1)
    squared = -np.sin(skew_rad) * np.cos(skew_rad) * (rng.random() < 0.4)  # else tips are cut along the joint

    s_mm = np.arange(kerbs_mm[0] - pitch_mm * rng.uniform(1, 2), kerbs_mm[1] + 1.5 * pitch_mm, pitch_mm / 2)
    gaps_mm = _widths(rng, s_mm, gap_mm)
    angles = np.linspace(-np.pi / 2, np.pi / 2, 9 if bulge else 2)
    side = np.resize([1.0, -1.0], len(s_mm))[:, None]

    def edge(plate: float) -> Edge:
        half_mm = np.where(side == plate, root_mm, tip_mm)
        across = half_mm * np.sin(angles)
        v_mm = side * (length_mm / 2 - bulge * half_mm * (1 - np.cos(angles))) + squared * across
        v_mm += plate * gaps_mm[:, None] * np.cos(skew_rad) / 2
        return np.c_[(s_mm[:, None] + across).ravel(), v_mm.ravel()]

    edges = (edge(-1), edge(1))
    return [edges], edges[1][:, 1].max() + log_uniform(rng, 35, 480), s_mm, gaps_mm[None]
