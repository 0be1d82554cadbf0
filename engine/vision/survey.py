"""From a mosaic to the outlines of its joints."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import shapely

from ..joint import Outline
from ..rasters.mosaic import Mosaic
from ..rasters.probability import as_mask
from .model import Model
from .segment import segment
from .vectorize import vectorize


def find_outlines(
    mosaic: Mosaic,
    model: Model,
    *,
    near: shapely.Geometry | None = None,
    decks: Sequence[shapely.Geometry] = (),
    progress: Callable[[float], None] = lambda _: None,
) -> tuple[list[Outline], shapely.Geometry]:
    """The outlines, and the area that was seen. Going through the raster makes these the chained steps' numbers."""
    geotiff, seen = segment(mosaic, model, near=near, progress=lambda done: progress(0.85 * done))
    with as_mask(geotiff) as mask:
        outlines = vectorize(mask, mosaic, decks=decks)
    progress(1.0)
    return outlines, seen
