"""Which ground the images show, found as `measure` finds it but without looking for joints."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from pyproj import CRS

from ...schema import COARSEST_LOCATABLE_MM
from ..assets.inventory import Inventory
from ..errors import JointGapError
from ..rasters.imagery import reading
from ..records import Sight
from ..vision.scout import scout
from .planning import list_images, plan


def look_over(
    images: Iterable[Path | str], inventory: Inventory, crs: CRS | None
) -> tuple[list[Sight], dict[Path, str]]:
    """The sights in one CRS, and why images cannot be used."""
    tasks, failures = plan(list_images(images), inventory)
    sights = [Sight("failed", None, None, inventory.survey_of(path)) for path in failures]
    for task in tasks:
        seen = None
        try:
            if task.mosaic.pixel_mm <= COARSEST_LOCATABLE_MM:
                with reading(task.mosaic) as reader:
                    _, seen = scout(reader, None, task.near, lambda _: None)
        except JointGapError as error:
            failures[task.mosaic.paths[0]] = str(error)
        sights.append(task.sight(seen))
    crs = crs or next((task.crs for task in tasks if task.crs), None)
    for sight in sights:
        sight.move_to(crs)
    for failure in failures.values():
        inventory.reporter.warning(failure)
    return sights, failures
