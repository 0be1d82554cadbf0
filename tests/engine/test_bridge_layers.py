"""Whatever form the inventory has, its joints find it, and its rows come out as they went in."""

import csv
import datetime
import json
import subprocess

import geopandas
import openpyxl
import pyarrow
import pyogrio
import pytest
import shapely
from pyproj import Transformer

from jointgap.schema import BRIDGES

from .helpers import CRS, EAST, NORTH, attached, column, deck, joint, measured, refusal, rows, save, succeed

pytestmark = pytest.mark.filterwarnings("ignore:Measured")

LONGITUDE, LATITUDE = Transformer.from_crs(CRS, 4326, always_xy=True).transform(EAST + 20, NORTH)


@pytest.fixture(scope="module")
def joints(tmp_path_factory):
    return measured(tmp_path_factory.mktemp("joints"), joint(1))


def assert_found(result, bridge_id="007"):
    assert column(result, "joints", "bridge_id") == [bridge_id]
    assert column(result, "bridges", "gap_status") == ["no_imagery", "measured"]


def assert_copied(source, result, **options):
    _, before = pyogrio.read_arrow(source, **options)
    _, after = pyogrio.read_arrow(result, layer="bridges", **options)
    after = after.drop_columns(BRIDGES.names)
    assert after.column_names[:-1] == before.column_names[:-1]
    assert after.schema.types == before.schema.types
    assert [values.to_pylist() for values in after.columns] == [values.to_pylist() for values in before.columns]


@pytest.mark.parametrize("name", ["a.gpkg", "a.shp", "a.geojson", "a.gdb", "교량 é.GPKG"])
def test_formats(tmp_path, joints, name):
    shapes = [shapely.MultiPolygon([deck(900, 910), deck(920, 930)]), deck()]
    frame = geopandas.GeoDataFrame({"BRIDGE_ID": ["006", "007"], "name": ["한강", "é"]}, geometry=shapes, crs=CRS)
    options = {"driver": "OpenFileGDB", "promote_to_multi": True} if name.endswith(".gdb") else {}
    frame.to_file(tmp_path / name, **options)
    result = attached(tmp_path, joints, tmp_path / name)
    assert_found(result)
    assert_copied(tmp_path / name, result)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("id,lat,lon,name\n006,1,1,한강대교\n007,{lat},{lon},성수대교\n", "utf-8-sig"),
        ("id,lat,lon,name\r\n006,1,1,한강대교\r\n007,{lat},{lon},성수대교\r\n", "cp949"),
        ("id\tLatitude (°)\tLongitude (°)\tname\n006\t1\t1\tÉcluse\n007\t{lat}\t{lon}\tBrücke\n", "utf-16"),
        ("Ponts;;;\n\nID;Latitude;Longitude;name\n006;;;Écluse\n;;;\n007;{comma_lat};{comma_lon};Brücke\n", "cp1252"),
    ],
)
def test_csv_as_spreadsheets_save_it(tmp_path, joints, text, encoding):
    places = {"lat": LATITUDE, "lon": LONGITUDE}
    text = text.format(**places, **{f"comma_{name}": str(value).replace(".", ",") for name, value in places.items()})
    (tmp_path / "bridges.csv").write_bytes(text.encode(encoding))
    result = attached(tmp_path, joints, tmp_path / "bridges.csv")
    assert_found(result)
    assert column(result, "bridges", "name") in (["한강대교", "성수대교"], ["Écluse", "Brücke"])


@pytest.mark.parametrize("place", ["x,y\n006,0,0\n007,200020,500000", f'WKT\n006,POINT (0 0)\n007,"{deck().wkt}"'])
def test_grid_coordinates_need_their_crs(tmp_path, joints, place):
    (bridges := tmp_path / "bridges.csv").write_text(f"id,{place}\n")
    message = refusal("attach", "--joints", joints, "--bridges", bridges, "--output", tmp_path / "out.gpkg")
    assert "does not state its CRS" in message
    assert_found(attached(tmp_path, joints, bridges, "--layer-crs", CRS))


