"""Mending a mask: holes, specks and breaks go, and what is not long, straight and two-sided is no joint."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
import shapely

from ..geometry.curves import spread, stiff_curve
from ..geometry.frame import Frame
from ..rasters.classes import CLASSES
from .bands import SHORTEST_MM

HALF = 127
_NARROWEST_MM = 25.0
_LEAST_SLENDERNESS = 1.25
_MOST_RAGGEDNESS = 0.25  # scatter of the edges, as a share of the width; dust blurs a real beam's outer edge
_FAINTER = 35  # of 255
_COLUMN_STEP, _CLEARLY = 4, 1.02
_STUBBY, _TILTS = 5, np.arange(-30, 31) / 250


def shares(mask: np.ndarray) -> np.ndarray:
    """From bytes to 0..1."""
    return mask * np.float32(1 / 255)


class Masks:
    """Class shares in a frame, as bytes. A class that the mask does not have is None."""

    def __init__(self, frame: Frame, pixels: np.ndarray) -> None:
        self.frame = frame
        planes: dict[str, np.ndarray] = dict(zip(CLASSES, cv2.split(pixels), strict=False))
        self.device, self.gap = planes["device"], planes["gap"]
        self.seam, self.debris, self.vehicle = planes.get("seam"), planes.get("debris"), planes.get("vehicle")
        self.parting = self.gap if self.seam is None else np.maximum(self.gap, self.seam)
        """Where the two sides of the joint part, whether it is open or shut."""


@dataclass(frozen=True)
class Steel:
    """A device in a frame, in pixels."""

    top: np.ndarray
    bottom: np.ndarray
    """Its mended edges at every column."""
    middle: np.ndarray
    """A line between them that runs as the openings do."""
    outline: shapely.Polygon
    confidence: float
    """The mask's mean share on the stretches where it shows the device."""


def find_steel(masks: Masks) -> Steel | None:
    """The device that lies along the frame, or None when the mask shows nothing shaped like one."""
    frame = masks.frame
    solid = _solid(masks.device, frame)
    heights = solid.sum(axis=0)
    if np.count_nonzero(heights) * frame.pixel_mm < SHORTEST_MM:
        return None
    usual = np.percentile(heights[heights > 0], 60)
    whole = np.flatnonzero(np.abs(heights - usual) <= 0.25 * usual + 1)
    if np.count_nonzero(heights) < _LEAST_SLENDERNESS * usual or usual * frame.pixel_mm < _NARROWEST_MM:
        return None

    columns = np.arange(frame.columns)
    edges, raggedness = [], 0.0
    for first in (solid.argmax(axis=0), frame.rows - solid[::-1].argmax(axis=0)):
        edges.append(stiff_curve(whole * frame.pixel_mm, first[whole].astype(float), columns * frame.pixel_mm))
        raggedness = max(raggedness, spread(first[whole] - edges[-1][whole]))
    if raggedness > _MOST_RAGGEDNESS * usual + 0.5:
        return None
    top, bottom = edges

    solid &= (np.arange(frame.rows)[:, None] >= top - 2) & (np.arange(frame.rows)[:, None] <= bottom + 2)
    contours, _ = cv2.findContours(solid.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    hull = cv2.convexHull(np.concatenate(contours))[:, 0] + 0.5
    between = shapely.Polygon(np.r_[np.c_[columns, top], np.c_[columns, np.maximum(bottom, top + 1)][::-1]])
    outline = shapely.MultiPoint(hull).convex_hull.buffer(1, join_style="mitre") & between.simplify(
        0.05, preserve_topology=False
    )
    outline = max(shapely.get_parts(outline), key=shapely.area)
    middle = _along_the_parting(masks, solid, (top + bottom) / 2)
    return Steel(top, bottom, middle, outline, cv2.mean(masks.device, solid.view(np.uint8))[0] / 255)


def _along_the_parting(masks: Masks, solid: np.ndarray, middle: np.ndarray) -> np.ndarray:
    """The device's middle, or another line if the openings line up better on that.

    Dust hides a plate's outer edge, and a middle that wanders would smear neighbouring cells into one.
    """
    parting = masks.parting[:, ::_COLUMN_STEP] * solid[:, ::_COLUMN_STEP]
    rows, columns = np.nonzero(parting)
    weights, at_mm = parting[rows, columns].astype(float), np.arange(len(middle)) * masks.frame.pixel_mm
    mass = np.bincount(columns, weights)
    if not (parted := np.flatnonzero(mass)).size:
        return middle
    centres = np.bincount(columns, weights * (rows + 0.5))[parted] / mass[parted]
    own = stiff_curve(at_mm[parted * _COLUMN_STEP], centres, at_mm, np.minimum(mass[parted], np.median(mass[parted])))

    def sharpness(line: np.ndarray) -> float:
        offsets = rows - np.rint(line[columns * _COLUMN_STEP]).astype(int)
        return np.square(np.bincount(offsets - offsets.min(), weights)).sum()

    lines = [own + np.median(middle - own)]
    if np.ptp(columns) * _COLUMN_STEP < _STUBBY * np.ptp(rows):  # skewed ends then pull both lines askew
        lines += [middle + tilt * (np.arange(len(middle)) - columns.mean() * _COLUMN_STEP) for tilt in _TILTS]
    best = max(lines, key=sharpness)
    return best if sharpness(best) > _CLEARLY * sharpness(middle) else middle


def _solid(device: np.ndarray, frame: Frame) -> np.ndarray:
    """Without holes, specks, neighbours that lie off the frame's axis, or pieces far fainter than the rest."""
    marked = (device > HALF).view(np.uint8)
    faintest = cv2.mean(device, marked)[0] - _FAINTER
    solid = np.zeros_like(marked)
    for contour in cv2.findContours(marked, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        left, top, width, height = cv2.boundingRect(contour)
        box = np.s_[top : top + height, left : left + width]
        is_on_axis = abs(top + height / 2 - frame.rows / 2) < height / 2 + frame.rows / 8
        if width * frame.pixel_mm > 80 and is_on_axis and cv2.mean(device[box], marked[box])[0] > faintest:
            cv2.drawContours(solid, [contour], -1, (1,), cv2.FILLED)
    return solid.view(bool)
