"""Running algorithms, and making and reading small layers."""

import subprocess
from dataclasses import dataclass

import processing
from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsFeature,
    QgsGeometry,
    QgsMemoryProviderUtils,
    QgsProcessingFeedback,
    QgsVectorLayer,
)

from jointgap import schema
from jointgap.engine.assets.forecast import forecast
from jointgap.engine.assets.summary import summarise_bridge
from jointgap.jointgap_plugin.fields import gather, plain, qgis_field

ID = schema.Field("code", "text", "", "")

# 50 m of steel move 0.585 mm a degree, so 17.55 mm from 20 to 50 °C: 12 mm is critical and 40 mm is ok.
CONDITIONS = {
    **{"temperature_c": 20.0, "temperature_of": "deck", "hot_c": 50.0, "cold_c": -10.0, "skew_deg": 0.0},
    **{"expansion_m": 50.0, "material": "steel", "least_allowed_mm": 0.0, "greatest_allowed_mm": 100.0},
}


def run(name, feedback=None, **parameters):
    return processing.run(f"jointgap:{name}", parameters, feedback=feedback or QgsProcessingFeedback())


def rows(layer):
    layer = layer if isinstance(layer, QgsVectorLayer) else QgsVectorLayer(str(layer))
    assert layer.isValid()
    return [{name: plain(value) for name, value in feature.attributeMap().items()} for feature in layer.getFeatures()]


def memory_layer(fields, values, kind="Polygon", crs="EPSG:5186"):
    fields, wkb_type = gather(map(qgis_field, fields)), getattr(Qgis.WkbType, kind)
    layer = QgsMemoryProviderUtils.createMemoryLayer("made up", fields, wkb_type, QgsCoordinateReferenceSystem(crs))
    for row in values:
        feature = QgsFeature(fields)
        feature.setAttributes([row.get(name) for name in fields.names()])
        feature.setGeometry(QgsGeometry.fromWkt(row.get("wkt", "")))
        assert layer.dataProvider().addFeature(feature)
    return layer


def joint(gap_mm, day="2024-07-01", at_m=0, **values):
    """A row of `joints` on bridge 007, `at_m` along it."""
    x = 200_000 + at_m
    row = dict.fromkeys(schema.JOINTS.names) | CONDITIONS
    row |= {"joint_id": "J1", "bridge_id": "007", "joint_type": "single", "review": False, "survey_date": day}
    row["wkt"] = f"POLYGON(({x} 500000, {x + 0.3} 500000, {x + 0.3} 500010, {x} 500010, {x} 500000))"
    row["status"] = "obscured" if gap_mm is None else "closed" if gap_mm <= 3 else "measured"
    if gap_mm is not None:
        row |= dict.fromkeys(("gap_min_mm", "gap_total_mm", "gap_max_mm"), float(gap_mm))
        row |= {"cells": 1, "gap_u95_mm": 1.0}
    row |= values
    return row | forecast(row)


def survey(*joints, cover_pct=100.0, without_joints=None):
    """The parameters JOINTS, BRIDGES and ID_FIELD of a result. `without_joints` maps further ids to their status."""
    statuses = {row["bridge_id"]: "no_joint" for row in joints} | (without_joints or {})
    bridges = [
        {"code": code} | summarise_bridge([j for j in joints if j["bridge_id"] == code], cover_pct, status=status)
        for code, status in statuses.items()
    ]
    return {
        "JOINTS": memory_layer(schema.JOINTS.fields, joints),
        "BRIDGES": memory_layer([ID, *schema.BRIDGES.fields], bridges),
        "ID_FIELD": "code",
    }


def ogr2ogr(*arguments):
    subprocess.run(["ogr2ogr", *map(str, arguments)], check=True)


@dataclass(frozen=True)
class Database:
    port: int
    name: str

    def psql(self):
        return ["psql", "-XqAt", "-v", "ON_ERROR_STOP=1", "-h", "127.0.0.1", "-p", str(self.port), self.name, "owner"]

    def sql(self, statements):
        return subprocess.run(self.psql(), input=statements, stdout=subprocess.PIPE, text=True, check=True).stdout

    def uri(self, table, user="owner", geometry="(geom)"):
        login = f"host=127.0.0.1 port={self.port} user='{user}' password='s3cret'"
        return f'dbname=\'{self.name}\' {login} table="public"."{table}" {geometry}'

    def layer(self, table, user="owner", geometry="(geom)"):
        return QgsVectorLayer(self.uri(table, user, geometry), table, "postgres")


def result_of(joints):
    """A joints layer that lies on a bridge at POINT(200000 500005) in EPSG:5186."""
    return memory_layer(schema.JOINTS.fields, [row | {"bridge_id": None} for row in joints])


def gaps_mm(layer):
    return [row["gap_min_mm"] for row in sorted(rows(layer), key=lambda row: row["joint_id"])]
