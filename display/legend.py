"""How joints are classed, coloured and ordered."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..engine.assets import summary
from ..engine.assets.review import as_reviewed

Row = Mapping[str, Any]
"""A feature's attributes by name, with None for NULL."""


@dataclass(frozen=True)
class Finding:
    """What a joint whose `field` holds one of `values` is called."""

    label: str
    colour: str
    field: str
    values: tuple[str, ...]


# The hues are Okabe and Ito's, which colour-blind readers tell apart; shut is darker than any of them.
SHUT = Finding("Shut", "#6b0f1a", "status", ("closed",))
CRITICAL = Finding("Critical", "#d55e00", "rating", ("critical",))
WATCH = Finding("Watch", "#f0e442", "rating", ("watch",))
UNMEASURED = Finding("Not measured", "#cc79a7", "status", ("obscured", "too_coarse", "not_found"))
UNRATED = Finding("Measured, not rated", "#56b4e9", "status", ("measured",))
OK = Finding("OK", "#0072b2", "rating", ("ok",))
REJECTED = Finding("Rejected", "#999999", "decision", ("rejected",))

WORST_FIRST = (SHUT, CRITICAL, WATCH, UNMEASURED, UNRATED, OK, REJECTED)
PRECEDENCE = (REJECTED, SHUT, CRITICAL, WATCH, OK, UNMEASURED, UNRATED)

NO_WIDTH_BECAUSE = {
    "obscured": "the opening is hidden",
    "too_coarse": "the pixels are too coarse",
    "not_found": "it is in the register but was not seen",
    "no_joint": "no joint was found",
    "no_imagery": "there is no imagery",
    "failed": "its image could not be read",
}


def finding(joint: Row) -> Finding:
    joint = as_reviewed(joint)
    return next((item for item in PRECEDENCE if joint.get(item.field) in item.values), UNMEASURED)


def awaits_review(joint: Row) -> bool:
    return bool(joint["review"]) and joint["decision"] is None


def worst_first(joint: Row) -> tuple[float, ...]:
    """A sort key that puts the worst first, and among equals the least certain."""
    return WORST_FIRST.index(finding(joint)), not awaits_review(joint), *summary.urgency(joint)
