"""JointGap from Python, outside QGIS."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from geopandas import GeoDataFrame
from pandas import DataFrame

from .commands.reporters import ConsoleReporter
from .engine.errors import JointGapError
from .engine.reporter import Reporter
from .engine.runs.pipeline import run_survey
from .engine.settings import Settings
from .engine.tables.frames import as_frame, as_layer

__all__ = ["JointGapError", "Result", "measure"]


@dataclass(frozen=True)
class Result:
    """The five layers of a survey, as docs/data-dictionary.md describes them."""

    joints: GeoDataFrame
    gaps: GeoDataFrame
    gap_lines: GeoDataFrame
    gap_profile: GeoDataFrame
    bridges: GeoDataFrame
    failures: dict[Path, str]
    """Why each image that could not be used was left out."""


def measure(
    images: Path | str | Iterable[Path | str],
    bridges: GeoDataFrame | Path | str | None = None,
    *,
    output: Path | str | None = None,
    report: Path | str | None = None,
    scheduler: str | None = None,
    progress: bool = False,
    **settings: Any,
) -> Result:
    """Measure the joints in images or folders of them.

    The keywords are the options of `jointgap measure`, such as `id_field`, `register`, `date` and `temperature`.
    `bridges`, `register` and `surveys` may be data frames. Raises `JointGapError` for input that cannot be used;
    an image that fails among others is listed in `Result.failures` and logged.
    """
    given: dict[str, Any] = {
        name: as_layer(name, value) if isinstance(value, DataFrame) else value
        for name, value in {"bridges": bridges, **settings}.items()
    }
    with closing(ConsoleReporter() if progress else Reporter()) as reporter:
        results = run_survey(
            [images] if isinstance(images, str | Path) else images,
            Settings(**given),
            reporter,
            output=Path(output) if output else None,
            report=Path(report) if report else None,
            scheduler=scheduler,
        )
    return Result(**{name: as_frame(layer) for name, layer in results.layers.items()}, failures=results.failures)
