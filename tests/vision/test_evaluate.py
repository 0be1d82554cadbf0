import json

import geopandas
import pytest
import shapely

from jointgap.cli import main

CRS = "EPSG:5186"


def joint(north_m, gap_mm, device_mm=200):
    """A 3 m joint's device and opening."""
    return [
        shapely.box(200_000, 500_000 + north_m - mm / 2000, 200_003, 500_000 + north_m + mm / 2000)
        for mm in (device_mm, gap_mm)
    ]


def layers(path, joints, **fields):
    devices, gaps = zip(*joints, strict=True)
    geopandas.GeoDataFrame(fields, geometry=list(devices), crs=CRS).to_file(path, layer="joints")
    geopandas.GeoDataFrame(geometry=list(gaps), crs=CRS).to_file(path, layer="gaps")
    return path


@pytest.fixture
def evaluate(tmp_path, capsys):
    def run(*arguments):
        status = main(["--messages", "evaluate", *map(str, arguments), "--output", str(tmp_path / "scores.html")])
        last = json.loads(capsys.readouterr().out.splitlines()[-1])
        return last["values"] if status == 0 else last["text"]

    return run


def test_polygon_scores_worked_by_hand(tmp_path, evaluate):
    truth = layers(tmp_path / "truth.gpkg", [joint(0, 40), joint(10, 40), joint(20, 40)])
    # One right though its steel is narrow, one 10 mm too wide, one missed and one false.
    result = layers(tmp_path / "result.gpkg", [joint(0, 40, 100), joint(10, 50), joint(30, 10, 100)])
    scores = evaluate(result, "--joints", f"{truth}|layername=joints", "--gaps", f"{truth}|layername=gaps")
    every, single = scores["polygons"]["all"], scores["polygons"]["single"]
    assert (every["joints"], every["false_joints"], every["identified_pct"]) == (3, 1, 33.33)
    assert (every["device_precision"], every["device_recall"], every["device_f1"]) == (75, 50, 60)
    assert (every["gap_precision"], every["gap_recall"]) == (80, 66.67)
    assert (single["false_joints"], single["device_precision"]) == (0, 100)


def test_a_stone_fools_the_pixel_count_but_not_us(tmp_path, evaluate):
    device, gap = joint(0, 39)
    stone = shapely.Point(200_001, 500_000.02).buffer(0.02)
    truth, result = layers(tmp_path / "t.gpkg", [(device, gap)]), layers(tmp_path / "r.gpkg", [(device, gap - stone)])
    for found, by_count in ((truth, 100), (result, 0)):
        every = evaluate(found, "--joints", truth, "--gaps", f"{truth}|layername=gaps")["polygons"]["all"]
        assert (every["identified_pct"], every["pixel_count_identified_pct"]) == (100, by_count)


def test_tape_scores_worked_by_hand(tmp_path, evaluate):
    fields = {"joint_id": ["<b>1", "007", "3"], "gap_min_mm": [41, 27, None], "gap_u95_mm": [2, 2, None]}
    result = layers(tmp_path / "result.gpkg", [joint(north_m, 40) for north_m in (0, 10, 20)], **fields)
    (tmp_path / "tape.csv").write_text("joint_id,gap_mm\n<b>1,44\n<b>1,40\n007,30\n3,25\n")
    tape = evaluate(result, "--tape", tmp_path / "tape.csv")["tape"]
    assert (tape["bias_mm"], tape["mean_error_mm"], tape["within_u95_pct"]) == (-1, 2, 50)
    assert tape["not_measured"] == ["3"]
    page = (tmp_path / "scores.html").read_text()
    assert page.count("<circle") == 2
    assert "&lt;b&gt;1" in page
    assert "<b>" not in page


def test_without_truth_nothing_is_written(tmp_path, evaluate):
    assert "no truth" in evaluate(layers(tmp_path / "result.gpkg", [joint(0, 40)]))
    assert not (tmp_path / "scores.html").exists()
