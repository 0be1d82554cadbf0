"""What lies on and beside a road, most of it chosen because it can be mistaken for a joint."""

from __future__ import annotations

import numpy as np
import shapely

from ...engine.geometry.ground import rotation
from .canvas import Canvas, step, toned
from .surfaces import Photographs, lay_photograph, pavement


def _wobble(canvas: Canvas, bearing_rad: float, amount_mm: float, length_mm: float) -> np.ndarray:
    """An offset that changes only along a line that is square to the bearing."""
    return amount_mm * canvas.clouds(length_mm, 300, bearing_rad)


def header(canvas: Canvas, photographs: Photographs, half_width_mm: float, traffic_rad: float) -> None:
    """A band of other paving along the joint's line: a concrete nosing, a plug joint or a trench."""
    rng = canvas.rng
    across = np.abs(canvas.v + rng.normal(0, 12)) + _wobble(canvas, 0, canvas.between(0.3, 7), 200) - half_width_mm
    grey = canvas.between(0.16, 0.55) if canvas.chance(0.75) else canvas.between(0.03, 0.2)
    inside = step(-across, canvas.pixel_mm)
    canvas.paint(inside, pavement(canvas, photographs, grey, traffic_rad))
    if canvas.mishap(0.25):  # a coating that peels, or concrete that scales
        flakes = canvas.clouds(canvas.between(60, 400)) + 0.5 * canvas.grain(canvas.between(6, 20))
        canvas.shade(1 - rng.uniform(0.3, 0.7) * inside * step(flakes - rng.uniform(0, 1.2), 0.2))
    if canvas.chance(0.5):
        crack_mm = canvas.between(1.5, 14) * np.clip(rng.uniform(0, 1.5) + canvas.clouds(900), 0, 1.5)
        canvas.shade(1 - rng.uniform(0.4, 0.92) * canvas.band(across, crack_mm))


def crack(canvas: Canvas, bearing_rad: float, origin_mm: np.ndarray) -> None:
    """An open crack, or one sealed with a ribbon of bitumen."""
    across = canvas.distance(bearing_rad, origin_mm)
    across += _wobble(canvas, bearing_rad, canvas.between(8, 70), canvas.between(400, 2500))
    if canvas.chance(0.5):
        width_mm = canvas.between(1.5, 14) * np.clip(1 + 0.6 * canvas.clouds(150), 0, 3)
        canvas.shade(1 - canvas.rng.uniform(0.5, 0.95) * canvas.band(across + 2 * canvas.grain(20), width_mm))
    else:
        ribbon = canvas.band(across, canvas.between(15, 90) * (1 + 0.12 * canvas.clouds(200)))
        canvas.paint(ribbon * canvas.rng.uniform(0.6, 1), canvas.tint(canvas.between(0.015, 0.08)))


def slab_joint(canvas: Canvas, bearing_rad: float, origin_mm: np.ndarray) -> None:
    """A saw cut: straight and dark like a gap, but with no steel beside it."""
    across = canvas.distance(bearing_rad, origin_mm)
    canvas.shade(1 + canvas.rng.normal(0, 0.1) * step(across, canvas.pixel_mm))
    if canvas.chance(0.35):
        halo = np.exp(-np.abs(across) / canvas.between(15, 90))
        canvas.shade(1 + canvas.rng.uniform(-0.4, 0.3) * halo * (1 + 0.4 * canvas.clouds(150)))
    width_mm = canvas.between(3, 32) * (1 + canvas.between(0.02, 0.3) * canvas.clouds(canvas.between(40, 300)))
    canvas.shade(1 - canvas.rng.uniform(0.35, 0.95) * canvas.band(across, width_mm))


