"""Masks with exact answers, as another tool would hand them over."""

import cv2
import numpy as np
import pytest
import shapely
from affine import Affine

from jointgap.engine.errors import JointGapError
from jointgap.engine.geometry.coverage import coverage
from jointgap.engine.geometry.gaps import measure_gaps
from jointgap.engine.geometry.ground import transformed
from jointgap.engine.geometry.teeth import find_teeth
from jointgap.engine.rasters.mosaic import describe
from jointgap.engine.vision.vectorize import vectorize
from jointgap.models.render.geometry import random_plan

SIDE_PX = 1300


@pytest.fixture
def read(write, deck):
    """Rasterise shapes that are given in millimetres about the origin, and measure the mask."""

    def run(device, gaps, *, turn_deg=0, pixel_mm=3, labels=False, spoil=lambda mask: mask, decks=()):
        to_px = (
            Affine.translation(SIDE_PX / 2 + 0.3, SIDE_PX / 2) @ Affine.rotation(turn_deg) @ Affine.scale(1 / pixel_mm)
        )
        shares = np.stack([coverage(transformed(shape, to_px), (SIDE_PX, SIDE_PX)) for shape in (device, gaps)])
        mask = (shares > 0.5).sum(axis=0, keepdims=True).astype(np.uint8) if labels else shares
        transform = deck.transform @ Affine.scale(pixel_mm / 3)
        mosaic = describe(write(spoil(mask), transform=transform))
        outlines = vectorize(mosaic, decks=[transformed(shape, transform @ to_px) for shape in decks])
        return [measure_gaps(outline, mosaic.crs) for outline in outlines]

    return run


def box(half_length, half_width):
    return shapely.box(-half_length, -half_width, half_length, half_width)


def test_coverage_is_exact_even_for_a_hairline():
    assert coverage(shapely.box(0.5, 0.25, 2, 1.1), (2, 3)) == pytest.approx(
        np.array([[0.375, 0.75, 0], [0.05, 0.1, 0]])
    )
    assert coverage(
        shapely.LineString([(3, 4), (33, 44)]).buffer(0.05, cap_style="flat"), (50, 50)
    ).sum() == pytest.approx(5, abs=0.01)


@pytest.mark.parametrize("seed", range(24))
def test_any_type_heading_and_pixel_size_is_measured_to_a_third_of_a_pixel(seed, read):
    rng = np.random.default_rng(seed)
    joint_type, pixel_mm = ("single", "modular", "finger", "wave")[seed % 4], rng.uniform(2, 5)
    plan = random_plan(rng, joint_type, (-900, 900), np.radians(rng.uniform(-30, 30)), rng.uniform(25, 80))
    (reading,) = read(plan.device, plan.openings, turn_deg=rng.uniform(0, 360), pixel_mm=pixel_mm)
    if plan.gaps_mm.min() > pixel_mm:
        assert reading.joint_type == joint_type
        assert reading.gap_min_mm == pytest.approx(plan.gaps_mm.min(), abs=pixel_mm / 3)
    # The plan sums its cells along the traffic, and we do so square to the joint.
    assert reading.gap_total_mm == pytest.approx(plan.gaps_mm.sum(axis=0).min(), abs=pixel_mm * reading.cells**0.5)


def test_labels_with_holes_specks_and_a_break_lose_no_pixel(read):
    def spoil(mask):
        rng = np.random.default_rng(0)
        for row, column in rng.integers(0, SIDE_PX, (600, 2)):
            mask[0, row : row + 4, column : column + 4] = rng.integers(3)
        mask[0, :, 700:712] = 0
        return mask

    (reading,) = read(box(1500, 110), box(1500, 20), turn_deg=20, labels=True, spoil=spoil)
    assert (reading.joint_type, reading.length_m) == ("single", pytest.approx(3, abs=0.03))
    assert reading.gap_min_mm == pytest.approx(40, abs=1)


def test_steel_without_gap_pixels_is_a_shut_joint_to_be_reviewed(read):
    (reading,) = read(box(1500, 80), shapely.Polygon(), labels=True)
    assert reading.status == "closed"
    assert reading.review_reasons


def test_blob_is_no_joint(read):
    assert read(shapely.Point(0, 0).buffer(400), box(200, 10)) == []


def test_pieces_in_line_are_one_joint_unless_they_lie_on_twin_decks(read):
    device, gap = (shape - box(400, 500) for shape in (box(1800, 100), box(1800, 15)))
    (reading,) = read(device, gap)
    assert (reading.gap_min_mm, reading.visible_pct) == (pytest.approx(30, abs=0.3), pytest.approx(76, abs=2))
    twins = read(device, gap, decks=[shapely.box(-1900, -9000, -300, 9000), shapely.box(300, -9000, 1900, 9000)])
    assert [reading.length_m for reading in twins] == pytest.approx([1.4, 1.4], abs=0.02)


def test_mask_with_other_codes_is_refused(read):
    with pytest.raises(JointGapError, match="other than 0, 1 and 2"):
        read(box(1500, 80), box(1500, 10), labels=True, spoil=lambda mask: mask * 100)


