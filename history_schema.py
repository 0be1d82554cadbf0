"""The survey history and the trends drawn from it. Like `schema`, it uses only the standard library."""

from __future__ import annotations

from dataclasses import replace
from typing import Final

from .schema import JOINTS, Field, Table

HISTORY_SUFFIX: Final = "_gap_history"  # follows the name of the asset table

_KEY = ("bridge_id", "joint_id", "survey_date")
_NO_TREND = "trend_note gives the cause"

# fmt: off
_BRIDGE_ID = Field("bridge_id", "text", "Bridge", "The bridge's id in the asset layer")
_JOINT_ID = Field("joint_id", "text", "Joint", "Identifies the joint on its bridge, from survey to survey")

HISTORY: Final = Table("history", None, (
    _BRIDGE_ID,
    _JOINT_ID,
    *(replace(field, null="") for field in JOINTS.fields if field.name == "survey_date"),
    Field("revision", "integer", "Revision", "1 for the first result of this joint and day, one more for each corrected rerun"),
    Field("superseded", "boolean", "Superseded", "A later revision replaces this row"),
    *(field for field in JOINTS.fields if field.name not in (*_KEY, "bridge_row")),
    Field("cover_pct", "real", "Deck imaged", "Share of the bridge's deck that this survey covered", "%", "the bridge's extent or the imagery's is unknown"),
    Field("bridge_note", "text", "Bridge note", "Why this survey may have seen only part of the bridge, other than its cover and its joints", null="there is no such reason"),
    Field("location", "text", "Location", "The rectangle around the joint, as WKT in WGS 84", null="the joint has no place on the map"),
    Field("schema_version", "integer", "Schema version", "Version of these tables when the row was written"),
))

TRENDS: Final = Table("trends", "MultiPolygon", (
    _BRIDGE_ID,
    _JOINT_ID,
    Field("surveys", "integer", "Surveys", "Number of readings in the fit"),
    Field("first_date", "date", "First survey", "Day of the first reading in the fit", null="surveys is 0"),
    Field("last_date", "date", "Last survey", "Day of the last reading in the fit", null="surveys is 0"),
    Field("narrowing_mm_per_year", "real", "Narrowing", "Loss of total gap at constant temperature; negative when it widens", "mm/year", _NO_TREND),
    Field("narrowing_u95_mm_per_year", "real", "Narrowing uncertainty, 95 %", "95 % bound on the error of the narrowing", "mm/year", _NO_TREND),
    Field("runs_out_year", "integer", "Reserve runs out", "Year in which the hot reserve is used up; that of the last survey if it already is", null=_NO_TREND),
    Field("observed_mm_per_c", "real", "Observed movement", "Narrowing of the total gap per degree of warming, as the surveys show it", "mm/°C", _NO_TREND),
    Field("observed_u95_mm_per_c", "real", "Movement uncertainty, 95 %", "95 % bound on the error of the observed movement", "mm/°C", _NO_TREND),
    Field("expected_mm_per_c", "real", "Expected movement", "The movement that the deck's length and material call for", "mm/°C", "no survey had an expansion length and a material"),
    Field("locked", "boolean", "Locked", "The joint no longer moves with temperature", null=_NO_TREND),
    Field("trend_note", "text", "Trend note", "What the trend lacks or left out", null="it lacks nothing"),
))
# fmt: on
