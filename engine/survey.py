"""From a mosaic to the outlines of its joints."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import shapely

from .joint import Outline
from .model import Model
from .mosaic import Mosaic
from .segment import probability_grid, segment
from .vectorize import vectorize


def find_outlines(
    mosaic: Mosaic,
    model: Model,
    *,
    near: shapely.Geometry | None = None,
    decks: Sequence[shapely.Geometry] = (),
    progress: Callable[[float], None] = lambda _: None,
) -> tuple[list[Outline], shapely.Geometry]:
    """The outlines, and the area that was seen. Going through the file makes these the chained steps' numbers."""
    with TemporaryDirectory(prefix="jointgap-") as folder:
        path = Path(folder) / "probability.tif"
        seen = segment(mosaic, model, path, near=near, progress=lambda done: progress(0.85 * done))
        outlines = vectorize(probability_grid(mosaic, path), mosaic, decks=decks)
    progress(1.0)
    return outlines, seen
