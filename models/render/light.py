"""Sunlight and the shadows that it casts on the road."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .canvas import Canvas, blur, step


@dataclass(frozen=True)
class Sun:
    strength: float
    """Its share of all light on the road; 0 under cloud."""
    shadow_per_mm: np.ndarray
    """Where the shadow of a point one millimetre up falls."""
    shade_colour: np.ndarray
    """The light that is left in a shadow."""


def random_sun(canvas: Canvas) -> Sun:
    rng = canvas.rng
    strength = rng.uniform(0.45, 0.88) * canvas.chance(0.5)
    azimuth_rad, blue = rng.uniform(0, 2 * np.pi), rng.uniform(0, 0.35) * strength
    shadow_per_mm = np.array([np.cos(azimuth_rad), np.sin(azimuth_rad)]) / np.tan(rng.uniform(0.4, 1.35))
    return Sun(strength, shadow_per_mm, (1 - strength) * np.array([1 - blue, 1, 1 + 1.4 * blue]))


def cast_shadow(canvas: Canvas, sun: Sun, bearing_rad: float, origin_mm: np.ndarray) -> None:
    """The shadow of a pole, a building, a tree or a railing."""
    rng, across = canvas.rng, canvas.distance(bearing_rad, origin_mm)
    kind = rng.choice(["pole", "wall", "tree", "railing"], p=[0.6, 0.15, 0.1, 0.15])
    if kind == "pole":
        shadow = canvas.band(across, canvas.between(25, 350))
    elif kind == "wall":
        shadow = step(across, canvas.pixel_mm)
    elif kind == "tree":
        shadow = step(canvas.clouds(canvas.between(200, 900)), 0.5)
    else:
        height_mm = rng.uniform(200, 900)
        posts = canvas.stripes(canvas.distance(bearing_rad + rng.uniform(1, 2.1)), rng.uniform(90, 400), 30)
        rails = canvas.stripes(across + height_mm / 2, height_mm / rng.integers(1, 4), rng.uniform(25, 70))
        shadow = np.maximum(posts, rails) * canvas.band(across, height_mm + 60)
    shadow = blur(shadow, canvas.between(0.5, 18) / canvas.pixel_mm)
    canvas.paint(shadow, canvas.colour * sun.shade_colour.astype(np.float32))
