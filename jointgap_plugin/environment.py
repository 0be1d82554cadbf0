"""Which Python runs the engine."""

from __future__ import annotations

import os
import re
import site
import sys
from importlib import metadata
from pathlib import Path

from processing.core.ProcessingConfig import ProcessingConfig
from qgis.core import QgsApplication, QgsProcessingException

from .text import tr

PYTHON_VARIABLE = "JOINTGAP_PYTHON"
PYTHON_SETTING = "JOINTGAP_PYTHON"
PLUGIN_FOLDER = Path(__file__).parents[1]


def find_python() -> Path:
    """The first of: the variable, the provider's setting, the private environment, QGIS's own Python."""
    if named := os.environ.get(PYTHON_VARIABLE) or ProcessingConfig.getSetting(PYTHON_SETTING):
        if not Path(named).is_file():
            message = tr(
                "There is no Python at {path}: correct or clear the variable JOINTGAP_PYTHON and the setting "
                "under Settings > Options > Processing > Providers > JointGap."
            )
            raise QgsProcessingException(message.format(path=named))
        return Path(named)
    if (private := python_in(private_folder())).is_file():
        return private
    if _qgis_has(requirements("engine")):
        return qgis_python()
    raise QgsProcessingException(
        tr(
            "JointGap's engine is not installed yet: choose Plugins > JointGap > Set up and press Run, "
            "or run `qgis_process run jointgap:setup`."
        )
    )


def private_folder() -> Path:
    """Beside the plugins folder, so that the environment outlives an upgrade of the plugin."""
    return Path(QgsApplication.qgisSettingsDirPath(), "jointgap", "environment")


def python_in(environment: Path, platform: str = sys.platform) -> Path:
    return environment / ("Scripts/python.exe" if platform == "win32" else "bin/python")


def qgis_python(platform: str = sys.platform) -> Path:
    """Not `sys.executable`, which on Windows and macOS is QGIS itself."""
    name = "python.exe" if platform == "win32" else f"bin/python3.{sys.version_info.minor}"
    return Path(sys.exec_prefix, name)


def requirements(group: str) -> list[str]:
    return (PLUGIN_FOLDER / "requirements" / f"{group}.txt").read_text(encoding="utf-8").split()


def _qgis_has(wanted: list[str]) -> bool:
    """Reads metadata only, since importing the packages can crash QGIS, and only where `python -I` looks."""
    for requirement in wanted:
        name, least = requirement.split(">=")
        found = next(iter(metadata.distributions(name=name, path=site.getsitepackages())), None)
        if found is None or _release(found.version) < _release(least):
            return False
    return True


def _release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]