def test_workbook_keeps_its_types_and_the_zeros_that_it_shows(tmp_path, joints):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Assets")
    for row in (["Inventory"], ["ID", "Lat", "Lon", "Spans"], [6, 1, 1, None], [7, LATITUDE, LONGITUDE, 3]):
        sheet.append(row)
    sheet["A3"].number_format = sheet["A4"].number_format = "000"
    book.save(tmp_path / "bridges.xlsx")
    result = attached(tmp_path, joints, tmp_path / "bridges.xlsx")
    assert_found(result)
    assert column(result, "bridges", "Spans") == [None, 3]


def test_nullable_integers_dates_measures_and_keys_survive(tmp_path, joints):
    line = f"LINESTRING ZM ({EAST} {NORTH} 12 1.5, {EAST + 60} {NORTH} 13 61.5)"
    table = {
        "OBJECTID": [5, 90],
        "bridge_id": [None, 2**53 + 1],
        "built": [None, datetime.date(1965, 4, 13)],
        "inspected": pyarrow.array([datetime.datetime(2024, 5, 6, 7, 8, 9), None], pyarrow.timestamp("ms")),
        "open": [True, None],
        "lanes": pyarrow.array([None, 2], pyarrow.int16()),
        "gap_owner": ["mine", ""],
        "shape": shapely.to_wkb(shapely.from_wkt([None, line]), flavor="iso"),
    }
    source = tmp_path / "bridges.gpkg"
    geometry = {"geometry_name": "shape", "geometry_type": "Measured 3D LineString", "crs": CRS}
    pyogrio.write_arrow(pyarrow.table(table), source, layer_options={"FID": "OBJECTID"}, **geometry)
    result = attached(tmp_path, joints, source)
    assert_found(result, "9007199254740993")
    assert_copied(source, result, return_fids=True)
    assert shapely.from_wkb(pyogrio.read_arrow(result, layer="bridges")[1]["geom"][1].as_py()).has_m


@pytest.mark.parametrize("other", [None, shapely.Polygon(), shapely.Point()])
def test_empty_and_invalid_geometry(tmp_path, joints, other):
    bow_tie = shapely.Polygon([(EAST, NORTH - 5), (EAST + 60, NORTH + 5), (EAST + 60, NORTH - 5), (EAST, NORTH + 5)])
    source = save(tmp_path / "bridges.gpkg", [other, bow_tie], bridge_id=["006", "007"])
    result = attached(tmp_path, joints, source)
    assert_found(result)
    assert_copied(source, result)


def test_curves(tmp_path, joints):
    arc = f"CIRCULARSTRING ({EAST} {NORTH}, {EAST + 30} {NORTH + 2}, {EAST + 60} {NORTH})"
    (tmp_path / "arcs.csv").write_text(f'id,WKT\n006,\n007,"{arc}"\n')
    source = tmp_path / "arcs.gpkg"
    subprocess.run(["ogr2ogr", source, tmp_path / "arcs.csv", "-a_srs", CRS], check=True)
    result = attached(tmp_path, joints, source)
    assert_found(result)
    assert_copied(source, result)


@pytest.mark.parametrize("fids", [[9, 9], ["x", "y"], [9, 2]])
def test_a_foreign_fid_and_last_years_fields(tmp_path, joints, fids):
    last_year = {"GAP_MIN_MM": [1.0, 1.0], "gap_status": ["closed"] * 2, "gap_cover": [100] * 2, "gap_note": ["x"] * 2}
    columns = {"bridge_id": ["006", "007"], "fid": fids, "geom": ["a", "b"], **last_year}
    result = attached(tmp_path, joints, save(tmp_path / "bridges.geojson", [deck(900, 960), deck()], **columns))
    assert_found(result)
    assert list(rows(result, "bridges")[0]) == ["bridge_id", "fid", "geom", *BRIDGES.names]
    assert column(result, "bridges", "fid") == fids
    assert column(result, "bridges", "gap_min_mm") == [None, pytest.approx(40, abs=0.01)]
    assert 100 not in column(result, "bridges", "gap_cover")


