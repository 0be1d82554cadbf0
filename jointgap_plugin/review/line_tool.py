"""The map tool with which an analyst corrects a gap line."""

from __future__ import annotations

from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsDistanceArea,
    QgsGeometry,
    QgsPointXY,
    QgsProject,
    QgsUnitTypes,
    QgsVectorLayer,
)
from qgis.gui import QgsMapCanvas, QgsMapMouseEvent, QgsMapTool, QgsRubberBand
from qgis.PyQt.QtCore import Qt, pyqtSignal
from qgis.PyQt.QtGui import QColor

from ..crs import sound

GRIP_PX = 10


def ground_mm(ends: list[QgsPointXY], crs: QgsCoordinateReferenceSystem) -> float:
    """On the ellipsoid of `crs`, whatever the project's. Coordinates without a CRS are metres."""
    if not (crs.isValid() and crs.toGeographicCrs().isValid()):
        unit = crs.mapUnits() if crs.isValid() else Qgis.DistanceUnit.Meters
        return ends[0].distance(ends[1]) * QgsUnitTypes.fromUnitToUnitFactor(unit, Qgis.DistanceUnit.Millimeters)
    ruler = QgsDistanceArea()
    ruler.setSourceCrs(crs, QgsProject.instance().transformContext())
    ruler.setEllipsoid(crs.ellipsoidAcronym())
    return 1000 * ruler.measureLine(ends)


class LineTool(QgsMapTool):
    """Dragging an end slides it along the line, so that no slant widens the gap. Dragging the line moves it.

    A drag that starts anywhere else draws a new line.
    """

    measured = pyqtSignal(float)

    def __init__(self, canvas: QgsMapCanvas) -> None:
        super().__init__(canvas)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self._layer: QgsVectorLayer | None = None
        self._previous: QgsMapTool | None = None
        self._ends: list[QgsPointXY] = []
        self._drag: tuple[str, QgsPointXY, list[QgsPointXY]] | None = None  # what is held, where, and the ends then
        self._bands: list[QgsRubberBand] = []

    def start(self, layer: QgsVectorLayer, ends: list[QgsPointXY]) -> None:
        self._layer, self._ends = layer, ends
        self._previous = self.canvas().mapTool()
        self.canvas().setMapTool(self)
        self._draw()

    def stop(self) -> None:
        if self.isActive():
            self.canvas().unsetMapTool(self)
            self.canvas().setMapTool(self._previous)

    def deactivate(self) -> None:
        self._ends, self._drag = [], None
        self._draw()
        super().deactivate()

    def canvasPressEvent(self, event: QgsMapMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton:
            return
        point = self.toLayerCoordinates(self._layer, event.pos())
        ends = sorted(set(self._ends), key=point.distance, reverse=True)
        if len(ends) < 2:  # no line, or that of a shut joint, which has no direction
            self._drag = "new", point, ends
            return
        on_map = [self.toMapCoordinates(self._layer, end) for end in ends]
        grip = GRIP_PX * self.canvas().mapUnitsPerPixel()
        if on_map[1].distance(event.mapPoint()) <= grip:
            self._drag = "end", point, ends
        elif QgsGeometry.fromPolylineXY(on_map).distance(QgsGeometry.fromPointXY(event.mapPoint())) <= grip:
            self._drag = "line", point, ends
        else:
            self._drag = "new", point, ends

    def canvasMoveEvent(self, event: QgsMapMouseEvent) -> None:
        if self._drag is None or self._layer is None:
            return
        held, origin, ends = self._drag
        point = self.toLayerCoordinates(self._layer, event.pos())
        if held == "end":
            axis = (ends[1] - ends[0]).normalized()
            self._ends = [ends[0], ends[1] + axis * ((point - origin) * axis)]
        elif held == "line":
            self._ends = [end + (point - origin) for end in ends]
        else:
            self._ends = [origin, point]
        self._draw()
        self.measured.emit(ground_mm(self._ends, sound(self._layer.crs())))

    def canvasReleaseEvent(self, event: QgsMapMouseEvent) -> None:
        self._drag = None

    def _draw(self) -> None:
        while self._bands:
            self.canvas().scene().removeItem(self._bands.pop())
        if not self._ends:
            return
        for geometry in (QgsGeometry.fromPolylineXY(self._ends), QgsGeometry.fromMultiPointXY(self._ends)):
            band = QgsRubberBand(self.canvas(), geometry.type())
            band.setToGeometry(geometry, self._layer)
            band.setStrokeColor(QColor("#f0e442"))
            band.setWidth(2)
            band.setIcon(QgsRubberBand.IconType.ICON_BOX)  # hollow, so that the steel edge shows
            band.setIconSize(GRIP_PX + 2)
            self._bands.append(band)
