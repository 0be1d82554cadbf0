"""From the ZIP to measured gaps, in a QGIS that has none of the engine's packages."""

from zipfile import ZipFile

import pytest


def files_in(folder):
    return {path for path in folder.rglob("*") if "__pycache__" not in path.parts}


@pytest.mark.parametrize("version", ["3.40", "3.44"])
def test_install_set_up_and_measure(version, repository, plugin_zip, run, check_sample, tmp_path):
    qgis = repository / f".env-qgis-{version}"
    if not qgis.is_dir():
        pytest.skip("`make test-install` builds the stock QGIS")
    (packages,) = {path.resolve() for path in qgis.glob("lib/python3.*/site-packages")}
    before = files_in(packages)
    assert packages / "onnxruntime" not in before

    def in_qgis(*command, profile="Zoë 한글", **options):
        config = str(tmp_path / profile)
        return run(repository / "tools/in-env", qgis, *command, cwd=tmp_path, QGIS_CUSTOM_CONFIG_PATH=config, **options)

    def install(profile="Zoë 한글"):
        with ZipFile(plugin_zip) as archive:
            archive.extractall(tmp_path / profile / "profiles/default/python/plugins")
        in_qgis("qgis_process", "plugins", "enable", "jointgap", profile=profile)

    install()
    assert f"QGIS {version}." in in_qgis("qgis_process", "--version").stdout
    sample = tmp_path / "Zoë 한글/profiles/default/python/plugins/jointgap/sample"
    inputs = [f"IMAGERY={sample / 'deck.tif'}", f"BRIDGES={sample / 'bridges.gpkg'}"]
    measure = ["qgis_process", "run", "jointgap:measure", "--", *inputs]
    refusal = in_qgis(*measure, "OUTPUT=early.gpkg", "JOINTS=early.gpkg", check=False)
    assert refusal.returncode
    assert "Plugins > JointGap > Set up" in refusal.stdout + refusal.stderr

    assert "Successfully installed" in in_qgis("qgis_process", "run", "jointgap:setup").stdout
    in_qgis(*measure, "OUTPUT=result.gpkg", "JOINTS=result.gpkg", "REPORT=report.html")
    check_sample(tmp_path / "result.gpkg")
    assert files_in(packages) == before
    assert "Successfully installed" not in in_qgis("qgis_process", "run", "jointgap:setup").stdout

    # A second profile is told to use the first one's Python, and remembers it.
    install("other")
    python = tmp_path / "Zoë 한글/profiles/default/jointgap/environment/bin/python"
    in_qgis("qgis_process", "run", "jointgap:setup", "--", f"PYTHON={python}", profile="other")
    in_qgis(*measure, "OUTPUT=other.gpkg", "JOINTS=other.gpkg", profile="other")
    check_sample(tmp_path / "other.gpkg")
    assert not (tmp_path / "other/profiles/default/jointgap").exists()
