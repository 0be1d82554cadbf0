import shutil

import pyogrio
import pytest
import shapely
from pytest import approx
from shapely import LineString, Point

from .helpers import FORECAST, at, attached, column, deck, flown, joint, measured, refusal, rows, save

CENTRE_LINE = at(LineString([(0, 0), (60, 0)]))


def bridges_of(folder, *shapes, ids="ABC", crs="EPSG:4326"):
    return save(folder / "bridges.gpkg", shapes, crs, bridge_id=list(ids)[: len(shapes)])


@pytest.mark.parametrize("crs", ["EPSG:5186", "EPSG:4326", "EPSG:3857"])
@pytest.mark.parametrize("shape", [deck(), CENTRE_LINE, at(Point(20, 40))], ids=["polygon", "line", "point"])
def test_joints_find_their_bridge(tmp_path, shape, crs):
    bridges = bridges_of(tmp_path, deck(900, 960), shape, crs=crs)
    result = attached(tmp_path, measured(tmp_path, joint(-0.5), joint(59, gap_mm=25), joint(400)), bridges)
    assert column(result, "joints", "bridge_id") == ["B", "B", None]
    assert column(result, "joints", "review_reason") == [None, None, "matches no bridge"]
    unflown, found = rows(result, "bridges")
    assert (unflown["gap_status"], unflown["gap_count"], unflown["gap_review"]) == ("no_imagery", None, False)
    assert (found["gap_status"], found["gap_count"], found["gap_min_mm"]) == ("measured", 2, approx(25, abs=0.01))


def test_search_distance(tmp_path):
    joints, bridges = measured(tmp_path, joint(0)), bridges_of(tmp_path, at(Point(0, 100)))
    assert column(attached(tmp_path, joints, bridges), "joints", "review_reason") == ["lies far from its bridge"]
    assert column(attached(tmp_path, joints, bridges, "--search-distance=99"), "joints", "bridge_id") == [None]


@pytest.mark.parametrize(
    "twins", [(deck(), deck(south=5.5, north=15.5)), (CENTRE_LINE, at(LineString([(0, 10.5), (60, 10.5)])))]
)
def test_twin_decks_with_one_id_keep_their_own_joints(tmp_path, twins):
    joints = measured(tmp_path, joint(1, 10.5, gap_mm=20), joint(1, gap_mm=30))
    result = attached(tmp_path, joints, bridges_of(tmp_path, *twins, ids="AA"))
    assert column(result, "joints", "review") == [False, False]
    assert column(result, "bridges", "gap_min_mm") == approx([30, 20], abs=0.01)


def test_a_close_call_puts_the_joint_and_both_bridges_up_for_review(tmp_path):
    joints, bridges = measured(tmp_path, joint(0, gap_mm=2)), bridges_of(tmp_path, at(Point(20, 5)), at(Point(25, -9)))
    result = attached(tmp_path, joints, bridges)
    assert "may belong to another bridge" in column(result, "joints", "review_reason")[0]
    assert column(result, "bridges", "gap_review") == [True, True]

    register = save(tmp_path / "register.gpkg", [at(Point(1, 1))], joint_id=["7"], bridge_id=["B"])
    result = attached(tmp_path, result.rename(tmp_path / "first.gpkg"), bridges, "--register", register)
    assert "another bridge" not in (column(result, "joints", "review_reason")[0] or "")
    assert column(result, "bridges", "gap_status") == ["no_imagery", "closed"]


@pytest.mark.parametrize(
    ("shape", "skew_deg"),
    [
        (CENTRE_LINE, 30),
        (at(LineString([(-3, 0), (40, 0), (80, 40), (80, 200)])), 30),
        (deck(), 30),
        (at(shapely.Polygon([(10, -15), (16, -15), (-1.3, 15), (-7.3, 15)])), None),
        (at(Point(0, 0)), None),
    ],
    ids=["line", "curve", "deck", "wider than long", "point"],
)
def test_skew_comes_from_the_bridge_beside_the_joint(tmp_path, shape, skew_deg):
    result = attached(tmp_path, measured(tmp_path, joint(1.5, skew_deg=30)), bridges_of(tmp_path, shape))
    (found,) = column(result, "joints", "skew_deg")
    assert found == approx(30, abs=0.1) if skew_deg else found in (None, approx(30, abs=0.1))


