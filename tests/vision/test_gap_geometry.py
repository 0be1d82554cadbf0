"""Polygons whose gaps can be worked by hand. Shapes are drawn in millimetres, with the joint along x."""

import math

import numpy as np
import pyproj
import pytest
import shapely
from shapely import affinity

from jointgap.engine.geometry.gaps import measure_gaps
from jointgap.engine.joint import Outline
from jointgap.models.render.geometry import random_plan

DEVICE = shapely.box(0, -250, 3000, 250)


def outline(*openings, device=DEVICE, turn_deg=0, place=lambda points_m: points_m, **known):
    def on_map(shape):
        shape = shapely.transform(affinity.rotate(shape, turn_deg, (0, 0)), lambda points: place(points / 1000))
        return shapely.MultiPolygon(list(shapely.get_parts(shape)))

    return Outline(on_map(device), tuple(map(on_map, openings)), **known)


def measure(*openings, **options):
    return measure_gaps(outline(*openings, **options), None)


def slot(width, middle=0, start=0, stop=3000):
    return shapely.box(start, middle - width / 2, stop, middle + width / 2)


def between(x, lower, upper):
    return shapely.Polygon([*zip(x, lower, strict=True), *zip(x[::-1], upper[::-1], strict=True)])


def fingers(gap, clearance=3, length=150, pitch=100):
    """The space between two combs: pockets `gap` deep, joined by slits `clearance` wide."""
    half = pitch / 4 + clearance / 2
    places = [(x, length / 2 * (-1) ** index) for index, x in enumerate(np.arange(25, 3000, pitch / 2))]
    pockets = [shapely.box(x - half, y - gap / 2, x + half, y + gap / 2) for x, y in places]
    slits = [shapely.box(x + half - clearance, -length / 2, x + half, length / 2) for x, _ in places]
    return shapely.union_all(pockets + slits) & DEVICE


def skewed(shape, skew_deg):
    """Swing the direction across the joint round, keeping lengths along it."""
    skew = math.radians(skew_deg)
    return affinity.affine_transform(shape, [1, math.sin(skew), 0, math.cos(skew), 0, 0])


@pytest.mark.parametrize("turn_deg", [0, 17, 45, 90, 123, 200, 271])
def test_straight_gap_at_any_heading(turn_deg):
    reading = measure(slot(40), turn_deg=turn_deg)
    assert (reading.status, reading.joint_type, reading.cells) == ("measured", "single", 1)
    assert (reading.gap_min_mm, reading.gap_max_mm, reading.length_m, reading.visible_pct) == (40, 40, 3, 100)
    assert math.cos(2 * math.radians(reading.heading_deg + turn_deg)) == pytest.approx(1)
    assert reading.gap_lines[0].line.length == pytest.approx(0.040)
    assert len(reading.gap_profile) == 28
    assert reading.skew_deg is None
    assert not reading.review_reasons


def test_wedge_is_narrowest_100_mm_from_the_kerb():
    reading = measure(between([0, 3000], [-10, -25], [10, 25]))  # 20 to 50 mm: 1 mm for each 100
    assert reading.gap_min_mm == pytest.approx(21, abs=0.05)
    assert reading.gap_max_mm == pytest.approx(49, abs=0.05)
    assert reading.gap_lines[0].station_m == pytest.approx(0.1, abs=0.005)


def test_gap_is_square_to_the_edges_when_the_device_is_drawn_askew():
    reading = measure(affinity.rotate(slot(60), 8, (1500, 0)))
    assert reading.gap_min_mm == pytest.approx(60, abs=0.05)  # 60.6 square to the device


def test_modular_joint_gives_each_cell_and_their_sum():
    reading = measure(slot(30, -120), slot(45, 0), slot(25, 120), turn_deg=30)
    assert (reading.joint_type, reading.cells, reading.gap_min_mm, reading.gap_total_mm) == ("modular", 3, 25, 100)
    assert [line.gap_mm for line in reading.gap_lines] == [30, 45, 25]
    assert [round(part.area * 1e6 / 3000) for part in reading.openings] == [30, 45, 25]


def test_total_is_the_least_sum_at_one_station_not_the_sum_of_the_least():
    opening, closing = between([0, 3000], [-100, -100], [-80, -50]), between([0, 3000], [50, 50], [100, 70])
    assert measure(opening, closing).gap_total_mm == pytest.approx(70, abs=0.05)


def test_one_shut_cell_is_measured_and_flagged():
    reading = measure(slot(30, -100), slot(1, 100))
    assert (reading.status, reading.review_reasons) == ("measured", ("one cell is shut",))


