"""Writing a result into a GeoPackage: whole or not at all, and beside whatever else the file holds."""

from __future__ import annotations

import json
import sqlite3
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from ...schema import JOINTS, SCHEMA_VERSION
from ..errors import JointGapError
from ..settings import Source
from .layers import Layer, check_name
from .outputs import atomic, check_destination

STYLES = Path(__file__).resolve().parents[2] / "styles"

_MARK = "JOINTGAP_SCHEMA"
_SQLITE_BUSY, _SQLITE_LOCKED = 5, 6


def check_geopackage(
    destination: Path, inputs: Iterable[Source | None], names: Collection[str], decided: Collection[str] = ()
) -> None:
    """Refuse a destination in which writing the layers `names` would lose something.

    An earlier result may be replaced, unless it has decisions on other joints than those in `decided`.
    """
    check_destination(destination, inputs)
    check_name(destination.resolve())
    if destination.suffix.lower() != ".gpkg":
        raise JointGapError(f"{destination} is not named like a GeoPackage: end the output's name with .gpkg.")
    if not _holds_data(destination):
        return
    try:
        with _connect(destination) as database:
            tables = {name.casefold() for (name,) in database.execute("SELECT table_name FROM gpkg_contents")}
            foreign = sorted(tables.intersection(names) - _own_layers(database))
            reviewed = JOINTS.name in tables and not foreign and _decided(database) - set(decided)
    except sqlite3.Error as error:
        raise JointGapError(
            f"{destination} cannot be opened as a GeoPackage ({error}): choose another output."
        ) from error
    if foreign:
        raise JointGapError(
            f"{destination} has a layer {foreign[0]} that JointGap did not write and would replace: "
            "choose another output."
        )
    if reviewed:
        raise JointGapError(f"{destination} holds an analyst's decisions, which would be lost: choose another output.")


@contextmanager
def write_geopackage(destination: Path, layers: Mapping[str, Layer], provenance: Mapping[str, Any]) -> Iterator[Path]:
    """Yield the finished file under another name. It becomes `destination` when the block succeeds."""
    metadata = {_MARK: str(SCHEMA_VERSION)} | {
        f"JOINTGAP_{name.upper()}": value
        if isinstance(value, str)
        else json.dumps(value, default=str, ensure_ascii=False)
        for name, value in provenance.items()
    }
    existing = _holds_data(destination)
    # An existing file is updated through SQLite, which respects the locks and journal of a QGIS that has it open.
    with _reporting(destination), atomic(destination, _copy if existing else Path.replace) as draft:
        if existing:
            _copy(destination, draft)
        with _unsynchronised():
            for name, layer in layers.items():
                _write_layer(draft, name, layer, metadata)
        with _connect(draft) as database:
            _check_rows(database, layers)
            _store_styles(database, layers)
        yield draft


def _write_layer(path: Path, name: str, layer: Layer, metadata: dict[str, str]) -> None:
    import pyarrow
    import pyogrio

    columns: list[str] = []
    for column in layer.attributes.column_names:  # SQLite takes "Name" and "NAME" for one column
        columns.append(_free_name(column, columns))
    geometry = _free_name("geom", columns)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided|.*declared with non-[ZM]|Non-conformant")
        pyogrio.write_arrow(
            layer.attributes.rename_columns(columns).append_column(geometry, pyarrow.array(layer.wkb, "binary")),
            path,
            layer=name,
            driver="GPKG",
            geometry_name=geometry,
            geometry_type=_declared_type(layer),
            crs=layer.crs.to_wkt() if layer.crs else None,
            layer_metadata=metadata,
            layer_options={"FID": layer.key or _free_name("fid", columns), "GEOMETRY_NAME": geometry},
        )


@contextmanager
def _unsynchronised() -> Iterator[None]:
    """A draft need not wait for the disk after every statement: storing the styles flushes all of it."""
    import pyogrio

    before = pyogrio.get_gdal_config_option("OGR_SQLITE_SYNCHRONOUS")
    pyogrio.set_gdal_config_options({"OGR_SQLITE_SYNCHRONOUS": False})
    try:
        yield
    finally:
        pyogrio.set_gdal_config_options({"OGR_SQLITE_SYNCHRONOUS": before})


