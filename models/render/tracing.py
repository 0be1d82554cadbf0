"""Real light in the openings, from Mitsuba's path tracer. It needs DRJIT_LIBLLVM_PATH to name a recent LLVM.

The road is flat, so only rays that enter an opening are traced, and only walls and a floor are built for them.
Lengths are in pixels, with the road at z = 0.
"""

from __future__ import annotations

from functools import cache
from typing import Any

import cv2
import numpy as np
import shapely

from ...engine.geometry.chords import edges_of
from .canvas import Canvas, blur
from .light import Sun
from .openings import Slot, covered, wall_colour

_RAYS_PER_PX, _BOUNCES = 6, 3


@cache
def _libraries() -> tuple[Any, Any]:
    import drjit
    import mitsuba  # only those who build the shipped model need it

    mitsuba.set_variant("llvm_ad_rgb")
    drjit.set_thread_count(1)  # pictures are rendered side by side, and a pool of threads does not survive a fork
    return mitsuba, drjit


def traced(canvas: Canvas, slot: Slot, sun: Sun) -> np.ndarray:
    (mi, dr), gap = _libraries(), slot.floor.share
    outline = shapely.transform(slot.plan.openings, canvas.to_px) & shapely.box(0, 0, *canvas.shape[::-1])
    if not outline.area:
        return slot.floor.colour
    heights, colours = _ground(canvas, slot)
    shadow = np.r_[canvas.offset_px(sun.shadow_per_mm) * canvas.pixel_mm, -1]
    sunlight = np.pi * (1 - sun.shade_colour) * np.linalg.norm(shadow)
    scene = mi.load_dict(
        {
            "type": "scene",
            "walls": _walls(outline, heights.min() - 1, wall_colour(canvas, canvas.between(0.04, 0.4))),
            "floor": _relief(heights, colours, gap > 1e-4),
            # Fixed bounds, or the tracer is compiled anew for each scene.
            "bounds": {"type": "rectangle", "to_world": mi.ScalarTransform4f().translate([0, 0, -1e3]).scale(2e4)},
            "sky": {"type": "constant", "radiance": {"type": "rgb", "value": sun.shade_colour}},
            "sun": {"type": "directional", "direction": shadow, "irradiance": {"type": "rgb", "value": sunlight}},
        },
        optimize=False,
    )
    points = _strewn(canvas, outline, _RAYS_PER_PX * int(np.count_nonzero(gap > 1e-4)) + 1)
    view = np.r_[-canvas.offset_px(slot.lean_per_mm) * canvas.pixel_mm, -1]
    directions = np.outer(view / np.linalg.norm(view), np.ones(len(points)))
    rays = mi.Ray3f(mi.Point3f(*map(mi.Float, points.T.copy()), 0), mi.Vector3f(*map(mi.Float, directions)))
    sampler = mi.load_dict({"type": "independent"})
    sampler.seed(int(canvas.rng.integers(2**31)), len(points))
    light = mi.load_dict({"type": "path", "max_depth": _BOUNCES + 1}).sample(scene, sampler, rays)[0]
    dr.eval(light)

    pixel = np.ravel_multi_index(tuple(points.astype(int).T[::-1]), canvas.shape, mode="clip")
    sums = np.dstack([np.bincount(pixel, part, gap.size).reshape(gap.shape) for part in (*map(np.array, light), None)])
    sums = blur(sums, 0.6)  # against noise, and since a sliver of a pixel may have had no ray
    return (sums[..., :3] / np.maximum(sums[..., 3:], 1e-9)).astype(np.float32)


def _ground(canvas: Canvas, slot: Slot) -> tuple[np.ndarray, np.ndarray]:
    """The height and the colour of whatever lies uppermost below each pixel."""
    heights_mm, colours = np.full(canvas.shape, -slot.floor.size_mm, np.float32), slot.floor.colour
    if slot.plan.joint_type != "finger" and canvas.chance(0.5):  # a seal sags between its beams
        from_wall_px = cv2.distanceTransform((slot.floor.share > 0.5).view(np.uint8), cv2.DIST_L2, 5)
        heights_mm -= canvas.rng.uniform(0.2, 1.5) * np.minimum(blur(from_wall_px, 1) * canvas.pixel_mm, 50)
    if sand := slot.sand:
        level_mm = -min(sand.size_mm, slot.floor.size_mm) * np.exp(0.15 * canvas.clouds(300))
        heights_mm, colours = covered(heights_mm, level_mm, sand.share), covered(colours, sand.colour, sand.share)
    for stones in slot.stones:
        domes = np.sqrt(blur(stones.share, 0.15 * stones.size_mm / canvas.pixel_mm).clip(0)) * stones.share
        heights_mm += domes * stones.size_mm * canvas.rng.uniform(0.3, 1)
        colours = covered(colours, stones.colour, stones.share)
    return np.minimum(heights_mm, -1) / canvas.pixel_mm, colours


def _walls(outline: shapely.Geometry, bottom: float, colour: np.ndarray) -> Any:
    ends = edges_of(outline)[:, [0, 1, 1, 0]]
    corners = np.dstack([ends, np.broadcast_to([0, 0, bottom, bottom], ends.shape[:2])]).reshape(-1, 3)
    return _mesh(corners, np.arange(len(corners)).reshape(-1, 4), np.broadcast_to(colour, corners.shape))


def _relief(heights: np.ndarray, colours: np.ndarray, wanted: np.ndarray) -> Any:
    """A surface through the middles of the wanted pixels and their neighbours, which may lie off the picture."""
    top, left = np.nonzero(cv2.dilate(np.pad(wanted, 1).view(np.uint8), np.ones((3, 3), np.uint8)))
    stride = heights.shape[1] + 3
    used, quads = np.unique((top * stride + left)[:, None] + [0, 1, stride + 1, stride], return_inverse=True)
    rows, columns = np.subtract(np.divmod(used, stride), 1)
    at = rows.clip(0, heights.shape[0] - 1), columns.clip(0, heights.shape[1] - 1)
    return _mesh(np.c_[columns + 0.5, rows + 0.5, heights[at]], quads, colours[at])


def _mesh(corners: np.ndarray, quads: np.ndarray, colours: np.ndarray) -> Any:
    mi, _ = _libraries()
    matte = {"type": "diffuse", "reflectance": {"type": "mesh_attribute", "name": "vertex_color"}}
    surface = mi.Properties()
    surface["bsdf"] = mi.load_dict({"type": "twosided", "bsdf": matte})
    mesh = mi.Mesh("", len(corners), 2 * len(quads), props=surface)
    mesh.add_attribute("vertex_color", 3, colours.clip(0, 0.9).ravel().tolist())
    buffers = mi.traverse(mesh)
    buffers["vertex_positions"] = corners.astype(np.float32).ravel()
    buffers["faces"] = quads[:, [0, 1, 2, 0, 2, 3]].astype(np.uint32).ravel()
    buffers.update()
    return mesh


def _strewn(canvas: Canvas, polygons: shapely.Geometry, count: int) -> np.ndarray:
    """Points that lie evenly within polygons, however thin those are."""
    triangles = shapely.get_parts(shapely.constrained_delaunay_triangles(polygons))
    corners, areas = shapely.get_coordinates(triangles).reshape(-1, 4, 2)[:, :3], shapely.area(triangles)
    chosen = np.repeat(corners, canvas.rng.multinomial(count, areas / areas.sum()), axis=0)
    return np.einsum("pc,pcx->px", canvas.rng.dirichlet(np.ones(3), count), chosen)
