"""Widths from the pixels. The U-Net sees a short stretch at a time; the gauge sees each edge from kerb to kerb.

It is a very small network that tells the steel's edge from a wall's, a shadow's or the sand's, and a pinch from
noise. It also says how far off its least width may be.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from ..rasters.imagery import Reader
from .model import SHIPPED_MODEL, open_session
from .openings import Lanes, Opening
from .ribbons import GRAIN, Ribbons, ribbons_of

SHIPPED_GAUGE = SHIPPED_MODEL.with_name("gauge.onnx")


@cache
def _session() -> Any:
    return open_session(SHIPPED_GAUGE.read_bytes())


def gauged(openings: Sequence[Opening], lanes: Lanes, pixels: Reader) -> list[Opening]:
    """The openings of one joint, with better widths and a bound."""
    return list(map(_gauged, openings, ribbons_of(openings, lanes, pixels)))


def _gauged(opening: Opening, ribbons: Ribbons) -> Opening:
    # A mask without gap pixels does not say where to look, and beyond the imagery there is nothing to see.
    if not (opening.read_width.any() and ribbons.features[..., GRAIN].any()):
        return opening
    (widths,), (bound_px,) = _session().run(None, {"features": ribbons.features[None], "widths": ribbons.widths[None]})
    change_px = np.interp(np.arange(len(opening.width)), ribbons.columns, widths - ribbons.widths[0])
    return replace(opening, width=np.maximum(opening.width + change_px, 0), gauged_bound_px=float(bound_px))
