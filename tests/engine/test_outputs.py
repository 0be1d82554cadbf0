"""Outputs appear whole or not at all, and cost nothing that was there before."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pyogrio
import pytest

from jointgap.schema import SCHEMA_VERSION

from .helpers import FORECAST, attached, column, cut, deck, joint, measured, refusal, rows, save, succeed


@pytest.fixture
def joints(tmp_path):
    return measured(tmp_path, joint(1))


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_other_layers_survive_while_another_program_has_the_file_open(tmp_path, joints):
    output = save(tmp_path / "project.gpkg", [deck()], layer="roads", name=["A1"])
    with closing(sqlite3.connect(output, isolation_level=None)) as qgis:
        qgis.executescript("PRAGMA journal_mode=WAL; CREATE TABLE notes (text TEXT); INSERT INTO notes VALUES ('keep')")
        for _ in range(2):
            succeed("assess", "--joints", joints, "--output", output)
        assert qgis.execute("SELECT text, joint_id FROM notes, joints").fetchall() == [("keep", "J1")]
        styles = qgis.execute("SELECT f_table_name FROM layer_styles WHERE useAsDefault ORDER BY 1").fetchall()
    assert styles == [("gap_lines",), ("gap_profile",), ("gaps",), ("joints",)]
    assert rows(output, "roads") == [{"name": "A1"}]


def test_a_file_that_is_being_written_to_is_left_alone(tmp_path, joints):
    output = save(tmp_path / "project.gpkg", [deck()], layer="roads")
    with closing(sqlite3.connect(output, isolation_level=None)) as editor:
        editor.executescript("PRAGMA journal_mode=WAL; BEGIN IMMEDIATE")
        assert "another program" in refusal("assess", "--joints", joints, "--output", output)
    assert pyogrio.list_layers(output)[:, 0].tolist() == ["roads"]


def test_destinations_that_would_lose_something(tmp_path, joints):
    bridges = save(tmp_path / "bridges.gpkg", [deck()], layer="decks", id=["1"])
    (tmp_path / "link.gpkg").symlink_to(bridges)
    (tmp_path / "notes.gpkg").write_text("my notes")
    (tmp_path / "folder.gpkg").mkdir()
    causes = {
        joints: "also an input",
        tmp_path / "link.gpkg": "also an input",
        tmp_path / "notes.gpkg": "cannot be opened as a GeoPackage",
        tmp_path / "folder.gpkg": "is a folder",
        tmp_path / "absent" / "out.gpkg": "cannot be written",
        tmp_path / "done!.gpkg": "rename it",
        tmp_path / "out.shp": ".gpkg",
        save(tmp_path / "own.gpkg", [deck()], layer="Bridges"): "JointGap did not write",
        measured(tmp_path, joint(1, decision="accepted"), name="reviewed"): "decisions",
    }
    before = contents(tmp_path)
    for output, cause in causes.items():
        message = refusal("attach", "--joints", joints, "--bridges", f"{bridges}|layername=decks", "--output", output)
        assert message.startswith(str(output))
        assert cause in message
    assert contents(tmp_path) == before


def assert_refused_for_space(room_bytes, *words, output):
    resource = pytest.importorskip("resource")
    before = contents(output.parent)
    done = subprocess.run(
        [sys.executable, "-B", "-m", "jointgap", *words, "--output", output],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room_bytes, room_bytes)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert done.stderr.startswith(f"error: {output} cannot be written")
    assert contents(output.parent) == before


@pytest.mark.parametrize("existing", [False, True])
@pytest.mark.parametrize("share", [0.1, 0.6, 0.95])
def test_a_full_disk_changes_nothing(tmp_path, joints, existing, share):
    if existing:
        save(tmp_path / "out.gpkg", [deck()], layer="roads")
    room_bytes = int(share * joints.stat().st_size)
    assert_refused_for_space(room_bytes, "assess", "--joints", joints, output=tmp_path / "out.gpkg")


def test_a_full_disk_leaves_no_short_raster(tmp_path, sample):
    image, output = cut(sample, tmp_path / "piece.tif"), tmp_path / "probability.tif"
    succeed("segment", image, "--output", output)
    assert_refused_for_space(output.stat().st_size - 100, "segment", image, output=output)


def test_the_output_records_how_it_was_made(tmp_path):
    joints = measured(tmp_path, joint(1, model="jointgap 0123"))
    result = attached(tmp_path, joints, save(tmp_path / "bridges.gpkg", [deck()], id=["1"]), *FORECAST)
    for layer in ("joints", "gaps", "gap_lines", "gap_profile", "bridges"):
        metadata = pyogrio.read_info(result, layer=layer)["layer_metadata"]
        assert (metadata["JOINTGAP_SCHEMA"], metadata["JOINTGAP_MODEL"]) == (str(SCHEMA_VERSION), "jointgap 0123")
        assert json.loads(metadata["JOINTGAP_SETTINGS"])["hot"] == 40


def test_an_edited_outline_is_measured_again_and_keeps_the_rest(tmp_path):
    first = tmp_path / "first.gpkg"
    succeed("assess", "--joints", measured(tmp_path, joint(1, joint_id="A", mine="x")), *FORECAST, "--output", first)
    gaps = save(tmp_path / "edited.shp", [joint(1, gap_mm=15)["opening"], deck(500, 501)], "EPSG:3857")
    done = succeed("gaplines", "--joints", first, "--gaps", gaps, "--output", tmp_path / "second.gpkg")
    (row,) = rows(tmp_path / "second.gpkg", "joints")
    assert (row["joint_id"], row["mine"], row["rating"]) == ("A", "x", "critical")
    assert column(tmp_path / "second.gpkg", "gap_lines", "gap_mm") == [pytest.approx(15, abs=0.05)]
    assert "belong to no joint" in done.texts("warning")


def test_arguments_from_a_file(tmp_path, joints):
    output = tmp_path / "결과 é.gpkg"
    (tmp_path / "arguments").write_text(f"--joints\n{joints}\n--output\n{output}\n", encoding="utf-8")
    succeed("assess", f"@{tmp_path / 'arguments'}")
    assert column(output, "joints", "joint_id") == ["J1"]


@pytest.mark.parametrize("name", ["a b#c", "50% & more", "what?", "it's [new]"])
def test_odd_folder_names(tmp_path, name):
    (folder := tmp_path / name).mkdir()
    shutil.copy(measured(tmp_path, joint(1)), folder / "in.gpkg")
    succeed("assess", "--joints", folder / "in.gpkg", "--output", folder / f"{name}.gpkg")
    assert column(shutil.copy(folder / f"{name}.gpkg", tmp_path / "plain.gpkg"), "joints", "joint_id") == ["J1"]
