import base64
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import cv2
import geopandas
import lxml.html
import numpy as np
import pytest
import rasterio
from osgeo import gdal
from rasterio.windows import Window

from jointgap.cli import main
from jointgap.tests.made_up import EAST, HOSTILE, JOINTS, LENGTH_M, NORTH, make_result


def report(result, *images):
    destination = result.with_name("report.html")
    assert main(["report", str(result), *map(str, images), "--output", str(destination)]) == 0
    return lxml.html.parse(destination, lxml.html.HTMLParser(huge_tree=True)).getroot()


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    return report(make_result(tmp_path_factory.mktemp("report")))


def words(element):
    return " ".join(element.text_content().split())


def table(page, name):
    return [[words(cell) for cell in row] for row in page.xpath(f"//table[@id='{name}']/tbody/tr")]


def card(page, joint_id):
    (article,) = (item for item in page.xpath("//article") if words(item[0]).startswith(f"Joint {joint_id} "))
    return article


def figure(article, kind):
    """The grey pixels of a picture and the ends of its first gap line."""
    (svg,) = article.xpath(f"figure[@class='{kind}']/svg | */figure[@class='{kind}']/svg")
    jpeg = base64.b64decode(svg.xpath(".//@href")[0].partition(",")[2])
    points = svg.xpath(".//polyline[@class='line']/@points")[0]
    ends = np.array([point.split(",") for point in points.split()], float)
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE), ends


def assert_line_spans_the_opening(article):
    pixels, (start, end) = figure(article, "close-up")
    along = [pixels[tuple((start + share * (end - start)).astype(int)[::-1])] for share in (-0.1, 0.1, 0.9, 1.1)]
    assert [value < 100 for value in along] == [False, True, True, False]


def test_bridges_are_ranked_by_urgency(page):
    assert [row[:3] for row in table(page, "ranking")] == [
        ["Quay", "Shut", "2.0 ± 1.0 mm"],
        [HOSTILE, "Critical", "12.0 ± 1.0 mm"],
        ["Joints matched to no bridge", "Watch", "19.0 ± 1.0 mm"],
        ["Ford", "Not measured", "\N{EN DASH}"],
        ["Mill", "Not measured", "\N{EN DASH}"],
        ["000123", "OK", "60.0 ± 1.0 mm"],
    ]
    for link in page.xpath("//table//a"):
        assert words(page.get_element_by_id(link.get("href")[1:])).startswith(words(link))


def test_what_was_not_measured_is_listed_with_its_cause(page):
    assert dict(table(page, "omissions")) == {
        "Joint hidden (Mill)": "the opening is hidden",
        "Ford": "an image failed",
        "unflown": "there is no imagery",
    }


def test_a_joint_has_its_forecast_and_its_doubts(page):
    assert re.search(r"Closure temperature40\.5 ± \d\.\d °C", words(card(page, "tight")))  # 20 + 12 / 0.585
    assert "Needs review: deep shadow" in words(card(page, "doubtful"))


def test_the_gap_line_is_drawn_from_steel_to_steel(page):
    assert_line_spans_the_opening(card(page, "wide"))


def test_picture_and_profile_both_start_at_the_first_station(page):
    pixels, ends = figure(card(page, "wide"), "overview")
    assert np.argmax(pixels.max(axis=0)) < pixels.shape[1] / 8  # the white patch
    assert ends[:, 0] / pixels.shape[1] == pytest.approx([1.12 / 3.24] * 2, abs=0.01)


def test_the_profile_is_broken_where_the_joint_is_hidden(page):
    (path,) = card(page, "wide").xpath(".//path[@class='cell']/@d")
    assert path.count("M") == 2


def test_the_page_is_self_contained_and_names_stay_text(page):
    assert not page.xpath("//script | //link | //*[@src]")
    assert all(link.startswith(("#", "data:")) for link in page.xpath("//@href"))


def test_a_correction_is_shown_beside_the_machines_value(tmp_path):
    corrected = JOINTS[4] | {"decision": "corrected", "gap_reviewed_mm": 45.0}
    page = report(make_result(tmp_path, [corrected]))
    assert table(page, "ranking")[-1][:2] == ["Quay", "OK"]
    assert words(card(page, "shut")[0]) == "Joint shut OK 45.0 mm"
    assert "Narrowest gap2.0" in words(card(page, "shut"))


def test_no_joints_is_no_clean_bill(tmp_path):
    assert "No joint was found" in words(report(make_result(tmp_path, [], [])))


