"""Trends worked by hand. The deck moves 0.585 mm a degree, and every survey is on 1 January, a whole year."""

import pytest

from jointgap.engine.assets.trend import trends
from jointgap.history_schema import HISTORY
from jointgap.tests.processing.helpers import joint, memory_layer, rows, run

YEARS, TEMPERATURES_C = (2020, 2021, 2022, 2023), (5.0, 25.0, 25.0, 5.0)


def history(mm_per_year=2.0, mm_per_c=0.585, years=YEARS, temperatures_c=TEMPERATURES_C, **values):
    """A joint that was 50 mm wide at 15 °C in 2020."""
    return [
        joint(50 - mm_per_year * (year - 2020) - mm_per_c * (at_c - 15), f"{year}-01-01", temperature_c=at_c, **values)
        | {"revision": 1, "superseded": False, "location": "POLYGON((127 37, 127.1 37, 127.1 37.1, 127 37))"}
        for year, at_c in zip(years, temperatures_c, strict=True)
    ]


def trend(readings):
    (only,) = trends(readings)
    return only


def test_the_algorithm_finds_the_narrowing_and_the_year_the_reserve_runs_out(tmp_path):
    layer = memory_layer(HISTORY.fields, history() + history(0, 0, joint_id="J2"))
    moving, seized = rows(run("trend", HISTORY=layer, OUTPUT=str(tmp_path / "trends.gpkg"))["OUTPUT"])
    assert (moving["narrowing_mm_per_year"], moving["observed_mm_per_c"]) == (2, 0.585)
    # In 2023 it is 44 mm at 15 °C and 44 - 35 * 0.585 = 23.525 mm at 50 °C, which lasts 11.8 years.
    assert (moving["runs_out_year"], moving["locked"], moving["trend_note"]) == (2034, False, None)
    assert (moving["surveys"], moving["first_date"], moving["last_date"]) == (4, "2020-01-01", "2023-01-01")
    assert (seized["locked"], seized["runs_out_year"]) == (True, None)


def test_the_bounds_come_from_the_readings_when_they_fall_on_a_line():
    # Each reading: image 1 mm, mosaic 1 mm, 3 °C. The sums of squares are 5 years² and 400 °C².
    reading_mm, found = (1 + 1 + (3 * 0.585) ** 2) ** 0.5, trend(history())
    assert found["narrowing_u95_mm_per_year"] == pytest.approx(reading_mm / 5**0.5)
    assert found["observed_u95_mm_per_c"] == pytest.approx(reading_mm / 20)


def test_the_bounds_come_from_the_scatter_when_that_is_larger():
    readings = history()
    for row, error_mm in zip(readings, (0.5, -1.5, 1.5, -0.5), strict=True):  # square to both causes
        row["gap_total_mm"] += error_mm
    found = trend(readings)
    assert found["narrowing_mm_per_year"] == pytest.approx(2)
    assert found["narrowing_u95_mm_per_year"] == pytest.approx(12.71 * 5**0.5 / 5**0.5)
    assert (found["runs_out_year"], found["locked"]) == (None, None)


@pytest.mark.parametrize(
    ("readings", "note"),
    [
        (history()[:3], "too few surveys"),
        (history(temperatures_c=(18.0, 22.0, 25.0, 20.0)), "temperatures span less than 10"),
        (history(temperatures_c=(0.0, 10.0, 21.0, 30.0)), "cannot be told apart"),
        (history(review=True), "4 of 4 surveys left out"),
        (history(replaced_on="2021-06-01"), "started afresh at the replacement on 2021-06-01; too few"),
    ],
)
def test_too_little_gives_null_and_says_so(readings, note):
    found = trend(readings)
    assert found["narrowing_mm_per_year"] is found["runs_out_year"] is found["locked"] is None
    assert note in found["trend_note"]


def test_one_year_of_seasons_tells_the_movement_but_not_the_narrowing():
    readings = history(0, 0.02)
    for row, month in zip(readings, ("01", "05", "08", "12"), strict=True):
        row["survey_date"] = f"2024-{month}-01"
    found = trend(readings)
    assert (found["locked"], found["narrowing_mm_per_year"]) == (True, None)
    assert "less than 2 years" in found["trend_note"]


def test_a_replaced_joint_starts_afresh():
    found = trend(history(8, years=(2016, 2017, 2018, 2019)) + history(1, replaced_on="2019-09-01"))
    assert (found["surveys"], found["narrowing_mm_per_year"]) == (4, pytest.approx(1))


def test_a_recent_seizure_is_not_hidden_by_years_of_free_movement():
    assert trend(history(0, years=(2016, 2017, 2018, 2019)) + history(0, 0))["locked"] is True


def test_only_current_and_reviewed_widths_count():
    readings = history()
    readings[1] |= {"decision": "corrected", "gap_reviewed_mm": readings[1]["gap_min_mm"], "gap_total_mm": 90.0}
    wrong = [readings[0] | {"gap_total_mm": 5.0, "superseded": True}, history(9)[3] | {"decision": "rejected"}]
    assert trend(readings + wrong)["narrowing_mm_per_year"] == pytest.approx(2)


def test_a_shut_joint_has_run_out_already():
    found = trend([*history(), history()[0] | joint(1, "2024-08-01")])
    assert (found["runs_out_year"], found["surveys"]) == (2024, 4)
