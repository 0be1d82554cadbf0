"""Exact share of each pixel that a polygon covers.

Scan-line fillers widen a shape by part of a pixel and lose hairlines; either would bias a width.
"""

from __future__ import annotations

import numpy as np
import shapely


def coverage(polygons: shapely.Geometry, shape: tuple[int, int]) -> np.ndarray:
    """Rasterise polygons that do not overlap, given in pixel coordinates (0, 0 is the top left corner)."""
    rows, columns = shape
    parts = shapely.get_parts(shapely.clip_by_rect(polygons, 0, 0, columns, rows))
    rings = shapely.get_rings(shapely.orient_polygons(parts, exterior_cw=True))
    points, ring = shapely.get_coordinates(shapely.segmentize(rings, 0.5), return_index=True)
    joined = ring[1:] == ring[:-1]
    start, end = points[:-1][joined], points[1:][joined]

    # Each short piece of the boundary adds its rise to all that lies right of it, in at most two rows.
    low, high = np.minimum(start[:, 1], end[:, 1]), np.maximum(start[:, 1], end[:, 1])
    row, sign = np.floor(low), np.sign(end[:, 1] - start[:, 1])
    split = np.minimum(high, row + 1)
    column, past = np.divmod((start[:, 0] + end[:, 0]) / 2, 1)
    stride = columns + 2
    cell = (row * stride + column).astype(np.intp)
    first, second = sign * (split - low), sign * (high - split)
    steps = np.bincount(
        np.concatenate([cell, cell + 1, cell + stride, cell + stride + 1]),
        np.concatenate([first * (1 - past), first * past, second * (1 - past), second * past]),
        minlength=(rows + 2) * stride,
    )
    return np.clip(steps.reshape(-1, stride)[:rows, :columns].cumsum(axis=1, dtype=np.float32), 0, 1)
