"""Steel that lies across a surer joint is more often a kerb or a line of paint than another joint."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import shapely

from ..geometry.frame import Band
from ..geometry.ground import Ground
from ..joint import Outline
from .evidence import MAY_BE_NO_JOINT, Belief

_LEAST_SHARE_BEYOND = 0.05


class Sighting(NamedTuple):
    outline: Outline
    confidence: float
    belief: Belief
    is_hairline: bool = False


def unless_crossed(sighting: Sighting, others: Sequence[Sighting], ground: Ground) -> Outline:
    """Unsure steel loses its width where it meets surer steel; a sure hairline only where it runs right past it."""
    outline, confidence, belief, is_hairline = sighting
    for surer in (other.outline.device for other in others if other.confidence > confidence):
        if surer.intersects(outline.device) and (
            belief < Belief.SURE or (is_hairline and _runs_past(ground.to_mm(outline.device), ground.to_mm(surer)))
        ):
            return replace(outline, openings=(), gap_u95_mm=None, review_reasons=(MAY_BE_NO_JOINT,))
    return outline


def _runs_past(device_mm: shapely.Geometry, other_mm: shapely.Geometry) -> bool:
    """Whether it shows on both sides of the other's line, unlike a leg of a bent joint."""
    beyond = shapely.get_parts(device_mm - Band.around(other_mm).grown(device_mm.length, 0).outline_mm)
    return bool((shapely.area(beyond) > _LEAST_SHARE_BEYOND * device_mm.area).sum() > 1)
