import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest


@pytest.fixture(scope="session")
def plugin_zip(repository, tmp_path_factory):
    path = tmp_path_factory.mktemp("dist") / "jointgap.zip"
    subprocess.run([sys.executable, "-S", repository / "tools" / "build_zip.py", path], check=True)
    return path


@pytest.fixture(scope="session")
def run():
    """Runs a command as a user would who has not activated the development environment."""
    ours = ("CONDA_", "GDAL_", "JOINTGAP_", "PROJ_", "PYTHON", "QGIS_", "QT_PLUGIN", "GEOTIFF_")
    clean = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    clean["PATH"] = os.pathsep.join(item for item in os.get_exec_path() if not item.startswith(sys.prefix))

    def run(*command, cwd, check=True, **variables):
        done = subprocess.run(command, cwd=cwd, env=clean | variables, capture_output=True, text=True)
        assert not (check and done.returncode), done.stdout[-3000:] + done.stderr[-3000:]
        return done

    return run


@pytest.fixture(scope="session")
def check_sample(sample):
    """Asserts that a GeoPackage holds the sample's true gaps."""
    truth = sorted(joint["gap_min_mm"] for joint in json.loads((sample / "truth.json").read_bytes())["joints"])

    def check_sample(result):
        with closing(sqlite3.connect(result)) as database:
            gaps = [gap for (gap,) in database.execute("SELECT gap_min_mm FROM joints ORDER BY 1")]
            (on_bridge,) = database.execute("SELECT min(gap_min_mm) FROM bridges").fetchone()
            (styles,) = database.execute("SELECT count(*) FROM layer_styles").fetchone()
        assert gaps == pytest.approx(truth, abs=2)
        assert on_bridge == gaps[0]
        assert styles >= 2

    return check_sample
