import configparser
import sys
from zipfile import ZipFile

import tomllib


def test_the_zip_is_what_the_plugin_repository_takes(plugin_zip, repository):
    with ZipFile(plugin_zip) as archive:
        names = archive.namelist()
        metadata = configparser.ConfigParser()
        metadata.read_string(archive.read("jointgap/metadata.txt").decode())
    assert plugin_zip.stat().st_size < 25_000_000
    assert {name.split("/")[0] for name in names} == {"jointgap"}
    assert {"jointgap/__init__.py", "jointgap/LICENSE", f"jointgap/{metadata['general']['icon']}"} <= set(names)
    assert {"jointgap/models/jointgap.onnx", "jointgap/models/gauge.onnx"} <= set(names)
    assert not [name for name in names if "/tests/" in name or "/test_" in name or "/." in name]
    project = tomllib.loads((repository / "pyproject.toml").read_text("utf-8"))["project"]
    assert metadata["general"]["version"] == project["version"]


def test_the_zip_passes_bandit(plugin_zip, run, tmp_path):
    with ZipFile(plugin_zip) as archive:
        archive.extractall(tmp_path)
    report = run(sys.executable, "-m", "bandit", "--recursive", "jointgap", cwd=tmp_path).stdout
    assert "No issues identified" in report
    assert "Files skipped (0)" in report