@pytest.mark.parametrize("skew_deg", [0, 25, -40])
def test_finger_joint_is_measured_tip_to_root_not_side_to_side(skew_deg):
    reading = measure(skewed(fingers(60), skew_deg), device=skewed(DEVICE, skew_deg), turn_deg=70)
    assert reading.joint_type == "finger"
    assert (reading.gap_min_mm, reading.gap_max_mm) == pytest.approx((60, 60), abs=0.1)
    assert reading.finger_overlap_mm == pytest.approx(150 - 60, abs=0.1)
    assert reading.skew_deg == pytest.approx(abs(skew_deg), abs=0.1)
    assert len(reading.gap_profile) == 56  # one for each finger
    assert reading.gap_lines[0].line.length == pytest.approx(0.060, abs=1e-4)


@pytest.mark.parametrize("seed", range(60))
def test_askew_tips_tapered_fingers_and_wide_waves_are_measured_the_way_they_point(seed):
    rng = np.random.default_rng(seed)
    joint_type = ("finger", "finger", "wave")[seed % 3]
    plan = random_plan(rng, joint_type, (-1200, 1200), np.radians(rng.uniform(-45, 45)), rng.uniform(10, 100))
    reading = measure(plan.openings, device=plan.device)
    assert reading.gap_min_mm == pytest.approx(plan.gaps_mm.min(), abs=1.5)
    assert reading.skew_deg == pytest.approx(abs(math.degrees(plan.skew_rad)), abs=3)


def test_fingers_need_not_keep_in_step_from_plate_to_plate():
    plates = [affinity.translate(fingers(60) & slot(500, stop=1000), 1017 * index) for index in range(12)]
    reading = measure(skewed(shapely.union_all(plates), 20), device=skewed(slot(500, stop=12187), 20))
    assert (reading.joint_type, reading.gap_min_mm) == ("finger", pytest.approx(60, abs=0.2))


@pytest.mark.parametrize(("length", "gap", "skew_deg"), [(800, 60, 0), (3000, 60, 30), (3000, 15, -20)])
def test_fingers_drawn_with_an_unsteady_hand(length, gap, skew_deg):
    rng, device = np.random.default_rng(0), slot(500, stop=length)
    pockets = (fingers(gap) & device).buffer(-2, join_style="mitre").buffer(2, join_style="mitre")
    corners = [shapely.get_coordinates(pocket)[:-1] for pocket in pockets.geoms]
    drawn = shapely.MultiPolygon([shapely.Polygon(each + rng.normal(0, [2, 0.5], each.shape)) for each in corners])
    reading = measure(skewed(drawn, skew_deg), device=skewed(device, skew_deg))
    assert (reading.joint_type, reading.gap_min_mm) == ("finger", pytest.approx(gap, abs=2))


def test_fingers_may_be_drawn_pocket_by_pocket():
    reading = measure(fingers(60).buffer(-2, join_style="mitre").buffer(2, join_style="mitre"))
    assert (reading.joint_type, reading.gap_min_mm, reading.visible_pct) == ("finger", 60, 100)


def test_saw_tooth_is_measured_along_its_teeth():
    x = np.arange(0, 3001, 100)
    middle = 50 * (-1) ** np.arange(len(x))
    reading = measure(between(x, middle - 20, middle + 20))  # 28.3 mm square to the flanks
    assert (reading.joint_type, reading.gap_min_mm, reading.skew_deg) == ("wave", 40, 0)


@pytest.mark.parametrize(("width", "pixel_mm", "status"), [(1, 2, "closed"), (4, 5, "closed"), (4, 2, "measured")])
def test_shut_joint_keeps_its_width_and_bound(width, pixel_mm, status):
    reading = measure(slot(width), pixel_mm=pixel_mm, gap_u95_mm=1.5)
    assert (reading.status, reading.gap_min_mm, reading.gap_u95_mm) == (status, width, 1.5)
    assert ("the joint may be shut" in reading.review_reasons) == (status == "measured")


@pytest.mark.parametrize("stone", [(1000, 0, 12), (1000, 15, 20), (1000, 0, 28)], ids=["free", "wedged", "across"])
def test_stone_does_not_narrow_the_gap(stone):
    assert measure(slot(40) - shapely.Point(stone[:2]).buffer(stone[2])).gap_min_mm == pytest.approx(40, abs=0.3)


def test_pinch_of_three_decimetres_is_found():
    reading = measure(between([0, 1350, 1500, 1650, 3000], [-20] * 5, [20, 20, 5, 20, 20]))
    assert reading.gap_min_mm == pytest.approx(25, abs=0.3)
    assert reading.gap_lines[0].station_m == pytest.approx(1.5, abs=0.005)


