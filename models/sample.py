"""Render the small bridge that ships with the plugin: python -m jointgap.models.sample FOLDER"""

from __future__ import annotations

import json
import sys
from pathlib import Path

import geopandas
import numpy as np
import shapely
from affine import Affine

from ..engine.geometry.ground import transformed
from ..schema import JointType
from .render import openings, road, steel
from .render.canvas import Canvas, blur, step, toned
from .render.geometry import random_plan
from .render.light import Sun
from .scenes import CRS, north_up, truth_of, write_image

_PIXEL_MM, _ROAD_MM, _SPAN_SHAPE = 3.0, 3600.0, (1408, 1536)
_JOINTS: tuple[tuple[JointType, float, int], ...] = (("single", 24, 2), ("finger", 70, 2), ("modular", 35, 4))
_SUN = Sun(0.6, np.array([0.3, 0.5]), np.array([0.36, 0.4, 0.48]))


def _span(joint_type: JointType, gap_mm: float, seed: int, transform: Affine) -> tuple[np.ndarray, dict[str, object]]:
    canvas = Canvas(np.random.default_rng(seed), _SPAN_SHAPE, _PIXEL_MM, np.pi / 2, (0, 0))
    plan = random_plan(canvas.rng, joint_type, (-_ROAD_MM / 2, _ROAD_MM / 2), 0.0, gap_mm)
    asphalt = toned(np.exp(0.2 * canvas.grain(9) + 0.02 * canvas.clouds(400)), np.array([0.1, 0.1, 0.105]))
    concrete = toned(np.exp(0.08 * canvas.grain(7) + 0.04 * canvas.clouds(300)), np.array([0.38, 0.37, 0.33]))
    canvas.colour = asphalt
    canvas.paint(canvas.band(canvas.u, 120) * step(1.8 - canvas.clouds(80)), np.array([0.7, 0.7, 0.66]))
    road.crack(canvas, 0.3, np.array([0, 1300]))
    canvas.paint(canvas.band(canvas.v, 2 * plan.half_width_mm + 500), concrete)
    steel.plates(canvas, plan, canvas.cover(plan.device))
    openings.cut(canvas, plan, canvas.cover(plan.openings), _SUN, openings.estimated)
    canvas.shade(1 - 0.6 * canvas.band(canvas.u + _ROAD_MM / 2, 60))
    canvas.paint(1 - canvas.band(canvas.u, _ROAD_MM), concrete * 1.2)
    return canvas.colour, truth_of(plan, canvas, transform)


def write_sample(folder: Path) -> None:
    """Three short spans from west to east, each with a joint across it. No photograph is used."""
    transform = north_up(0, 0, _PIXEL_MM)
    places = [transform @ Affine.translation(index * _SPAN_SHAPE[1], 0) for index in range(len(_JOINTS))]
    spans, joints = zip(*(_span(*joint, place) for joint, place in zip(_JOINTS, places, strict=True)), strict=True)
    pixels = (255 * blur(np.hstack(spans), 0.5).clip(0, 1) ** (1 / 2.2) + 0.5).astype(np.uint8)
    write_image(folder / "deck.tif", pixels, transform, compress="jpeg", photometric="ycbcr", jpeg_quality=70)
    outline = transformed(shapely.box(0, 0, *pixels.shape[1::-1]), transform)
    bridges = geopandas.GeoDataFrame({"bridge_id": ["000042"], "name": ["Sample bridge"]}, geometry=[outline], crs=CRS)
    bridges.to_file(folder / "bridges.gpkg", layer="bridges")
    truth = {"image": "deck.tif", "pixel_mm": _PIXEL_MM, "crs": CRS, "joints": joints}
    (folder / "truth.json").write_text(json.dumps(truth))


if __name__ == "__main__":
    write_sample(Path(sys.argv[1]))
