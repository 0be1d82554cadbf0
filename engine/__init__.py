"""From imagery to gap widths, without QGIS or torch."""
