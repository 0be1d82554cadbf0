"""Translation of what the plugin shows."""

from __future__ import annotations

from qgis.PyQt.QtCore import QCoreApplication


def tr(text: str) -> str:
    return QCoreApplication.translate("@default", text)  # where pylupdate files the calls of a free `tr`
