"""Write the ZIP that QGIS installs: the tracked files that users need, in one folder named jointgap."""

import subprocess
import sys
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

REPOSITORY = Path(__file__).resolve().parents[1]
FOR_DEVELOPERS = (".*", "Makefile", "benchmarks", "environment.yml", "tests", "tools")


def build_zip(destination: Path) -> None:
    command = ["git", "ls-files", "-z", "--", *(f":(exclude){name}" for name in FOR_DEVELOPERS)]
    names = subprocess.check_output(command, cwd=REPOSITORY, encoding="utf-8").split("\0")[:-1]
    destination.parent.mkdir(parents=True, exist_ok=True)
    with ZipFile(destination, "w", ZIP_DEFLATED) as archive:
        for name in names:
            archive.write(REPOSITORY / name, f"jointgap/{name}")
    print(f"{destination}: {len(names)} files, {destination.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    build_zip(Path(sys.argv[1]))
