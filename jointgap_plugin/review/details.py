"""The plot and the facts of the joint under review."""

from __future__ import annotations

from collections.abc import Sequence
from html import escape

from qgis.PyQt.QtGui import QColor, QPainter, QPaintEvent
from qgis.PyQt.QtSvg import QSvgRenderer
from qgis.PyQt.QtWidgets import QWidget

from ...display.facts import caveats, facts
from ...display.legend import Row
from ...display.profile_plot import profile_plot


class ProfileView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setFixedHeight(150)
        self._joint: Row | None = None
        self._stations: Sequence[Row] = ()

    def plot(self, joint: Row | None, stations: Sequence[Row]) -> None:
        self._joint, self._stations = joint, stations
        self.setVisible(bool(stations))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._joint is not None:
            with QPainter(self) as painter:
                painter.fillRect(self.rect(), QColor("white"))
                svg = profile_plot(self._joint, self._stations, self.width(), self.height())
                QSvgRenderer(svg.encode()).render(painter)


def as_html(joint: Row) -> str:
    notes = "".join(f"<div><b>{escape(heading)}:</b> {escape(text)}</div>" for heading, text in caveats(joint))
    rows = "".join(f"<tr><td>{escape(label)}&emsp;</td><td>{escape(value)}</td></tr>" for label, value in facts(joint))
    return f"{notes}<table>{rows}</table>"
