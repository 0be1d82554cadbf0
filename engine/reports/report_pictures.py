"""Pictures of a joint for the report: its whole length, and a close-up of its narrowest place."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from operator import itemgetter
from pathlib import Path

import cv2
import numpy
import shapely
from affine import Affine
from pyproj import CRS, Transformer

from ...display.legend import Row
from ..errors import JointGapError
from ..geometry.ground import transformed
from ..rasters.imagery import picture
from ..rasters.mosaic import Mosaic, describe, join

OVERVIEW_PX, CLOSE_UP_PX = 900, 280
MARGIN_MM = 120
JPEG_QUALITY = 70  # keeps a report of 1,000 joints small enough to open


@dataclass(frozen=True)
class Picture:
    """A JPEG in base64, and what to draw over it as lists of SVG points."""

    jpeg: str
    width: int
    height: int
    outlines: list[str]
    lines: list[str]
    ring: tuple[float, float] | None = None


@dataclass(frozen=True)
class Pictures:
    image: str = ""
    overview: Picture | None = None
    close_up: Picture | None = None
    missing: str = ""
    """Why there are none."""


class Photographer:
    """Finds each joint's imagery and takes its pictures."""

    def __init__(
        self,
        image_paths: Sequence[Path],
        joints: Sequence[Row],
        crs: CRS | None,
        strips: Mapping[str, tuple[float, float]],
    ) -> None:
        """`strips` gives the pixel sizes of the images that have no georeferencing."""
        self._crs = crs
        self._found = {
            image: _whereabouts(Path(image), image_paths) for image in {joint["image"] for joint in joints} - {None}
        }
        self._dates = {self._found.get(joint["image"]): joint["survey_date"] for joint in joints}
        self._paths = list(dict.fromkeys([*image_paths, *sorted(self._found.values())]))
        sizes = {self._found.get(image): size for image, size in strips.items()}
        self._describe = cache(lambda path: describe(path, sizes.get(path)))

    def take(self, joint: Row, lines: Sequence[Row], stations: Sequence[Row]) -> Pictures:
        if joint["image"] is None or not joint["geometry"]:
            return Pictures()
        path = self._found[joint["image"]]
        try:
            mosaic = self._mosaic(path, joint)
            shapes = [self._on(mosaic, line) for line in sorted(lines, key=itemgetter("gap_mm"))]
            start = self._on(mosaic, min(stations, key=itemgetter("station_m"))) if stations else None
            overview = _overview(mosaic, self._on(mosaic, joint), shapes, start)
            close_up = _drawn(*picture(mosaic, shapes[0], MARGIN_MM, CLOSE_UP_PX), [], shapes[:1]) if shapes else None
        except JointGapError:
            return Pictures(missing=f"{path.name} could not be read when this report was made")
        return Pictures(path.name, overview, close_up)

    def _mosaic(self, path: Path, joint: Row) -> Mosaic:
        """The joint's own image, and the tiles of the same survey that hold the rest of it."""
        own, date = self._describe(path), joint["survey_date"]
        device, tiles = self._on(own, joint), [own]
        if own.crs and not own.extent.contains(device):
            for other in self._paths:
                with suppress(JointGapError):
                    tile = self._describe(other)
                    if other != path and self._dates.get(other, date) == date and tile.extent.intersects(device):
                        tiles.append(tile)
        return join(tiles)[0]

    def _on(self, mosaic: Mosaic, row: Row) -> shapely.Geometry:
        if self._crs is None or mosaic.crs is None:
            return row["geometry"]
        return shapely.transform(
            row["geometry"], _transformer(self._crs, mosaic.crs.to_wkt()).transform, interleaved=False
        )


def _whereabouts(image: Path, paths: Sequence[Path]) -> Path:
    """A moved image is known by its name, if no other has that."""
    namesakes = [] if image.exists() else [path for path in paths if path.name == image.name]
    return namesakes[0] if len(namesakes) == 1 else image


@cache
def _transformer(source: CRS, target: str) -> Transformer:
    return Transformer.from_crs(source, target, always_xy=True)


def _overview(
    mosaic: Mosaic, device: shapely.Geometry, lines: Sequence[shapely.Geometry], start: shapely.Geometry | None
) -> Picture:
    """The whole joint, turned so that `start`, its first station, is on the left as in the profile."""
    pixels, to_picture = picture(mosaic, device, MARGIN_MM, OVERVIEW_PX)
    height, width = pixels.shape[:2]
    if start is not None and (to_picture @ start.centroid.coords[0])[0] > width / 2:
        pixels, to_picture = pixels[::-1, ::-1], Affine(-1, 0, width, 0, -1, height) @ to_picture
    drawn = _drawn(pixels, to_picture, shapely.get_exterior_ring(shapely.get_parts(device)), lines)
    return replace(drawn, ring=to_picture @ lines[0].centroid.coords[0]) if lines else drawn


def _drawn(
    pixels: numpy.ndarray, to_picture: Affine, outlines: Sequence[shapely.Geometry], lines: Sequence[shapely.Geometry]
) -> Picture:
    def points(geometry: shapely.Geometry) -> str:
        moved = transformed(geometry, to_picture).simplify(0.3)
        return " ".join(f"{x:.1f},{y:.1f}" for x, y in shapely.get_coordinates(moved))

    _, jpeg = cv2.imencode(".jpg", pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
    height, width = pixels.shape[:2]
    return Picture(b64encode(jpeg.tobytes()).decode(), width, height, [*map(points, outlines)], [*map(points, lines)])
