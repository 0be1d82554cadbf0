"""What the user can set. The command line's options and `jointgap.measure`'s keywords have these names."""

from __future__ import annotations

import datetime
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING

from ..schema import CLIMATES, TemperatureOf
from .errors import JointGapError

if TYPE_CHECKING:
    from .tables.layers import Layer

Source = str | Path
"""A layer or table: a path, or `path|layername=NAME`."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    """None means not given. The register and the survey table go before the values given here."""

    bridges: Source | Layer | None = None
    id_field: str | None = None
    search_distance: float | None = None
    """Metres."""
    layer_crs: str | None = None
    """Of a bridge layer or register that states none."""
    register: Source | Layer | None = None
    surveys: Source | Layer | None = None
    model: Path | None = None

    date: datetime.date | str | None = None
    temperature: float | str | None = None
    """Degrees Celsius. Like `expansion_length` (metres) and `material`: a value, a field or an expression."""
    temperature_of: TemperatureOf | None = None
    expansion_length: float | str | None = None
    material: str | None = None

    climate: str | None = None
    hot: float | None = None
    cold: float | None = None
    least_opening: float | None = None
    """Millimetres, as are `greatest_opening`, `least_overlap` and `mosaic_uncertainty`."""
    greatest_opening: float | None = None
    least_overlap: float | None = None
    temperature_uncertainty: float | None = None
    mosaic_uncertainty: float | None = None

    def __post_init__(self) -> None:
        if self.climate is not None and self.climate not in CLIMATES:
            raise JointGapError(f"There is no climate preset {self.climate!r}: use one of {', '.join(CLIMATES)}.")
        if (self.hot is None) != (self.cold is None) and self.climate is None:
            raise JointGapError("A climate needs two design temperatures: give both the hot and the cold one.")
        if self.hot is not None and self.cold is not None and not self.cold < self.hot:
            raise JointGapError(f"The hot design temperature, {self.hot:g} °C, must be above the cold one.")
        if self.search_distance is not None and not 0 <= self.search_distance <= 5000:
            raise JointGapError(f"The search distance is {self.search_distance:g}: give 0 to 5000 metres.")

    @property
    def files(self) -> list[Source]:
        return [given for given in (self.bridges, self.register, self.surveys, self.model) if isinstance(given, Source)]

    def given(self) -> dict[str, object]:
        return {field.name: value for field in fields(self) if (value := getattr(self, field.name)) is not None}
