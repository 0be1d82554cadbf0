"""CSV files and workbooks as people save them: any separator, titles above the heading, blank rows."""

from __future__ import annotations

import csv
import io
import locale
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from ..errors import JointGapError
from .columns import KNOWN_NAMES
from .values import as_name, as_text

TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
_HEADING_WITHIN_ROWS = 30
_ENCODINGS = ["utf-8", locale.getpreferredencoding(), "euc_kr", "cp1252"]  # for a file with no byte-order mark
_UNITS = {"", "m", "mm", "c", "deg", "degrees"}

Row = Sequence[Any]


@dataclass(frozen=True)
class Sheet:
    columns: dict[str, Sequence[Any]]
    row_numbers: Sequence[int]
    """Of each record, as a spreadsheet shows them."""


def read_text(path: Path) -> Sheet:
    """Every cell stays text, so that ids keep their zeros."""
    from bs4 import UnicodeDammit  # takes the first encoding that fits; statistical guessers garble short files

    text = UnicodeDammit(path.read_bytes(), user_encodings=_ENCODINGS).unicode_markup or ""
    csv.field_size_limit(2**31 - 1)  # an outline in WKT can be long

    def rows(separator: str, padded: bool = False) -> Iterable[Row]:
        return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=padded)

    separator = max(",;\t|", key=lambda separator: _heading(rows(separator))[1])
    heading = next(islice(rows(separator), _heading(rows(separator))[0], None), [])
    return _sheet(path, list(rows(separator, padded=all(cell.startswith(" ") for cell in heading[1:]))))


def read_workbook(path: Path, name: str | None) -> Sheet:
    """The named sheet, or the only one with a heading that JointGap knows."""
    import openpyxl

    try:
        book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError) as error:
        raise JointGapError(f"{path} is not a workbook, or is damaged: save it again as xlsx or CSV.") from error
    sheets = {}
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # some programs state a wrong size
        sheets[sheet.title] = [[_shown(cell) for cell in row] for row in sheet.iter_rows()]
    names = [name] if name else [title for title, rows in sheets.items() if _heading(rows)[1][0]] or list(sheets)
    if len(names) != 1 or names[0] not in sheets:
        raise JointGapError(f"{path} has the sheets {', '.join(sheets)}: name one, as in '{path}|layername=NAME'.")
    return _sheet(path, sheets[names[0]])


def _shown(cell: Any) -> Any:
    """The cell's value, but 123 in the format 000000 is the id "000123"."""
    if isinstance(cell.value, int) and len(cell.number_format) > 1 and set(cell.number_format) == {"0"}:
        return str(cell.value).zfill(len(cell.number_format))
    return cell.value


def _heading(rows: Iterable[Row]) -> tuple[int, tuple[int, int]]:
    """The heading's index, and how many known names and cells it has. Titles have fewer of both."""
    top = [[text for cell in row if (text := as_text(cell))] for row in islice(rows, _HEADING_WITHIN_ROWS)] or [[]]
    widest = max(map(len, top))
    known = [len(KNOWN_NAMES.intersection(map(as_name, row)) - {"y"}) for row in top]  # a lone Y means yes
    index = max(range(len(top)), key=lambda index: (known[index], 2 * len(top[index]) > widest))
    return index, (known[index], len(top[index]))


def _sheet(path: Path, rows: Sequence[Row]) -> Sheet:
    index, (_, filled) = _heading(rows)
    if not filled:
        raise JointGapError(f"{path} holds no table: save it as CSV UTF-8, with a heading above the rows.")
    heading, records = rows[index], {}
    width = len(heading)
    for number, row in enumerate(rows[index + 1 :], start=index + 2):
        if path.suffix.lower() in TEXT_SUFFIXES and any(map(as_text, row[width:])):
            raise JointGapError(f"{path}, row {number}, has more cells than the heading: quote cells with a separator.")
        is_units = number == index + 2 and {as_name(as_text(cell) or "") for cell in row} <= _UNITS
        if row != heading and any(map(as_text, row)) and not is_units:
            records[number] = row
    width = max([width, *map(len, records.values())])
    columns: dict[str, Sequence[Any]] = {}
    for position in range(width):
        cells = [row[position] if position < len(row) and row[position] != "" else None for row in records.values()]
        name = as_text(heading[position]) if position < len(heading) else None
        if name or any(cell is not None for cell in cells):
            name = name or f"field_{position + 1}"
            while name in columns:
                name += "_"  # `Layer.find` sees that both have one name
            columns[name] = cells
    return Sheet(columns, list(records))
