"""Every answer is worked by hand. 50 m of steel move 11.7e-6 * 50,000 = 0.585 mm per degree."""

import pytest
import shapely
from pytest import approx

from jointgap.engine.assets.forecast import forecast
from jointgap.engine.assets.summary import summarise_bridge

from .helpers import FORECAST, at, column, deck, joint, measured, refusal, rows, save, succeed

SINGLE = {
    "status": "measured",
    "joint_type": "single",
    "cells": 1,
    "gap_min_mm": 40.0,
    "gap_total_mm": 40.0,
    "gap_max_mm": 44.0,
    "gap_u95_mm": 1.0,
    "skew_deg": 0.0,
    "temperature_c": 10.0,
    "temperature_of": "deck",
    "expansion_m": 50.0,
    "material": "steel",
    "least_allowed_mm": 5.0,
    "greatest_allowed_mm": 100.0,
    "hot_c": 49.0,
    "cold_c": -34.0,
}


def test_single_joint():
    assert forecast(SINGLE) == {
        "movement_mm_per_c": approx(0.585),
        "gap_ref_mm": approx(37.075),  # 40 - 5 * 0.585
        "closure_c": approx(78.376, abs=1e-3),  # 10 + 40 / 0.585
        "closure_u95_c": approx(3.853, abs=1e-3),  # 2.254 / 0.585
        "reserve_hot_mm": approx(12.185),  # 40 - 39 * 0.585 - 5
        "reserve_u95_mm": approx(2.254, abs=1e-3),  # image 1, mosaic 1 and 3 degrees * 0.585, in quadrature
        "reserve_cold_mm": approx(30.26),  # 100 - 44 - 44 * 0.585
        "rating": "ok",
        "forecast_note": None,
    }


def test_skewed_modular_joint_shares_the_movement_among_its_cells():
    modular = {
        "joint_type": "modular",
        "cells": 3,
        "gap_total_mm": 120.0,
        "skew_deg": 60.0,
        "greatest_allowed_mm": None,
    }
    result = forecast(SINGLE | modular | {"material": "concrete", "expansion_m": 200.0})
    assert result["movement_mm_per_c"] == approx(1.08)  # 10.8e-6 * 200,000 * cos 60
    assert result["reserve_hot_mm"] == approx(62.88)  # 120 - 39 * 1.08 - 3 * 5
    assert result["reserve_cold_mm"] == approx(20.16)  # 80 - 44 - 44 * 1.08 / 3
    assert result["forecast_note"] == "greatest opening not given, 80 mm used"


def test_fingers_ignore_skew_and_must_keep_their_overlap():
    fingers = {"joint_type": "finger", "skew_deg": 40.0, "finger_overlap_mm": 60.0, "greatest_allowed_mm": None}
    result = forecast(SINGLE | fingers)
    assert result["movement_mm_per_c"] == approx(0.585)
    assert result["reserve_cold_mm"] == approx(-3.74)  # 60 - 44 * 0.585 - 38
    assert result["rating"] == "critical"
    assert forecast(SINGLE | fingers | {"finger_overlap_mm": None})["rating"] == "unknown"


@pytest.mark.parametrize(
    ("change", "rating"),
    [
        ({"gap_total_mm": 27.8}, "critical"),  # the hot reserve is the gap less 27.815
        ({"gap_total_mm": 30.0}, "watch"),
        ({"gap_total_mm": 30.1}, "ok"),
        ({"gap_total_mm": 33.0, "temperature_of": "air"}, "watch"),  # 10 degrees are 5.85 mm
        ({"gap_total_mm": 33.0, "expansion_estimated": True}, "watch"),  # a quarter of 22.8 mm
        ({"gap_total_mm": 33.0, "mosaic_u95_mm": 5.0}, "watch"),
        ({"status": "closed", "temperature_c": None}, "critical"),
        ({"decision": "rejected", "status": "closed"}, "unknown"),
        ({"decision": "corrected", "gap_reviewed_mm": 20.0}, "critical"),
        ({"decision": "corrected", "gap_reviewed_mm": 40.0, "status": "closed", "gap_total_mm": 1.0}, "ok"),
    ],
)
def test_rating(change, rating):
    assert forecast(SINGLE | change)["rating"] == rating


@pytest.mark.parametrize(
    ("missing", "note"),
    [
        ("temperature_c", "no temperature"),
        ("expansion_m", "no expansion length"),
        ("material", "no deck material"),
        ("hot_c", "no climate"),
        ("gap_total_mm", "no width"),
    ],
)
def test_nothing_is_assumed(missing, note):
    result = forecast(SINGLE | {missing: None})
    assert (result["rating"], result["forecast_note"]) == ("unknown", note)
    assert result["reserve_hot_mm"] is result["reserve_cold_mm"] is None


