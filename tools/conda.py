"""Run micromamba, mamba or conda with the given arguments, fetching micromamba when none is on PATH."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

FETCHED = Path(__file__).resolve().parents[1] / ".env-micromamba"
FETCH = """
import asyncio, sys, rattler
async def fetch():
    records = await rattler.solve(["conda-forge"], ["micromamba"], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, sys.argv[1], show_progress=False)
asyncio.run(fetch())
"""


def fetch_micromamba() -> str:
    program = FETCHED / "bin" / "micromamba"
    if not program.exists():
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run(
                [sys.executable, "-m", "pip", "install", "--quiet", "--target", folder, "py-rattler"], check=True
            )
            subprocess.run([sys.executable, "-c", FETCH, FETCHED], cwd=folder, check=True)
    return str(program)


if __name__ == "__main__":
    manager = next(filter(None, map(shutil.which, ["micromamba", "mamba", "conda"])), None) or fetch_micromamba()
    os.execv(manager, [manager, *sys.argv[1:]])
