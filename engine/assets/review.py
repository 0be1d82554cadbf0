"""Reasons for review, and what an analyst's decision does to a joint's numbers."""

from __future__ import annotations

from collections.abc import Mapping, MutableMapping
from typing import Any

from ...schema import CLOSED_MM, REASON_SEPARATOR, Status


def reasons_of(joint: Mapping[str, Any]) -> list[str]:
    return reasons_in(joint.get("review_reason"))


def reasons_in(text: str | None) -> list[str]:
    return [reason for reason in (text or "").split(REASON_SEPARATOR) if reason]


def flag(joint: MutableMapping[str, Any], reason: str, applies: bool = True) -> None:
    """Add a reason for review, or take it away if it no longer applies."""
    reasons = reasons_of(joint)
    if applies and reason not in reasons:
        reasons.append(reason)
    elif not applies and reason in reasons:
        reasons.remove(reason)
    else:
        return
    joint.update(review=bool(reasons), review_reason=REASON_SEPARATOR.join(reasons) or None)


def status_of(total_mm: float, pixel_mm: float | None) -> Status:
    return "closed" if total_mm <= max(CLOSED_MM, pixel_mm or 0) else "measured"


def as_reviewed(joint: Mapping[str, Any]) -> Mapping[str, Any]:
    """The joint with the analyst's width in place of the machine's. Applying this twice changes nothing more."""
    gap_mm = joint.get("gap_reviewed_mm")
    if joint.get("decision") != "corrected" or gap_mm is None:
        return joint
    cells = joint.get("cells") or 1
    other_cells_mm = (joint.get("gap_total_mm") or 0) - (joint.get("gap_min_mm") or 0) if cells > 1 else 0
    total_mm = gap_mm + other_cells_mm
    return {
        **joint,
        "status": status_of(total_mm, joint.get("pixel_mm")),
        "cells": cells,
        "gap_min_mm": gap_mm,
        "gap_total_mm": total_mm,
        "gap_max_mm": max(gap_mm, joint.get("gap_max_mm") or 0),
    }
