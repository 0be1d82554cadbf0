"""Small surveys drawn as polygons, and the command line run in this process."""

import io
import subprocess
import sys
from contextlib import redirect_stdout
from dataclasses import dataclass

import geopandas
import numpy as np
import pyogrio
import rasterio
import shapely
from affine import Affine
from shapely import affinity

from jointgap.cli import main
from jointgap.schema import Message

CRS = "EPSG:5186"
EAST, NORTH = 200_000, 500_000  # on the central meridian, where the grid's scale is 1

FORECAST = [
    "--temperature=10",
    "--temperature-of=deck",
    "--expansion-length=50",
    "--material=steel",
    "--hot=40",
    "--cold=-20",
]


@dataclass
class Run:
    status: int
    messages: list[Message]

    def texts(self, kind):
        return "\n".join(message.text for message in self.messages if message.kind == kind)


def run(*words):
    with redirect_stdout(io.StringIO()) as printed:
        status = main(["--messages", *map(str, words)])
    return Run(status, [Message.decode(line) for line in printed.getvalue().splitlines()])


def succeed(*words):
    done = run(*words)
    assert done.status == 0, done.texts("error")
    return done


def refusal(*words):
    done = run(*words)
    assert done.status == 1
    assert "\n" not in done.texts("error")
    return done.texts("error")


def rows(path, layer):
    return pyogrio.read_arrow(path, layer=layer, read_geometry=False)[1].to_pylist()


def column(path, layer, name):
    return [row[name] for row in rows(path, layer)]


def at(shape):
    """From metres on the site to the map."""
    return affinity.translate(shape, EAST, NORTH)


def deck(west=0, east=60, south=-5, north=5):
    return at(shapely.box(west, south, east, north))


def save(path, shapes, crs=CRS, layer=None, **columns):
    geopandas.GeoDataFrame(columns, geometry=list(shapes), crs=CRS).to_crs(crs).to_file(path, layer=layer)
    return path


def joint(x, y=0, gap_mm=40, length_m=8, skew_deg=0, **fields):
    """A single joint across a road that runs east."""

    def strip(width_mm):
        box = shapely.box(-width_mm / 2000, -length_m / 2, width_mm / 2000, length_m / 2)
        return at(affinity.translate(affinity.rotate(box, skew_deg, (0, 0)), x, y))

    return {"device": strip(gap_mm + 200), "opening": strip(gap_mm), "pixel_mm": 2.0, "gap_u95_mm": 1.0, **fields}


def measured(folder, *joints, options=(), name="measured"):
    """Draw the joints, as an analyst would, and measure them."""
    drawn, output = folder / f"{name}_drawn.gpkg", folder / f"{name}.gpkg"
    fields = {key for item in joints for key in item} - {"device", "opening"}
    columns = {key: [item.get(key) for item in joints] for key in fields}
    save(drawn, [item["device"] for item in joints], layer="joints", **columns)
    save(drawn, [item["opening"] for item in joints], layer="gaps", joint_id=[item.get("joint_id") for item in joints])
    succeed("gaplines", "--joints", drawn, "--gaps", drawn, "--output", output, *options)
    return output


def flown(path, west=-2, east=62, south=-7, north=7, pixel_m=0.008, blank_from=None):
    """An image of bare road, with no data east of `blank_from`."""
    pixels = np.full((round((north - south) / pixel_m), round((east - west) / pixel_m)), 120, np.uint8)
    if blank_from is not None:
        pixels[:, round((blank_from - west) / pixel_m) :] = 0
    grid = {"crs": CRS, "transform": Affine(pixel_m, 0, EAST + west, 0, -pixel_m, NORTH + north), "nodata": 0}
    size = {"height": pixels.shape[0], "width": pixels.shape[1], "count": 1, "dtype": "uint8"}
    with rasterio.open(path, "w", tiled=True, compress="packbits", **grid, **size) as image:
        image.write(pixels, 1)
    return path


def attached(folder, joints, bridges, *options):
    output = folder / "attached.gpkg"
    succeed("attach", "--joints", joints, "--bridges", bridges, "--output", output, *options)
    return output


def cut(sample, path, west=1.5, east=3.0, south=-4.224, north=0.0, *, shift=(0, 0), turned=False, georeferenced=True):
    """A piece of the sample deck, whose joints lie at 2.3, 6.9 and 11.5 m. `turned` makes the road run down."""
    with rasterio.open(sample / "deck.tif") as source:
        left, top, right, bottom = (round(metres / source.res[0]) for metres in (west, -north, east, -south))
        pixels = source.read(window=((top, bottom), (left, right)))
        transform = Affine.translation(*shift) @ source.transform @ Affine.translation(left, top)
    pixels = pixels.transpose(0, 2, 1) if turned else pixels
    grid = {"crs": CRS, "transform": transform} if georeferenced else {}
    path.parent.mkdir(exist_ok=True)
    with rasterio.open(
        path, "w", count=3, height=pixels.shape[1], width=pixels.shape[2], dtype="uint8", **grid
    ) as piece:
        piece.write(pixels)
    return path


def start(*words):
    """The command line in a process of its own."""
    command = [sys.executable, "-m", "jointgap", "--messages", *map(str, words)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
