"""A joint's attributes in words."""

from __future__ import annotations

from ..engine.assets.review import as_reviewed
from ..schema import JOINTS, REASON_SEPARATOR
from .legend import NO_WIDTH_BECAUSE, Row

_FIELDS = {field.name: field for field in JOINTS.fields}
_BOUNDS = {"gap_min_mm": "gap_u95_mm", "closure_c": "closure_u95_c", "reserve_hot_mm": "reserve_u95_mm"}
_WHOLE = ("%", "°")  # units in which tenths mean nothing

_SHOWN = (
    *("joint_type", "gap_min_mm", "gap_reviewed_mm", "gap_median_mm", "gap_max_mm", "gap_total_mm"),
    *("finger_overlap_mm", "length_m", "visible_pct", "debris_pct", "pixel_mm"),
    *("survey_date", "temperature_c", "expansion_m", "gap_ref_mm", "closure_c"),
    *("hot_c", "reserve_hot_mm", "cold_c", "reserve_cold_mm"),
)


def quantity(value: float | None, unit: str, bound: float | None = None) -> str:
    if value is None:
        return "\N{EN DASH}"
    digits = 0 if unit in _WHOLE else 1
    return f"{value:.{digits}f}" + ("" if bound is None else f" ± {bound:.{digits}f}") + f"\N{NO-BREAK SPACE}{unit}"


def gap_text(joint: Row) -> str:
    """The gap that counts. The machine's uncertainty says nothing of a corrected one."""
    bound_mm = None if joint["decision"] == "corrected" else joint["gap_u95_mm"]
    return quantity(as_reviewed(joint)["gap_min_mm"], "mm", bound_mm)


def facts(joint: Row) -> list[tuple[str, str]]:
    """The label and value of each field that is known and tells something."""
    rows = []
    for name in _SHOWN:
        field, value = _FIELDS[name], joint[name]
        if value is None or (name == "gap_total_mm" and joint["cells"] == 1):
            continue
        bound = joint[_BOUNDS[name]] if name in _BOUNDS else None
        rows.append((field.label, quantity(value, field.unit, bound) if field.unit else str(value)))
    return rows


def caveats(joint: Row) -> list[tuple[str, str]]:
    """What a reader must know before relying on the numbers, each under a heading."""
    notes = [
        ("Risk", _risk(joint)),
        ("No width", NO_WIDTH_BECAUSE.get(as_reviewed(joint)["status"])),
        ("Needs review" if joint["decision"] is None else "Was marked for review", joint["review_reason"]),
        ("Analyst's decision", joint["decision"]),
        ("Forecast note", joint["forecast_note"]),
    ]
    return [(heading, text) for heading, text in notes if text]


def _risk(joint: Row) -> str | None:
    """Which reserve the rating rests on, since a wide gap can be critical too."""
    hot_mm, cold_mm = joint["reserve_hot_mm"], joint["reserve_cold_mm"]
    if hot_mm is None:
        return None
    risks = []
    if hot_mm <= joint["reserve_u95_mm"]:
        risks.append(f"{'runs' if hot_mm < 0 else 'may run'} out of gap at {joint['hot_c']:g} °C")
    if cold_mm is not None and (cold_mm < 0 or (joint["rating"] == "watch" and not risks)):
        risks.append(f"{'opens' if cold_mm < 0 else 'may open'} too far at {joint['cold_c']:g} °C")
    return REASON_SEPARATOR.join(risks)
