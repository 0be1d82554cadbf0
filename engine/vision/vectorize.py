"""From a mask to the outline of each joint in it."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from functools import partial

import numpy as np
import shapely
from rasterio.windows import Window

from ..errors import JointGapError
from ..geometry.frame import Frame
from ..geometry.ground import apply, transformed
from ..joint import Outline, is_too_coarse
from ..parallel import overlapped
from ..rasters.imagery import Reader, reading
from ..rasters.mosaic import PIXEL_TAG, Mosaic, Tile
from ..rasters.pixels import mask_decoder
from ..rasters.probability import working_pixel_mm
from . import evidence
from .bands import find_bands
from .crossings import Sighting, unless_crossed
from .evidence import Belief
from .framing import lanes_in, read_openings
from .gauge import gauged

_POINT_SPACING_MM = 20.0
_END_MARGIN_MM, _SIDE_MARGIN_MM = 200.0, 60.0
_SCAN_PX = 1024


def vectorize(mask: Mosaic, imagery: Mosaic | None = None, *, decks: Sequence[shapely.Geometry] = ()) -> list[Outline]:
    """Outline the joints in a probability raster or in another tool's mask.

    With `imagery` that is fine enough, the edges are refined from its pixels. Pieces that lie in line are one joint
    with a hidden stretch, unless they lie nearest to different `decks`.
    """
    if imagery and not imagery.extent.intersects(mask.extent):
        raise JointGapError(f"{mask.paths[0]} does not lie on {imagery.paths[0]}; give its own image, in the same CRS.")
    if imagery and is_too_coarse(imagery.pixel_mm):
        imagery = None
    frames = steel_frames(mask, decks, working_pixel_mm(imagery) if imagery else 0)  # the scale that the gauge knows
    with reading(mask, mask_decoder) as reader, reading(imagery) if imagery else nullcontext() as pixels:
        source_mm = float(reader.dataset(mask.tiles[0]).tags().get(PIXEL_TAG, mask.pixel_mm))
        kept: list[Sighting] = []
        for found in filter(None, overlapped(_sighting, ((reader, pixels, frame, source_mm) for frame in frames))):
            device = found.outline.device
            if all((device & other.outline.device).area < 0.3 * device.area for other in kept):
                kept.append(found)
    outlines = (unless_crossed(sighting, kept, mask.ground) for sighting in kept)
    return sorted(outlines, key=lambda outline: outline.device.centroid.coords[0])


def steel_frames(mask: Mosaic, decks: Sequence[shapely.Geometry] = (), finest_mm: float = 0) -> list[Frame]:
    """A frame along each straight run of steel in a mask."""
    step_px = max(1, round(_POINT_SPACING_MM / mask.pixel_mm))
    with reading(mask, partial(mask_decoder, device_is_enough=True)) as reader:
        points = [np.empty((0, 2)), *(found for tile in mask.tiles for found in _steel_points(reader, tile, step_px))]
    points_mm = apply(mask.ground.from_map @ mask.transform, np.concatenate(points))
    bands = find_bands(points_mm, step_px * mask.pixel_mm, decks_mm=mask.ground.to_mm(np.array(decks, object)))
    pixel_mm = max(min(mask.pixel_sides_mm), finest_mm)
    return [band.grown(_END_MARGIN_MM, _SIDE_MARGIN_MM).frame(mask.ground, pixel_mm) for band in bands]


def _steel_points(reader: Reader, tile: Tile, step_px: int) -> Iterator[np.ndarray]:
    """The device's pixels on a coarse grid, in the mosaic's columns and rows."""
    for window in _stored_windows(reader, tile):
        left, top = tile.column + window.col_off, tile.row + window.row_off
        device = reader.read(Window(left, top, window.width, window.height))[..., 0]
        first = (-left % step_px, -top % step_px)
        found = np.argwhere(device[first[1] :: step_px, first[0] :: step_px] > 127)[:, ::-1]
        yield found * step_px + first + (left + 0.5, top + 0.5)


def _stored_windows(reader: Reader, tile: Tile) -> Iterator[Window]:
    dataset = reader.dataset(tile)
    if PIXEL_TAG in dataset.tags() and dataset.driver == "GTiff":  # ours, and mostly blocks that were never written
        blocks = dataset.block_windows(1)
        return (window for (y, x), window in blocks if dataset.get_tag_item(f"BLOCK_OFFSET_{x}_{y}", "TIFF", 1))
    corners = ((x, y) for y in range(0, tile.height, _SCAN_PX) for x in range(0, tile.width, _SCAN_PX))
    return (Window(x, y, min(_SCAN_PX, tile.width - x), min(_SCAN_PX, tile.height - y)) for x, y in corners)


def _sighting(reader: Reader, pixels: Reader | None, frame: Frame, source_mm: float) -> Sighting | None:
    lanes = lanes_in(reader, frame)
    if lanes is None or not (belief := evidence.belief(lanes.masks, lanes.steel)):
        return None
    device = shapely.MultiPolygon([transformed(lanes.steel.outline, frame.to_map)])
    if is_too_coarse(source_mm):
        located = Outline(device, (), pixel_mm=source_mm)
        return Sighting(located, lanes.steel.confidence, belief) if belief >= Belief.LIKELY else None

    lanes, joint_type, openings = read_openings(reader, lanes)
    if not openings and belief < Belief.SURE:
        return None
    to_map = lanes.masks.frame.to_map
    row_mm = np.subtract(*apply(reader.mosaic.ground.from_map @ to_map, np.array([[0, 1], [0, 0]])))
    if evidence.is_grate(lanes, openings, math.hypot(*row_mm)):
        belief = Belief.FAINT
    if pixels and openings:
        openings = gauged(openings, lanes, pixels)
    bound_px = evidence.bound_px(openings, frame.pixel_mm) if openings else None
    if bound_px and not evidence.deserves_width(belief, lanes, openings, bound_px):
        openings, bound_px = [], None

    outline = Outline(
        device,
        tuple(transformed(opening.polygons(), to_map) for opening in openings),
        joint_type,
        heading_deg=math.degrees(math.atan2(*row_mm)) % 180,
        pixel_mm=source_mm,
        gap_u95_mm=bound_px and round(bound_px * max(math.hypot(*row_mm), source_mm), 2),
        debris_pct=evidence.debris_pct(lanes.masks),
        review_reasons=evidence.review_reasons(belief, lanes, openings, joint_type),
    )
    return Sighting(outline, lanes.steel.confidence, belief, evidence.is_hairline(lanes, openings))
