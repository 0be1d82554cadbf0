"""A result whose every number is known, for testing what is shown to people."""

from pathlib import Path

import numpy as np
from osgeo import gdal, ogr, osr
from shapely import LineString, MultiPolygon, Point, box

from jointgap import schema
from jointgap.engine.assets.forecast import forecast
from jointgap.engine.assets.summary import summarise_bridge

gdal.UseExceptions()

EAST, NORTH, EPSG = 200_000.0, 500_000.0, 5186
PIXEL_M, LENGTH_M, SPACING_M = 0.002, 3.0, 1.0
NARROWEST_AT_M = 1.0
HOSTILE = "<script>document.title='x'</script> & 'O\"Neil' 한강"

# 50 m of steel move 0.585 mm a degree, so 17.55 mm from the survey's 20 degrees to the hot 50.
SURVEY = {
    **{"survey_date": "2025-07-31", "temperature_c": 20.0, "temperature_of": "deck", "hot_c": 50.0, "cold_c": -10.0},
    **{"expansion_m": 50.0, "material": "steel", "skew_deg": 0.0, "least_allowed_mm": 0.0},
    "greatest_allowed_mm": 100.0,
}
JOINTS = [
    {"joint_id": "wide", "bridge_row": 1, "gap_min_mm": 60.0},
    {"joint_id": "doubtful", "bridge_row": 1, "gap_min_mm": 70.0, "review": True, "review_reason": "deep shadow"},
    {"joint_id": "tight", "bridge_row": 2, "gap_min_mm": 12.0},
    {"joint_id": "roomy", "bridge_row": 2, "gap_min_mm": 40.0},
    {"joint_id": "shut", "bridge_row": 3, "gap_min_mm": 2.0, "status": "closed"},
    {"joint_id": "hidden", "bridge_row": 4, "status": "obscured", "review": True, "review_reason": "a lorry"},
    {"joint_id": "stray", "gap_min_mm": 19.0},
]
BRIDGES = [
    ("unflown", "no_imagery"),
    ("000123", "no_joint"),
    (HOSTILE, "no_joint"),
    ("Quay", "no_joint"),
    ("Mill", "no_joint"),
    ("Ford", "failed"),
]
_TYPES = {"text": ogr.OFTString, "real": ogr.OFTReal, "date": ogr.OFTDate}


def make_result(folder: Path, joints=JOINTS, bridges=BRIDGES) -> Path:
    """Write deck.tif and result.gpkg. The joints run north; past the seventh they reuse the same places."""
    image = _paint(folder / "deck.tif")
    tables = {table: [] for table in (schema.JOINTS, schema.GAP_LINES, schema.GAP_PROFILE)}
    for index, given in enumerate(joints):
        east, gap_mm = middle_of(index % len(JOINTS)).x, given.get("gap_min_mm")
        row = {"status": "measured", "joint_type": "single", "length_m": LENGTH_M, "review": False, **SURVEY}
        row |= {"pixel_mm": 2.0, "image": str(image), "heading_deg": 90.0, **given}
        row["bridge_id"] = bridges[row["bridge_row"]][0] if "bridge_row" in row else None
        if gap_mm is not None:
            row |= {"cells": 1, "gap_total_mm": gap_mm, "gap_max_mm": gap_mm + 2, "gap_u95_mm": 1.0}
            for station_m in (step / 10 for step in range(1, 30) if not 18 < step < 23):
                width_mm, north = gap_mm + abs(station_m - NARROWEST_AT_M), NORTH + station_m
                line = LineString([(east - width_mm / 2000, north), (east + width_mm / 2000, north)])
                station = {"joint_id": row["joint_id"], "cell": 1, "gap_mm": width_mm, "geometry": line}
                tables[schema.GAP_PROFILE].append(station | {"station_m": station_m})
                tables[schema.GAP_LINES] += [station] if station_m == NARROWEST_AT_M else []
        row["geometry"] = MultiPolygon([box(east - 0.1, NORTH, east + 0.1, NORTH + LENGTH_M)])
        tables[schema.JOINTS].append(row | forecast(row))
    tables[schema.Table("bridges", None, (schema.Field("name", "text", "", ""), *schema.BRIDGES.fields))] = [
        {"name": name, "geometry": Point(EAST + row, NORTH - 1)}
        | summarise_bridge([joint for joint in tables[schema.JOINTS] if joint.get("bridge_row") == row], status=status)
        for row, (name, status) in enumerate(bridges)
    ]
    with ogr.GetDriverByName("GPKG").CreateDataSource(str(folder / "result.gpkg")) as package:
        for table, rows in tables.items():
            _write(package, table, rows)
    return folder / "result.gpkg"


def middle_of(index):
    """Of the narrowest line of JOINTS[index]."""
    return Point(EAST + (index + 0.5) * SPACING_M, NORTH + NARROWEST_AT_M)


def _reference():
    reference = osr.SpatialReference()
    reference.ImportFromEPSG(EPSG)
    return reference


def _paint(path):
    """Grey pavement, bright steel and a dark opening at each joint, and a white patch at its southern end."""
    columns, rows = round(len(JOINTS) * SPACING_M / PIXEL_M), round(LENGTH_M / PIXEL_M)
    east = EAST + (np.arange(columns) + 0.5) * PIXEL_M
    pixels = np.random.default_rng(0).integers(100, 120, (rows, columns), dtype=np.uint8)
    for index, joint in enumerate(JOINTS):
        off_m = abs(east - middle_of(index).x)
        pixels[:, off_m < 0.1] = 180
        pixels[-100:, off_m < 0.1] = 255
        pixels[:, off_m < joint.get("gap_min_mm", 0) / 2000] = 20
    with gdal.GetDriverByName("GTiff").Create(str(path), columns, rows, options=["TILED=YES"]) as image:
        image.SetGeoTransform((EAST, PIXEL_M, 0, NORTH + LENGTH_M, 0, -PIXEL_M))
        image.SetSpatialRef(_reference())
        image.WriteArray(pixels)
    return path


def _write(package, table, rows):
    kind = getattr(ogr, f"wkb{table.geometry or 'Point'}")
    layer = package.CreateLayer(table.name, _reference(), kind)
    layer.SetMetadataItem("JOINTGAP_ID_FIELD", "name")
    for field in table.fields:
        definition = ogr.FieldDefn(field.name, _TYPES.get(field.kind, ogr.OFTInteger))
        definition.SetSubType(ogr.OFSTBoolean if field.kind == "boolean" else ogr.OFSTNone)
        layer.CreateField(definition)
    layer.StartTransaction()
    for row in rows:
        feature = ogr.Feature(layer.GetLayerDefn())
        feature.SetGeometry(ogr.CreateGeometryFromWkb(row["geometry"].wkb))
        for name in table.names:
            feature[name] = row.get(name)
        layer.CreateFeature(feature)
    layer.CommitTransaction()