def test_one_of_several_layers(tmp_path, joints):
    source = save(tmp_path / "assets.gpkg", [deck(900, 960), deck()], layer="decks", code=["006", "007"])
    save(source, [deck()], layer="roads")
    words = ["attach", "--joints", joints, "--output", tmp_path / "out.gpkg", "--bridges"]
    assert "has the layers decks, roads: name one" in refusal(*words, source)
    assert "has no column number (it has" in refusal(*words, f"{source}|layername=decks", "--id-field=number")
    assert "--id-field" in succeed(*words, f"{source}|layername=decks").texts("warning")
    assert_found(attached(tmp_path, joints, f"{source}|layername=decks", "--id-field=CODE"))


def test_ids_stay_text(tmp_path, joints):
    odd = "=1+1'; DROP TABLE joints; <b>"
    assert_found(attached(tmp_path, joints, save(tmp_path / "a.gpkg", [deck(900, 960), deck()], id=["", odd])), odd)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("absent.gpkg", None, "does not exist"),
        ("names.csv", "id,name\n1,Mill Bridge\n", "has no geometry"),
        ("empty.csv", "", "holds no table"),
        ("broken.gpkg", "not a database", "cannot be read"),
        ("broken.xlsx", "not a workbook", "damaged"),
        ("twice.csv", "id,lat,lat,lon\n1,2,3,4\n", "2 columns named lat"),
        ("metres.geojson", json.dumps(shapely.geometry.mapping(deck())), "not the degrees"),
    ],
)
def test_refusals(tmp_path, joints, name, content, cause):
    if content is not None:
        (tmp_path / name).write_text(content)
    message = refusal("attach", "--joints", joints, "--bridges", tmp_path / name, "--output", tmp_path / "out.gpkg")
    assert name in message
    assert cause in message


def joint_at(folder, longitude, latitude):
    point = geopandas.GeoSeries([shapely.Point(longitude, latitude)], crs=4326)
    point = point.to_crs(point.estimate_utm_crs())
    fields = {"status": ["measured"], "gap_min_mm": [30.0]}
    geopandas.GeoDataFrame(fields, geometry=point.buffer(0.2)).to_file(folder / "joint.gpkg")
    return folder / "joint.gpkg"


def assert_only_flown(result, row):
    statuses = column(result, "bridges", "gap_status")
    assert statuses.pop(row) == "measured"
    assert set(statuses) == {"no_imagery"}


@pytest.mark.parametrize(
    ("name", "place", "bridge_id"),
    [
        ("atlanta_bridges.geojson", (-84.39366, 33.75541), "121-0010-574233"),
        ("fulton_bridge_lines.geojson", (-84.35179, 34.17681), "121-5002-0"),
    ],
)
def test_real_layers(tmp_path, shared, name, place, bridge_id):
    result = attached(tmp_path, joint_at(tmp_path, *place), shared / "assets" / name)
    assert column(result, "joints", "bridge_id") == [bridge_id]
    assert_only_flown(result, 0)
    assert_copied(shared / "assets" / name, result)


@pytest.mark.parametrize(
    ("name", "title_rows", "place", "bridge_id"),
    [
        ("ontario_bridges.csv", 1, (-80.275567, 43.167233), "1 -  32/"),
        ("nbi_pennsylvania.txt", 0, (-(76 + 59 / 60 + 59 / 3600), 40 + 14 / 60 + 30.1 / 3600), "        1PA0099"),
    ],
)
def test_real_tables(tmp_path, shared, name, title_rows, place, bridge_id):
    result = attached(tmp_path, joint_at(tmp_path, *place), shared / "assets" / name, "--search-distance=5")
    assert column(result, "joints", "bridge_id") == [bridge_id]
    assert_only_flown(result, 0)
    with (shared / "assets" / name).open(encoding="utf-8", newline="") as file:
        heading, *records = list(csv.reader(file))[title_rows:]
    assert [[row[key] or "" for key in heading] for row in rows(result, "bridges")] == records


def test_a_shapefile_that_has_lost_its_encoding(tmp_path, joints):
    source = tmp_path / "a.shp"
    geopandas.GeoDataFrame({"id": ["한강"]}, geometry=[deck()], crs=CRS).to_file(source, encoding="cp949")
    assert column(attached(tmp_path, joints, source), "joints", "bridge_id") == ["한강"]
    source.with_suffix(".cpg").unlink()
    assert "add a .cpg" in refusal("attach", "--joints", joints, "--bridges", source, "--output", tmp_path / "b.gpkg")
