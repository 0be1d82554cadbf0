"""The plates and beams of a joint."""

from __future__ import annotations

import cv2
import numpy as np

from .canvas import Canvas, blur, step, toned
from .geometry import JointPlan

_RUST = np.array([0.24, 0.1, 0.045])


def plates(canvas: Canvas, plan: JointPlan, device: np.ndarray) -> None:
    """Paint steel over the whole device; the openings are cut afterwards."""
    rng, is_open = canvas.rng, plan.gaps_mm.min() > 15
    surround = np.array(cv2.mean(canvas.colour, (device > 0.2).astype(np.uint8))[:3], np.float32)
    colour = canvas.tint(canvas.between(0.07, 0.5) if canvas.chance(0.9) else canvas.between(0.03, 0.9), 0.07)
    if canvas.chance(0.2):  # evenly weathered
        colour *= np.array([1.15, rng.uniform(0.75, 1), rng.uniform(0.7, 1.05)], np.float32)
    if is_open and canvas.mishap(0.3):  # dusty, and close to the header in tone
        colour = surround * canvas.tint(rng.uniform(0.55, 1.1), 0.08)
    wear = canvas.between(0.015, 0.16) * canvas.clouds(canvas.between(25, 250), canvas.between(8, 60), plan.skew_rad)
    wear += canvas.between(0.01, 0.15) * canvas.clouds(canvas.between(150, 1200))
    wear += canvas.between(0.005, 0.1) * canvas.grain(canvas.between(3, 9))
    if plan.joint_type == "single" and canvas.mishap(0.35):
        wear += rng.normal(0, 0.25) * np.sign(canvas.v)
    if canvas.mishap(0.25):
        wear += canvas.between(0.02, 0.14) * canvas.grain(canvas.between(8, 30), 100, np.pi / 2)
    if canvas.mishap(0.06):  # chequer plate
        ribs = canvas.stripes(canvas.u + canvas.v, 40, 12) * canvas.stripes(canvas.u - canvas.v, 40, 22)
        wear += rng.uniform(-0.4, 0.4) * ribs
    outside_mm = np.abs(canvas.v) - plan.half_width_mm
    ragged = step(canvas.between(1, 4) * canvas.clouds(60) - outside_mm, canvas.between(2, 12) + canvas.pixel_mm)
    canvas.paint(ragged if is_open and canvas.mishap(0.25) else device, toned(np.exp(wear), colour))

    if is_open and plan.joint_type == "single" and canvas.mishap(0.25):
        _silt(canvas, plan, surround)
    if canvas.mishap(0.3):  # scratches and pits
        scratches = canvas.grain(canvas.between(3, 8), canvas.between(1, 40), plan.skew_rad)
        canvas.shade(1 + rng.uniform(-0.8, 0.8) * device * step(scratches - rng.uniform(2.2, 3.2), 0.4))
    if canvas.chance(0.5):
        rust = step(canvas.clouds(canvas.between(150, 900)) + 0.3 * canvas.grain(5) - rng.uniform(-0.5, 1.3), 1.5)
        bleed = blur(device, 12 / canvas.pixel_mm) if canvas.chance(0.25) else device
        canvas.paint(rust * bleed * rng.uniform(0.3, 0.95), _RUST * canvas.tint(canvas.between(0.5, 1.5), 0.12))
    if canvas.chance(0.3):
        parted_mm = canvas.between(0.7, 6) * np.clip(1 + canvas.clouds(500), 0, 2)
        canvas.shade(1 - rng.uniform(0.3, 0.85) * canvas.band(outside_mm, parted_mm))
    if plan.joint_type in {"finger", "wave"} or canvas.chance(0.1):
        _fixings(canvas, plan, device, outside_mm)


def _silt(canvas: Canvas, plan: JointPlan, road_colour: np.ndarray) -> None:
    """Mud or slurry over one edge beam and the road beside it, so that the beam has no outer edge."""
    rng = canvas.rng
    outwards_mm = canvas.v * canvas.one_of(-1, 1)
    reach_mm = plan.half_width_mm + canvas.between(10, 250) * (1 + 0.5 * canvas.clouds(canvas.between(200, 900)))
    silt = step(outwards_mm, 10) * step(reach_mm - outwards_mm, canvas.between(3, 80)) * rng.uniform(0.55, 1)
    texture = np.exp(canvas.between(0.04, 0.25) * canvas.clouds(200) + canvas.between(0.02, 0.12) * canvas.grain(6))
    canvas.paint(silt, toned(texture, road_colour * canvas.tint(canvas.between(0.4, 1.2))))


def _fixings(canvas: Canvas, plan: JointPlan, device: np.ndarray, outside_mm: np.ndarray) -> None:
    """Bolts, and the butt joints between lengths of plate."""
    rng = canvas.rng
    room_mm = plan.half_width_mm - plan.edges[-1][1][:, 1].max()
    if room_mm > 45 and canvas.chance(0.8):
        pitch_mm, radius_mm = rng.uniform(120, 330), min(rng.uniform(10, 32), room_mm / 3)
        turns = canvas.u / pitch_mm
        row_mm = np.abs(outside_mm + room_mm / 2) - (room_mm / 4 if room_mm > 200 else 0)
        from_bolt_mm = np.hypot((turns - np.rint(turns)) * pitch_mm, row_mm)
        plug = toned(np.exp(canvas.between(0.03, 0.5) * canvas.grain(7)), canvas.tint(canvas.between(0.05, 0.5)))
        canvas.paint(canvas.band(from_bolt_mm, 2 * radius_mm), canvas.tint(canvas.between(0.02, 0.4)))
        canvas.paint(canvas.band(from_bolt_mm, rng.uniform(0.5, 2.1) * radius_mm), plug)
    if canvas.chance(0.5):
        across_road = canvas.distance(plan.skew_rad + np.pi / 2, canvas.somewhere())
        canvas.shade(1 - 0.8 * device * canvas.stripes(across_road, rng.uniform(700, 2000), canvas.between(1, 5)))
