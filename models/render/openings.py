"""What can be seen between the plates."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from .canvas import Canvas, blur, step, toned
from .geometry import JointPlan
from .light import Sun


@dataclass(frozen=True)
class Layer:
    share: np.ndarray
    colour: np.ndarray
    size_mm: float
    """How deep a bed lies, or how large stones are."""


@dataclass(frozen=True)
class Slot:
    """The openings and what lies in them, unlit."""

    plan: JointPlan
    floor: Layer
    """Its share is the whole opening."""
    sand: Layer | None
    stones: list[Layer]
    lean_per_mm: np.ndarray
    """How far aside a point one millimetre down is seen, by a camera that is not straight overhead."""


Lighting = Callable[[Canvas, Slot, Sun], np.ndarray]
"""Gives the openings' picture, on the scale at which the sunlit road shows its own colour."""


def cut(canvas: Canvas, plan: JointPlan, gap: np.ndarray, sun: Sun, lighting: Lighting) -> np.ndarray:
    """Cut the openings. Returns the share of each pixel that holds debris."""
    rng, depth_mm = canvas.rng, canvas.between(12, 120)
    floor = Layer(gap, _floor(canvas, plan), depth_mm)
    sand = _sand(canvas, plan.usual_gap_mm) if canvas.chance(0.55) else None
    kinds_of_stone = rng.integers(1, 4) if plan.usual_gap_mm > 6 and canvas.chance(0.55) else 0
    stones = [_stones(canvas, plan.usual_gap_mm) for _ in range(kinds_of_stone)]
    lean_per_mm = rng.normal(0, 0.19, 2) * canvas.chance(0.55)
    if canvas.mishap(0.3):  # arrises polished by tyres, or darkened by rust
        rim = np.clip(canvas.shifted(gap, rng.normal(0, 2.5, 2)) + blur(gap, 2 / canvas.pixel_mm) - 2 * gap, 0, 1)
        canvas.shade(1 + rng.uniform(-0.3, 1.2) * rim * np.clip(1 + 0.5 * canvas.clouds(400), 0, 2))
    canvas.paint(gap, lighting(canvas, Slot(plan, floor, sand, stones, lean_per_mm), sun))
    return gap * np.max([0 * gap, *(layer.share for layer in (sand, *stones) if layer)], axis=0)


def _floor(canvas: Canvas, plan: JointPlan) -> np.ndarray:
    """A void, a rubber seal with folds and gloss, or a pale plate under the fingers."""
    rng = canvas.rng
    tone = canvas.between(0.03, 0.3) * canvas.clouds(canvas.between(60, 700))
    if plan.joint_type == "finger" and canvas.chance(0.45):
        if canvas.chance(0.5):  # the plate lies under one row of fingers only
            tone += rng.uniform(-3, 0) * step(canvas.v * canvas.one_of(-1, 1) + rng.normal(0, 20), 6)
        return toned(np.exp(tone), canvas.tint(canvas.between(0.12, 0.7), 0.1))
    if plan.joint_type != "finger" and canvas.chance(0.55):
        folds = canvas.grain(canvas.between(6, 30), canvas.between(8, 300), np.pi / 2)
        tone += rng.uniform(0.1, 0.6) * folds + rng.uniform(0, 2.2) * step(folds - 1.2, 0.8) * canvas.chance(0.5)
    return toned(np.exp(tone), canvas.tint(canvas.between(0.008, 0.14), 0.1))


