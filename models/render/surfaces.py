"""Asphalt and concrete, from photographs where there are any and from noise."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from .canvas import Canvas, step, toned

_AERIAL_PX = 1000  # larger photographs show whole roads; smaller ones are close-ups of a surface


class Photographs:
    """Top-down pictures without bridge joints, each held as a pyramid in linear light."""

    def __init__(self, folders: Sequence[Path] = ()) -> None:
        self.close_ups: list[list[np.ndarray]] = []
        self.aerials: list[list[np.ndarray]] = []
        for path in sorted(path for folder in folders for path in folder.rglob("*") if path.suffix in {".jpg", ".png"}):
            levels: list[np.ndarray] = [
                (np.asarray(cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR_RGB), np.float32) / 255) ** 2.2
            ]
            kind = self.aerials if min(levels[0].shape[:2]) > _AERIAL_PX else self.close_ups
            while len(levels) < 5:
                levels.append(cv2.resize(levels[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
            kind.append(levels)


def lay_photograph(canvas: Canvas, pyramids: list[list[np.ndarray]], texel_mm: float, bearing_rad: float) -> np.ndarray:
    levels = pyramids[canvas.rng.integers(len(pyramids))]
    level = int(np.clip(np.round(np.log2(canvas.pixel_mm / texel_mm)), 0, len(levels) - 1))
    return canvas.lay(levels[level], (texel_mm * 2**level,) * 2, bearing_rad)


def pavement(canvas: Canvas, photographs: Photographs, grey: float, traffic_rad: float) -> np.ndarray:
    """A road surface of that mean reflectance."""
    rng = canvas.rng
    mottle = canvas.between(0.02, 0.16) * canvas.clouds(canvas.between(150, 2000))
    if canvas.chance(0.6):  # wheel tracks and broom marks
        mottle += canvas.between(0.015, 0.12) * canvas.clouds(canvas.between(30, 900), 15, traffic_rad)
    if canvas.chance(0.12):  # tining
        bearing_rad = traffic_rad + canvas.one_of(0, np.pi / 2)
        mottle += rng.uniform(0.04, 0.2) * canvas.grain(rng.uniform(6, 20), 40, bearing_rad)
    colour = canvas.tint(grey, 0.1)
    if photographs.close_ups and canvas.chance(0.6):
        photograph = lay_photograph(canvas, photographs.close_ups, canvas.between(0.7, 4), rng.uniform(0, np.pi))
        detail = photograph / np.array(cv2.mean(photograph)[:3], np.float32)
        return toned(np.exp(mottle), colour) * (1 + canvas.between(0.15, 1.1) * (detail - 1)).clip(0.05)
    mottle += canvas.between(0.02, 0.4) * canvas.grain(canvas.between(3, 16))
    if canvas.chance(0.4):  # exposed aggregate
        size_mm = canvas.between(6, 35)
        stones = step(canvas.grain(size_mm, canvas.between(1, 2.5)) - rng.uniform(0.6, 1.8), 0.5)
        mottle += stones * rng.uniform(-1.5, 0.8)
    return toned(np.exp(mottle), colour)