def test_moved_imagery_is_missed_until_it_is_named(tmp_path):
    result = make_result(tmp_path)
    (tmp_path / "moved").mkdir()
    moved = (tmp_path / "deck.tif").rename(tmp_path / "moved" / "deck.tif")
    assert "No picture: deck.tif" in words(card(report(result), "wide"))
    assert_line_spans_the_opening(card(report(result, moved), "wide"))


def test_a_result_in_another_crs_than_its_image(tmp_path):
    result = make_result(tmp_path)
    for name in ("joints", "gap_lines", "gap_profile"):
        geopandas.read_file(result, layer=name).to_crs(4326).to_file(result, layer=name)
    assert_line_spans_the_opening(card(report(result), "wide"))


def test_a_joint_across_two_tiles_is_shown_whole(tmp_path):
    result = make_result(tmp_path)
    whole = (tmp_path / "deck.tif").rename(tmp_path / "whole.tif")
    with rasterio.open(whole) as source:
        for name, window in (("deck.tif", Window(0, 0, 3500, 800)), ("south.tif", Window(0, 800, 3500, 700))):
            size = {"height": window.height, "transform": source.window_transform(window)}
            with rasterio.open(tmp_path / name, "w", **source.profile | size) as tile:
                tile.write(source.read(window=window))
    assert_line_spans_the_opening(card(report(result, tmp_path / "deck.tif", tmp_path / "south.tif"), "wide"))


@pytest.mark.parametrize(
    ("source", "output"), [("absent.gpkg", "a.html"), ("deck.tif", "a.html"), ("result.gpkg",) * 2]
)
def test_bad_input_is_refused_and_nothing_is_written(tmp_path, capsys, source, output):
    make_result(tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert main(["report", str(tmp_path / source), "--output", str(tmp_path / output)]) == 1
    assert source in capsys.readouterr().err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_chromium_prints_several_joints_to_a_page(page, tmp_path):
    flags = ["--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking", "--disable-sync"]
    flags += ["--disable-component-update", f"--user-data-dir={tmp_path}", *["--no-sandbox"] * (os.geteuid() == 0)]
    subprocess.run(["chromium", *flags, f"--print-to-pdf={tmp_path}/report.pdf", Path(page.base).as_uri()], check=True)
    pdf = (tmp_path / "report.pdf").read_bytes()
    assert 2 <= len(re.findall(rb"/Type /Page\b", pdf)) <= 5
    assert pdf.count(b"/Subtype /Image") >= 2 * len(JOINTS) - 1  # the hidden joint has no close-up


def annotate(result, **metadata):
    with gdal.OpenEx(str(result), gdal.OF_UPDATE) as package:
        for name, value in metadata.items():
            package.GetLayer("joints").SetMetadataItem(f"JOINTGAP_{name}", json.dumps(value))


def test_a_failed_image_is_named_without_its_folder(tmp_path):
    result = make_result(tmp_path)
    annotate(result, FAILURES={"/home/ana/b.tif": "/home/ana/b.tif is damaged."})
    assert ["b.tif", "b.tif is damaged."] in table(report(result), "omissions")


@pytest.mark.filterwarnings("ignore:'crs' was not provided")
def test_a_strip_without_georeferencing_has_pictures(tmp_path):
    result, image = make_result(tmp_path), str(tmp_path / "deck.tif")
    cv2.imwrite(image, cv2.imread(image))
    for name in ("joints", "gap_lines", "gap_profile"):
        rows = geopandas.read_file(result, layer=name)
        rows.geometry = rows.translate(-EAST, -NORTH - LENGTH_M)
        rows.set_crs(None, allow_override=True).to_file(result, layer=name)
    annotate(result, STRIPS={image: [2, 2]})
    assert_line_spans_the_opening(card(report(result), "wide"))


def test_joints_stay_with_their_bridges_when_those_are_reordered(tmp_path):
    result = make_result(tmp_path)
    geopandas.read_file(result, layer="bridges")[::-1].to_file(result, layer="bridges", index=False)
    page = report(result)
    assert words(card(page, "shut").getparent()).startswith("Quay")
    assert words(card(page, "wide").getparent()).startswith("000123")


def test_a_joint_that_is_too_wide_does_not_hide_one_that_shuts(tmp_path):
    page = report(make_result(tmp_path, [JOINTS[0] | {"gap_min_mm": 90.0}, JOINTS[6] | {"bridge_row": 1}]))
    assert table(page, "ranking")[0][:4] == ["000123", "Critical", "19.0 ± 1.0 mm", "52.5 ± 3.9 °C"]
    assert "Risk: opens too far at -10 °C" in words(card(page, "wide"))
    assert "Risk: may run out of gap at 50 °C" in words(card(page, "stray"))
