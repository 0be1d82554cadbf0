import json
from types import SimpleNamespace

import pytest
import rasterio
import shapely

from jointgap.engine.geometry.gaps import measure_gaps
from jointgap.engine.rasters.mosaic import describe, join
from jointgap.engine.vision.model import load_model
from jointgap.engine.vision.survey import find_outlines


@pytest.fixture(scope="session")
def survey():
    """The readings of all joints in some image files, narrowest first."""

    def run(*paths, pixel_size_mm=None, model=None, **options):
        mosaics = join([describe(path, pixel_size_mm) for path in paths])
        found = [(o, m.crs) for m in mosaics for o in find_outlines(m, load_model(model), **options)[0]]
        return sorted((measure_gaps(*each) for each in found), key=lambda reading: reading.gap_min_mm or 0)

    return run


@pytest.fixture(scope="session")
def deck(sample):
    """The sample bridge: `pixels` in (band, row, column), `transform`, `crs`, and the true `joints`."""
    joints = json.loads((sample / "truth.json").read_text())["joints"]
    joints = [joint | {name: shapely.from_wkt(joint[name]) for name in ("device", "gaps")} for joint in joints]
    with rasterio.open(sample / "deck.tif") as image:
        return SimpleNamespace(pixels=image.read(), transform=image.transform, crs=image.crs, joints=joints)


@pytest.fixture
def write(tmp_path, deck):
    """Write pixels in (band, row, column), by default where the sample lies."""

    def run(pixels, name="image.tif", then=lambda image: None, **profile):
        count, height, width = pixels.shape
        profile = {"driver": "GTiff", "transform": deck.transform, "crs": deck.crs} | profile
        path = tmp_path / name
        with rasterio.open(path, "w", width=width, height=height, count=count, dtype=pixels.dtype, **profile) as image:
            image.write(pixels)
            then(image)
        return path

    return run
