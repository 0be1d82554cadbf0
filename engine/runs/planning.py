"""From the images that the user named to units of work."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import shapely
from pyproj import CRS

from ..assets.inventory import Inventory
from ..errors import JointGapError
from ..geometry.crs import reproject, widen
from ..geometry.ground import transformed
from ..joint import is_too_coarse
from ..rasters.mosaic import IMAGE_SUFFIXES, Mosaic, describe, join
from ..records import Sight
from ..tables.survey_table import pixel_size_mm

_ELEVATION_MODEL = re.compile(r"(^|_)d[ste]m(_\d+)*$", re.IGNORECASE)  # as Pix4D and OpenDroneMap name them


@dataclass(frozen=True, eq=False)
class Task:
    """One mosaic, and where to look in it."""

    mosaic: Mosaic
    crs: CRS | None
    survey: dict[str, Any]
    near: shapely.Geometry | None
    decks: tuple[shapely.Geometry, ...]

    @property
    def area(self) -> shapely.Geometry:
        return self.mosaic.extent if self.near is None else self.mosaic.extent & self.near

    @property
    def is_too_coarse(self) -> bool:
        return is_too_coarse(self.mosaic.pixel_mm)

    @property
    def pixels(self) -> float:
        """A measure of the work."""
        return 1 + self.area.area / abs(self.mosaic.transform.determinant)

    def on(self, paths: Iterable[Path]) -> list[Task]:
        """The same work on some of the tiles."""
        return [replace(self, mosaic=mosaic) for mosaic in join([describe(path) for path in paths])]

    def sight(self, seen: shapely.Geometry | None) -> Sight:
        """What became of the task, given the area that it saw, or None if it failed."""
        area = self.area if seen is None else seen
        if self.is_too_coarse:
            return Sight("too_coarse", area, self.crs, self.survey)
        return Sight("failed" if seen is None else "seen", area, self.crs, self.survey)


def list_images(inputs: Iterable[Path | str]) -> list[Path]:
    """The files named, and the images in the folders named and below them; each once."""
    paths: list[Path] = []
    for path in (Path(item).absolute() for item in inputs):
        if not path.is_dir():
            paths.append(path)
            continue
        below = (file for file in sorted(path.rglob("*")) if file.suffix.lower() in IMAGE_SUFFIXES and file.is_file())
        shown = (file for file in below if not any(part.startswith(".") for part in file.relative_to(path).parts))
        found = [file for file in shown if not _ELEVATION_MODEL.search(file.stem)]
        if not found:
            raise JointGapError(f"{path} holds no image: give a folder of {', '.join(sorted(IMAGE_SUFFIXES))} files.")
        paths += found
    return list({path.resolve(): path for path in paths}.values())


def plan(paths: Sequence[Path], inventory: Inventory) -> tuple[list[Task], dict[Path, str]]:
    """The tasks, which can all be brought into the first one's CRS, and why the other images cannot be used."""
    inventory.surveys.check(paths)
    by_survey, failures = defaultdict(list), {}
    common = inventory.bridges.layer.crs if inventory.bridges else None
    for path in paths:
        survey = inventory.survey_of(path)
        try:
            mosaic = describe(path, pixel_size_mm(survey))
            if crs := _crs_of(mosaic):
                _check_related(mosaic, crs, common := common or crs)
        except JointGapError as error:
            failures[path] = str(error)
        else:
            by_survey[tuple(survey.items())].append(mosaic)
    tasks = [
        _task_for(mosaic, dict(survey), inventory) for survey, tiles in by_survey.items() for mosaic in join(tiles)
    ]
    return [part for task in tasks for part in _by_site(task)], failures


def plan_one(path: Path, inventory: Inventory) -> Task:
    tasks, failures = plan([path.absolute()], inventory)
    if failures:
        raise JointGapError(*failures.values())
    return tasks[0]


def _task_for(mosaic: Mosaic, survey: dict[str, Any], inventory: Inventory) -> Task:
    """Look near the bridges. All of an image is searched if no bridge is near it, or one whose extent is unknown."""
    crs = _crs_of(mosaic)
    nearby = inventory.bridges.near(mosaic.extent, crs) if inventory.bridges and crs else []
    decks = tuple(near.shape for near in nearby if near.dimension)
    if not nearby or len(decks) < len(nearby):
        return Task(mosaic, crs, survey, None, decks)
    areas = [widen(near.shape, crs, max(near.reach_m, 1)) for near in nearby]
    return Task(mosaic, crs, survey, shapely.union_all(areas), decks)


def _by_site(task: Task) -> list[Task]:
    """Tiles along a whole road become a task for each bridge, which can be resumed, shared out and fail alone."""
    sites, mosaic = shapely.get_parts(task.near), task.mosaic
    if len(sites) < 2 or len(mosaic.tiles) < 2:
        return [task]
    tiles = shapely.STRtree([transformed(tile.box, mosaic.transform) for tile in mosaic.tiles])
    return [
        part
        for site in sites
        for part in replace(task, near=site, decks=tuple(deck for deck in task.decks if site.intersects(deck))).on(
            mosaic.tiles[index].path for index in sorted(tiles.query(site, "intersects"))
        )
    ]


def _crs_of(mosaic: Mosaic) -> CRS | None:
    return CRS(mosaic.crs.to_wkt(version="WKT2_2019")).to_2d() if mosaic.crs else None


def _check_related(mosaic: Mosaic, crs: CRS, other: CRS) -> None:
    try:
        reproject(mosaic.extent, crs, other)
    except JointGapError as error:
        raise JointGapError(f"{mosaic.paths[0]} cannot be placed. {error}") from error
