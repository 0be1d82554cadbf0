"""Many images: progress, stopping, resuming, and a cluster on loopback."""

import os
import re
import signal
import socket

import pytest
import rasterio

from jointgap.schema import EXIT_PARTIAL, Message

from .helpers import column, cut, deck, refusal, rows, run, save, start, succeed


def fleet(sample, folder, count):
    """Small images of one joint each, 100 m apart, with a bridge for each."""
    for number in range(count):
        north = -0.4 - 0.009 * number
        cut(sample, folder / "images" / f"{number:03}.tif", 1.9, 2.7, north - 1.6, north, shift=(100 * number, 0))
    decks = [deck(100 * number, 100 * number + 14, -4, 0) for number in range(count)]
    return ["measure", folder / "images", "--bridges", save(folder / "bridges.gpkg", decks, id=range(count))]


def wait_for(process, finished):
    for line in process.stdout:
        if (done := re.match(r"(\d+) of", Message.decode(line).text)) and int(done[1]) >= finished:
            return
    pytest.fail("the run ended early")


def test_progress_only_advances_and_tells_the_time_left(tmp_path, sample, checkpoints):
    done = succeed(*fleet(sample, tmp_path, 3), "--output", tmp_path / "out.gpkg")
    fractions = [message.fraction for message in done.messages if message.kind == "progress"]
    assert fractions == sorted(fractions)
    assert fractions[-1] == pytest.approx(1)
    assert re.search(r"1 of 3 images, \d:\d\d:\d\d left", done.texts("progress"))
    assert not list(checkpoints.iterdir())


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_leaves_no_output_and_resumes(tmp_path, sample, checkpoints, how):
    words, output = fleet(sample, tmp_path, 12), tmp_path / "out.gpkg"
    before = set(tmp_path.iterdir())
    with start(*words, "--output", output) as process:
        wait_for(process, 3)
        process.send_signal(how)
    assert process.returncode != 0
    assert set(tmp_path.iterdir()) == before

    kept = len(list(checkpoints.glob("*.json")))
    resumed = succeed(*words, "--output", output)
    assert kept >= 3
    assert f"Resuming: {kept} of 12" in resumed.texts("info")
    assert resumed.texts("progress").startswith(f"{kept} of 12")
    assert not succeed(*words, "--output", tmp_path / "afresh.gpkg").texts("info")
    for layer in ("joints", "gap_profile", "bridges"):
        assert rows(output, layer) == rows(tmp_path / "afresh.gpkg", layer)


def test_nothing_is_reused_from_other_pixels_or_settings(tmp_path, sample, repository):
    words, output = fleet(sample, tmp_path, 3), tmp_path / "out.gpkg"
    words.insert(1, tmp_path / "absent.tif")  # a run with a failure keeps its checkpoints

    def resumed(*options):
        done = run(*words, *options, "--output", output)
        assert done.status == EXIT_PARTIAL
        return done.texts("info")

    assert not resumed("--temperature=5")
    assert "3 of 3" in resumed("--temperature=25")
    assert column(output, "joints", "temperature_c") == [25] * 3
    assert not resumed("--search-distance=4")
    (tmp_path / "mine.onnx").write_bytes((repository / "models" / "jointgap.onnx").read_bytes())
    assert not resumed("--model", tmp_path / "mine.onnx")
    with rasterio.open(tmp_path / "images" / "001.tif", "r+") as image:
        image.write(image.read() * 0 + 120)
    assert "2 of 3" in resumed()
    assert column(output, "bridges", "gap_count") == [1, 0, 1]


def test_200_images_on_a_cluster_that_loses_a_worker_give_the_local_rows(tmp_path, sample):
    distributed = pytest.importorskip("distributed")
    words = fleet(sample, tmp_path, 200)
    succeed(*words, "--output", tmp_path / "local.gpkg")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": tmp_path / "dask"}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        start(*words, "--scheduler", cluster.scheduler_address, "--output", tmp_path / "cluster.gpkg") as process,
    ):
        wait_for(process, 40)
        os.kill(cluster.workers[0].pid, signal.SIGKILL)
        process.communicate()
    assert process.returncode == 0
    assert all(column(tmp_path / "cluster.gpkg", "bridges", "gap_cover"))
    assert len(set(column(tmp_path / "cluster.gpkg", "joints", "gap_min_mm"))) > 20  # rows that can be told apart
    for layer in ("joints", "gaps", "gap_lines", "gap_profile", "bridges"):
        assert rows(tmp_path / "cluster.gpkg", layer) == rows(tmp_path / "local.gpkg", layer)


def test_a_scheduler_that_does_not_answer_is_named(tmp_path, sample, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("jointgap.engine.runs.fleet._CONNECT_TIMEOUT_S", 1)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        assert address in refusal(*fleet(sample, tmp_path, 1), "--scheduler", address, "--output", tmp_path / "a.gpkg")
