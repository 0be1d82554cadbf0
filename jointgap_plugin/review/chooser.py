"""Which of the project's layers make up the survey under review."""

from __future__ import annotations

from qgis.core import QgsProject, QgsVectorLayer
from qgis.gui import QgsCollapsibleGroupBoxBasic
from qgis.PyQt.QtCore import QSignalBlocker, QTimer, pyqtSignal
from qgis.PyQt.QtWidgets import QComboBox, QFormLayout

from ...schema import BRIDGES, GAP_LINES, GAP_PROFILE, JOINTS, Table
from ..places import place_of
from ..text import tr
from .survey import Survey, provenance


def layers_of(table: Table) -> list[QgsVectorLayer]:
    """The project's layers that have the table's fields, from the top of the legend."""
    return [
        layer
        for node in QgsProject.instance().layerTreeRoot().findLayers()
        if isinstance(layer := node.layer(), QgsVectorLayer)
        and set(table.names) <= set(names := layer.fields().names())
        and not (table is GAP_LINES and "station_m" in names)
    ]


def companion(joints: QgsVectorLayer | None, table: Table) -> QgsVectorLayer | None:
    """The layer that the same run made. Never a mere look-alike: the live asset layer has the same fields."""
    if joints is None:
        return None
    origin, place = provenance(joints), place_of(joints)
    candidates = [layer for layer in layers_of(table) if origin and provenance(layer) == origin]
    for layer in candidates:
        if place and (other := place_of(layer)) and place.shares_store(other):
            return layer
    # Runs with the same settings differ only by their order in the legend.
    rivals = [layer for layer in layers_of(JOINTS) if provenance(layer) == origin]
    return candidates[rivals.index(joints)] if len(candidates) == len(rivals) else None


class Chooser(QgsCollapsibleGroupBoxBasic):
    changed = pyqtSignal()

    def __init__(self) -> None:
        super().__init__(tr("Layers"))
        self._boxes = {table: QComboBox() for table in (JOINTS, GAP_LINES, GAP_PROFILE, BRIDGES)}
        form = QFormLayout(self)
        labels = (tr("Joints"), tr("Gap lines"), tr("Profile"), tr("Bridges"))
        for label, (table, box) in zip(labels, self._boxes.items(), strict=True):
            form.addRow(label, box)
            box.activated.connect(self._follow_joints if table is JOINTS else self.changed)
        self._known: set[str] = set()
        # Layers come one by one, and reach the legend only after the project.
        self._soon = QTimer(self, singleShot=True, timeout=self.refresh)
        QgsProject.instance().layersAdded.connect(self._refresh_soon)
        QgsProject.instance().layersRemoved.connect(self._refresh_soon)

    def survey(self) -> Survey | None:
        joints, *others = (QgsProject.instance().mapLayer(box.currentData()) for box in self._boxes.values())
        return None if joints is None else Survey(joints, *others)

    def refresh(self) -> None:
        """List the project's layers again, and turn to a survey that has just been added."""
        fresh = []
        for table, box in self._boxes.items():
            chosen = box.currentData()
            with QSignalBlocker(box):
                box.clear()
                for layer in layers_of(table):
                    box.addItem(layer.name(), layer.id())
                    fresh += [layer.id()] if layer.id() not in self._known else []
                box.addItem(tr("(none)"), "")
                box.setCurrentIndex(box.findData(chosen if box.findData(chosen) >= 0 else ""))
        self._known.update(fresh)
        joints = self._boxes[JOINTS]
        if fresh or not joints.currentData():
            newest = [index for index in map(joints.findData, [*fresh, joints.currentData() or None]) if index >= 0]
            joints.setCurrentIndex(newest[0] if newest else 0)
            self._follow_joints()
        else:
            self.changed.emit()

    def _refresh_soon(self) -> None:
        self._soon.start()

    def _follow_joints(self) -> None:
        joints = QgsProject.instance().mapLayer(self._boxes[JOINTS].currentData())
        for table in (GAP_LINES, GAP_PROFILE, BRIDGES):
            layer, box = companion(joints, table), self._boxes[table]
            box.setCurrentIndex(box.findData("" if layer is None else layer.id()))
        self.changed.emit()
