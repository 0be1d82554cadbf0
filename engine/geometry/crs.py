"""Moving geometry between coordinate systems, and finding what lies near it."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np
import shapely
from pyproj import CRS, Transformer
from pyproj.exceptions import ProjError

from ..errors import JointGapError
from .ground import Ground


def reproject(geometry: Any, source: CRS | None, target: CRS | None) -> Any:
    """One geometry or an array of them. Raises if one CRS is local and the other is not."""
    transformer = None if source is target else _transformer(source, target)
    return geometry if transformer is None else shapely.transform(geometry, transformer.transform, interleaved=False)


@lru_cache(maxsize=64)
def _transformer(source: CRS, target: CRS) -> Transformer | None:
    local = source.is_engineering and target.is_engineering  # file formats do not agree on how to name these
    if source == target or (
        local and source.axis_info[0].unit_conversion_factor == target.axis_info[0].unit_conversion_factor
    ):
        return None
    try:
        return Transformer.from_crs(source.to_2d(), target.to_2d(), always_xy=True)
    except ProjError as error:
        raise JointGapError(
            f"The CRS '{source.name}' cannot be converted to '{target.name}': give all inputs in the same local one."
        ) from error


def ground_at(geometry: shapely.Geometry, crs: CRS | None) -> Ground:
    return Ground.at(crs, *geometry.centroid.coords[0])


def widen(geometry: shapely.Geometry, crs: CRS | None, distance_m: float) -> shapely.Geometry:
    ground = ground_at(geometry, crs)
    return ground.to_map(ground.to_mm(geometry).buffer(distance_m * 1000, quad_segs=4))


class SpatialIndex:
    """The geometries of a layer, to be searched from any CRS."""

    def __init__(self, shapes: np.ndarray, crs: CRS | None) -> None:
        self._tree, self._crs = shapely.STRtree(shapes), crs

    def near(self, geometry: shapely.Geometry, crs: CRS | None, distance_m: float) -> dict[int, shapely.Geometry]:
        """The rows within about this distance on the ground, with their geometry in `crs`."""
        if self._crs is None or crs is None:
            return {}
        area = reproject(widen(geometry.convex_hull, crs, distance_m + 1), crs, self._crs)
        if not np.isfinite(area.bounds).all():  # beyond the reach of the layer's projection
            return {}
        rows = np.sort(self._tree.query(area, "intersects"))
        return dict(zip(rows.tolist(), reproject(self._tree.geometries[rows], self._crs, crs), strict=True))
