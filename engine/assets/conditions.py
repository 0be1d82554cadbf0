"""Fills in what the forecast needs: the tables go before the settings, and those before what a joint has already."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from ...schema import CLIMATES, JOINTS
from ..errors import JointGapError
from ..records import Joint
from ..reporter import Reporter
from ..settings import Settings
from ..tables.columns import READERS
from ..tables.expressions import compile_input
from ..tables.survey_table import SURVEY_FIELDS
from .bridges import Bridges
from .register import ENGINEERING_FIELDS

# Which field of a joint each setting fills.
_VALUES = {
    "date": "survey_date",
    "temperature_of": "temperature_of",
    "temperature_uncertainty": "temperature_u95_c",
    "mosaic_uncertainty": "mosaic_u95_mm",
    "least_opening": "least_allowed_mm",
    "greatest_opening": "greatest_allowed_mm",
    "least_overlap": "least_overlap_mm",
    "hot": "hot_c",
    "cold": "cold_c",
}
_EXPRESSIONS = {"temperature": "temperature_c", "expansion_length": "expansion_m", "material": "material"}


class Conditions:
    """Checks the settings when it is made, so that a slip is refused before any image is read."""

    def __init__(self, settings: Settings, bridges: Bridges | None, joint_fields: Collection[str] = ()) -> None:
        given = settings.given()
        self._climate, self._bridges = CLIMATES.get(settings.climate or "", {}), bridges
        self._bridge_fields = bridges.layer.attributes.column_names if bridges else []
        fields = [*JOINTS.names, *joint_fields, *self._bridge_fields]  # the last of a name wins
        self.values = {field: _read(name, given[name], field) for name, field in _VALUES.items() if name in given}
        self._formulas = {
            field: compile_input(name.replace("_", " "), given[name], READERS[field], fields)
            for name, field in _EXPRESSIONS.items()
            if name in given
        }

    def apply(self, joint: Joint, survey: Mapping[str, Any], entry: Joint | None, reporter: Reporter) -> None:
        row = joint.row
        given = self.values | self._evaluate(joint, reporter)
        if "expansion_m" in given:
            given["expansion_estimated"] = True
        given |= {name: survey[name] for name in SURVEY_FIELDS if name in survey}
        if entry is not None:
            known = {name: entry.row[name] for name in ENGINEERING_FIELDS if entry.row[name] is not None}
            if "expansion_m" in known and entry.row["expansion_estimated"] and "expansion_m" in given:
                del known["expansion_m"]  # last year's estimate yields to this year's
            if "expansion_m" in known:
                known["expansion_estimated"] = bool(entry.row["expansion_estimated"])
            given |= known
        if preset := self._climate.get(given.get("material", row["material"])):
            given = {"cold_c": preset[0], "hot_c": preset[1]} | given
        row |= given
        if row["temperature_c"] is None:
            row["temperature_of"] = None

    def _evaluate(self, joint: Joint, reporter: Reporter) -> dict[str, Any]:
        def lookup(name: str) -> Any:
            if self._bridges is None or name not in self._bridge_fields:
                return joint.row.get(name)
            return None if joint.row["bridge_row"] is None else self._bridges.cell(joint.row["bridge_row"], name)

        values = {}
        for field, formula in self._formulas.items():
            try:
                values[field] = formula(lookup)
            except (ValueError, ZeroDivisionError) as error:
                reporter.warning(f"Joint {joint.row['joint_id']} gets no {field}, as the value given for it {error}.")
        return {field: value for field, value in values.items() if value is not None}


def _read(name: str, value: Any, field: str) -> Any:
    try:
        return READERS[field](value)
    except ValueError as error:
        raise JointGapError(f"The {name.replace('_', ' ')} '{value}' {error}.") from error
