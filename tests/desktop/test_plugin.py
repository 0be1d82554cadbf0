"""The plugin in a real desktop QGIS, which runs `drive` at start-up."""

import json
import os
import subprocess

SETTINGS = """
[PythonPlugins]
jointgap=true
[core]
NewsFeed\\httpsfeedqgisorg\\disabled=true
[fonts]
downloadMissingFonts=false
[plugin-manager]
automatically-check-for-updates=false
"""


def test_try_the_sample_review_it_unload_and_reload(repository, sample, tmp_path):
    profile = tmp_path / "profiles" / "default"
    (profile / "QGIS").mkdir(parents=True)
    (profile / "QGIS" / "QGIS3.ini").write_text(SETTINGS)
    (profile / "python" / "plugins").mkdir(parents=True)
    (profile / "python" / "plugins" / "jointgap").symlink_to(repository)
    variables = {
        name: value for name, value in os.environ.items() if not name.endswith(("_CONFIG_PATH", "_OPTIONS_PATH"))
    }
    variables |= {"QT_QPA_PLATFORM": "offscreen", "DISPLAY": ""}  # QGIS only asks whether the variable exists
    script = repository / "tests" / "desktop" / "drive_desktop.py"
    command = ["qgis", "--nologo", "--noversioncheck", "--profiles-path", tmp_path, "--code", script]
    done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    seen = json.loads((tmp_path / "seen.json").read_text())
    assert seen == {
        "joints listed": len(json.loads((sample / "truth.json").read_bytes())["joints"]),
        "forecast": True,
        "on the bridge": 4.5,
        "unloaded": {"menus": 0, "panels": 0, "provider": False},
        "reloaded": {"menus": 1, "panels": 1, "provider": True},
        "decision": "corrected",
    }
