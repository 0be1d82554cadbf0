"""The layers of one survey in the project, and what a decision changes in them."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from qgis.core import NULL, QgsExpression, QgsFeature, QgsFeatureRequest, QgsVectorLayer

from ...engine.assets.forecast import forecast
from ...engine.assets.review import reasons_in
from ...engine.assets.summary import summarise_bridge
from ...schema import BRIDGES, JOINTS, Decision
from ..fields import Row, as_text, row_of
from ..places import place_of
from ..table_files import PROVENANCE_PREFIX, provenance_of
from ..text import tr


class ReviewError(Exception):
    """Why nothing was saved, in words for the analyst."""


def joint_of(feature: QgsFeature) -> Row:
    return row_of(feature, JOINTS.fields)


def features_with(layer: QgsVectorLayer | None, field: str, value: object) -> list[QgsFeature]:
    request = QgsFeatureRequest().setFilterExpression(QgsExpression.createFieldEqualityExpression(field, value))
    return list(layer.getFeatures(request)) if layer is not None else []


def provenance(layer: QgsVectorLayer) -> dict[str, str]:
    """What made a layer: Processing notes it in the layer's history, and a GeoPackage keeps it."""
    items = (item.partition("=") for item in layer.metadata().history() if item.startswith(PROVENANCE_PREFIX))
    if noted := {key: value for key, _, value in items}:
        return noted
    place = place_of(layer)
    if place and isinstance(place.store, Path) and layer.storageType() == "GPKG":
        with suppress(OSError):
            return provenance_of(place.store, place.table or place.store.stem) or {}
    return {}


@dataclass(frozen=True)
class Survey:
    joints: QgsVectorLayer
    gap_lines: QgsVectorLayer | None
    gap_profile: QgsVectorLayer | None
    bridges: QgsVectorLayer | None

    def require_whole(self) -> None:
        if any(layer is not None and layer.subsetString() for layer in (self.joints, self.bridges)):
            raise ReviewError(tr("A filter hides part of the survey: clear the filters of its layers."))

    def decide(self, feature_id: int, decision: Decision | None, gap_mm: float | None = None) -> None:
        """Save a decision beside the machine's widths, and bring the forecast and the bridge into line with it."""
        joint = joint_of(self.joints.getFeature(feature_id))
        change: Row = {"decision": decision, "gap_reviewed_mm": gap_mm}
        change |= forecast(joint | change)
        bridge_change = None
        if self.bridges is not None and joint["bridge_row"] is not None:
            self.require_whole()
            rows = {item.id(): joint_of(item) for item in features_with(self.joints, "bridge_row", joint["bridge_row"])}
            bridge = _bridge_of(self.bridges, list(rows.values()))
            rows[feature_id] |= change
            bridge_change = bridge.id(), _summary(row_of(bridge, BRIDGES.fields), list(rows.values()))
        _save(self.joints, feature_id, change)
        if bridge_change:
            try:
                _save(self.bridges, *bridge_change)
            except ReviewError:
                _save(self.joints, feature_id, {name: joint[name] for name in change})
                raise


def _bridge_of(bridges: QgsVectorLayer, joints: list[Row]) -> QgsFeature:
    """The bridge that names one of `joints`. With all of them rejected it names none, and its row must tell."""
    found = [bridge for joint in joints for bridge in features_with(bridges, "gap_joint", joint["joint_id"])]
    if not found:
        row, bridge_id = joints[0]["bridge_row"], joints[0]["bridge_id"]
        found = [
            bridge
            for bridge in map(bridges.getFeature, sorted(bridges.allFeatureIds())[row : row + 1])
            if all(joint["decision"] == "rejected" for joint in joints)
            and bridge["gap_count"] == 0
            and bridge_id in (None, *map(as_text, bridge.attributes()))
        ]
    if len(found) != 1:
        message = tr("The layer {name} does not hold this joint's bridge: choose the survey's own under Layers.")
        raise ReviewError(message.format(name=bridges.name()))
    return found[0]


def _summary(bridge: Row, joints: list[Row]) -> Row:
    """The bridge's new fields. Its notes that no joint explains, such as a failed image, still stand."""
    explained = [
        note
        for decision in (None, "rejected")
        for note in reasons_in(summarise_bridge([joint | {"decision": decision} for joint in joints])["gap_note"])
    ]
    doubts = [note for note in reasons_in(bridge["gap_note"]) if note not in explained]
    return summarise_bridge(joints, bridge["gap_cover"], doubts=doubts)


def _save(layer: QgsVectorLayer, feature_id: int, values: Row) -> None:
    if layer.isEditable():
        raise ReviewError(tr("The layer {name} is being edited: stop editing it first.").format(name=layer.name()))
    if not layer.startEditing():
        raise ReviewError(tr("The layer {name} is read-only: review a copy of it.").format(name=layer.name()))
    for name, value in values.items():
        index = layer.fields().lookupField(name)
        stored = NULL if value is None else layer.fields()[index].convertCompatible(value)
        layer.changeAttributeValue(feature_id, index, stored)
    if not layer.commitChanges():
        cause = layer.commitErrors()[-1].strip()
        layer.rollBack()
        raise ReviewError(tr("The layer {name} could not be saved ({cause}).").format(name=layer.name(), cause=cause))
