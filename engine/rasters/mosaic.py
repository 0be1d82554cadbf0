"""Where imagery lies: one file, or tiles that share a pixel grid. No pixel is read here."""

from __future__ import annotations

import math
import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import rasterio
import shapely
from affine import Affine
from rasterio.crs import CRS
from rasterio.errors import NotGeoreferencedWarning, RasterioError

from ..errors import JointGapError
from ..geometry.ground import Ground, transformed

IMAGE_SUFFIXES = frozenset({".tif", ".tiff", ".vrt", ".jp2", ".jpg", ".jpeg", ".png"})
MODEL_TAG, PIXEL_TAG = "JOINTGAP_MODEL", "JOINTGAP_PIXEL_MM"  # on a probability raster; the size is its imagery's
MOST_PIXELS = 10**13  # 40 square kilometres at 2 mm
_FINEST_MM = 0.05
_GRID_TOLERANCE_PX = 0.02


@dataclass(frozen=True)
class Tile:
    path: Path
    column: int
    row: int
    width: int
    height: int

    @property
    def box(self) -> shapely.Polygon:
        return shapely.box(self.column, self.row, self.column + self.width, self.row + self.height)


@dataclass(frozen=True)
class Mosaic:
    tiles: tuple[Tile, ...]
    transform: Affine
    crs: CRS | None
    """None for a strip with no georeferencing, whose map is in metres."""
    bands: tuple[str, ...]
    """The role and data type of each band."""

    @property
    def paths(self) -> tuple[Path, ...]:
        return tuple(tile.path for tile in self.tiles)

    @cached_property
    def width(self) -> int:
        return max(tile.column + tile.width for tile in self.tiles)

    @cached_property
    def height(self) -> int:
        return max(tile.row + tile.height for tile in self.tiles)

    @cached_property
    def ground(self) -> Ground:
        return Ground.at(self.crs, *self.transform @ (self.width / 2, self.height / 2))

    @cached_property
    def pixel_sides_mm(self) -> tuple[float, float]:
        """Ground length of a step of one column, and of one row."""
        column, row, _ = (self.ground.from_map @ self.transform).column_vectors
        return math.hypot(*column), math.hypot(*row)

    @property
    def pixel_mm(self) -> float:
        return round(max(self.pixel_sides_mm), 2)

    @property
    def extent(self) -> shapely.Geometry:
        return transformed(shapely.union_all([tile.box for tile in self.tiles]), self.transform)

    def path_at(self, geometry: shapely.Geometry) -> Path:
        """The file that holds most of a polygon."""
        in_pixels = shapely.make_valid(transformed(geometry, ~self.transform))
        return max(self.tiles, key=lambda tile: tile.box.intersection(in_pixels).area).path


def open_raster(path: Path) -> rasterio.DatasetReader:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", NotGeoreferencedWarning)
            return rasterio.open(path)
    except RasterioError as error:
        if not path.exists():
            raise JointGapError(f"The image {path} does not exist; check the path.") from error
        raise JointGapError(f"{path} is damaged or is not an image; export it again as a GeoTIFF.") from error


def describe(path: Path, pixel_size_mm: tuple[float, float] | None = None) -> Mosaic:
    """Read a file's header. `pixel_size_mm` (per column, per row) stands in for georeferencing."""
    with open_raster(path) as dataset:
        width, height, transform, crs = dataset.width, dataset.height, dataset.transform, dataset.crs
        bands = tuple(f"{role.name} {kind}" for role, kind in zip(dataset.colorinterp, dataset.dtypes, strict=True))
        crs = crs or _sidecar_crs(path)
        is_placed = (crs and not transform.is_identity) or PIXEL_TAG in dataset.tags()
        if not dataset.count:
            raise JointGapError(f"{path} holds no image of its own; export the one that you want as a GeoTIFF.")
    if width * height > MOST_PIXELS:
        raise JointGapError(
            f"{path} claims {width} by {height} pixels, past the limit of {MOST_PIXELS:.0e}; cut it into tiles."
        )
    if not is_placed:
        if pixel_size_mm is None:
            raise JointGapError(
                f"{path} has no {'position' if crs else 'CRS'} and no pixel size; georeference it, "
                "or give its pixel sizes in the survey table."
            )
        crs, transform = None, Affine.scale(pixel_size_mm[0] / 1000, -pixel_size_mm[1] / 1000)
    mosaic = Mosaic((Tile(path, 0, 0, width, height),), transform, crs, bands)
    if not all(_FINEST_MM <= side_mm < math.inf for side_mm in mosaic.pixel_sides_mm):
        raise JointGapError(f"The coordinates of {path} do not fit its CRS; assign the CRS that it was made in.")
    return mosaic


def _sidecar_crs(path: Path) -> CRS | None:
    """GDAL reads a picture's world file, but not the .prj that usually comes with it."""
    try:
        return CRS.from_wkt(
            Path(path).with_suffix(".prj").read_text(encoding="utf-8-sig"), morph_from_esri_dialect=True
        )
    except (OSError, ValueError):
        return None


def join(mosaics: Sequence[Mosaic]) -> list[Mosaic]:
    """Make one mosaic of each set of touching tiles that share a pixel grid; the rest come back as they are."""
    leader = list(range(len(mosaics)))

    def leader_of(index: int) -> int:
        while leader[index] != index:
            index = leader[index]
        return index

    reach = [mosaic.extent.buffer(math.sqrt(abs(mosaic.transform.determinant)) / 2) for mosaic in mosaics]
    for one, other in shapely.STRtree(reach).query(np.array(reach, object), "intersects").T:
        if one < other and _are_tiles(mosaics[one], mosaics[other]):
            leader[leader_of(other)] = leader_of(one)
    groups = defaultdict(list)
    for index, mosaic in enumerate(mosaics):
        groups[leader_of(index)].append(mosaic)
    return [group[0] if len(group) == 1 else _merged(group) for group in groups.values()]


def _are_tiles(one: Mosaic, other: Mosaic) -> bool:
    if one.crs is None or (one.crs, one.bands) != (other.crs, other.bands):
        return False
    if (one.extent & other.extent).area > min(one.extent.area, other.extent.area) / 2:  # two flights, not two tiles
        return False
    to_one = ~one.transform @ other.transform
    corners = np.array([(0, 0), (other.width, 0), (0, other.height)])
    moves = np.array([to_one @ tuple(corner) for corner in corners]) - corners
    return bool(np.abs(moves - np.rint(moves[0])).max() < _GRID_TOLERANCE_PX)


def _merged(group: list[Mosaic]) -> Mosaic:
    first = group[0]
    corners = np.rint([~first.transform @ mosaic.transform @ (0, 0) for mosaic in group]).astype(int)
    origin = corners.min(axis=0)
    tiles = tuple(
        replace(tile, column=tile.column + column, row=tile.row + row)
        for mosaic, (column, row) in zip(group, (corners - origin).tolist(), strict=True)
        for tile in mosaic.tiles
    )
    return Mosaic(tiles, first.transform @ Affine.translation(*origin.tolist()), first.crs, first.bands)
