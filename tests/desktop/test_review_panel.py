import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsFeatureRequest,
    QgsPointXY,
    QgsProject,
    QgsVectorLayer,
)
from qgis.gui import QgsMapCanvas, QgsMapMouseEvent, QgsMapToolPan, QgsMessageBar
from qgis.PyQt.QtCore import QCoreApplication, QEvent, QPoint, Qt
from qgis.PyQt.QtTest import QSignalSpy

from jointgap.jointgap_plugin.review.line_tool import ground_mm
from jointgap.jointgap_plugin.review.panel import ReviewPanel
from jointgap.tests.made_up import EAST, EPSG, HOSTILE, NORTH, make_result, middle_of

KOREA = QgsCoordinateReferenceSystem.fromEpsgId(EPSG)


@pytest.fixture
def canvas():
    canvas = QgsMapCanvas()
    canvas.resize(700, 700)
    canvas.show()
    canvas.setDestinationCrs(KOREA)
    return canvas


@pytest.fixture
def messages():
    return QgsMessageBar()


@pytest.fixture
def panel(layers, canvas, messages):
    panel = ReviewPanel(canvas, messages)
    panel.show()
    yield panel
    panel.close()
    panel.deleteLater()
    QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


@pytest.fixture
def stored(tmp_path):
    """Reads a row from the file itself, not through QGIS."""

    def stored(table, key, value):
        with closing(sqlite3.connect(tmp_path / "result.gpkg")) as database:
            database.row_factory = sqlite3.Row
            return dict(database.execute(f"SELECT * FROM {table} WHERE {key} = ?", [value]).fetchone())

    return stored


def listed(panel, column=0):
    return [panel.list.topLevelItem(index).text(column) for index in range(panel.list.topLevelItemCount())]


def pick(panel, joint_id):
    panel.list.setCurrentItem(panel.list.topLevelItem(listed(panel).index(joint_id)))


def correct(panel, joint_id, gap_mm):
    pick(panel, joint_id)
    panel.correct.click()
    panel.gap.setValue(gap_mm)
    panel.save.click()


def drag(canvas, start, end):
    """Between two points given in metres of the made-up grid."""
    tool, left = canvas.mapTool(), Qt.MouseButton.LeftButton
    for handler, kind, point in (
        (tool.canvasPressEvent, QEvent.Type.MouseButtonPress, start),
        (tool.canvasMoveEvent, QEvent.Type.MouseMove, end),
        (tool.canvasReleaseEvent, QEvent.Type.MouseButtonRelease, end),
    ):
        pixel = canvas.getCoordinateTransform().transform(QgsPointXY(*point))
        handler(QgsMapMouseEvent(canvas, kind, QPoint(round(pixel.x()), round(pixel.y())), left))


def settle():
    QCoreApplication.processEvents()


def test_worst_and_least_certain_come_first(panel):
    assert listed(panel) == ["shut", "tight", "stray", "hidden", "doubtful", "roomy", "wide"]
    assert listed(panel, 1) == ["Shut", "Critical", "Watch", "Not measured", "OK", "OK", "OK"]


