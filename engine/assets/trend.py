"""How a joint's gap changes over the years, once temperature is taken out.

One joint's readings are fitted by least squares to `total = a - narrowing * year - movement * temperature`.
"""

from __future__ import annotations

import datetime
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...history_schema import TRENDS
from ...schema import REASON_SEPARATOR
from .forecast import AIR_TEMPERATURE_U95_C, DECK_TEMPERATURE_U95_C, MOSAIC_U95_MM
from .history import Row, grouped, in_order
from .review import as_reviewed
from .standing import trusted

LEAST_SURVEYS = 4
LEAST_YEARS = 2.0
LEAST_RANGE_C = 10.0
LOCKED_SHARE = 0.25  # of the expected movement
LOCKED_MM_PER_C = 0.05  # where none is expected: what 5 m of deck would move
HORIZON_YEARS = 100

# Student's t for a two-sided 95 % bound, from one degree of freedom; the last serves for all beyond.
_T95 = (12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23)


@dataclass(frozen=True)
class Rate:
    value: float
    u95: float


def trends(history: Sequence[Row]) -> list[Row]:
    """A row of `TRENDS`, with its `location`, for each joint that the analyst has not rejected throughout."""
    current = in_order(row for row in history if not row["superseded"] and row["decision"] != "rejected")
    joints = [
        rows for bridge in grouped(current, "bridge_id").values() for rows in grouped(bridge, "joint_id").values()
    ]
    return sorted(map(_trend, joints), key=lambda row: (row["bridge_id"], row["joint_id"]))


def _trend(rows: Sequence[Row]) -> Row:
    trend: Row = dict.fromkeys(TRENDS.names) | {name: rows[-1][name] for name in ("bridge_id", "joint_id", "location")}
    notes: list[str] = []
    since = _since_replacement(rows, notes)
    readings = _readings(since, notes)
    expected = next((row["movement_mm_per_c"] for row in reversed(since) if row["movement_mm_per_c"]), None)
    trend |= {"surveys": len(readings), "expected_mm_per_c": expected}
    if readings:
        trend |= {"first_date": readings[0]["survey_date"], "last_date": readings[-1]["survey_date"]}
    narrowing, movement = _fit(readings, notes)
    if movement:
        trend |= {"observed_mm_per_c": movement.value, "observed_u95_mm_per_c": movement.u95}
        trend["locked"] = _locked(readings, movement, expected, notes)
    if narrowing:
        trend |= {"narrowing_mm_per_year": narrowing.value, "narrowing_u95_mm_per_year": narrowing.u95}
    trend["runs_out_year"] = _runs_out(since, narrowing, notes)
    return trend | {"trend_note": REASON_SEPARATOR.join(notes) or None}


def _since_replacement(rows: Sequence[Row], notes: list[str]) -> list[Row]:
    """A date that lies after the last survey is a plan, or a register newer than the surveys: none of them counts."""
    replaced_on = max(row["replaced_on"] or "" for row in rows)
    since = [row for row in rows if row["survey_date"] >= replaced_on]
    if len(since) < len(rows):
        notes.append(f"started afresh at the replacement on {replaced_on}")
    return since


def _readings(rows: Sequence[Row], notes: list[str]) -> list[Row]:
    """The rows that can be fitted. A shut joint cannot close further, so its width says nothing of the rates."""
    readings = [dict(as_reviewed(row)) for row in rows if trusted(row) and row["temperature_c"] is not None]
    readings = [row for row in readings if row["status"] == "measured"]
    if left_out := len(rows) - len(readings):
        notes.append(f"{left_out} of {len(rows)} surveys left out as shut, unreviewed, or without width or temperature")
    return readings


