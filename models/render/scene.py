"""One picture of a road, with a joint or with things that resemble one."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from . import openings, road, steel
from .camera import photograph
from .canvas import Canvas, blur, step
from .geometry import JointPlan
from .light import cast_shadow, random_sun
from .surfaces import Photographs, pavement


@dataclass(frozen=True)
class Scene:
    pixels: np.ndarray
    """Rows, columns, RGB; 8-bit."""
    labels: dict[str, np.ndarray]
    """The share of each pixel that belongs to each class; a class that is absent may be missing."""


def render(
    canvas: Canvas,
    plan: JointPlan | None,
    photographs: Photographs,
    *,
    softness_px: float,
    obstacles: float = 0.0,
    lighting: openings.Lighting = openings.estimated,
) -> Scene:
    """Paint a scene. `obstacles` is the chance that something hides part of it."""
    rng, sun = canvas.rng, random_sun(canvas)
    traffic_rad = plan.skew_rad if plan else canvas.one_of(0, np.pi / 2, rng.uniform(-0.8, 0.8))
    clutter = float(np.clip(canvas.reach_mm / 1200, 0.5, 2))  # a wider view holds more

    def strew(
        draw: Callable[[Canvas, float, np.ndarray], object], expected: float, bearing_rad: float | None = None
    ) -> None:
        for _ in range(rng.poisson(expected * clutter)):
            draw(canvas, rng.uniform(0, np.pi) if bearing_rad is None else bearing_rad, canvas.somewhere())

    canvas.colour = pavement(canvas, photographs, canvas.between(0.05, 0.4), traffic_rad)
    strew(road.crack, 0.35)
    strew(road.slab_joint, 0.12, traffic_rad + np.pi / 2)
    strew(road.slab_joint, 0.08, 0)
    strew(road.grate, 0.06, traffic_rad)
    labels = {}
    if plan:
        if canvas.chance(0.7):
            road.header(canvas, photographs, plan.half_width_mm + canvas.between(60, 520), traffic_rad)
            strew(road.crack, 0.15, rng.normal(0, 0.2))
        is_painted_over = canvas.chance(0.6)
        strew(road.marking, 0.45 * (not is_painted_over), traffic_rad + np.pi / 2)
        device, gap = canvas.cover(plan.device), canvas.cover(plan.openings)
        steel.plates(canvas, plan, device)
        strew(road.marking, 0.55 * is_painted_over, traffic_rad + np.pi / 2)
        debris = openings.cut(canvas, plan, gap, sun, lighting)
        labels = {"device": device, "gap": gap, "seam": canvas.stroke(plan.seams, 2), "debris": debris}
        _kerbs(canvas, photographs, plan.kerbs_mm, traffic_rad)
    else:
        _look_alikes(canvas, photographs, traffic_rad)
        strew(road.marking, 0.4, traffic_rad + np.pi / 2)
        if canvas.chance(0.4) and abs(traffic_rad) < 1:  # or a kerb would give a joint away
            _kerbs(canvas, photographs, tuple(rng.uniform(0.2, 1.5, 2) * [-1, 1] * canvas.reach_mm), traffic_rad)

    for _ in range(rng.poisson(0.45 * canvas.harshness)):
        road.stains(canvas)
    if sun.strength:
        for _ in range(rng.poisson(0.9 * clutter * (1 + 2 * canvas.harshness) / 3)):
            bearing_rad = canvas.one_of(rng.normal(0, 0.1), traffic_rad + np.pi / 2, rng.uniform(0, np.pi))
            cast_shadow(canvas, sun, bearing_rad, canvas.somewhere())
    if canvas.chance(obstacles):
        is_vehicle, origin_mm = canvas.chance(0.65), canvas.somewhere() * [1, 0.3]
        hidden = road.vehicle(canvas, origin_mm, traffic_rad) if is_vehicle else road.heap(canvas, origin_mm)
        labels = {name: share * (1 - hidden) for name, share in labels.items()} | {"vehicle": hidden * is_vehicle}
    return Scene(photograph(canvas, softness_px), labels)


def _kerbs(canvas: Canvas, photographs: Photographs, kerbs_mm: tuple[float, ...], skew_rad: float) -> None:
    across_road_mm = canvas.distance(skew_rad + np.pi / 2)
    first_mm, last_mm = (float(kerb_mm * np.cos(skew_rad)) for kerb_mm in kerbs_mm)
    for beyond_mm in (first_mm - across_road_mm, across_road_mm - last_mm):
        if beyond_mm.max() > 0:
            road.verge(canvas, photographs, beyond_mm, skew_rad)


def _look_alikes(canvas: Canvas, photographs: Photographs, traffic_rad: float) -> None:
    """Put long, straight things where a joint would be: the scout hands exactly those to the network."""
    rng = canvas.rng
    if canvas.chance(0.22):
        canvas.colour = road.landscape(canvas, photographs, 0)
        return
    if canvas.chance(0.35):
        road.header(canvas, photographs, canvas.between(50, 500), traffic_rad)
    kinds: list[Callable[[Canvas, float, np.ndarray], object]] = [road.slab_joint] * 4
    kinds += [road.crack, road.marking, road.grate] * 2 + [road.railing]
    for index in range(rng.choice(3, p=[0.2, 0.6, 0.2])):
        origin_mm = rng.normal(0, 200 if index else 30, 2)
        kinds[rng.integers(len(kinds))](canvas, rng.normal(0, 0.02), origin_mm)
    if canvas.chance(0.2):
        road.verge(canvas, photographs, canvas.v * canvas.one_of(-1, 1) + rng.normal(0, 150), np.pi / 2)


def with_nodata(canvas: Canvas, scene: Scene) -> Scene:
    """Cut a straight border, as the edge of a mosaic is."""
    bearing_rad = canvas.rng.uniform(0, 2 * np.pi)
    valid = step(canvas.distance(bearing_rad, canvas.somewhere()) + 0.2 * canvas.reach_mm, 1e-3)
    fill = 255 if canvas.chance(0.15) else 0
    soft = blur(valid, canvas.rng.uniform(0, 0.8))[..., None]
    pixels = (scene.pixels * soft + fill * (1 - soft)).astype(np.uint8)
    return Scene(pixels, {name: share * valid for name, share in scene.labels.items()})
