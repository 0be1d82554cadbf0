"""Rendered joints as the gauge meets them in a survey, with their true widths."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ...engine.geometry.ground import apply
from ...engine.rasters.imagery import Reader, reading
from ...engine.rasters.mosaic import Mosaic, describe
from ...engine.rasters.pixels import mask_decoder
from ...engine.vision.framing import lanes_in, read_openings
from ...engine.vision.model import load_model
from ...engine.vision.openings import Lanes, Opening
from ...engine.vision.ribbons import ribbons_of
from ...engine.vision.segment import segment
from ...engine.vision.vectorize import steel_frames
from ..examples import any_plan
from ..render.canvas import Canvas, blur, step
from ..render.geometry import JointPlan, log_uniform
from ..render.openings import estimated
from ..render.scene import Scene, render
from ..render.surfaces import Photographs
from ..render.tracing import traced
from ..scenes import north_up, shape_around, write_image

_MOST_ASKEW_RAD = np.radians(3)  # beyond it, something else was measured


class Example(NamedTuple):
    """One opening."""

    features: np.ndarray
    widths: np.ndarray
    true_widths: np.ndarray
    """NaN near the kerbs."""


def examples_of(seed: int, photographs: Photographs, model: Path | None) -> list[Example]:
    rng = np.random.default_rng([3, seed])
    pixel_mm = log_uniform(rng, 0.9, 8)
    working_mm = max(pixel_mm, 2)
    half_mm = min(rng.uniform(250, 520) * working_mm, 3000)
    plan, turn_rad = any_plan(rng, (-half_mm, half_mm)), rng.normal(0, 0.02)
    shape = shape_around(plan, 35 * working_mm, pixel_mm, turn_rad)
    canvas = Canvas(rng, shape, pixel_mm, turn_rad, (0, 0), rng.uniform(0.1, 0.9))
    lighting = traced if canvas.chance(0.65) else estimated
    scene = render(canvas, plan, photographs, softness_px=log_uniform(rng, 0.3, 1.1), obstacles=0.05, lighting=lighting)
    with TemporaryDirectory() as folder:
        image, own, foreign = (Path(folder, f"{name}.tif") for name in ("image", "own", "foreign"))
        write_image(image, scene.pixels, north_up(0, 0, pixel_mm))
        own.write_bytes(segment(mosaic := describe(image), load_model(model)).geotiff)
        masks = [describe(own)]
        if canvas.chance(0.2):
            write_image(foreign, _foreign_mask(rng, scene), mosaic.transform, count=2)
            masks.append(describe(foreign))
        with reading(mosaic) as pixels:
            return [example for mask in masks for example in _read(mask, pixels, canvas, plan)]


def _foreign_mask(rng: Generator, scene: Scene) -> np.ndarray:
    """As another tool might draw it: soft or hard, and a little too wide or too narrow."""
    beyond_edge = blur(scene.labels["gap"], log_uniform(rng, 0.2, 1.6)) - rng.uniform(0.3, 0.7)
    gap = step(beyond_edge, 0.01 if rng.random() < 0.5 else 0.6)
    return (255 * np.dstack([scene.labels["device"].clip(0, 1), gap])).astype(np.uint8)


def _read(mask: Mosaic, pixels: Reader, canvas: Canvas, plan: JointPlan) -> Iterator[Example]:
    with reading(mask, mask_decoder) as reader:
        for frame in steel_frames(mask)[:1]:
            if lanes := lanes_in(reader, frame):
                lanes, joint_type, openings = read_openings(reader, lanes)
                if joint_type == plan.joint_type and len(openings) == len(plan.edges):
                    yield from _labelled(openings, lanes, pixels, canvas, plan)


def _labelled(
    openings: list[Opening], lanes: Lanes, pixels: Reader, canvas: Canvas, plan: JointPlan
) -> Iterator[Example]:
    def on_plan(points: np.ndarray) -> np.ndarray:
        return canvas.to_mm(apply(~pixels.mosaic.transform @ lanes.masks.frame.to_map, points))

    row_mm = np.subtract(*on_plan(np.array([[0, 1], [0, 0]])))
    true_lean_rad = plan.skew_rad if plan.joint_type in {"finger", "wave"} else 0
    if abs(np.arctan(row_mm[0] / row_mm[1]) - true_lean_rad) > _MOST_ASKEW_RAD:
        return
    cells = zip(openings, ribbons_of(openings, lanes, pixels), plan.gaps_mm[:: int(np.sign(row_mm[1]))], strict=True)
    for opening, (columns, widths, features), gaps_mm in cells:
        u_mm, v_mm = on_plan(np.c_[columns + 0.5, opening.middle[columns.astype(int)]]).T
        true_mm = np.interp(u_mm - v_mm * np.tan(plan.skew_rad), plan.stations_mm, gaps_mm, np.nan, np.nan)
        true_widths = (true_mm / np.hypot(*row_mm)).astype(np.float32)
        if np.isfinite(true_mm).sum() > 3:
            yield Example(features.astype(np.float16), widths, true_widths)