@pytest.mark.parametrize("shape", [deck(), CENTRE_LINE], ids=["polygon", "line"])
def test_a_half_seen_bridge_never_looks_safe(tmp_path, shape):
    joints, bridges = measured(tmp_path, joint(1)), bridges_of(tmp_path, shape)

    def summary(*images):
        (row,) = rows(attached(tmp_path, joints, bridges, *FORECAST, *(f"--imagery={i}" for i in images)), "bridges")
        return row["gap_cover"], row["gap_rating"], row["gap_review"]

    west, east = flown(tmp_path / "west.tif", blank_from=30), flown(tmp_path / "east.tif", west=28.001)
    assert summary(west, east) == (100, "ok", False)
    assert summary(west) == (approx(50, abs=2), "unknown", True)
    assert summary()[1:] == ("unknown", True)


def test_only_a_register_can_vouch_for_a_bridge_that_is_a_point(tmp_path):
    joints, bridges = measured(tmp_path, joint(1)), bridges_of(tmp_path, at(Point(20, 20)))
    assert column(attached(tmp_path, joints, bridges, *FORECAST), "bridges", "gap_rating") == ["unknown"]
    register = save(tmp_path / "register.gpkg", [at(Point(1, 0))], joint_id=["1"])
    assert column(attached(tmp_path, joints, bridges, *FORECAST, "--register", register), "bridges", "gap_rating") == [
        "ok"
    ]


def test_bridges_without_a_joint_say_why(tmp_path):
    bridges = bridges_of(tmp_path, deck(0, 6), deck(500, 506), deck(900, 906))
    images = [flown(tmp_path / "fine.tif", east=8), flown(tmp_path / "coarse.tif", 498, 508, pixel_m=0.02)]
    result = attached(tmp_path, measured(tmp_path, joint(3000)), bridges, "--imagery", *images)
    assert column(result, "bridges", "gap_status") == ["no_joint", "too_coarse", "no_imagery"]
    assert column(result, "bridges", "gap_count") == [0, None, None]


def test_decisions_reach_the_bridge_when_a_finished_result_is_attached_again(tmp_path):
    joints = measured(tmp_path, joint(1, gap_mm=2), joint(30), joint(59))
    first = attached(tmp_path, joints, bridges_of(tmp_path, deck()), *FORECAST, "--imagery", flown(tmp_path / "a.tif"))
    assert column(first, "bridges", "gap_rating") == ["critical"]
    reviewed = shutil.move(first, tmp_path / "reviewed.gpkg")
    frame = pyogrio.read_dataframe(reviewed, layer="joints")
    frame["decision"], frame["gap_reviewed_mm"] = ["rejected", "corrected", None], [None, 35.0, None]
    frame.to_file(reviewed, layer="joints")

    result = attached(tmp_path, reviewed, reviewed)
    (bridge,) = rows(result, "bridges")
    assert (bridge["gap_min_mm"], bridge["gap_count"], bridge["gap_cover"], bridge["gap_rating"]) == (35, 2, 100, "ok")
    assert column(result, "joints", "gap_min_mm") == approx([2, 40, 40], abs=0.01)
    assert column(result, "joints", "reserve_hot_mm")[1] == approx(35 - 30 * 0.585)


def test_views_of_one_joint_from_two_images_become_one_row(tmp_path):
    views = [
        joint(1, image="a.tif", gap_u95_mm=1.5),
        joint(1.02, image="b.tif", gap_mm=41),
        joint(30, -2, length_m=5, image="a.tif"),
        joint(30, 2, length_m=5, image="b.tif", gap_mm=20),
        joint(50, image="a.tif"),
        joint(50, image="b.tif", gap_mm=2, gap_u95_mm=2.0),
        joint(59, image="a.tif"),
        joint(60, image="b.tif"),
    ]
    result = measured(tmp_path, *(view | {"joint_id": str(number)} for number, view in enumerate(views)))
    found = rows(result, "joints")
    assert [row["gap_min_mm"] for row in found] == approx([41, 20, 40, 40, 40], abs=0.01)
    assert [row["review_reason"] for row in found[:3]] == [
        None,
        "seen only in parts, in several images",
        "shut in another image",
    ]
    assert column(result, "gap_lines", "joint_id") == [row["joint_id"] for row in found]


def test_openings_are_not_pooled_over_joints_that_cannot_be_told_apart(tmp_path):
    views = [joint(1), joint(1.02)]
    joints = save(tmp_path / "joints.gpkg", [view["device"] for view in views])
    gaps = save(tmp_path / "gaps.gpkg", [view["opening"] for view in views])
    assert "two overlapping joints" in refusal(
        "gaplines", "--joints", joints, "--gaps", gaps, "--output", tmp_path / "a.gpkg"
    )
