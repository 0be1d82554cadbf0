"""Rendered training examples for the two networks. Each is a function of its seed alone."""

from __future__ import annotations

from bisect import bisect
from typing import get_args

import cv2
import numpy as np
from numpy.random import Generator

from ..engine.rasters.classes import CLASSES, STRIP_PIXEL_MM
from ..engine.vision.model import SCOUT_PIXEL_MM
from ..schema import COARSEST_LOCATABLE_MM, JointType
from .render.canvas import Canvas
from .render.geometry import JointPlan, log_uniform, random_plan
from .render.openings import Lighting, estimated
from .render.scene import Scene, render, with_nodata
from .render.surfaces import Photographs

STRIP_ROWS, STRIP_COLUMNS = (64, 96, 128, 160, 192, 256, 320, 448), 512
OVERVIEW_SHAPE = (192, 192)
_SHORTEST_MM = 1300.0
_HARSHNESS = (0.15, 1.0)


def any_plan(rng: Generator, kerbs_mm: tuple[float, float]) -> JointPlan:
    joint_type = get_args(JointType)[rng.choice(4, p=[0.42, 0.19, 0.28, 0.11])]
    skew_rad = np.radians(rng.uniform(-45, 45)) * (rng.random() < 0.55)
    return random_plan(rng, joint_type, kerbs_mm, skew_rad)


def _plan_in_view(rng: Generator, reach_mm: float, end_chance: float) -> JointPlan:
    """Each end is in the picture with that chance, and may leave most of it to whatever lies beyond the kerb."""
    first_mm, last_mm = (reach_mm * (rng.uniform(-0.3, 0.7) if rng.random() < end_chance else 1.8) for _ in range(2))
    lacking_mm = max(0.0, _SHORTEST_MM - first_mm - last_mm)
    return any_plan(rng, (-first_mm - lacking_mm / 2, last_mm + lacking_mm / 2))


def _expose(
    canvas: Canvas, plan: JointPlan | None, photographs: Photographs, softness_px: float, lighting: Lighting = estimated
) -> Scene:
    scene = render(canvas, plan, photographs, softness_px=softness_px, obstacles=0.14, lighting=lighting)
    for _ in range(canvas.rng.poisson(0.22)):
        scene = with_nodata(canvas, scene)
    return scene


def strip_example(seed: int, photographs: Photographs, lighting: Lighting = estimated) -> np.ndarray:
    """A stretch of a strip along a scouted line: bytes of RGB, then of each class, in the last axis.

    Like a scouted strip it is only a little wider than its joint, so no learning is spent on bare road.
    """
    rng = np.random.default_rng([0, seed])
    finest_mm, coarsest_mm = STRIP_PIXEL_MM
    pixel_mm = float(np.clip(log_uniform(rng, 0.65 * finest_mm, coarsest_mm), finest_mm, coarsest_mm))
    softness_px = log_uniform(rng, 0.3, 1.2)
    if rng.random() < 0.03:  # too coarse to measure, and enlarged
        pixel_mm, softness_px = coarsest_mm, rng.uniform(0.7, 0.6 * COARSEST_LOCATABLE_MM / coarsest_mm)
    plan = _plan_in_view(rng, 0.6 * STRIP_COLUMNS * pixel_mm, 0.27)
    # A network that always sees one margin learns to find the steel by its distance from the border.
    margin_px = log_uniform(rng, 16, 90)
    rows = STRIP_ROWS[bisect(STRIP_ROWS[:-1], 2 * (plan.half_width_mm / pixel_mm + margin_px))]
    turn_rad = rng.normal(0, 0.02 if rng.random() < 0.9 else 0.1)
    aside_px = rng.normal(0, margin_px / 2.5 if rng.random() < 0.88 else rows / 4)
    canvas = Canvas(rng, (rows, STRIP_COLUMNS), pixel_mm, turn_rad, (0, aside_px * pixel_mm), rng.uniform(*_HARSHNESS))
    scene = _expose(canvas, plan if canvas.chance(0.78) else None, photographs, softness_px, lighting)
    return as_bytes(scene.pixels, [scene.labels.get(name) for name in CLASSES])


def overview_example(seed: int, photographs: Photographs) -> np.ndarray:
    """A view at the scout's scale and any heading: bytes of RGB, then of the device."""
    rng = np.random.default_rng([1, seed])
    pixel_mm = log_uniform(rng, 0.9 * SCOUT_PIXEL_MM[0], COARSEST_LOCATABLE_MM)
    fineness = 2 if rng.random() < 0.3 else 1  # overviews are finer pixels averaged as bytes, but those cost more
    shape = (fineness * OVERVIEW_SHAPE[0], fineness * OVERVIEW_SHAPE[1])
    turn_rad = rng.uniform(0, 2 * np.pi) if rng.random() < 0.8 else rng.integers(4) * np.pi / 2
    canvas = Canvas(
        rng, shape, pixel_mm / fineness, turn_rad, (0, rng.normal(0, 40) * pixel_mm), rng.uniform(*_HARSHNESS)
    )
    plan = _plan_in_view(rng, canvas.reach_mm, 0.45) if canvas.chance(0.7) else None
    scene = _expose(canvas, plan, photographs, rng.uniform(0.02, 0.3) * fineness)
    example = as_bytes(scene.pixels, [scene.labels.get("device")])
    if rng.random() < 0.25:  # a small image, padded
        rows, columns = rng.integers(shape[0] // 5, shape[0], 2)
        inside = np.zeros((*shape, 1), np.uint8)
        inside[(shape[0] - rows) // 2 :, (shape[1] - columns) // 2 :][:rows, :columns] = 1
        example *= inside
    return cv2.resize(example, OVERVIEW_SHAPE[::-1], interpolation=cv2.INTER_AREA)


def as_bytes(pixels: np.ndarray, shares: list[np.ndarray | None]) -> np.ndarray:
    absent = np.zeros(pixels.shape[:2], np.uint8)
    return np.dstack(
        [pixels, *(absent if share is None else cv2.convertScaleAbs(share, alpha=255) for share in shares)]
    )
