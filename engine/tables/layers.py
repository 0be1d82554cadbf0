"""Users' layers and tables, held in Arrow so that every type and value survives a copy.

pyogrio brings pandas with it and takes long to import, so it is imported where it is used.
"""

from __future__ import annotations

import csv
import os
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely
from pyproj import CRS
from pyproj.exceptions import CRSError

from ..errors import JointGapError
from ..settings import Source
from . import positions, sheets
from .columns import OTHER_NAMES, READERS
from .values import Day, as_name, as_text, is_blank

if TYPE_CHECKING:
    import pyarrow

_FORMATS_WITH_KEYS = (".gpkg", ".gdb", ".sqlite")


@dataclass(frozen=True)
class Layer:
    source: str
    attributes: pyarrow.Table
    wkb: np.ndarray | None = None
    """Untouched, with Z, M and curves. None for a table without geometry."""
    crs: CRS | None = None
    geometry_type: str = "Unknown"
    key: str | None = None
    """The column that is the source's primary key."""
    row_numbers: Sequence[int] | None = None

    def __len__(self) -> int:
        return self.attributes.num_rows if self.wkb is None else len(self.wkb)

    def __str__(self) -> str:
        return self.source

    @cached_property
    def shapes(self) -> np.ndarray:
        """Flat, valid geometries to compute with; None for a row that has none."""
        if self.wkb is None:
            return np.full(len(self), None)
        try:
            shapes = shapely.from_wkb(self.wkb, on_invalid="fix")
        except NotImplementedError:  # curves, which GDAL can turn into chords
            import pyogrio.raw

            path, name = split_source(self.source)
            shapes = shapely.from_wkb(pyogrio.raw.read(path, layer=name or _only_layer(path, None), columns=[])[2])
        shapes = shapely.force_2d(shapes)
        shapes[~np.isfinite(shapely.bounds(shapes)).all(axis=1)] = None
        invalid = ~shapely.is_valid(shapes)
        shapes[invalid] = shapely.make_valid(shapes[invalid], method="structure")
        return shapes

    def find(self, name: str) -> str | None:
        """The column that goes by this name or one of its other names, whatever the case and punctuation."""
        if name in self.attributes.column_names and f"{name}_" not in self.attributes.column_names:
            return name
        for wanted in (as_name(name), *OTHER_NAMES.get(name, ())):
            found = [column for column in self.attributes.column_names if as_name(column) == wanted]
            if len(found) > 1:
                raise JointGapError(f"{self.source} has {len(found)} columns named {found[0]}: rename all but one.")
            if found:
                return found[0]
        return None

    def require(self, name: str) -> str:
        if column := self.find(name):
            return column
        columns = ", ".join(self.attributes.column_names[:20])
        raise JointGapError(f"{self.source} has no column {name} (it has {columns}): add it or correct the name.")

    def cells(self, name: str) -> list[Any]:
        """A column as it is stored; all None if there is no such column."""
        column = self.find(name)
        return self.attributes[column].to_pylist() if column else [None] * len(self)

    def values(self, name: str, read: Callable[[Any], Any] | None = None) -> list[Any]:
        """A column read by `read`, or as `columns.READERS` says. A cell that cannot be read is refused."""
        cells, read = self.cells(name), read or READERS.get(name, as_text)
        if isinstance(read, Day):
            read = Day.for_column(cells)
        values = []
        for index, cell in enumerate(cells):
            try:
                values.append(None if cell is None or (read is not as_text and is_blank(cell)) else read(cell))
            except ValueError as error:
                raise JointGapError(f"{self.where(index)}: {self.find(name)} '{cell}' {error}.") from error
        return values

    def records(self, names: Sequence[str]) -> list[dict[str, Any]]:
        columns = {name: self.values(name) for name in names}
        return [{name: values[index] for name, values in columns.items()} for index in range(len(self))]

    def where(self, index: int) -> str:
        return f"{self.source}, row {self.row_numbers[index] if self.row_numbers else index + 1}"


def split_source(source: Source) -> tuple[Path, str | None]:
    path, _, name = str(source).partition("|layername=")
    return Path(path), name or None