def marking(canvas: Canvas, bearing_rad: float, origin_mm: np.ndarray) -> np.ndarray:
    """Paint one line or a pair, and return where the paint lies."""
    rng = canvas.rng
    across, width_mm = canvas.distance(bearing_rad, origin_mm), canvas.between(80, 220 if canvas.chance(0.85) else 600)
    if canvas.chance(0.15):
        across = np.abs(across) - width_mm / 2 - rng.uniform(20, 70)
    opacity = canvas.band(across + canvas.between(0.2, 2) * canvas.grain(15), width_mm) * rng.uniform(0.6, 1)
    opacity *= 1 - rng.uniform(0.4, 1) * step(canvas.clouds(canvas.between(30, 250)) - rng.uniform(0.3, 2.2), 0.8)
    if canvas.chance(0.25):
        opacity *= step(canvas.distance(bearing_rad + np.pi / 2, canvas.somewhere()), canvas.pixel_mm)
    colour = np.array([0.7, 0.5, rng.uniform(0.04, 0.25)]) if canvas.chance(0.25) else canvas.tint(0.7, 0.04)
    canvas.paint(opacity, toned(1 + canvas.between(0.01, 0.15) * canvas.grain(7), colour * rng.uniform(0.6, 1.15)))
    return opacity


def grate(canvas: Canvas, bearing_rad: float, origin_mm: np.ndarray) -> None:
    """A gully, a manhole cover or a long drainage channel."""
    rng = canvas.rng
    across, along = (canvas.distance(bearing_rad + turn, origin_mm) for turn in (0, np.pi / 2))
    half_mm, is_round = rng.uniform(70, 330), canvas.chance(0.25)
    length_mm = 1e5 if canvas.chance(0.25) else rng.uniform(0, 200)
    outside = (np.hypot(across, along) if is_round else np.maximum(np.abs(across), np.abs(along) - length_mm)) - half_mm
    iron = toned(1 + 0.15 * canvas.clouds(120), canvas.tint(canvas.between(0.04, 0.35), 0.15))
    canvas.paint(step(-outside, canvas.pixel_mm), iron)
    pitch_mm = rng.uniform(25, 70)
    slots = canvas.stripes(along if length_mm > 1e3 or canvas.chance(0.5) else across, pitch_mm, pitch_mm * 0.45)
    if canvas.chance(0.35):
        slots *= 1 - canvas.stripes(across, rng.uniform(40, 160), 18)
    slots *= step(-outside - rng.uniform(15, 45), canvas.pixel_mm)
    canvas.shade(1 - rng.uniform(0.5, 0.97) * np.maximum(slots, canvas.band(outside, rng.uniform(0, 8))))


def railing(canvas: Canvas, bearing_rad: float, origin_mm: np.ndarray) -> None:
    """Rails, pipes or cables seen from above, each beside its shadow."""
    across, width_mm = canvas.distance(bearing_rad, origin_mm), canvas.between(15, 160)
    colour, shadow_mm = canvas.tint(canvas.between(0.05, 0.8), 0.2), canvas.rng.normal(0, 120)
    for rail in range(canvas.rng.integers(1, 4)):
        offset = across - rail * (width_mm + 90)
        canvas.shade(1 - 0.6 * canvas.band(offset - shadow_mm, width_mm))
        canvas.paint(canvas.band(offset, width_mm), toned(1.1 - np.minimum(3 * (offset / width_mm) ** 2, 1), colour))


def verge(canvas: Canvas, photographs: Photographs, beyond_mm: np.ndarray, along_rad: float) -> np.ndarray:
    """A kerb where `beyond_mm` turns positive, and whatever lies behind it. Returns the area covered."""
    rng, road_side = canvas.rng, np.minimum(beyond_mm, 0)
    if canvas.chance(0.6):
        grime = np.exp(road_side / canvas.between(40, 400)) * rng.uniform(0.1, 0.75)
        canvas.paint(grime, canvas.tint(canvas.between(0.06, 0.3)) * [1.1, 1, 0.8])
    if canvas.chance(0.5):
        canvas.shade(1 - rng.uniform(0.3, 0.75) * step(beyond_mm + canvas.between(8, 250), canvas.pixel_mm))
    covered, kerb_mm = step(beyond_mm, canvas.pixel_mm), rng.uniform(120, 600)
    canvas.paint(covered, pavement(canvas, photographs, canvas.between(0.2, 0.6), along_rad))
    if canvas.chance(0.5):
        behind = step(beyond_mm - kerb_mm, canvas.pixel_mm)
        canvas.paint(behind, landscape(canvas, photographs, along_rad))
        canvas.shade(1 - 0.7 * canvas.band(beyond_mm - kerb_mm, canvas.between(2, 50)))
    return covered


