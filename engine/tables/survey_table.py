"""The survey table: when each image was taken and how warm it was, and what places a line-scan strip."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..errors import JointGapError
from .layers import Layer
from .values import as_key

SURVEY_FIELDS = ("survey_date", "temperature_c", "temperature_of", "temperature_u95_c")
_STRIP_FIELDS = ("bridge_id", "pixel_along_mm", "pixel_across_mm", "road_along")


class SurveyTable:
    def __init__(self, layer: Layer | None = None) -> None:
        self.layer = layer
        self._by_name = defaultdict(list)
        if layer is not None:
            layer.require("image")
            for index, row in enumerate(layer.records(["image", *SURVEY_FIELDS, *_STRIP_FIELDS])):
                if parts := _parts(row.pop("image")):
                    given = {name: value for name, value in row.items() if value is not None}
                    self._by_name[parts[-1]].append((index, parts, given))

    def row_of(self, image: Path | str | None) -> dict[str, Any] | None:
        """The values for an image, which the table names with or without its extension and folders."""
        if self.layer is None or not image:
            return None
        parts = _parts(str(image))
        rows = self._by_name.get(parts[-1]) or self._by_name.get(parts[-1].rpartition(".")[0])
        rows = [row for row in rows or [] if len(row[1]) == 1 or _shared_folders(parts, row[1])]
        if not rows:
            return None
        shared = [_shared_folders(parts, named) for _, named, _ in rows]
        best = [(index, values) for (index, _, values), count in zip(rows, shared, strict=True) if count == max(shared)]
        for index, values in best[1:]:
            if values != best[0][1]:
                raise JointGapError(
                    f"{self.layer.where(index)}: {Path(image).name} has a second, different row: "
                    "keep one, or name each image with its folder."
                )
        return best[0][1]

    def check(self, images: Iterable[Path]) -> None:
        """Refuse a row that fits images in two folders, which would give one flight another's temperature."""
        first_with_row: dict[int, Path] = {}
        for image in images:
            row = self.row_of(image)
            if row is not None and (other := first_with_row.setdefault(id(row), image)).parent != image.parent:
                raise JointGapError(f"One row of {self.layer} fits {other} and {image}: name each with its folder.")


def pixel_size_mm(survey: dict[str, Any]) -> tuple[float, float] | None:
    """Per column and per row. A line-scan camera records one row at a time, so by default the road runs down."""
    along_mm, across_mm = survey.get("pixel_along_mm"), survey.get("pixel_across_mm")
    if along_mm is None or across_mm is None:
        return None
    return (along_mm, across_mm) if survey.get("road_along") == "width" else (across_mm, along_mm)


def _parts(path: str | None) -> list[str]:
    return [part for part in as_key(path).replace("\\", "/").split("/") if part not in ("", ".", "..")]


def _shared_folders(one: list[str], other: list[str]) -> int:
    pairs = [*zip(one[-2::-1], other[-2::-1], strict=False), ("", None)]
    return next(depth for depth, (a, b) in enumerate(pairs) if a != b)
