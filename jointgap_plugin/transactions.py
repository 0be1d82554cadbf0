"""Edits to several live tables that are kept together or not at all."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from qgis.core import QgsTransaction
from qgis.PyQt import sip

from .live_table import GEOPACKAGE, SHAPEFILE, LiveTable
from .text import tr


@contextmanager
def all_or_nothing(tables: Sequence[LiveTable]) -> Iterator[None]:
    """Tables of one database share a transaction. Separate databases commit one after the other, last table first."""
    with ExitStack() as stack:
        # A shapefile can still be put back when a commit fails, so it is let go of last.
        for table in tables:
            if table.kind == SHAPEFILE:
                stack.enter_context(_backup(table))
        databases = [table for table in tables if table.kind != SHAPEFILE]
        for table in databases:
            if not table.provider.enterUpdateMode():
                raise table.refusal(tr("it is read-only"))
            stack.callback(table.provider.leaveUpdateMode)
        transactions: list[QgsTransaction] = []
        for table in databases:
            if not any(transaction.addLayer(table.layer) for transaction in transactions):
                transactions.append(stack.enter_context(_transaction(table)))
        yield


def lock_out_writers(table: LiveTable) -> None:
    """Keep others from writing between our reading and our writing. A GeoPackage's transaction does so already."""
    if table.kind != GEOPACKAGE:
        _execute(table, f"LOCK TABLE {table.quoted_name} IN SHARE ROW EXCLUSIVE MODE")


@contextmanager
def _transaction(table: LiveTable) -> Iterator[QgsTransaction]:
    transaction = QgsTransaction.create({table.layer})
    if transaction is None:
        raise table.refusal(tr("it offers no transactions"))
    try:
        _require(table, *transaction.begin())
        if table.kind == GEOPACKAGE:
            _execute(table, "UPDATE gpkg_contents SET table_name = table_name WHERE 0")  # takes the write lock
        else:
            _execute(table, "SET LOCAL lock_timeout = '3s'; SET CONSTRAINTS ALL IMMEDIATE")
        yield transaction
        _require(table, *transaction.commit())
    finally:
        transaction.rollback()  # does nothing after a commit
        sip.delete(transaction)  # the traceback of an error would keep its connection open


@contextmanager
def _backup(table: LiveTable) -> Iterator[None]:
    """A shapefile has no transactions, but all its attributes are in one file."""
    path = Path(table.place.store)
    attributes = path.with_suffix(".DBF" if path.suffix.isupper() else ".dbf")
    if not attributes.is_file():
        raise table.refusal(tr("{file} is missing").format(file=attributes.name))
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copyfile(attributes, Path(folder, attributes.name))
        try:
            yield
        except BaseException:
            shutil.copyfile(copy, attributes)
            raise


def _execute(table: LiveTable, sql: str) -> None:
    _require(table, *table.provider.transaction().executeSql(sql))


def _require(table: LiveTable, succeeded: bool, error: str) -> None:
    if not succeeded:
        raise table.refusal(error or tr("it is locked by another program"))