def test_worst_joint_is_not_the_narrowest():
    narrow = SINGLE | {"joint_id": "narrow", "gap_min_mm": 20.0, "rating": "ok", "reserve_hot_mm": 9.0}
    tight = SINGLE | {"joint_id": "tight", "rating": "watch", "reserve_hot_mm": 10.0}
    shut = SINGLE | {"joint_id": "shut", "status": "closed", "gap_min_mm": 1.0}
    summary = summarise_bridge([narrow, tight], 100)
    assert (summary["gap_min_id"], summary["gap_joint"], summary["gap_rating"]) == ("narrow", "tight", "watch")
    assert summarise_bridge([tight | {"rating": "critical"}, shut], 100)["gap_joint"] == "shut"
    assert summarise_bridge([narrow, shut | {"decision": "rejected"}], 100)["gap_rating"] == "ok"
    assert summarise_bridge([narrow, {"status": "obscured"}], 100)["gap_rating"] == "unknown"


def test_assess_takes_values_fields_and_expressions(tmp_path):
    columns = {"bridge_id": ["A", "B"], "DECK LENGTH": ["65", "90,5"], "kind": ["Steel girder", "timber"]}
    bridges = save(tmp_path / "bridges.gpkg", [deck(), deck(500, 560)], **columns)
    joints = measured(tmp_path, joint(1, fahrenheit=50), joint(501, fahrenheit=41))
    output = tmp_path / "assessed.gpkg"
    inputs = ['--expansion-length="deck length" / 2', "--material=kind", "--temperature=(fahrenheit - 32) / 1.8"]
    done = succeed(
        "assess", "--joints", joints, "--bridges", bridges, *inputs, "--climate=missouri", "--output", output
    )
    steel, timber = rows(output, "joints")
    assert (steel["expansion_m"], steel["temperature_c"], steel["hot_c"], steel["cold_c"]) == (32.5, 10, 49, -34)
    assert steel["reserve_hot_mm"] == approx(25.17, abs=0.01)  # 40 - 39 * 0.38025
    assert "expansion length is an estimate" in steel["forecast_note"]
    assert (timber["expansion_m"], timber["temperature_c"], timber["rating"]) == (45.25, 5, "unknown")
    assert "not one of steel, concrete" in done.texts("warning")


def test_the_tables_go_before_the_options(tmp_path):
    joints = measured(tmp_path, joint(1, image="june.tif"), joint(50, image="other.tif"))
    (tmp_path / "surveys.csv").write_text("image,time,temperature_c,temperature_of\njune.tif,2025-06-01 14:00,31,air\n")
    register = save(tmp_path / "register.gpkg", [at(shapely.Point(1, 0))], joint_id=["A1"], expansion_m=[20])
    output = tmp_path / "assessed.gpkg"
    tables = ["--surveys", tmp_path / "surveys.csv", "--register", register]
    succeed("assess", "--joints", joints, *tables, *FORECAST, "--date=2025-01-15", "--output", output)
    assert list(map(str, column(output, "joints", "survey_date"))) == ["2025-06-01", "2025-01-15"]
    assert column(output, "joints", "temperature_c") == [31, 10]
    assert column(output, "joints", "temperature_of") == ["air", "deck"]
    assert column(output, "joints", "expansion_m") == [20, 50]
    assert column(output, "joints", "expansion_estimated") == [False, True]


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--temperature=95", "from -60 to 80 °C"),
        ("--expansion-length=LENGHT / 2", "nor a field"),
        ("--expansion-length=len('abc')", "nor a field"),
        ("--material=wood", "steel, concrete"),
        ("--date=01/02/2025", "write it like 2025-07-31"),
        ("--hot=40", "both the hot and the cold"),
        ("--least-opening=-1", "from 0 to"),
    ],
)
def test_a_slip_is_refused(tmp_path, option, cause):
    joints = measured(tmp_path, joint(1))
    assert cause in refusal("assess", "--joints", joints, option, "--output", tmp_path / "out.gpkg")
    assert not (tmp_path / "out.gpkg").exists()


def test_assess_takes_widths_from_a_plain_table(tmp_path):
    (tmp_path / "taped.csv").write_text("joint_id,gap_min_mm\nA,40\nB,2\n")
    succeed("assess", "--joints", tmp_path / "taped.csv", *FORECAST, "--output", tmp_path / "out.gpkg")
    assert column(tmp_path / "out.gpkg", "joints", "status") == ["measured", "closed"]
    assert column(tmp_path / "out.gpkg", "joints", "reserve_hot_mm") == approx([22.45, -15.55])  # less 30 * 0.585
