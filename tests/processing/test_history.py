"""What the history keeps, and what the bridges say after it. In these surveys 12 mm is critical and 40 mm is ok."""

import pytest

from jointgap.tests.processing.helpers import joint, ogr2ogr, rows, run, survey

DOUBTFUL = {"review": True, "review_reason": "deep shadow"}
EARLIER, LATER = "2023-07-01", "2025-07-01"


class Assets:
    def __init__(self, folder):
        self.path = folder / "assets.gpkg"
        (folder / "assets.csv").write_text("code,name\n007,Mill\n008,Ford\n")
        ogr2ogr(self.path, folder / "assets.csv")

    def add(self, *joints, **options):
        """Record a survey, and return the first bridge's fields."""
        self.results = run("updateassets", ASSETS=f"{self.path}|layername=assets", **survey(*joints, **options))
        return rows(f"{self.path}|layername=assets")[0]

    def history(self, *names):
        return [tuple(row[name] for name in names) for row in rows(f"{self.path}|layername=assets_gap_history")]


@pytest.fixture
def assets(tmp_path):
    return Assets(tmp_path)


def finding(bridge):
    return bridge["gap_min_mm"], bridge["gap_rating"], bridge["gap_review"]


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        pytest.param(joint(40, LATER), (40, "ok", False), id="a sure later reading clears it"),
        pytest.param(joint(40, EARLIER), (12, "critical", False), id="older"),
        pytest.param(joint(None, LATER), (12, "critical", True), id="obscured"),
        pytest.param(joint(None, LATER, status="not_found"), (12, "critical", True), id="not found"),
        pytest.param(joint(None), (12, "critical", True), id="a rerun that sees nothing"),
        pytest.param(joint(40, LATER, **DOUBTFUL), (12, "critical", True), id="doubtful"),
        pytest.param(joint(40, **DOUBTFUL), (12, "critical", True), id="a doubtful rerun"),
        pytest.param(joint(10, LATER, **DOUBTFUL), (10, "critical", True), id="doubtful and no better"),
        pytest.param(joint(40, LATER, decision="accepted", **DOUBTFUL), (40, "ok", False), id="doubtful, accepted"),
        pytest.param(joint(40, LATER, decision="rejected"), (12, "critical", True), id="rejected"),
        pytest.param(joint(40, LATER, temperature_c=None), (12, "critical", True), id="no forecast"),
        pytest.param(
            joint(40, LATER, temperature_c=None, replaced_on="2025-01-01"), (40, "unknown", False), id="replaced"
        ),
        pytest.param(joint(12, decision="rejected"), (None, "unknown", True), id="the finding itself is rejected"),
    ],
)
def test_what_follows_a_critical_finding(assets, second, expected):
    assets.add(joint(12))
    assert finding(assets.add(second)) == expected


def test_a_doubtful_reading_may_worsen_a_rating(assets):
    assets.add(joint(40))
    assert finding(assets.add(joint(2, LATER, **DOUBTFUL))) == (2, "critical", True)


@pytest.mark.parametrize("status", ["failed", "no_joint", "too_coarse", "no_imagery"])
def test_a_result_without_joints_erases_nothing(assets, status):
    before = assets.add(joint(12))
    assert assets.add(without_joints={"007": status, "008": "failed"}) == before
    assert rows(f"{assets.path}|layername=assets")[1]["gap_status"] == "failed"


def test_each_joint_follows_its_own_latest_reading(assets):
    assets.add(joint(12), joint(45, at_m=30, joint_id="J2"))
    bridge = assets.add(joint(42, LATER, at_m=30, joint_id="J2"))
    assert (bridge["gap_joint"], bridge["gap_date"], bridge["gap_count"]) == ("J1", "2024-07-01", 2)


def test_a_half_seen_bridge_never_looks_safe(assets):
    assert finding(assets.add(joint(40), joint(45, at_m=30, joint_id="J2"))) == (40, "ok", False)
    assert finding(assets.add(joint(40, LATER))) == (40, "unknown", True)
    whole = joint(40, "2026-07-01"), joint(45, "2026-07-01", at_m=30, joint_id="J2")
    assert finding(assets.add(*whole, cover_pct=60.0)) == (40, "unknown", True)


def test_a_rerun_keeps_the_analysts_correction_and_forecasts_from_it(assets):
    assets.add(joint(40, decision="corrected", gap_reviewed_mm=15.0))
    rerun = joint(41, temperature_c=25.0)
    bridge = assets.add(rerun)
    assert (bridge["gap_min_mm"], bridge["gap_shut_c"]) == (15, pytest.approx(25 + 15 / 0.585))
    assert assets.history("gap_min_mm", "decision", "superseded") == [(40, "corrected", True), (41, "corrected", False)]
    assets.add(rerun)
    assert assets.results["ROWS_ADDED"] == 0


def test_an_acceptance_holds_only_for_the_width_that_was_accepted(assets):
    assets.add(joint(40, decision="accepted", **DOUBTFUL))
    assets.add(joint(40.5, **DOUBTFUL))
    assets.add(joint(60, **DOUBTFUL))
    assert assets.history("decision") == [("accepted",), ("accepted",), (None,)]


def test_a_missed_joint_does_not_hand_its_history_to_the_next(assets):
    assets.add(joint(12), joint(45, at_m=30, joint_id="J2"))
    # The mosaic lies 1.5 m off, the first joint is missed, and there is a new one: both are numbered one too low.
    second = joint(44, LATER, at_m=31.5), joint(50, LATER, at_m=60, joint_id="J2")
    assert finding(assets.add(*second)) == (12, "critical", True)
    assert assets.history("joint_id", "gap_min_mm")[2:] == [("J2", 44), ("J2+", 50)]
    assets.add(*second)
    assert assets.results["ROWS_ADDED"] == 0


def test_a_finding_from_before_the_history_is_not_erased(assets):
    before = assets.add(joint(12))
    elsewhere = {"ASSETS": f"{assets.path}|layername=assets"}
    for number, row in enumerate([joint(40, EARLIER), joint(None, LATER), joint(40, LATER, **DOUBTFUL)]):
        run("updateassets", HISTORY_FILE=str(assets.path.with_name(f"{number}.gpkg")), **elsewhere, **survey(row))
        assert rows(elsewhere["ASSETS"])[0] == before
