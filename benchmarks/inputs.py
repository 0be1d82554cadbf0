"""A long deck and a large inventory to time on: python -m jointgap.benchmarks.inputs FOLDER"""

from __future__ import annotations

import sys
from pathlib import Path

import geopandas
import numpy as np
import rasterio
import shapely
from rasterio.enums import Resampling
from rasterio.windows import Window

SAMPLE = Path(__file__).parents[1] / "sample"
_PIECE_PX, _PIECES_IN_SPAN, _SPANS = 512, 26, 5
_ROAD = slice(128, 1280)  # the sample's rows between the kerbs


def write_deck(folder: Path) -> None:
    """The sample, widened to 11 m and drawn out to 200 m, with a joint every 40 m."""
    with rasterio.open(SAMPLE / "deck.tif") as sample:
        pixels, profile = sample.read(), sample.profile
    road = pixels[:, _ROAD]
    pixels = np.concatenate([pixels[:, : _ROAD.stop], road[:, ::-1], pixels[:, _ROAD.start :]], axis=1)
    pieces = np.split(pixels, pixels.shape[2] // _PIECE_PX, axis=2)
    profile |= {"width": _SPANS * _PIECES_IN_SPAN * _PIECE_PX, "height": pixels.shape[1]}
    with rasterio.open(folder / "deck.tif", "w", **profile) as deck:
        for index in range(_SPANS * _PIECES_IN_SPAN):
            span, place = divmod(index, _PIECES_IN_SPAN)
            piece = pieces[1 + 3 * (span % 3)] if place == 1 else pieces[0]
            deck.write(piece, window=Window(index * _PIECE_PX, 0, _PIECE_PX, pixels.shape[1]))
        deck.build_overviews([2, 4, 8, 16], Resampling.average)
        outline = shapely.box(*deck.bounds)
    _write_bridges(folder / "bridges.gpkg", [outline], profile["crs"])


def write_inventory(deck: Path, destination: Path, count: int = 100_000) -> None:
    """The deck's bridge among many that were not flown."""
    flown = geopandas.read_file(deck / "bridges.gpkg")
    x, y = np.random.default_rng(0).uniform(1000, 90_000, (2, count - 1)) + flown.total_bounds[:2, None]
    _write_bridges(destination, [flown.geometry[0], *shapely.box(x, y, x + 60, y + 12)], flown.crs)


def _write_bridges(path: Path, outlines: list[shapely.Polygon], crs: object) -> None:
    ids = [f"{index:06d}" for index in range(len(outlines))]
    geopandas.GeoDataFrame({"bridge_id": ids}, geometry=outlines, crs=crs).to_file(path, layer="bridges")


if __name__ == "__main__":
    write_deck(Path(sys.argv[1]))
    write_inventory(SAMPLE, Path(sys.argv[1]) / "inventory.gpkg")
