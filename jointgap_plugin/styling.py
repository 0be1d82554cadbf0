"""Gives results the plugin's styles, on the map and in their GeoPackage."""

from __future__ import annotations

from pathlib import Path
from typing import ClassVar

from qgis.core import (
    QgsMapLayer,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingLayerPostProcessorInterface,
    QgsProviderRegistry,
)

from .environment import PLUGIN_FOLDER

STYLE_NAME = "JointGap"


class Styler(QgsProcessingLayerPostProcessorInterface):
    # Processing holds only the C++ half of a post-processor, and calls it long after the algorithm has gone.
    _waiting: ClassVar[list[Styler]] = []

    def __init__(self, table: str, provenance: dict[str, str]) -> None:
        super().__init__()
        self._table, self._provenance = table, provenance
        self._waiting.append(self)

    def postProcessLayer(
        self, layer: QgsMapLayer, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> None:
        if (style := _style(self._table)).exists():
            layer.loadNamedStyle(str(style), True)  # True: this file, not the database's default
            layer.triggerRepaint()
        metadata = layer.metadata()
        for key, value in self._provenance.items():
            metadata.addHistoryItem(f"{key}={value}")
        layer.setMetadata(metadata)


def store_style(geopackage: Path, layer_name: str, table: str) -> None:
    """Make the style of the schema's `table` the layer's default, unless the user has stored one for it."""
    registry, uri = QgsProviderRegistry.instance(), f"{geopackage}|layername={layer_name}"
    if _style(table).exists() and not registry.loadStyle("ogr", uri, ""):
        registry.saveStyle("ogr", uri, _style(table).read_text(encoding="utf-8"), "", STYLE_NAME, "", "", True, "")


def _style(table: str) -> Path:
    return PLUGIN_FOLDER / "styles" / f"{table}.qml"
