"""The columns that JointGap looks for in users' tables: their other names, and how their cells are read."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, get_args

from ...schema import GAP_PROFILE, JOINTS, Decision, JointType, Material, Rating, Status, TemperatureOf
from .values import Choice, Day, Number, as_boolean, as_text

# In order of preference, after the column's own name, as `values.as_name` spells them.
OTHER_NAMES = {
    "bridge_id": ("bridgeid", "bridge", "structure_number_008", "structure_number", "structure_id", "asset_id"),
    "joint_id": ("jointid", "joint"),
    "image": ("file", "filename", "file_name", "path"),
    "survey_date": ("date", "time", "datetime", "date_time", "timestamp"),
    "temperature_c": ("temperature", "temp_c", "temp"),
    "expansion_m": ("expansion_length_m", "expansion_length"),
    "material": ("deck_material",),
    "skew_deg": ("skew",),
    "least_allowed_mm": ("least_opening_mm", "least_opening"),
    "greatest_allowed_mm": ("greatest_opening_mm", "greatest_opening"),
    "replaced_on": ("replacement_date", "replaced"),
    "wkt": ("geometry", "geom", "the_geom"),
    "longitude": ("lon", "long", "lng"),
    "latitude": ("lat",),
    "x": ("easting", "point_x", "x_coord", "xcoord"),
    "y": ("northing", "point_y", "y_coord", "ycoord"),
}
KNOWN_NAMES = {*OTHER_NAMES, *(name for names in OTHER_NAMES.values() for name in names)}

_BY_KIND: dict[str, Callable[[Any], Any]] = {
    "text": as_text,
    "integer": lambda value: round(Number()(value)),
    "real": Number(),
    "boolean": as_boolean,
    "date": Day(),
}
_OPENING = Number(0, 2000, "mm")
_PIXEL = Number(0.05, 1000, "mm")

READERS: dict[str, Callable[[Any], Any]] = {
    **{field.name: _BY_KIND[field.kind] for field in JOINTS.fields + GAP_PROFILE.fields},
    "joint_type": Choice(get_args(JointType)),
    "status": Choice(get_args(Status)),
    "decision": Choice(get_args(Decision)),
    "rating": Choice(get_args(Rating)),
    "material": Choice(get_args(Material)),
    "temperature_of": Choice(get_args(TemperatureOf)),
    "temperature_c": Number(-60, 80, "°C"),
    "hot_c": Number(-60, 100, "°C"),
    "cold_c": Number(-80, 80, "°C"),
    "temperature_u95_c": Number(0, 50, "°C"),
    "expansion_m": Number(0.5, 3000, "m"),
    "skew_deg": lambda value: abs(Number(-90, 90, "°")(value)),
    "gap_reviewed_mm": _OPENING,
    "least_allowed_mm": _OPENING,
    "greatest_allowed_mm": _OPENING,
    "least_overlap_mm": _OPENING,
    "mosaic_u95_mm": _OPENING,
    "pixel_along_mm": _PIXEL,
    "pixel_across_mm": _PIXEL,
    "road_along": Choice(("height", "width")),
}