@pytest.mark.parametrize("crs", [f"EPSG:{EPSG}", "EPSG:3857", "EPSG:4326"])
def test_a_click_zooms_to_the_narrowest_place_and_plots_the_gap(panel, canvas, crs):
    canvas.setDestinationCrs(QgsCoordinateReferenceSystem(crs))
    pick(panel, "tight")
    back = QgsCoordinateTransform(QgsCoordinateReferenceSystem(crs), KOREA, QgsProject.instance())
    view = back.transformBoundingBox(canvas.extent())
    assert view.center().distance(middle_of(2).x, middle_of(2).y) < 0.01
    assert 0.5 < view.width() < 1.2
    image = panel.profile.grab().toImage()
    assert any(image.pixelColor(image.width() // 2, y).hue() in range(195, 210) for y in range(image.height()))


def test_dragging_an_end_corrects_the_gap_forecast_and_bridge_and_keeps_the_machines_value(panel, canvas, stored):
    pick(panel, "wide")
    panel.correct.click()
    middle = middle_of(0)
    drag(canvas, (middle.x + 0.030, middle.y), (middle.x - 0.015, middle.y + 0.05))  # sideways counts for nothing
    panel.save.click()
    joint, bridge = stored("joints", "joint_id", "wide"), stored("bridges", "name", "000123")
    assert (joint["decision"], joint["gap_min_mm"], joint["rating"]) == ("corrected", 60, "critical")
    assert joint["gap_reviewed_mm"] == pytest.approx(15, abs=1.2)  # a screen pixel is 1 mm
    assert joint["reserve_hot_mm"] == pytest.approx(joint["gap_reviewed_mm"] - 17.55)
    assert (bridge["gap_min_mm"], bridge["gap_rating"]) == (joint["gap_reviewed_mm"], "critical")
    assert bridge["gap_date"] == "2025-07-31"
    assert canvas.mapTool() is None


def test_dragging_the_line_moves_it_without_changing_the_gap(panel, canvas):
    pick(panel, "wide")
    panel.correct.click()
    middle = middle_of(0)
    drag(canvas, (middle.x, middle.y), (middle.x, middle.y + 0.1))
    assert panel.gap.value() == 60
    drag(canvas, (middle.x + 0.030, middle.y + 0.1), (middle.x + 0.020, middle.y + 0.1))
    assert panel.gap.value() == pytest.approx(50, abs=1.2)


def test_a_joint_without_a_width_must_be_given_one_before_it_is_saved(panel, canvas, stored):
    pick(panel, "hidden")
    panel.correct.click()
    assert not panel.save.isEnabled()
    middle = middle_of(5)
    drag(canvas, (middle.x - 0.025, middle.y), (middle.x + 0.025, middle.y))
    panel.save.click()
    bridge = stored("bridges", "name", "Mill")
    assert (bridge["gap_status"], bridge["gap_review"]) == ("measured", 0)
    assert bridge["gap_min_mm"] == pytest.approx(50, abs=6)


def test_accepting_clears_the_bridges_review(panel, stored):
    assert stored("bridges", "name", "000123")["gap_review"]
    pick(panel, "doubtful")
    panel.accept.click()
    assert not stored("bridges", "name", "000123")["gap_review"]
    assert panel.list.currentItem().text(3) == "accepted"


def test_rejecting_hands_the_bridge_to_its_next_joint(panel, stored):
    pick(panel, "tight")
    panel.reject.click()
    bridge = stored("bridges", "name", HOSTILE)
    assert (bridge["gap_joint"], bridge["gap_min_mm"], bridge["gap_count"]) == ("roomy", 40, 1)


def test_undo_restores_every_value_even_of_a_bridge_left_without_joints(panel, stored):
    before = stored("joints", "joint_id", "shut"), stored("bridges", "name", "Quay")
    pick(panel, "shut")
    panel.reject.click()
    assert stored("bridges", "name", "Quay")["gap_status"] == "no_joint"
    panel.undo.click()
    assert (stored("joints", "joint_id", "shut"), stored("bridges", "name", "Quay")) == before


def test_no_decision_makes_a_half_seen_bridge_look_safe(panel, layers, stored):
    fields = layers["bridges"].fields()
    layers["bridges"].dataProvider().changeAttributeValues({3: {fields.indexOf("gap_note"): "an image failed"}})
    correct(panel, "tight", 50)
    bridge = stored("bridges", "name", HOSTILE)
    assert (bridge["gap_min_mm"], bridge["gap_rating"], bridge["gap_note"]) == (40, "unknown", "an image failed")


@pytest.mark.parametrize(
    ("name", "spoil", "cause"),
    [
        ("bridges", QgsVectorLayer.setReadOnly, "read-only"),
        ("bridges", QgsVectorLayer.startEditing, "being edited"),
        ("joints", lambda layer: layer.setSubsetString("joint_id = 'roomy'"), "filter"),
    ],
)
def test_a_decision_is_saved_in_both_layers_or_in_neither(panel, layers, messages, stored, name, spoil, cause):
    before = stored("joints", "joint_id", "roomy"), stored("bridges", "name", HOSTILE)
    spoil(layers[name])
    correct(panel, "roomy", 5)
    assert cause in messages.currentItem().text()
    assert (stored("joints", "joint_id", "roomy"), stored("bridges", "name", HOSTILE)) == before


def test_a_new_survey_is_taken_up_with_its_own_bridges(panel, load, stored, tmp_path):
    (tmp_path / "later").mkdir()
    later = load(make_result(tmp_path / "later"))
    settle()
    correct(panel, "roomy", 5)
    assert later["bridges"].getFeature(3)["gap_min_mm"] == 5
    assert stored("bridges", "name", HOSTILE)["gap_min_mm"] == 12


def test_an_asset_layer_with_the_same_fields_is_not_written_to(panel, layers):
    assets = layers["bridges"].materialize(QgsFeatureRequest())
    QgsProject.instance().removeMapLayer(layers["bridges"])
    QgsProject.instance().addMapLayer(assets)
    settle()
    correct(panel, "roomy", 5)
    assert assets.getFeature(3)["gap_min_mm"] == 12
    assert "alone" in panel.status.text()


def test_closing_the_project_while_correcting_empties_the_panel(panel, canvas):
    pick(panel, "wide")
    panel.correct.click()
    QgsProject.instance().clear()
    settle()
    assert (listed(panel), canvas.mapTool()) == ([], None)
    assert "No survey" in panel.status.text()


@pytest.mark.parametrize(
    "crs", ["EPSG:3857", "EPSG:4326", "EPSG:32652", "PROJ:+proj=utm +zone=52 +units=us-ft +datum=WGS84"]
)
def test_a_dragged_line_is_measured_on_the_ground(crs):
    target = QgsCoordinateReferenceSystem(crs)
    to_target = QgsCoordinateTransform(KOREA, target, QgsProject.instance())
    ends = [to_target.transform(QgsPointXY(EAST + east, NORTH + north)) for east, north in ((0, 0), (0.03, 0.04))]
    assert ground_mm(ends, target) == pytest.approx(50, abs=0.05)


@pytest.mark.parametrize(("wkt", "expected_mm"), [("", 5000), ('LOCAL_CS["site",UNIT["foot",0.3048]]', 1524)])
def test_a_line_off_the_earth_is_measured_in_its_own_units(wkt, expected_mm):
    crs = QgsCoordinateReferenceSystem.fromWkt(wkt)
    assert ground_mm([QgsPointXY(0, 0), QgsPointXY(3, 4)], crs) == pytest.approx(expected_mm)


def test_the_saved_report_holds_the_decisions(panel, messages, tmp_path):
    correct(panel, "roomy", 7.5)
    added = QSignalSpy(messages.widgetAdded)
    panel.save_report(tmp_path / "reviewed.html")
    assert added.wait(60_000)
    assert "reviewed.html</a>" in messages.currentItem().text()
    page = (tmp_path / "reviewed.html").read_text("utf-8")
    assert all(text in page for text in ("7.5\N{NO-BREAK SPACE}mm", ">000123<", "data:image/jpeg"))


def test_a_decision_loads_none_of_the_engines_libraries():
    """They crash QGIS, and a stock one lacks them."""
    probe = "import sys, processing\nold = set(sys.modules)\nimport jointgap.jointgap_plugin.menu\n"
    probe += "print(*set(sys.modules) - old)"
    loaded = subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True, check=True).stdout.split()
    assert "jointgap.engine.assets.forecast" in loaded
    assert {name.partition(".")[0] for name in loaded} <= {
        "jointgap",
        "qgis",
        "PyQt5",
        "osgeo",
        *sys.stdlib_module_names,
    }


def test_correcting_borrows_the_map_tool_and_ends_when_another_is_chosen(panel, canvas):
    canvas.setMapTool(pan := QgsMapToolPan(canvas))
    correct(panel, "wide", 50)
    assert canvas.mapTool() is pan
    panel.correct.click()
    assert canvas.mapTool() is panel.tool
    canvas.setMapTool(pan)
    assert not panel.correct.isChecked()
