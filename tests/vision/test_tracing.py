"""The path tracer's light, where it can be worked by hand."""

import numpy as np
import pytest

from jointgap.models.render.canvas import Canvas
from jointgap.models.render.geometry import JointPlan
from jointgap.models.render.light import Sun
from jointgap.models.render.openings import Layer, Slot
from jointgap.models.render.tracing import traced

GREY, DEPTH_MM, HALF_GAP_MM = 0.05, 20.0, 40.0


def light_across(sun):
    """As a share of the road's light, for each 2 mm across a long slot."""
    edges = tuple(np.array([[-900, v], [900, v]]) for v in (-HALF_GAP_MM, HALF_GAP_MM))
    plan = JointPlan("finger", 0.0, (edges,), 100, (-800, 800), np.zeros(1), np.array([[2 * HALF_GAP_MM]]))
    canvas = Canvas(np.random.default_rng(0), (40, 400), 2, 0, (0, 0))
    floor = Layer(canvas.cover(plan.openings), np.full((40, 400, 3), GREY, np.float32), DEPTH_MM)
    return traced(canvas, Slot(plan, floor, None, [], np.zeros(2)), sun).mean(axis=(1, 2)) / GREY


def test_the_floor_is_lit_by_the_sky_that_it_sees():
    middle = light_across(Sun(0, np.zeros(2), np.ones(3)))[18:22].mean()
    assert middle == pytest.approx(HALF_GAP_MM / np.hypot(HALF_GAP_MM, DEPTH_MM), abs=0.04)


def test_a_wall_casts_its_shadow():
    light = light_across(Sun(1, np.array([0, 1.0]), np.full(3, 1e-6)))
    assert light[:8].max() < 0.1  # 20 mm deep, with the sun at 45 degrees
    assert light[12:25] == pytest.approx(1, abs=0.12)
