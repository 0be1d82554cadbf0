"""Whole rendered joints as GeoTIFFs with their truth, for calibration and tests.

python -m jointgap.models.scenes FOLDER --count 200 --seed 1
"""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import shapely
from affine import Affine

from ..engine.geometry.ground import rotation, transformed
from ..schema import CLOSED_MM
from .examples import any_plan
from .render.canvas import Canvas
from .render.geometry import JointPlan, log_uniform
from .render.openings import Lighting, estimated
from .render.scene import render
from .render.surfaces import Photographs
from .render.tracing import traced

CRS = "EPSG:5186"
ORIGIN_M = (200_000.0, 500_000.0)  # on the central meridian, where grid metres are ground metres


def north_up(west_m: float, north_m: float, pixel_mm: float) -> Affine:
    return Affine(pixel_mm / 1000, 0, ORIGIN_M[0] + west_m, 0, -pixel_mm / 1000, ORIGIN_M[1] + north_m)


def write_image(path: Path, pixels: np.ndarray, transform: Affine, **options: Any) -> None:
    rows, columns, _ = pixels.shape
    profile = {"driver": "GTiff", "count": 3, "dtype": "uint8", "crs": CRS, "tiled": True} | options
    with rasterio.open(path, "w", width=columns, height=rows, transform=transform, **profile) as image:
        image.write(pixels.transpose(2, 0, 1))


def shape_around(plan: JointPlan, margin_mm: float, pixel_mm: float, turn_rad: float) -> tuple[int, int]:
    """The rows and columns of a canvas that holds the whole joint."""
    corners_mm = shapely.get_coordinates(plan.device.buffer(margin_mm)) @ rotation(turn_rad)
    columns, rows = (np.ptp(corners_mm, axis=0) / pixel_mm).astype(int).tolist()
    return rows, columns


def truth_of(plan: JointPlan, canvas: Canvas, transform: Affine) -> dict[str, Any]:
    def on_map(geometry_mm: shapely.Geometry) -> str:
        return shapely.to_wkt(transformed(shapely.transform(geometry_mm, canvas.to_px), transform), 5)

    total_mm = float(plan.gaps_mm.sum(axis=0).min())
    return {
        "joint_type": str(plan.joint_type),
        "cells": len(plan.edges),
        "closed": total_mm <= max(CLOSED_MM, canvas.pixel_mm),
        "skew_deg": round(float(np.degrees(plan.skew_rad)), 1),
        "gap_min_mm": round(float(plan.gaps_mm.min()), 2),
        "gap_total_mm": round(total_mm, 2),
        "device": on_map(plan.device),
        "gaps": on_map(plan.openings),
    }


def write_scene(
    folder: Path, seed: int, photographs: Photographs, *, lighting: Lighting = estimated, harshness: float = 1.0
) -> None:
    """A joint from kerb to kerb at any heading; one scene in six has only things that resemble a joint."""
    rng = np.random.default_rng([2, seed])
    pixel_mm = round(log_uniform(rng, 1, 6), 1)
    half_mm = float(np.clip(rng.uniform(450, 700) * pixel_mm, 800, 3000))
    plan = any_plan(rng, (-half_mm, half_mm))
    turn_rad = rng.uniform(0, 2 * np.pi)
    canvas = Canvas(rng, shape_around(plan, 450, pixel_mm, turn_rad), pixel_mm, turn_rad, (0, 0), harshness)
    has_joint = seed % 6 != 0
    scene = render(
        canvas, plan if has_joint else None, photographs, softness_px=log_uniform(rng, 0.3, 1.0), lighting=lighting
    )
    path, transform = folder / f"scene_{seed:04d}.tif", north_up(0, 50 * (seed % 2000), pixel_mm)
    write_image(path, scene.pixels, transform, compress="deflate", zlevel=1)
    joints = [truth_of(plan, canvas, transform)] if has_joint else []
    path.with_suffix(".json").write_text(
        json.dumps({"image": path.name, "pixel_mm": pixel_mm, "crs": CRS, "joints": joints})
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Render scenes that training never sees, each with its truth.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1, help="of the first scene")
    parser.add_argument("--photographs", type=Path, nargs="*", default=[], help="folders of joint-free surfaces")
    parser.add_argument("--traced", action="store_true", help="light the openings with a path tracer")
    parser.add_argument("--harshness", type=float, default=1.0, help="how often a joint is made hard to read, 0 to 1")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    photographs = Photographs(arguments.photographs)
    lighting = traced if arguments.traced else estimated
    for seed in range(arguments.seed, arguments.seed + arguments.count):
        write_scene(arguments.folder, seed, photographs, lighting=lighting, harshness=arguments.harshness)


if __name__ == "__main__":
    main()