def _sand(canvas: Canvas, gap_mm: float) -> Layer:
    """In drifts, in whole stretches with square ends, or against one wall."""
    rng = canvas.rng
    stretch, bearing_rad = ((1, 0), (40, 0), (2, np.pi / 2), (30, np.pi / 2))[rng.choice(4, p=[0.3, 0.35, 0.15, 0.2])]
    size_mm = max(gap_mm, 10) * canvas.between(1, 4) if stretch == 30 else canvas.between(150, 2500)
    drifts = step(canvas.clouds(size_mm, stretch, bearing_rad) + rng.uniform(-1.4, 2), canvas.between(0.03, 2.5))
    texture = np.exp(canvas.between(0.06, 0.5) * canvas.grain(canvas.between(3, 14)) + 0.12 * canvas.clouds(120))
    colour = toned(texture, canvas.tint(canvas.between(0.07, 0.42), 0.06) * [1.12, 1, rng.uniform(0.55, 0.95)])
    depth_mm = canvas.between(2.5, 30) if canvas.chance(0.7) else gap_mm * rng.uniform(0.3, 1) + 2  # half in shadow
    return Layer(drifts, colour, depth_mm)


def _stones(canvas: Canvas, gap_mm: float) -> Layer:
    size_mm = min(canvas.between(8, 45), 1.2 * gap_mm)
    blobs = canvas.grain(size_mm, canvas.between(1, 2.5)) + 0.4 * canvas.clouds(500)
    share = step(blobs - canvas.rng.uniform(2.6 - 1.7 * canvas.harshness, 2.6), 0.35)
    colour = canvas.tint(canvas.between(0.05, 0.5), 0.12) * [1.1, 1, 0.8]
    return Layer(share, toned(1 + 0.3 * canvas.grain(8), colour), size_mm)


def estimated(canvas: Canvas, slot: Slot, sun: Sun) -> np.ndarray:
    """Lighting by rule of thumb, which is quick and needs no path tracer."""
    gap, gap_mm, depth_mm = slot.floor.share, slot.plan.usual_gap_mm, slot.floor.size_mm
    picture = slot.floor.colour * _slot_light(canvas, gap, gap_mm, depth_mm, sun)
    if sand := slot.sand:
        picture = covered(picture, sand.colour * _slot_light(canvas, gap, gap_mm, sand.size_mm, sun), sand.share)
        depth_mm = sand.size_mm if sand.share.mean() > 0.5 else depth_mm
    if slot.lean_per_mm.any():
        lean_mm = slot.lean_per_mm * min(depth_mm, 70 if slot.plan.joint_type == "finger" else 45)
        wall = np.clip(1 - canvas.shifted(gap, lean_mm) / np.maximum(gap, 0.05), 0, 1)
        sunlit = sun.strength > 0 and lean_mm @ sun.shadow_per_mm < 0 and canvas.chance(0.6)
        grey = canvas.between(0.06, 0.7) if sunlit else canvas.between(0.01, 0.09)
        picture = covered(picture, toned(1 + 0.15 * canvas.clouds(200), wall_colour(canvas, grey)), wall)
    for stones in slot.stones:
        picture = covered(picture, stones.colour, stones.share)
    return picture


def wall_colour(canvas: Canvas, grey: float) -> np.ndarray:
    return canvas.tint(grey, 0.1) * [1.15, 1, canvas.rng.uniform(0.7, 1.2)]


def covered(below: np.ndarray, above: np.ndarray, share: np.ndarray) -> np.ndarray:
    return cv2.blendLinear(below, above, 1 - share, share)


def _slot_light(canvas: Canvas, gap: np.ndarray, gap_mm: float, depth_mm: float, sun: Sun) -> np.ndarray:
    """Light at that depth, relative to the road: the sky seen through the slot, and sun that clears its lip."""
    held = np.maximum(gap, 0.05)
    sky = np.minimum(blur(gap, 0.6 * depth_mm / canvas.pixel_mm) / held, 1.3 * gap_mm / np.hypot(gap_mm, depth_mm))
    sky = np.minimum(sky, 1) * np.minimum(1, 0.35 + gap) + 0.04
    light = toned(sky, sun.shade_colour)
    if sun.strength:
        lit = np.minimum(*(canvas.shifted(gap, sun.shadow_per_mm * depth_mm * part) for part in (0.5, 1)))
        lit = np.minimum(lit / held, 1) * np.minimum(1, gap_mm / (2 * canvas.pixel_mm))
        light += toned(lit, 1 - sun.shade_colour)
    return light
