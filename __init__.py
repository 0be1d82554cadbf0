"""JointGap: expansion-joint gap widths from orthoimagery of road bridges.

This folder is both a QGIS plugin and a Python package, so importing it needs only the standard library.
"""

from __future__ import annotations

from typing import Any


def classFactory(iface: Any) -> Any:
    """The entry point that QGIS calls."""
    from .jointgap_plugin.plugin import JointGapPlugin

    return JointGapPlugin(iface)


def __getattr__(name: str) -> Any:
    if name in ("measure", "Result", "JointGapError"):
        from . import api

        return getattr(api, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
