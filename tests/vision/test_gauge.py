"""The shipped gauge on the sample's single joint, and the training of a new one."""

import cv2
import numpy as np
import pytest
import torch
from affine import Affine

from jointgap.engine.geometry.coverage import coverage
from jointgap.engine.geometry.gaps import measure_gaps
from jointgap.engine.geometry.ground import transformed
from jointgap.engine.rasters.mosaic import describe
from jointgap.engine.vision.gauge import SHIPPED_GAUGE
from jointgap.engine.vision.model import open_session
from jointgap.engine.vision.vectorize import vectorize
from jointgap.models.gauge import build
from jointgap.models.gauge.examples import Example

COLUMNS, JOINT_PX, PIXEL_MM = 1536, 768, 3


@pytest.fixture
def single(deck):
    return next(joint for joint in deck.joints if joint["joint_type"] == "single")


@pytest.fixture
def read_mask(deck, single, write):
    """Measure another tool's labels of the joint, whose gap is grown on each side."""

    def run(grown_mm, *, with_imagery, exposure=1, thinned=1):
        pixels = deck.pixels[:, :, :COLUMNS]
        shapes = (single["device"], single["gaps"].buffer(grown_mm / 1000))
        labels = sum(coverage(transformed(shape, ~deck.transform), pixels.shape[1:]) > 0.5 for shape in shapes)
        mask = describe(write(labels[None].astype(np.uint8), "mask.tif"))
        shrunk = [
            cv2.resize(band, None, fx=1 / thinned, fy=1 / thinned, interpolation=cv2.INTER_AREA) for band in pixels
        ]
        imagery = describe(write(exposure * np.stack(shrunk), transform=deck.transform @ Affine.scale(thinned)))
        (outline,) = vectorize(mask, imagery if with_imagery else None)
        return measure_gaps(outline, mask.crs)

    return run


def readings(pools=60, seed=0):
    rng = np.random.default_rng(seed)
    features = open_session(SHIPPED_GAUGE.read_bytes()).get_inputs()[0].shape[3]
    return rng.normal(0, 0.5, (2, pools, features)).astype("f"), rng.normal(12, 0.3, (2, pools)).astype("f")


def run(content, features, widths):
    (fitted,), (bound,) = open_session(content).run(None, {"features": features[None], "widths": widths[None]})
    return fitted, bound


@pytest.mark.parametrize("grown_mm", [-1.5, 1.5])
def test_imagery_mends_a_mask_that_is_a_pixel_off(read_mask, single, grown_mm):
    alone, gauged = (read_mask(grown_mm, with_imagery=given).gap_min_mm for given in (False, True))
    assert abs(gauged - single["gap_min_mm"]) < abs(alone - single["gap_min_mm"]) / 2


def test_imagery_too_coarse_to_measure_changes_no_width(read_mask):
    assert read_mask(1.5, with_imagery=True, thinned=4) == read_mask(1.5, with_imagery=False)


def test_a_mask_finer_than_its_imagery_gets_the_imagerys_bound(read_mask, single):
    reading = read_mask(1.5, with_imagery=True, thinned=2)
    assert reading.gap_u95_mm >= 0.5 * 2 * PIXEL_MM
    assert reading.gap_min_mm == pytest.approx(single["gap_min_mm"], abs=reading.gap_u95_mm)


def test_blank_imagery_changes_no_width(read_mask):
    assert read_mask(1.5, with_imagery=True, exposure=0).gap_min_mm == read_mask(1.5, with_imagery=False).gap_min_mm


def test_no_width_is_made_up_for_a_mask_without_gap_pixels(read_mask):
    reading = read_mask(-100, with_imagery=True)
    assert reading.status == "closed"
    assert "the mask shows steel without an opening" in reading.review_reasons


@pytest.mark.parametrize("depth_mm", [4, 10, 18])
def test_a_pinch_in_the_pixels_is_measured_to_its_depth(survey, deck, write, depth_mm):
    pixels = deck.pixels[:, :, :COLUMNS]
    (before,) = survey(write(pixels, "before.tif"))
    (least,) = before.gap_lines
    _, least_row = ~deck.transform @ least.line.coords[0]
    rows, columns = np.indices(pixels.shape[1:], np.float32)
    pinch_px = depth_mm / PIXEL_MM * np.exp(-(((rows - least_row) * PIXEL_MM / 200) ** 2), dtype=np.float32)
    moved = columns + np.sign(columns - JOINT_PX) * pinch_px / 2
    (after,) = survey(write(np.array([cv2.remap(band, moved, rows, cv2.INTER_CUBIC) for band in pixels])))
    assert before.gap_min_mm - after.gap_min_mm == pytest.approx(depth_mm, abs=1.5)


def test_mirroring_a_joint_either_way_changes_nothing():
    content, (features, widths) = SHIPPED_GAUGE.read_bytes(), readings()
    fitted, bound = run(content, features, widths)
    assert run(content, features[::-1], widths)[0] == pytest.approx(fitted, abs=1e-3)
    backwards, same_bound = run(content, features[:, ::-1], widths[:, ::-1])
    assert (backwards[::-1], same_bound) == (pytest.approx(fitted, abs=1e-3), pytest.approx(bound, rel=1e-2))


def test_training_learns_a_bias_and_the_file_gives_the_same_widths():
    examples = [Example(*readings(pools, pools), np.full(pools, 11, "f")) for pools in range(20, 44)]
    gauge = build.fit(examples, epochs=60, seed=0)
    features, widths = readings(300)
    fitted, _ = run(build.export(gauge), features, widths)
    assert np.median(fitted) == pytest.approx(11, abs=0.3)
    assert gauge(torch.tensor(features)[None], torch.tensor(widths)[None])[0][0].tolist() == pytest.approx(
        fitted, abs=1e-2
    )


def test_the_command_builds_a_gauge_that_takes_what_the_shipped_one_takes(tmp_path):
    build.main([str(tmp_path / "gauge.onnx"), "--joints", "4", "--epochs", "1"])
    fitted, bound = run((tmp_path / "gauge.onnx").read_bytes(), *readings())
    assert fitted == pytest.approx(np.full(60, 12), abs=1)
    assert bound > 0
