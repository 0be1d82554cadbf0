"""Finding, and on first use making, the survey history of an asset layer."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsDataSourceUri,
    QgsProcessingException,
    QgsProviderConnectionException,
    QgsProviderRegistry,
    QgsVectorLayer,
)

from ..history_schema import HISTORY, HISTORY_SUFFIX
from .fields import gather, qgis_field
from .live_table import GEOPACKAGE, POSTGIS, LiveTable
from .table_files import Features, write_table
from .text import tr

POSTGRES_NAME_BYTES = 63


@contextmanager
def history_beside(assets: LiveTable, file: Path | None, *, create: bool) -> Iterator[LiveTable | None]:
    """The table `<assets>_gap_history` in `file`, else in the assets' database, else in a GeoPackage beside them.

    A table that had to be made is removed again if the block fails. None: there is none and `create` is false.
    """
    uri = QgsDataSourceUri(assets.layer.source())
    stem = uri.table() if assets.kind == POSTGIS else assets.place.table or Path(assets.place.store).stem
    name = stem.encode()[: POSTGRES_NAME_BYTES - len(HISTORY_SUFFIX)].decode(errors="ignore") + HISTORY_SUFFIX
    if assets.kind == POSTGIS and file is None:
        provider, address, schema = POSTGIS, uri.connectionInfo(False), uri.schema() or "public"
    else:
        provider, address, schema = "ogr", str(file or _default_file(assets, name)), ""
    with ExitStack() as undo:
        try:
            source = _table(provider, address, schema, name, undo if create else None)
        except (QgsProviderConnectionException, OSError) as error:
            message = tr(
                "The history table {name} cannot be made ({cause}): choose an existing history table, "
                "or a GeoPackage that you may write to."
            )
            raise QgsProcessingException(message.format(name=name, cause=" ".join(str(error).split()))) from error
        if source is None:
            yield None
            return
        with LiveTable(QgsVectorLayer(source, name, provider)) as history:
            yield history
        undo.pop_all()


def _default_file(assets: LiveTable, name: str) -> Path:
    if not isinstance(assets.place.store, Path):
        message = tr("{assets} is in no file or database that could hold its history: choose a history GeoPackage.")
        raise QgsProcessingException(message.format(assets=assets.name))
    return assets.place.store if assets.kind == GEOPACKAGE else assets.place.store.with_name(f"{name}.gpkg")


def _table(provider: str, address: str, schema: str, name: str, undo: ExitStack | None) -> str | None:
    """The table's source. One that is missing is made only if there is an `undo` to take its removal."""
    empty = Features(list(map(qgis_field, HISTORY.fields)), Qgis.WkbType.NoGeometry, QgsCoordinateReferenceSystem(), [])
    if provider == "ogr" and not (file := Path(address)).exists():
        if undo is None:
            return None
        if file.suffix.lower() != ".gpkg":
            raise OSError(tr("the name {file} does not end in .gpkg").format(file=file.name))
        undo.callback(file.unlink, missing_ok=True)
        write_table(file, name, empty)
    database = QgsProviderRegistry.instance().providerMetadata(provider).createConnection(address, {})
    if not database.tableExists(schema, name):
        if undo is None:
            return None
        database.createVectorTable(schema, name, gather(empty.fields), empty.wkb_type, empty.crs, False, {})
        undo.callback(database.dropVectorTable, schema, name)
    return database.tableUri(schema, name)