def _declared_type(layer: Layer) -> str:
    """The source's type, unless its rows mix types, as a shapefile's single and multi-part ones do."""
    type_codes = {wkb[:5] for wkb in ([] if layer.wkb is None else layer.wkb) if wkb}
    if len(type_codes) != 1:
        return "Unknown" if type_codes else layer.geometry_type
    header = type_codes.pop()
    code = int.from_bytes(header[1:], "little" if header[0] else "big")
    names = ["Point", "LineString", "Polygon", "MultiPoint", "MultiLineString", "MultiPolygon"]
    dimensions, kind = divmod(code, 1000)  # ISO WKB: 1 is Z, 2 is M, 3 is both
    if not 1 <= kind <= len(names) or dimensions > 3:
        return "Unknown"
    return (
        ["{}", "{} Z", "Measured {}", "Measured 3D {}"][dimensions]
        .format(names[kind - 1])
        .replace("Measured Point", "PointM")
    )


def _free_name(name: str, taken: Iterable[str]) -> str:
    folded = {other.casefold() for other in taken}
    while name.casefold() in folded:
        name += "_"
    return name


def _check_rows(database: sqlite3.Connection, layers: Mapping[str, Layer]) -> None:
    """GDAL commits as it closes a file, and pyogrio does not pass on a failure to do so."""
    for name, layer in layers.items():
        (count,) = database.execute(f'SELECT count(*) FROM "{name}"').fetchone()  # the schema's own name  # nosec B608
        if count != len(layer):
            raise sqlite3.DatabaseError(f"only {count} of {len(layer)} rows of {name} were stored")


def _store_styles(database: sqlite3.Connection, names: Iterable[str]) -> None:
    """Put the plugin's styles where QGIS looks for a layer's default one."""
    database.executescript("""
        CREATE TABLE IF NOT EXISTS layer_styles (
            id INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL, f_table_catalog TEXT(256), f_table_schema TEXT(256),
            f_table_name TEXT(256), f_geometry_column TEXT(256), styleName TEXT(30), styleQML TEXT, styleSLD TEXT,
            useAsDefault BOOLEAN, description TEXT, owner TEXT(30), ui TEXT(30), update_time DATETIME);
        INSERT OR IGNORE INTO gpkg_contents (table_name, data_type, identifier, srs_id)
            VALUES ('layer_styles', 'attributes', 'layer_styles', 0);
    """)
    for name in names:
        style = STYLES / f"{name}.qml"
        if style.exists():
            database.execute("DELETE FROM layer_styles WHERE f_table_name = ? AND styleName = 'JointGap'", [name])
            database.execute(
                """INSERT INTO layer_styles (f_table_catalog, f_table_schema, f_table_name, f_geometry_column,
                    styleName, styleQML, useAsDefault)
                SELECT '', '', table_name, column_name, 'JointGap', :qml,
                    NOT EXISTS (SELECT 1 FROM layer_styles WHERE f_table_name = :name AND useAsDefault)
                FROM gpkg_geometry_columns WHERE table_name = :name""",
                {"name": name, "qml": style.read_text(encoding="utf-8")},
            )
    database.commit()


def _own_layers(database: sqlite3.Connection) -> set[str]:
    if not database.execute("SELECT 1 FROM sqlite_master WHERE name = 'gpkg_metadata'").fetchone():
        return set()
    marked = """SELECT table_name FROM gpkg_metadata_reference JOIN gpkg_metadata ON id = md_file_id
        WHERE instr(metadata, ?)"""
    return {name for (name,) in database.execute(marked, [_MARK])}


def _decided(database: sqlite3.Connection) -> set[str]:
    return {name for (name,) in database.execute("SELECT joint_id FROM joints WHERE decision IS NOT NULL")}


def _holds_data(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0


def _connect(path: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(path))


def _copy(source: Path, target: Path) -> None:
    """Copy a database in one transaction."""

    def give_up_if_locked(status: int, _remaining: int, _total: int) -> None:
        if status in (_SQLITE_BUSY, _SQLITE_LOCKED):  # Python would wait for ever
            raise sqlite3.OperationalError("another program is writing to it")

    with _connect(source) as origin, _connect(target) as copy:
        origin.backup(copy, progress=give_up_if_locked)


@contextmanager
def _reporting(destination: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, RuntimeError) as error:  # pyogrio's errors are RuntimeErrors
        raise JointGapError(
            f"{destination} cannot be written ({str(error)[-200:]}): "
            "check that the disk has space and that no other program is editing the file."
        ) from error
