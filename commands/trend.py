"""`jointgap trend`: several surveys to narrowing per year and locked joints."""

from __future__ import annotations

import datetime
from argparse import ArgumentParser, Namespace

import pyarrow
import shapely
from pyproj import CRS

from ..engine.assets.history import Row
from ..engine.assets.trend import trends
from ..engine.errors import JointGapError
from ..engine.records import as_multipolygon
from ..engine.tables.geopackage import check_geopackage, write_geopackage
from ..engine.tables.joint_layers import to_columns
from ..engine.tables.layers import Layer, open_layer
from ..engine.tables.values import as_boolean
from ..history_schema import HISTORY, TRENDS
from ..schema import EXIT_DONE
from . import Reporter, options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("history", metavar="TABLE", help=f"the survey history: {options.LAYER}")
    options.add_output(parser)


def run(arguments: Namespace, reporter: Reporter) -> int:
    check_geopackage(arguments.output, [arguments.history], [TRENDS.name])
    rows = trends(_read_history(arguments.history))
    for row in rows:
        row |= {name: row[name] and datetime.date.fromisoformat(row[name]) for name in ("first_date", "last_date")}
    places = shapely.from_wkt([row["location"] for row in rows], on_invalid="ignore")
    wkb = shapely.to_wkb([place and as_multipolygon(place) for place in places])
    layer = Layer(TRENDS.name, pyarrow.table(to_columns(TRENDS, rows)), wkb, CRS(4326), "MultiPolygon")
    with write_geopackage(arguments.output, {TRENDS.name: layer}, {"history": arguments.history}):
        locked = sum(bool(row["locked"]) for row in rows)
    reporter.result({"joints": len(rows), "locked": locked}, f"Trends of {len(rows)} joints, of which {locked} locked.")
    return EXIT_DONE


def _read_history(source: str) -> list[Row]:
    """Rows as `engine.assets.history` has them. Readings from elsewhere need only say which joint, and when."""
    layer = open_layer(source)
    for name in ("bridge_id", "joint_id", "survey_date", "status", "gap_total_mm", "temperature_c"):
        layer.require(name)
    rows = layer.records(HISTORY.names)
    revisions, superseded = layer.values("revision", int), layer.values("superseded", as_boolean)
    for index, row in enumerate(rows):
        if None in (row["bridge_id"], row["joint_id"], row["survey_date"]):
            raise JointGapError(f"{layer.where(index)} lacks bridge_id, joint_id or survey_date: fill them in.")
        row |= {name: value.isoformat() for name, value in row.items() if isinstance(value, datetime.date)}
        row |= {"revision": revisions[index] or 1, "superseded": bool(superseded[index])}
    return rows
