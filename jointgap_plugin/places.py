"""Where a layer is kept, and what it may be called in messages and files."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from qgis.core import QgsDataSourceUri, QgsMapLayer, QgsProviderRegistry


@dataclass(frozen=True)
class Place:
    """A file or a database, and one table in it; no table stands for the whole file."""

    store: Path | str
    table: str | None = None

    def overlaps(self, other: Place) -> bool:
        tables = {place.table and place.table.casefold() for place in (self, other)}
        return self.shares_store(other) and (len(tables) == 1 or None in tables)

    def shares_store(self, other: Place) -> bool:
        one, two = self.store, other.store
        if isinstance(one, Path) and isinstance(two, Path):
            return one.samefile(two) if one.exists() and two.exists() else one.resolve() == two.resolve()
        return one == two

    def __str__(self) -> str:
        return f"{self.store} ({self.table})" if self.table else str(self.store)


def place_of(layer: QgsMapLayer) -> Place | None:
    """None for a layer in memory or behind a web service."""
    if layer.providerType() == "postgres":
        return database_place(QgsDataSourceUri(layer.source()))
    parts = QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source())
    path = Path(parts.get("path") or "")
    return Place(path.absolute(), parts.get("layerName") or None) if path.name and path.exists() else None


def database_place(uri: QgsDataSourceUri) -> Place:
    # Hosts have many spellings, so tables of the same name in databases of the same name count as one.
    return Place(uri.database() or uri.service(), f"{uri.schema() or 'public'}.{uri.table()}")


def label(layer: QgsMapLayer) -> str:
    """The layer's name, unless QGIS took that from a source, which may hold a password."""
    return layer.providerType() if set(layer.name()) & set("=@?") and not place_of(layer) else layer.name()


def safe_file_name(name: str) -> str:
    return re.sub(r"[^\w .-]", "_", name).strip(" .")[:60] or "layer"