def open_layer(source: Source | Layer, *, prefer: str | None = None, crs: str | None = None) -> Layer:
    """Read a layer or table. `prefer` picks among a file's layers; `crs` is for a layer that states none."""
    layer = source if isinstance(source, Layer) else _read(source, prefer)
    if layer.wkb is None and (located := positions.locate(layer)):
        shapes, implied = located
        kind = "Point" if np.all(shapely.get_type_id(shapes) <= 0) else "Unknown"
        layer = replace(layer, wkb=shapely.to_wkb(shapes, flavor="iso"), crs=implied, geometry_type=kind)
    if layer.crs is None and crs is not None:
        try:
            layer = replace(layer, crs=CRS(crs))
        except CRSError as error:
            raise JointGapError(f"{crs} is not a CRS that PROJ knows: give a code such as EPSG:5186.") from error
    return layer


def _read(source: Source, prefer: str | None) -> Layer:
    path, name = split_source(source)
    if not path.exists():
        raise JointGapError(f"{path} does not exist: check the path.")
    try:
        if path.suffix.lower() in sheets.TEXT_SUFFIXES:
            return _from_sheet(source, sheets.read_text(path))
        if path.suffix.lower() in sheets.WORKBOOK_SUFFIXES:
            return _from_sheet(source, sheets.read_workbook(path, name))
        return _from_gdal(path, name, prefer)
    except (OSError, RuntimeError, ValueError, csv.Error) as error:  # pyogrio's errors are RuntimeErrors
        cause = str(error).split(";")[0].rstrip(".")
        raise JointGapError(f"{path} cannot be read as a layer or table ({cause}): export it again.") from error


def check_name(path: Path) -> None:
    """Except on Windows, pyogrio reads these as parts of a URL, and would open another file."""
    if os.name != "nt" and ("!" in str(path) or ";" in path.name):
        raise JointGapError(f"{path} has a ! or ; in its path, which the GIS library misreads: rename it.")


def layer_names(path: Path) -> list[str]:
    import pyogrio

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Measured")
        return [name for name, _ in pyogrio.list_layers(path) if name != "layer_styles"]


def _only_layer(path: Path, prefer: str | None) -> str | None:
    if path.suffix.lower() in (".geojson", ".json", ".shp"):  # one layer; listing it would parse the file again
        return None
    names = layer_names(path)
    chosen = [name for name in names if name.casefold() == prefer] or names
    if len(chosen) != 1:
        raise JointGapError(f"{path} has the layers {', '.join(names)}: name one, as in '{path}|layername=NAME'.")
    return chosen[0]


def _from_gdal(path: Path, name: str | None, prefer: str | None) -> Layer:
    import pyogrio

    check_name(path)
    name, keyed = name or _only_layer(path, prefer), path.suffix.lower() in _FORMATS_WITH_KEYS
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Measured")  # M is dropped from the type's name only
        meta, table = pyogrio.read_arrow(path, layer=name, return_fids=keyed)
    try:
        table.validate(full=True)
    except ValueError as error:
        raise JointGapError(
            f"{path} does not state its text's encoding: add a .cpg file, or save it as UTF-8."
        ) from error
    source, key = f"{path}|layername={name}" if name else str(path), table.column_names[0] if keyed else None
    if meta["geometry_type"] is None:
        return Layer(source, table, key=key)
    geometry = meta["geometry_name"] or "wkb_geometry"
    crs = CRS(meta["crs"]) if meta["crs"] else None
    if crs and crs.name.startswith("Undefined"):  # a GeoPackage's way to say none
        crs = None
    return Layer(source, table.drop_columns(geometry), table[geometry].to_numpy(), crs, meta["geometry_type"], key)


def _from_sheet(source: Source, sheet: sheets.Sheet) -> Layer:
    import pyarrow

    columns = {name: as_array(cells) for name, cells in sheet.columns.items()}
    return Layer(str(source), pyarrow.table(columns), row_numbers=sheet.row_numbers)


def as_array(cells: Sequence[Any]) -> pyarrow.Array:
    """A column of the type that its cells share, or else of text."""
    import pyarrow

    kinds = set(map(type, cells)) - {type(None)}
    if len(kinds) == 1 or kinds == {int, float}:
        return pyarrow.array(cells)
    return pyarrow.array(map(as_text, cells), pyarrow.string())
