"""Joints to the four layers that hold them, and back."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely
from pyproj import CRS

from ...schema import GAPS, JOINTS, Table
from ..errors import JointGapError
from ..geometry.crs import reproject
from ..records import PART_TABLES, Joint, Part, as_multipolygon, as_stored
from ..reporter import Reporter
from ..settings import Source
from .layers import Layer, as_array, layer_names, open_layer, split_source

if TYPE_CHECKING:
    import pyarrow

_ARROW_TYPES = {"text": "string", "integer": "int32", "real": "float64", "boolean": "bool", "date": "date32"}


def to_layers(joints: Sequence[Joint], crs: CRS | None, tables: Sequence[Table]) -> dict[str, Layer]:
    """`joints`, and the layers of their parts named in `tables`."""
    layers = {JOINTS.name: _layer(JOINTS, [joint.row for joint in joints], [joint.device for joint in joints], crs)}
    for table in tables:
        owned = [(joint.row["joint_id"], part) for joint in joints for part in joint.parts.get(table.name, [])]
        rows = [{name: getattr(part, name, joint_id) for name in table.names} for joint_id, part in owned]
        layers[table.name] = _layer(table, rows, [part.shape for _, part in owned], crs)
    return layers


def to_columns(table: Table, rows: Sequence[Mapping[str, Any]]) -> dict[str, pyarrow.Array]:
    import pyarrow

    return {
        field.name: pyarrow.array([as_stored(row[field.name]) for row in rows], _ARROW_TYPES[field.kind])
        for field in table.fields
    }


def _layer(table: Table, rows: Sequence[Mapping[str, Any]], shapes: Sequence[Any], crs: CRS | None) -> Layer:
    import pyarrow

    users_own = dict.fromkeys(name for row in rows for name in row if name not in table.names)
    columns = to_columns(table, rows) | {name: as_array([row.get(name) for row in rows]) for name in users_own}
    if table.geometry == "MultiPolygon":
        shapes = [(as_multipolygon(shape) or None) if shape else None for shape in shapes]
    wkb = shapely.to_wkb(np.array(shapes, object))
    return Layer(table.name, pyarrow.table(columns), wkb, crs, table.geometry or "Unknown")


def read_joints(
    source: Source, reporter: Reporter, gaps: Source | None = None
) -> tuple[list[Joint], CRS | None, list[Table]]:
    """The joints of a layer, their CRS, and which layers of parts were found beside it in the same file."""
    layer = open_layer(source, prefer=JOINTS.name)
    ours = {layer.find(name) for name in JOINTS.names} | {layer.key, "fid"}
    users_own = {name: layer.cells(name) for name in layer.attributes.column_names if name not in ours}
    joints = [
        Joint(row | {name: cells[index] for name, cells in users_own.items()}, layer.shapes[index], layer.crs)
        for index, row in enumerate(layer.records(JOINTS.names))
    ]
    path, name = split_source(layer.source)
    beside = layer_names(path) if name == JOINTS.name else []
    sources: dict[Table, Source] = {
        table: f"{path}|layername={table.name}" for table in PART_TABLES if table.name in beside
    }
    if gaps:
        sources = {GAPS: gaps}
    for table, part_source in sources.items():
        if orphans := _hand_out(open_layer(part_source, prefer=table.name), table, joints, layer.crs):
            reporter.warning(f"{orphans} rows of {part_source} belong to no joint of {source} and were left out.")
    return joints, layer.crs, list(sources)


def _hand_out(layer: Layer, table: Table, joints: Sequence[Joint], crs: CRS | None) -> int:
    """Give each part to its joint, and count those that have none.

    Ids alone will not do: shapes drawn by hand have none, and copied ones have another joint's.
    """
    if (layer.crs is None) != (crs is None) and len(layer):
        raise JointGapError(f"Of {layer.source} and the joints, only one has a CRS: assign the right CRS to both.")
    shapes = reproject(layer.shapes, layer.crs, crs) if len(layer) else layer.shapes
    tree = shapely.STRtree([joint.device and joint.device.convex_hull for joint in joints])
    by_id = defaultdict(list)
    for joint in joints:
        by_id[joint.row["joint_id"]].append(joint)
    orphans = 0
    for index, (row, shape) in enumerate(zip(layer.records(table.names), shapes, strict=True)):
        joint_id = row.pop("joint_id")
        owners = by_id[joint_id] if joint_id else []
        if shape and (table is GAPS or len(owners) != 1):
            under = [joints[hit] for hit in tree.query(shape, "intersects")]
            owners = [joint for joint in under if joint in owners] or under
            middle = shape.centroid
            owners.sort(key=lambda joint: shapely.distance(joint.device, middle))
            if len(owners) > 1 and shapely.intersects(owners[1].device, middle):
                raise JointGapError(
                    f"{layer.where(index)} lies on two overlapping joints: give it and its joint an id of their own."
                )
        if owners:
            owners[0].parts.setdefault(table.name, []).append(Part(shape, **row))
        else:
            orphans += 1
    return orphans
