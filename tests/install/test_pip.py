import subprocess
import sys

import pytest


def from_wheel(repository, folder):
    """Built from a source distribution of a clone, so that it holds only what was committed and declared."""
    subprocess.run(["git", "clone", "--quiet", repository, folder / "clone"], check=True)
    subprocess.run([sys.executable, "-m", "build", "--outdir", folder / "dist", folder / "clone"], check=True)
    return next((folder / "dist").glob("*.whl"))


def from_git(repository, folder):
    return f"git+{repository.as_uri()}"


@pytest.mark.parametrize("source", [from_wheel, from_git])
def test_pip_installs_a_command_that_measures(source, repository, sample, run, check_sample, tmp_path):
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    run("venv/bin/pip", "install", "--no-compile", source(repository, tmp_path), cwd=tmp_path)
    inputs = [sample / "deck.tif", "--bridges", sample / "bridges.gpkg"]
    run("venv/bin/jointgap", "measure", *inputs, "--output", "result.gpkg", "--report", "report.html", cwd=tmp_path)
    check_sample(tmp_path / "result.gpkg")
    assert "data:image/jpeg" in (tmp_path / "report.html").read_text("utf-8")
