"""The shipped model on pictures whose answer is known."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import shapely.affinity

from jointgap.cli import main
from jointgap.engine.geometry.frame import Band
from jointgap.engine.geometry.ground import transformed
from jointgap.engine.rasters.imagery import reading
from jointgap.engine.rasters.mosaic import describe
from jointgap.engine.vision.model import load_model
from jointgap.engine.vision.segment import _follow

SINGLE_JOINT_PX = 768  # the column of the sample's first joint


@pytest.fixture
def scored(shared, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))

    def run(name, scorer):
        folder, result = shared / "acceptance" / name, tmp_path / "result.gpkg"
        assert main(["measure", str(folder), "--output", str(result)]) == 0
        printed = subprocess.check_output([sys.executable, shared / "acceptance" / scorer, folder, result], text=True)
        return json.loads(printed.splitlines()[-1])

    return run


def test_sample_is_measured_within_its_stated_bounds(survey, sample, deck):
    readings = {reading.joint_type: reading for reading in survey(sample / "deck.tif")}
    assert sorted(readings) == sorted(joint["joint_type"] for joint in deck.joints)
    for joint in deck.joints:
        reading = readings[joint["joint_type"]]
        assert abs(reading.gap_min_mm - joint["gap_min_mm"]) <= min(reading.gap_u95_mm, 3)
        assert reading.cells == joint["cells"]


def test_stretch_under_a_sheet_is_hidden_and_not_narrow(survey, deck, write):
    pixels = deck.pixels[:, :, :1536].copy()
    (whole,) = survey(write(pixels, "whole.tif"))
    pixels[:, 500:950, 400:1200] = np.array([200, 40, 40])[:, None, None]
    (covered,) = survey(write(pixels))
    assert covered.gap_min_mm > whole.gap_min_mm - 1.5
    assert covered.visible_pct == pytest.approx(100 * (1 - 1350 / 3400), abs=8)
    assert "part of the opening is hidden" in covered.review_reasons


def test_joint_whose_beams_touch_is_closed(survey, deck, write):
    kept = np.r_[: SINGLE_JOINT_PX - 7, SINGLE_JOINT_PX + 7 : 1536]
    pixels = deck.pixels[:, :, kept].copy()
    hairline = pixels[:, 104:1304, SINGLE_JOINT_PX - 7]
    hairline -= hairline // 5  # about 1 mm of black
    (reading,) = survey(write(pixels))
    assert (reading.status, reading.joint_type) == ("closed", "single")


def test_road_with_cracks_and_paint_has_no_joint(survey, deck, write):
    assert survey(write(deck.pixels[:, :, 950:2000])) == []


def test_a_band_that_lies_aside_is_centred_on_its_steel(sample, deck):
    mosaic = describe(sample / "deck.tif")
    device = next(joint["device"] for joint in deck.joints if joint["joint_type"] == "single")
    steel_mm = mosaic.ground.to_mm(device)
    aside = replace(Band.around(shapely.affinity.translate(steel_mm, 130)).grown(0, 200), support_m2=1)
    with reading(mosaic) as reader:
        frame, _ = _follow(reader, load_model(), aside)
    assert transformed(device.centroid, ~frame.to_map).y == pytest.approx(frame.rows / 2, abs=8)


def test_path_traced_scenes(scored):
    scores = scored("scenes", "score.py")
    assert (scores["silently_wrong"], scores["shut_missed"], scores["false_joints"]) == (0, 0, 0)
    assert min(scores["identified_pct"], scores["typed_pct"]) >= 95
    assert scores["median_error_px"] <= 0.3
    assert scores["device_f1"] >= 97.5
    assert scores["review_pct"] <= 20
    assert scores["within_u95_pct"] >= 90
    assert scores["median_u95_px"] <= 1


def test_real_photographs(scored):
    scores = scored("photos", "score_photos.py")
    assert scores["joints_right"] == scores["joints"]
    assert scores["empty_right"] == scores["empty"]
