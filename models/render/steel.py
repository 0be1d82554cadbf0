"""The joint itself: its plates, and what can be seen between them."""

from __future__ import annotations

import cv2
import numpy as np

from .canvas import Canvas, blur, step, toned
from .geometry import JointPlan
from .light import Sun

_RUST = np.array([0.24, 0.1, 0.045])


def plates(canvas: Canvas, plan: JointPlan, device: np.ndarray) -> None:
    """Paint steel over the whole device; the openings are cut afterwards."""
    rng, is_open = canvas.rng, plan.gaps_mm.min() > 15
    surround = np.array(cv2.mean(canvas.colour, (device > 0.2).astype(np.uint8))[:3], np.float32)
    colour = canvas.tint(canvas.between(0.07, 0.5) if canvas.chance(0.9) else canvas.between(0.03, 0.9), 0.07)
    if canvas.chance(0.2):  # evenly weathered
        colour *= np.array([1.15, rng.uniform(0.75, 1), rng.uniform(0.7, 1.05)], np.float32)
    if is_open and canvas.chance(0.3):  # dusty, and close to the header in tone
        colour = surround * canvas.tint(rng.uniform(0.55, 1.1), 0.08)
    wear = canvas.between(0.015, 0.16) * canvas.clouds(canvas.between(25, 250), canvas.between(8, 60), plan.skew_rad)
    wear += canvas.between(0.01, 0.15) * canvas.clouds(canvas.between(150, 1200))
    wear += canvas.between(0.005, 0.1) * canvas.grain(canvas.between(3, 9))
    if plan.joint_type == "single" and canvas.chance(0.35):
        wear += rng.normal(0, 0.25) * np.sign(canvas.v)
    if canvas.chance(0.25):
        wear += canvas.between(0.02, 0.14) * canvas.grain(canvas.between(8, 30), 100, np.pi / 2)
    if canvas.chance(0.06):  # chequer plate
        ribs = canvas.stripes(canvas.u + canvas.v, 40, 12) * canvas.stripes(canvas.u - canvas.v, 40, 22)
        wear += rng.uniform(-0.4, 0.4) * ribs
    outside_mm = np.abs(canvas.v) - plan.half_width_mm
    ragged = step(canvas.between(1, 4) * canvas.clouds(60) - outside_mm, canvas.between(2, 12) + canvas.pixel_mm)
    canvas.paint(ragged if is_open and canvas.chance(0.25) else device, toned(np.exp(wear), colour))

    if is_open and plan.joint_type == "single" and canvas.chance(0.25):
        _silt(canvas, plan, surround)
    if canvas.chance(0.3):  # scratches and pits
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


def openings(canvas: Canvas, plan: JointPlan, gap: np.ndarray, sun: Sun) -> np.ndarray:
    """Cut the openings, lit as slots are. Returns the share of each pixel that holds debris."""
    rng, gap_mm = canvas.rng, float(np.median(plan.gaps_mm))
    depth_mm = canvas.between(12, 120)
    floor = _floor(canvas, plan) * _slot_light(canvas, gap, gap_mm, depth_mm, sun)

    grit = np.zeros_like(gap)
    if canvas.chance(0.55):
        grit = _grit(canvas, gap_mm)
        texture = np.exp(canvas.between(0.06, 0.5) * canvas.grain(canvas.between(3, 14)) + 0.12 * canvas.clouds(120))
        sand = toned(texture, canvas.tint(canvas.between(0.07, 0.42), 0.06) * [1.12, 1, rng.uniform(0.55, 0.95)])
        fill_mm = canvas.between(2.5, 30) if canvas.chance(0.7) else gap_mm * rng.uniform(0.3, 1) + 2  # half in shadow
        sand *= _slot_light(canvas, gap, gap_mm, fill_mm, sun)
        floor = cv2.blendLinear(floor, sand, 1 - grit, grit)
        depth_mm = fill_mm if grit.mean() > 0.5 else depth_mm

    if canvas.chance(0.55):  # a camera that is not straight overhead sees one wall
        lean_mm = rng.normal(0, 0.19, 2) * min(depth_mm, 70 if plan.joint_type == "finger" else 45)
        wall = np.clip(1 - canvas.shifted(gap, lean_mm) / np.maximum(gap, 0.05), 0, 1)
        sunlit = sun.strength > 0 and lean_mm @ sun.shadow_per_mm < 0 and canvas.chance(0.6)
        grey = canvas.between(0.06, 0.7) if sunlit else canvas.between(0.01, 0.09)
        side = toned(1 + 0.15 * canvas.clouds(200), canvas.tint(grey, 0.1) * [1.15, 1, rng.uniform(0.7, 1.2)])
        floor = cv2.blendLinear(floor, side, 1 - wall, wall)

    if canvas.chance(0.3):  # arrises polished by tyres, or darkened by rust
        rim = np.clip(canvas.shifted(gap, rng.normal(0, 2.5, 2)) + blur(gap, 2 / canvas.pixel_mm) - 2 * gap, 0, 1)
        canvas.shade(1 + rng.uniform(-0.3, 1.2) * rim * np.clip(1 + 0.5 * canvas.clouds(400), 0, 2))
    if gap_mm > 6 and canvas.chance(0.55):
        for _ in range(rng.integers(1, 4)):
            blobs = canvas.grain(min(canvas.between(8, 45), 1.2 * gap_mm), canvas.between(1, 2.5))
            stones = step(blobs + 0.4 * canvas.clouds(500) - rng.uniform(0.9, 2.6), 0.35)
            colour = canvas.tint(canvas.between(0.05, 0.5), 0.12) * [1.1, 1, 0.8]
            floor = cv2.blendLinear(floor, toned(1 + 0.3 * canvas.grain(8), colour), 1 - stones, stones)
            grit = np.maximum(grit, stones)
    canvas.paint(gap, floor)
    return grit * gap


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


def _grit(canvas: Canvas, gap_mm: float) -> np.ndarray:
    """Where sand lies: in drifts, in whole stretches with square ends, or against one wall."""
    rng = canvas.rng
    stretch, bearing_rad = ((1, 0), (40, 0), (2, np.pi / 2), (30, np.pi / 2))[rng.choice(4, p=[0.3, 0.35, 0.15, 0.2])]
    size_mm = max(gap_mm, 10) * canvas.between(1, 4) if stretch == 30 else canvas.between(150, 2500)
    drifts = canvas.clouds(size_mm, stretch, bearing_rad) + rng.uniform(-1.4, 2)
    return step(drifts, canvas.between(0.03, 2.5))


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
