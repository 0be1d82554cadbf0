"""The gap along a joint, as SVG that both a browser and Qt can draw."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import groupby, pairwise
from statistics import median

from .legend import CRITICAL, OK, Row

LEFT, RIGHT, TOP, BOTTOM = 34, 10, 20, 32
HIDDEN_STEPS = 2.5  # stations further apart than this many usual steps have a hidden stretch between them
DASHES = ("none", "6,2", "2,2")  # tell the cells of a modular joint apart


def profile_plot(joint: Row, stations: Sequence[Row], width: int, height: int) -> str:
    """A line for each cell, broken where the joint is hidden, over an axis that starts at shut."""
    marks = [value for value in (joint["gap_min_mm"], joint["gap_reviewed_mm"]) if value is not None]
    bound_mm = joint["gap_u95_mm"] or 0
    length_m = max([joint["length_m"] or 0.1, *(station["station_m"] for station in stations)])
    top_mm = 1.1 * max([5, *marks, *(station["gap_mm"] for station in stations)]) + bound_mm
    right, bottom = width - RIGHT, height - BOTTOM

    def x(station_m: float) -> float:
        return round(LEFT + (right - LEFT) * station_m / length_m, 1)

    def y(gap_mm: float) -> float:
        return round(bottom - (bottom - TOP) * max(gap_mm, 0) / top_mm, 1)

    def level(gap_mm: float, colour: str, thickness: float = 1) -> str:
        return f'<path d="M{LEFT} {y(gap_mm)}H{right}" stroke="{colour}" stroke-width="{thickness}"/>'

    parts = [
        _text(2, 11, "Gap (mm)", "start"),
        _text((LEFT + right) / 2, height - 3, "Distance along the joint (m)"),
        *(level(tick, "#dddddd") + _text(LEFT - 4, y(tick) + 4, f"{tick:g}", "end") for tick in _ticks(top_mm)),
        *(_text(x(tick), bottom + 14, f"{tick:g}") for tick in _ticks(length_m)),
    ]
    if (least_mm := joint["gap_min_mm"]) is not None:
        parts += [level(least_mm, "#f6d9c2", y(0) - y(2 * bound_mm)), level(least_mm, CRITICAL.colour)]
        parts.append(_text(right, 11, "narrowest, 95 % band", "end", CRITICAL.colour))
    if joint["decision"] == "corrected":
        parts += [level(joint["gap_reviewed_mm"], "#000000", 1.5), _text(80, 11, "corrected", "start", "#000000")]
    in_order = sorted(stations, key=lambda station: (station["cell"], station["station_m"]))
    for index, (_, cell) in enumerate(groupby(in_order, lambda station: station["cell"])):
        points = [(station["station_m"], station["gap_mm"]) for station in cell]
        steps = [after[0] - before[0] for before, after in pairwise(points)]
        longest = HIDDEN_STEPS * median(steps or [0])
        path = "".join(
            f"M{x(along)} {y(gap)}h.1" if step > longest else f"L{x(along)} {y(gap)}"
            for (along, gap), step in zip(points, [math.inf, *steps], strict=True)
        )
        parts.append(
            f'<path class="cell" d="{path}" fill="none" stroke="{OK.colour}" stroke-width="1.5" '
            f'stroke-linecap="round" stroke-dasharray="{DASHES[index % len(DASHES)]}"/>'
        )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" font-family="sans-serif" '
        f'font-size="11" role="img" aria-label="Gap along the joint">{"".join(parts)}</svg>'
    )


def _text(x: float, y: float, text: str, anchor: str = "middle", colour: str = "#555555") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{colour}">{text}</text>'


def _ticks(end: float) -> list[float]:
    """At most seven round numbers from 0 to `end`."""
    decade = 10.0 ** math.floor(math.log10(end / 6))
    step = next(decade * factor for factor in (1, 2, 5, 10) if decade * factor * 6 >= end)
    return [step * count for count in range(int(end / step) + 1)]