@pytest.mark.parametrize(("reach", "hidden"), [(150, slot(100, start=1505, stop=1600)), (70, shapely.Polygon())])
def test_a_pinch_that_is_half_hidden_or_steep_is_no_stone(reach, hidden):
    x = np.arange(0, 3001, 5)
    half = 20 - 18 * np.exp(-(((x - 1500) / reach) ** 2))
    assert measure(between(x, -half, half) - hidden).gap_min_mm == pytest.approx(4, abs=0.3)


def test_hidden_stretch_lowers_the_visible_share_and_is_not_narrow():
    reading = measure(slot(40, stop=800), slot(40, start=2200))
    assert (reading.gap_min_mm, reading.cells) == (40, 1)
    assert reading.visible_pct == pytest.approx(50, abs=0.5)  # 1,400 of 2,800 mm
    assert reading.review_reasons == ("part of the opening is hidden",)


@pytest.mark.parametrize("openings", [(), (slot(40, stop=300),)])
def test_unseen_opening_has_no_width(openings):
    reading = measure(*openings)
    assert (reading.status, reading.gap_min_mm) == ("obscured", None)
    assert reading.review_reasons


def test_coarse_pixels_give_no_width():
    reading = measure(slot(40), pixel_mm=12)
    assert (reading.status, reading.gap_min_mm, reading.length_m) == ("too_coarse", None, 3)


@pytest.mark.parametrize("seed", range(24))
def test_ground_width_is_the_same_in_any_crs_heading_and_place(seed):
    rng = np.random.default_rng(seed)
    crs, longitude, latitude = [
        ("EPSG:3857", 127, 37.5),
        ("EPSG:4326", 18, 69),
        ("EPSG:2240", -84.4, 33.8),
        ("EPSG:32652+5703", 126.2, 35),
        ("EPSG:3035", 30, 60),
        ("EPSG:4807", 3, 47),
    ][seed % 6]
    centre = f"+proj=aeqd +lon_0={longitude + rng.uniform(-0.2, 0.2)} +lat_0={latitude} +ellps=GRS80"
    to_map = pyproj.Transformer.from_crs(centre, crs, always_xy=True)
    gap = rng.uniform(10, 90)
    opening = fingers(gap) if seed // 6 % 2 else slot(gap)
    shapes = outline(opening, turn_deg=rng.uniform(0, 360), place=lambda points: np.c_[to_map.transform(*points.T)])
    assert measure_gaps(shapes, crs).gap_min_mm == pytest.approx(gap, abs=0.02)


def test_total_finds_a_pinch_beside_a_hidden_stretch_of_another_cell():
    pinched = between([0, 1300, 1500, 1700, 3000], [100] * 5, [140, 140, 105, 140, 140])
    reading = measure(slot(40, -100, stop=1100), slot(40, -100, start=1900), pinched)
    assert reading.gap_total_mm == pytest.approx(45, abs=0.5)


def test_opening_that_fits_no_cell_is_flagged():
    assert measure(slot(40, -100), slot(5, 100, stop=360)).review_reasons == ("an outlined opening was left out",)
    declared = measure(slot(30), slot(10, 100, stop=2000), joint_type="single")
    assert (declared.gap_min_mm, declared.review_reasons) == (30, ("an outlined opening was left out",))


def test_bent_joint_is_single_and_measured_square_to_its_edges():
    line = shapely.LineString([(0, 0), (4000, 0), (5400, 1400)])
    gap, device = (line.buffer(half, cap_style="flat", join_style="mitre") for half in (15, 100))
    reading = measure(gap, device=device)
    assert (reading.joint_type, reading.gap_min_mm) == ("single", pytest.approx(30, abs=0.3))


def test_heading_holds_in_another_crs():
    def drawn_in(crs, **known):
        to_map = pyproj.Transformer.from_crs("+proj=aeqd +lon_0=30 +lat_0=62 +ellps=GRS80", crs, always_xy=True)
        return outline(fingers(60), place=lambda points: np.c_[to_map.transform(*points.T)], **known)

    heading_deg = measure_gaps(drawn_in("EPSG:32636"), "EPSG:32636").heading_deg
    again = measure_gaps(drawn_in("EPSG:3035", joint_type="finger", heading_deg=heading_deg), "EPSG:3035")
    assert (again.gap_min_mm, again.skew_deg) == pytest.approx((60, 0), abs=0.1)
