"""What heat and cold will do to a joint. docs/forecast.md has the formulas."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from ...schema import REASON_SEPARATOR, REFERENCE_C, Rating
from .review import as_reviewed

EXPANSION_PER_C = {"steel": 11.7e-6, "concrete": 10.8e-6}

# Limits of KDS 24 90 11, for joints that were given none.
GREATEST_OPENING_MM = 100.0
GREATEST_MODULAR_CELL_MM = 80.0
LEAST_OVERLAP_MM = 38.0

# Allowances, as 95 % bounds, for errors that the image cannot show.
DECK_TEMPERATURE_U95_C = 3.0
AIR_TEMPERATURE_U95_C = 10.0
MOSAIC_U95_MM = 1.0
ESTIMATED_LENGTH_U95 = 0.25

_NUMBERS = (
    "movement_mm_per_c",
    "gap_ref_mm",
    "closure_c",
    "closure_u95_c",
    "reserve_hot_mm",
    "reserve_u95_mm",
    "reserve_cold_mm",
)
_NEEDED = {
    "gap_total_mm": "no width",
    "temperature_c": "no temperature",
    "expansion_m": "no expansion length",
    "material": "no deck material",
}


def forecast(row: Mapping[str, Any]) -> dict[str, Any]:
    """The forecast fields for a row of `joints`. Without a climate, only what needs none is worked out."""
    joint = as_reviewed(row)
    result: dict[str, Any] = dict.fromkeys(_NUMBERS) | {"rating": "unknown"}
    if joint.get("decision") == "rejected":
        return result | {"forecast_note": "the analyst rejected the joint"}
    notes = [note for name, note in _NEEDED.items() if joint.get(name) is None]
    has_climate = joint.get("hot_c") is not None and joint.get("cold_c") is not None
    if not notes:
        movement = _Movement(joint, notes)
        result |= movement.closure() | (movement.reserves() if has_climate else {})
    if not has_climate:
        notes.insert(0, "no climate")
    if joint.get("status") == "closed":
        result["rating"] = "critical"
    return result | {"forecast_note": REASON_SEPARATOR.join(notes) or None}


class _Movement:
    """A joint whose total gap is linear in the deck's temperature. Whatever is assumed is added to `notes`."""

    def __init__(self, joint: Mapping[str, Any], notes: list[str]) -> None:
        self.joint, self.notes = joint, notes
        self.total_mm, self.survey_c = joint["gap_total_mm"], joint["temperature_c"]
        self.cells = joint.get("cells") or 1
        self.mm_per_c = EXPANSION_PER_C[joint["material"]] * joint["expansion_m"] * 1000
        if joint.get("joint_type") not in ("finger", "wave"):  # teeth are measured along the movement
            self.mm_per_c *= math.cos(math.radians(self._given("skew_deg", 0.0, "skew unknown, {:g}° used")))

        self.movement_u95 = ESTIMATED_LENGTH_U95 if joint.get("expansion_estimated") else 0.0
        if self.movement_u95:
            notes.append("expansion length is an estimate")
        if joint.get("temperature_of") == "deck":
            self.survey_u95_c = self._given("temperature_u95_c", DECK_TEMPERATURE_U95_C)
        else:
            self.survey_u95_c = self._given("temperature_u95_c", AIR_TEMPERATURE_U95_C)
            notes.append("temperature is not known to be the deck's")
        self.cell_u95_mm = math.hypot(
            self._given("gap_u95_mm", 0.0, "width has no stated uncertainty"),
            self._given("mosaic_u95_mm", MOSAIC_U95_MM),
        )

    def closure(self) -> dict[str, float]:
        closure_c = self.survey_c + self.total_mm / self.mm_per_c
        return {
            "movement_mm_per_c": self.mm_per_c,
            "gap_ref_mm": self._total_mm(REFERENCE_C),
            "closure_c": closure_c,
            "closure_u95_c": self._total_u95_mm(closure_c) / self.mm_per_c,
        }

    def reserves(self) -> dict[str, Any]:
        hot_c, cold_c = self.joint["hot_c"], self.joint["cold_c"]
        least_mm = self._given("least_allowed_mm", 0.0, "least opening not given, {:g} mm used")
        hot_mm, hot_u95_mm = self._total_mm(hot_c) - self.cells * least_mm, self._total_u95_mm(hot_c)
        cold_mm = self._room_to_open_mm()
        if cold_mm is not None:
            cold_mm -= (self._total_mm(cold_c) - self.total_mm) / self.cells
        cold_u95_mm = math.hypot(self.cell_u95_mm, self._movement_u95_mm(cold_c) / self.cells)
        ratings = {_rate(hot_mm, hot_u95_mm), _rate(cold_mm, cold_u95_mm)}
        return {
            "reserve_hot_mm": hot_mm,
            "reserve_u95_mm": hot_u95_mm,
            "reserve_cold_mm": cold_mm,
            "rating": next(rating for rating in ("critical", "watch", "unknown", "ok") if rating in ratings),
        }

    def _room_to_open_mm(self) -> float | None:
        """How much wider the widest cell may get than it was in the survey."""
        joint, kind = self.joint, self.joint.get("joint_type")
        widest_mm = joint.get("gap_max_mm") or self.total_mm / self.cells
        if kind != "finger":
            default_mm = GREATEST_MODULAR_CELL_MM if kind == "modular" else GREATEST_OPENING_MM
            return (
                self._given("greatest_allowed_mm", default_mm, "greatest opening not given, {:g} mm used") - widest_mm
            )
        if joint.get("finger_overlap_mm") is None:
            self.notes.append("no finger overlap")
            return None
        least_mm = self._given("least_overlap_mm", LEAST_OVERLAP_MM, "least overlap not given, {:g} mm used")
        return min(joint["finger_overlap_mm"] - least_mm, self._given("greatest_allowed_mm", math.inf) - widest_mm)

    def _total_mm(self, at_c: float) -> float:
        return self.total_mm - self.mm_per_c * (at_c - self.survey_c)

    def _total_u95_mm(self, at_c: float) -> float:
        return math.hypot(self.cell_u95_mm * math.sqrt(self.cells), self._movement_u95_mm(at_c))

    def _movement_u95_mm(self, at_c: float) -> float:
        return self.mm_per_c * math.hypot(self.survey_u95_c, self.movement_u95 * (at_c - self.survey_c))

    def _given(self, name: str, default: float, note: str | None = None) -> float:
        if self.joint.get(name) is not None:
            return self.joint[name]
        if note:
            self.notes.append(note.format(default))
        return default


def _rate(reserve_mm: float | None, u95_mm: float) -> Rating:
    if reserve_mm is None:
        return "unknown"
    return "critical" if reserve_mm < 0 else "watch" if reserve_mm <= u95_mm else "ok"
