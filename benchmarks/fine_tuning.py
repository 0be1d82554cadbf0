"""Fine-tune on a look that the shipped model has never seen: python -m jointgap.benchmarks.fine_tuning"""

from __future__ import annotations

import json
import tempfile
import time
from pathlib import Path

import geopandas
import numpy as np
import rasterio
import shapely

from ..cli import main
from ..models.render.surfaces import Photographs
from ..models.scenes import CRS, write_scene

_SEEDS = range(3001, 3049)


def write_survey(folder: Path) -> None:
    """Rendered joints in the false colours of a thermal camera, with their labels."""
    grey = np.linspace(0, 1, 256)
    palette = (255 * np.clip(1.5 - np.abs(4 * grey - np.array([[3], [2], [1]])), 0, 1)).astype(np.uint8)
    joints = []
    for seed in _SEEDS:
        write_scene(folder, seed, Photographs())
    for path in sorted(folder.glob("*.tif")):
        joints += json.loads(path.with_suffix(".json").read_text())["joints"]
        with rasterio.open(path, "r+") as image:
            image.write(palette[:, 255 - image.read(2)])
    for layer, name in (("joints", "device"), ("gaps", "gaps")):
        shapes = shapely.from_wkt([joint[name] for joint in joints])
        geopandas.GeoDataFrame(geometry=shapes, crs=CRS).to_file(folder / "labels.gpkg", layer=layer)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        write_survey(Path(name))
        start, labels = time.perf_counter(), f"{name}/labels.gpkg"
        main(["train", name, "--joints", labels, "--gaps", labels, "--output", f"{name}/tuned.onnx"])
        print(f"{time.perf_counter() - start:.0f} s")