def test_stretch_of_steel_without_gap_pixels_is_flagged(read):
    (reading,) = read(box(1800, 100), box(1800, 15) - box(300, 50), labels=True)
    assert reading.review_reasons == ("the mask shows steel without an opening",)


def test_cells_stay_apart_under_a_wandering_outer_edge(read):
    device = box(1800, 150) | shapely.Polygon([(-1800, 150), (1800, 150), (1800, 330)])
    cells = shapely.union_all([shapely.box(-1800, y - 25, 1800, y + 25) for y in (-80, 0, 80)])
    (reading,) = read(device, cells)
    assert (reading.cells, reading.gap_min_mm) == (3, pytest.approx(50, abs=0.5))


@pytest.mark.parametrize(("share", "least_mm", "most_mm"), [(0, 33.5, 34.5), (0.6, 37, 40.5)])
def test_a_sharp_dip_is_a_pinch_and_a_hazy_one_counts_for_under_half(read, share, least_mm, most_mm):
    """Both take 6 mm from the sum of the shares."""
    x = np.linspace(-1800, 1800, 200)
    dip = 6 / (1 - share) * np.exp(-((x / 200) ** 2))
    pinched = shapely.Polygon(np.r_[np.c_[x, 20 - dip], [(1800, -20), (-1800, -20)]])
    rows = SIDE_PX / 2 + np.array([-20, 20]) / 3

    def unsure(mask):
        lane = mask[1, round(rows[0]) + 1 : round(rows[1]) - 1]
        lane += share * (1 - lane) * mask[0, SIDE_PX // 2]
        return mask

    (reading,) = read(box(1800, 100), pinched, spoil=unsure)
    assert least_mm < reading.gap_min_mm < most_mm
    assert reading.gap_min_mm - reading.gap_u95_mm < 34


def test_a_dip_with_square_ends_must_be_deeper_than_a_smooth_one(read):
    x = np.linspace(-1800, 1800, 400)
    smooth = shapely.Polygon(np.r_[np.c_[x, 20 - 2 * np.exp(-((x / 200) ** 2))], [(1800, -20), (-1800, -20)]])
    drifts = shapely.union_all([shapely.box(start, 16, start + 45, 30) for start in range(-200, 200, 65)])
    displaced = shapely.box(-250, 8, 250, 30)
    gaps = (smooth, box(1800, 20) - drifts, box(1800, 20) - displaced)
    assert [read(box(1800, 100), gap)[0].gap_min_mm for gap in gaps] == pytest.approx([38, 40, 28], abs=0.6)


def test_faint_steel_past_the_end_is_no_part_of_the_joint(read):
    def fade_the_stray(mask):
        mask[0, :, SIDE_PX // 2 + 450 :] *= 0.7
        return mask

    stray, stray_gap = shapely.box(1500, -100, 1800, 100), shapely.box(1500, -2, 1800, 2)
    (reading,) = read(box(1200, 100) | stray, box(1200, 20) | stray_gap, spoil=fade_the_stray)
    assert (reading.gap_min_mm, reading.length_m) == pytest.approx((40, 2.4), rel=0.01)


@pytest.mark.parametrize(("share", "least_mm"), [(0, 45), (0.5, 60)])
def test_a_shallower_row_of_pockets_counts_only_if_it_is_sharp(read, share, least_mm):
    """Both take 15 mm from the sum of the shares in one row."""
    comb = shapely.union_all([shapely.box(x, -105, x + 47, 45) for x in range(-1500, 1500, 100)])
    other = shapely.union_all([shapely.box(x, -45, x + 47, 105) for x in range(-1450, 1500, 100)])

    def shorten_one_row(mask):
        mask[1, SIDE_PX // 2 + 35 - round(5 / (1 - share)) :] *= share
        return mask

    (reading,) = read(box(1500, 200), box(1500, 105) - comb - other, spoil=shorten_one_row)
    assert (reading.joint_type, reading.gap_min_mm) == ("finger", pytest.approx(least_mm, abs=1.5))


def test_blotches_along_a_shut_seam_are_not_teeth():
    noise = cv2.GaussianBlur(np.random.default_rng(0).random((60, 900), np.float32) ** 8, (0, 0), 2)
    assert find_teeth(noise, 3) is None


def test_rows_of_bolts_beside_a_straight_opening_are_not_teeth(read):
    bolts = shapely.MultiPoint([(x, y) for x in range(-1400, 1500, 150) for y in (-70, 70)]).buffer(12)
    (reading,) = read(box(1500, 110), box(1500, 15) | bolts, turn_deg=3)
    assert (reading.joint_type, reading.gap_min_mm) == ("single", pytest.approx(30, abs=0.5))


def test_cells_of_a_short_joint_on_a_steep_skew_stay_apart(read):
    def skewed(shape):
        return transformed(shape, Affine.shear(45))

    cells = shapely.union_all([shapely.box(-800, y - 20, 800, y + 20) for y in range(-220, 221, 110)])
    (reading,) = read(skewed(box(800, 340)), skewed(cells))
    assert (reading.cells, reading.gap_min_mm) == (5, pytest.approx(40, abs=0.5))


def test_an_opening_along_the_rim_is_left_out_and_flagged(read):
    (reading,) = read(box(1500, 120), box(1500, 25) | shapely.box(-1500, 90, 1500, 120))
    assert (reading.cells, reading.gap_min_mm) == (1, pytest.approx(50, abs=0.5))
    assert reading.review_reasons == ("a cell may lie along the rim",)


def test_widths_are_not_extrapolated_below_every_reading(read):
    x = np.linspace(-1800, 1800, 200)
    wedge = shapely.Polygon(np.r_[np.c_[x, 20 + np.maximum(x + 1200, 0) / 200], [(1800, -20), (-1800, -20)]])
    assert read(box(1800, 100), wedge)[0].gap_min_mm == pytest.approx(40, abs=0.3)


def as_our_own(device_share):
    return lambda mask: np.stack([mask[0] * device_share, mask[1], mask[1], 0 * mask[1], 0 * mask[1]])


@pytest.mark.parametrize(("device_share", "half_gap_mm", "alone"), [(0.98, 1, "closed"), (0.91, 15, "measured")])
def test_a_hairline_or_unsure_steel_counts_unless_it_crosses_a_surer_joint(read, device_share, half_gap_mm, alone):
    spoil = as_our_own(np.where(abs(np.arange(SIDE_PX) - SIDE_PX // 2) < 30, device_share, 1))
    for joint_at_mm, status in ((0, "obscured"), (1700, alone)):
        device, gaps = (
            shapely.box(-1800, joint_at_mm - joint_mm, 1800, joint_at_mm + joint_mm) | box(weak_mm, 1300)
            for joint_mm, weak_mm in ((100, 80), (20, half_gap_mm))
        )
        assert sorted(reading.status for reading in read(device, gaps, spoil=spoil)) == sorted(["measured", status])


@pytest.mark.parametrize(("half_gap_mm", "status", "is_doubted"), [(1, "closed", True), (20, "measured", False)])
def test_steel_must_be_surer_to_be_called_shut_without_review(read, half_gap_mm, status, is_doubted):
    (reading,) = read(box(1500, 120), box(1500, half_gap_mm), spoil=as_our_own(0.955))
    assert (reading.status, "it may not be a joint" in reading.review_reasons) == (status, is_doubted)


@pytest.mark.parametrize(("finger_mm", "gap_mm"), [(36, None), (70, pytest.approx(30, abs=1))])
def test_what_is_too_short_for_a_finger_gets_no_width(read, finger_mm, gap_mm):
    starts_mm, rows_mm = np.arange(-1200, 1200, 60), np.resize([-finger_mm / 2, finger_mm / 2], 40)
    pockets = shapely.box(starts_mm, rows_mm - 15, starts_mm + 60, rows_mm + 15)
    (reading,) = read(box(1200, 150), shapely.MultiPolygon(pockets), spoil=as_our_own(1))
    assert (reading.joint_type, reading.gap_min_mm) == ("finger", gap_mm)


def along(x_mm, middle_mm, width_mm):
    sides = (np.c_[x_mm, middle_mm + side * width_mm / 2] for side in (-1, 1))
    return shapely.make_valid(shapely.Polygon(np.r_[next(sides), next(sides)[::-1]]))


def test_the_bound_reaches_the_bottom_of_a_pinch_that_passes_out_of_sight(read):
    x_mm = np.arange(-1800, 1801, 10)
    (reading,) = read(box(1800, 100), along(x_mm, 0, 40 - 40 * np.exp(-((x_mm / 150) ** 2))))
    assert reading.gap_min_mm - reading.gap_u95_mm < 0.3
    assert "the joint may be shut" in reading.review_reasons


def test_a_short_stretch_without_gap_pixels_goes_to_review(read):
    (reading,) = read(box(1500, 100), box(1500, 6) - box(80, 50), labels=True)
    assert "the mask shows steel without an opening" in reading.review_reasons


@pytest.mark.parametrize("bend_deg", [20, 30])
@pytest.mark.parametrize(("gap_mm", "status"), [(30, "measured"), (2, "closed")])
def test_a_bend_is_no_pinch_and_its_legs_do_not_doubt_each_other(read, bend_deg, gap_mm, status):
    bend_rad = np.radians(bend_deg)
    line = shapely.LineString([(-3000, 0), (0, 0), (2000 * np.cos(bend_rad), 2000 * np.sin(bend_rad))])
    device, gaps = (line.buffer(half_mm, cap_style="flat", join_style="mitre") for half_mm in (100, gap_mm / 2))
    legs = read(device, gaps, pixel_mm=5, spoil=as_our_own(1) if status == "closed" else lambda mask: mask)
    assert [(leg.status, leg.gap_min_mm) for leg in legs] == [(status, pytest.approx(gap_mm, abs=1))] * 2


def test_three_teeth_are_not_passed_off_as_a_straight_opening(read):
    x_mm = np.arange(-450, 451, 5)
    (reading,) = read(box(450, 160), along(x_mm, np.arcsin(np.sin(x_mm * np.pi / 150)) * 150 / np.pi, 50), labels=True)
    assert reading.joint_type == "wave" or "the opening is not straight" in reading.review_reasons