def _fit(readings: Sequence[Row], notes: list[str]) -> tuple[Rate | None, Rate | None]:
    """Narrowing in mm per year and movement in mm per degree, as far as the readings can tell them."""
    if len(readings) < LEAST_SURVEYS:
        notes.append(f"too few surveys: {LEAST_SURVEYS} are needed")
        return None, None
    years = np.array([_year(row) for row in readings])
    temperatures_c = np.array([row["temperature_c"] for row in readings], float)
    if np.ptp(temperatures_c) < LEAST_RANGE_C:
        notes.append(f"temperatures span less than {LEAST_RANGE_C:g} °C")
        return None, None
    if np.ptp(years) < LEAST_YEARS - 0.01:  # two calendar years may be a day short
        notes.append(f"surveys span less than {LEAST_YEARS:g} years")
        return None, _regress(readings, [temperatures_c])[0]
    years -= years.mean()
    if np.ptp(temperatures_c - np.polyval(np.polyfit(years, temperatures_c, 1), years)) < LEAST_RANGE_C / 2:
        notes.append("temperature rose or fell with the years, so the two cannot be told apart")
        return None, None
    movement, narrowing = _regress(readings, [temperatures_c, years])
    return narrowing, movement


def _regress(readings: Sequence[Row], causes: Sequence[np.ndarray]) -> list[Rate]:
    """How much the total gap shrinks with each cause, of which the first is temperature."""
    design = np.column_stack([cause.mean() - cause for cause in causes])
    totals_mm = np.array([row["gap_total_mm"] for row in readings], float)
    totals_mm -= totals_mm.mean()
    inverse = np.linalg.inv(design.T @ design)
    rates = inverse @ design.T @ totals_mm
    freedom = len(readings) - len(causes) - 1
    scatter_mm = _T95[min(freedom, len(_T95)) - 1] * np.linalg.norm(totals_mm - design @ rates) / math.sqrt(freedom)
    # A few points may fall on a line by luck, so the bound is never less than the readings' own.
    stated_mm = math.sqrt(np.mean([_u95_mm(row, rates[0]) ** 2 for row in readings]))
    bounds = max(float(scatter_mm), stated_mm) * np.sqrt(np.diag(inverse))
    return [Rate(float(rate), float(bound)) for rate, bound in zip(rates, bounds, strict=True)]


def _u95_mm(row: Row, mm_per_c: float) -> float:
    mosaic_mm, temperature_c = row["mosaic_u95_mm"], row["temperature_u95_c"]
    if temperature_c is None:
        temperature_c = DECK_TEMPERATURE_U95_C if row["temperature_of"] == "deck" else AIR_TEMPERATURE_U95_C
    cell_mm = math.hypot(row["gap_u95_mm"] or 0, MOSAIC_U95_MM if mosaic_mm is None else mosaic_mm)
    return math.hypot(cell_mm * math.sqrt(row["cells"] or 1), mm_per_c * temperature_c)


def _locked(readings: Sequence[Row], movement: Rate, expected: float | None, notes: list[str]) -> bool | None:
    """The latest surveys are also tried alone, since years of free movement would hide a recent seizure."""
    limit = LOCKED_SHARE * expected if expected else LOCKED_MM_PER_C
    recent = _fit(readings[-LEAST_SURVEYS:], [])[1]
    if recent and recent.value + recent.u95 < limit:
        return True
    if recent and recent.value - recent.u95 > limit:
        return False
    if abs(movement.value - limit) > movement.u95 and (
        not recent or (recent.value < limit) == (movement.value < limit)
    ):
        return movement.value < limit
    notes.append("too much scatter to tell whether the joint moves")
    return None


def _runs_out(rows: Sequence[Row], narrowing: Rate | None, notes: list[str]) -> int | None:
    """From the latest sure reading that is shut or has a hot reserve."""
    for row in reversed([as_reviewed(row) for row in rows if trusted(row)]):
        reserve_mm = 0.0 if row["status"] == "closed" else row["reserve_hot_mm"]
        if reserve_mm is None:
            continue
        if reserve_mm <= 0:
            notes.append("the reserve has already run out")
            return int(_year(dict(row)))
        if narrowing is None:
            return None
        if narrowing.value <= narrowing.u95:
            notes.append("no narrowing beyond its uncertainty")
        elif reserve_mm / narrowing.value > HORIZON_YEARS:
            notes.append(f"the reserve lasts more than {HORIZON_YEARS} years")
        else:
            return int(_year(dict(row)) + reserve_mm / narrowing.value)
        return None
    notes.append("no survey has a hot reserve")
    return None


def _year(row: Row) -> float:
    day = datetime.date.fromisoformat(row["survey_date"])
    start = day.replace(month=1, day=1)
    return day.year + (day - start) / (start.replace(year=day.year + 1) - start)
