"""What QGIS loads: the Processing provider and, on the desktop, the menu."""

from __future__ import annotations

from typing import Any

from qgis.core import QgsApplication

from .provider import JointGapProvider


class JointGapPlugin:
    def __init__(self, iface: Any) -> None:
        self._iface = iface  # None under qgis_process
        self._provider = JointGapProvider()

    def initProcessing(self) -> None:
        QgsApplication.processingRegistry().addProvider(self._provider)

    def initGui(self) -> None:
        self.initProcessing()

    def unload(self) -> None:
        QgsApplication.processingRegistry().removeProvider(self._provider)
