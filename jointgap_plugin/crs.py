"""A way round a fault in QGIS's cache of coordinate reference systems."""

from __future__ import annotations

from qgis.core import QgsCoordinateReferenceSystem, QgsProcessingException

from .text import tr


def sound(crs: QgsCoordinateReferenceSystem) -> QgsCoordinateReferenceSystem:
    """A CRS that a worker thread put into the cache loses its definition when that thread ends, yet stays valid."""
    if not crs.isValid() or crs.toWkt():
        return crs
    QgsCoordinateReferenceSystem.invalidateCache()
    if not (fresh := QgsCoordinateReferenceSystem(crs.authid())).isValid():
        raise QgsProcessingException(tr("QGIS has lost the definition of a custom CRS: reload the layers."))
    return fresh
