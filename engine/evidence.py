"""How far an outline can be trusted: whether it is a joint at all, its error bound, and the reasons to look at it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .correct import Masks, Steel
from .openings import Opening

_LEAST_CONFIDENCE, _SURE_CONFIDENCE = 0.8, 0.93


@dataclass(frozen=True)
class Evidence:
    u95_mm: float | None
    debris_pct: float | None
    review_reasons: tuple[str, ...]


def is_joint(masks: Masks, steel: Steel, openings: Sequence[Opening]) -> bool:
    return masks.seam is None or steel.confidence >= _LEAST_CONFIDENCE


def weigh(masks: Masks, steel: Steel, openings: Sequence[Opening], row_mm: float, source_mm: float) -> Evidence:
    reasons = []
    if not openings:
        return Evidence(None, None, ())
    narrowest = min(openings, key=lambda opening: opening.width[opening.stations].min())
    haze = float(np.median(narrowest.haze[narrowest.stations]))
    u95_mm = row_mm * (0.3 + 2 * narrowest.scatter_px + 0.1 * haze)
    debris_pct = None if masks.debris is None else _debris_pct(masks.debris, masks.gap)
    return Evidence(u95_mm, debris_pct, tuple(reasons))


def _debris_pct(debris: np.ndarray, gap: np.ndarray) -> float | None:
    is_open = gap > 0.5
    return round(100 * float((debris[is_open] > 0.6 * gap[is_open]).mean()), 1) if is_open.any() else None