def landscape(canvas: Canvas, photographs: Photographs, along_rad: float) -> np.ndarray:
    """Anything but a joint: an aerial photograph, paving slabs, plants, earth or water."""
    rng = canvas.rng
    if photographs.aerials and canvas.chance(0.55):
        bearing_rad = along_rad + rng.integers(4) * np.pi / 2 + rng.normal(0, 0.03)
        return lay_photograph(canvas, photographs.aerials, canvas.pixel_mm * canvas.between(0.25, 2), bearing_rad)
    if canvas.chance(0.4):
        across, along = canvas.distance(along_rad + np.pi / 2), canvas.distance(along_rad)
        size_mm, groove_mm = canvas.between(100, 700), canvas.between(3, 14)
        grooves = np.maximum(canvas.stripes(across, size_mm, groove_mm), canvas.stripes(along, 2 * size_mm, groove_mm))
        slabs = np.sin(np.rint(across / size_mm + 0.5) * 12.9 + np.rint(along / size_mm / 2 + 0.5) ** 2 * 7.3)
        tones = (1 - 0.7 * grooves) * (1 + rng.uniform(0, 0.3) * slabs)
        return pavement(canvas, photographs, canvas.between(0.12, 0.45), along_rad) * tones[..., None]
    leaves = canvas.between(0.05, 0.7) * canvas.grain(canvas.between(8, 120), canvas.between(1, 6))
    colour = canvas.tint(canvas.between(0.03, 0.2), 0.3) * [1, rng.uniform(1, 1.5), rng.uniform(0.4, 1)]
    return toned(np.exp(leaves + 0.3 * canvas.clouds(500)), colour)


def stains(canvas: Canvas) -> None:
    """Oil, dust or a wet patch, over steel and road alike."""
    patch = step(canvas.clouds(canvas.between(80, 1500)) - canvas.rng.uniform(0, 1.6), canvas.between(0.1, 2))
    if canvas.chance(0.7):
        canvas.shade(1 - canvas.rng.uniform(0.15, 0.6) * patch)
    else:
        canvas.paint(patch * canvas.rng.uniform(0.1, 0.45), canvas.tint(canvas.between(0.15, 0.4), 0.12))


def heap(canvas: Canvas, origin_mm: np.ndarray) -> np.ndarray:
    """Earth or foliage. Returns the area hidden."""
    rng, radius_mm = canvas.rng, np.hypot(canvas.u - float(origin_mm[0]), canvas.v - float(origin_mm[1]))
    hidden = step(rng.uniform(180, 600) * (1 + 0.15 * canvas.clouds(300)) - radius_mm, max(12, canvas.pixel_mm))
    texture = np.exp(canvas.between(0.1, 0.6) * canvas.grain(canvas.between(6, 60)) + 0.15 * canvas.clouds(200))
    canvas.paint(hidden, toned(texture, canvas.tint(canvas.between(0.05, 0.3)) * [1, rng.uniform(0.8, 1.4), 0.6]))
    return hidden


def vehicle(canvas: Canvas, origin_mm: np.ndarray, traffic_rad: float) -> np.ndarray:
    """Returns the area hidden."""
    rng = canvas.rng
    half_mm = np.array([rng.uniform(200, 1000), rng.uniform(900, 2400)])
    body = shapely.box(*-half_mm, *half_mm).buffer(150)
    turn = rotation(traffic_rad)
    hidden = canvas.cover(shapely.transform(body, lambda points: points @ turn + origin_mm))
    canvas.shade(1 - rng.uniform(0.2, 0.7) * canvas.shifted(hidden, rng.normal(0, 150, 2)))
    along = canvas.distance(traffic_rad, canvas.somewhere())
    panels = 1 - 0.9 * canvas.stripes(along, rng.uniform(900, 2500), canvas.between(8, 600))
    lacquer = canvas.tint(canvas.between(0.02, 0.8), 0.03) if canvas.chance(0.4) else rng.random(3) ** 3
    canvas.paint(hidden, toned(panels * (1 + 0.12 * canvas.clouds(900, 4, traffic_rad)), lacquer))
    return hidden
