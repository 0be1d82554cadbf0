"""A survey's joints and bridges as the plain rows that the engine's history takes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsCsException,
    QgsFeature,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
)

from ..schema import BRIDGES, JOINTS
from .crs import sound
from .fields import Row, as_text, row_of
from .table_files import Features
from .text import tr

_JOINT_FIELDS = [field for field in JOINTS.fields if field.name != "bridge_row"]


def flown_bridges(bridges: Features, id_field: str) -> dict[str, Row]:
    """The `gap_*` fields by id. Bridges that were not flown are left out, so their ids may repeat."""
    _require(bridges, [id_field, *BRIDGES.names], "BRIDGES")
    flown = [
        (bridge_id, row_of(bridge, BRIDGES.fields))
        for bridge in bridges.rows
        if bridge["gap_status"] != "no_imagery" and (bridge_id := as_text(bridge[id_field]))
    ]
    refuse_repeated((bridge_id for bridge_id, _ in flown), "BRIDGES")
    return dict(flown)


def joint_rows(
    joints: Features, bridges: Features, id_field: str, context: QgsProcessingContext, feedback: QgsProcessingFeedback
) -> list[Row]:
    """The joints that lie on one of `bridges`, each with its location."""
    _require(joints, [field.name for field in _JOINT_FIELDS], "JOINTS")
    to_wgs84 = QgsCoordinateTransform(
        joints.crs, sound(QgsCoordinateReferenceSystem("EPSG:4326")), context.transformContext()
    )
    ids = {as_text(bridge[id_field]) for bridge in bridges.rows} - {None}
    rows = [row_of(joint, _JOINT_FIELDS) | {"location": _location(joint, to_wgs84)} for joint in joints.rows]
    left_out = ", ".join(str(row["joint_id"]) for row in rows if row["bridge_id"] not in ids)
    if rows and not any(row["bridge_id"] in ids for row in rows):
        message = tr("No joint's bridge_id is a value of {field}: choose the id field that the survey was run with.")
        raise QgsProcessingException(message.format(field=id_field))
    if left_out:
        feedback.pushWarning(tr("These joints are on no given bridge with an id, and are left out: ") + left_out)
    return [row for row in rows if row["bridge_id"] in ids]


def refuse_repeated(ids: Iterable[str], layer: str) -> None:
    if repeated := [bridge_id for bridge_id, count in Counter(ids).items() if count > 1]:
        message = tr("{layer} has several bridges with the id {ids}: give each its own, or choose another id field.")
        raise QgsProcessingException(message.format(layer=layer, ids=", ".join(repeated[:10])))


def _require(features: Features, names: Iterable[str], parameter: str) -> None:
    present = {field.name().lower() for field in features.fields}
    if missing := [name for name in names if name.lower() not in present]:
        message = tr("{parameter} has no field {field}: give that layer of a survey's result, in a GeoPackage.")
        raise QgsProcessingException(message.format(parameter=parameter, field=missing[0]))


def _location(joint: QgsFeature, to_wgs84: QgsCoordinateTransform) -> str | None:
    if not joint.hasGeometry() or not to_wgs84.isValid():
        return None
    outline = joint.geometry()
    try:
        outline.transform(to_wgs84)
    except QgsCsException:  # a local grid
        return None
    box = outline.orientedMinimumBoundingBox()[0]
    return (outline if box.isEmpty() else box).asWkt(7)
