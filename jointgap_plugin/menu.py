"""Plugins > JointGap."""

from __future__ import annotations

from typing import Any

import processing
from qgis.core import QgsProcessingException, QgsProject, QgsRasterLayer, QgsVectorLayer
from qgis.gui import QgisInterface
from qgis.PyQt.QtCore import QDate, Qt
from qgis.PyQt.QtGui import QIcon

from .environment import PLUGIN_FOLDER, find_python
from .review.panel import ReviewPanel
from .text import tr

# Made up, so that the sample shows a forecast.
SAMPLE_SURVEY = {
    "DATE": QDate(2025, 5, 14),
    "TEMPERATURE": 18,
    "TEMPERATURE_OF": "deck",
    "EXPANSION_LENGTH": 60,
    "MATERIAL": "steel",
    "CLIMATE": "missouri",
}


class Menu:
    def __init__(self, iface: QgisInterface, icon: QIcon) -> None:
        self._iface = iface
        self.panel: ReviewPanel | None = None
        self._menu = iface.pluginMenu().addMenu(icon, "JointGap")
        self._menu.addAction(icon, tr("Measure…"), lambda: self._measure({}))
        self._menu.addAction(tr("Review joints"), self.show_panel)
        self._menu.addSeparator()
        self._menu.addAction(tr("Try the sample bridge"), self._try_sample)
        self._menu.addAction(tr("Set up…"), lambda: processing.execAlgorithmDialog("jointgap:setup"))

    def remove(self) -> None:
        self._iface.pluginMenu().removeAction(self._menu.menuAction())
        self._menu.deleteLater()
        if self.panel is not None:
            self.panel.close()
            self._iface.removeDockWidget(self.panel)
            self.panel.deleteLater()

    def show_panel(self) -> None:
        if self.panel is None:
            self.panel = ReviewPanel(self._iface.mapCanvas(), self._iface.messageBar())
            self._iface.addTabifiedDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, self.panel, raiseTab=True)
        self.panel.setUserVisible(True)

    def _measure(self, parameters: dict[str, Any]) -> None:
        """Open the dialog, after that of Set up if there is no engine yet, and then show what was found."""
        if not _has_engine():
            processing.execAlgorithmDialog("jointgap:setup")
        if _has_engine() and processing.execAlgorithmDialog("jointgap:measure", parameters):
            self.show_panel()

    def _try_sample(self) -> None:
        deck = QgsRasterLayer(str(PLUGIN_FOLDER / "sample" / "deck.tif"), tr("Sample imagery"))
        bridges = QgsVectorLayer(str(PLUGIN_FOLDER / "sample" / "bridges.gpkg"), tr("Sample bridge"))
        bridges.setReadOnly()
        bridges.renderer().symbol().symbolLayer(0).setBrushStyle(Qt.BrushStyle.NoBrush)
        for layer in (deck, bridges):
            QgsProject.instance().addMapLayer(layer)
        self._iface.setActiveLayer(bridges)
        self._iface.zoomToActiveLayer()
        self._measure({"IMAGERY": [deck.id()], "BRIDGES": bridges.id(), "ID_FIELD": "bridge_id", **SAMPLE_SURVEY})


def _has_engine() -> bool:
    try:
        find_python()
    except QgsProcessingException:
        return False
    return True
