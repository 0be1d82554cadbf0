"""Writes docs/data-dictionary.md from the schema."""

from __future__ import annotations

from pathlib import Path

from jointgap import schema
from jointgap.history_schema import HISTORY, HISTORY_SUFFIX, TRENDS

INTRODUCTION = f"""# Data dictionary

Schema version {schema.SCHEMA_VERSION}. `python tools/build_dictionary.py` writes this page from `schema.py` and
`history_schema.py`.

Lengths are on the ground, whatever the CRS. Unknown is NULL, never 0.

| Type | GeoPackage | PostGIS |
|---|---|---|
| text | TEXT | text |
| integer | MEDIUMINT | integer |
| real | REAL | double precision |
| boolean | BOOLEAN | boolean |
| date | DATE | date |

Each GeoPackage layer of a result records its origin as metadata, which `ogrinfo -so -al` shows: `JOINTGAP_SCHEMA`,
`JOINTGAP_MODEL` and `JOINTGAP_SETTINGS`. In QGIS they are also under Layer Properties > Metadata > History.
"""

TABLES = {
    schema.JOINTS: "One row for each joint: its steel and its openings.",
    schema.GAPS: "One row for each opening.",
    schema.GAP_LINES: "One row for each cell, from edge to edge where it is narrowest.",
    schema.GAP_PROFILE: "One row for each station and cell: at each finger, or about every 100 mm.",
    schema.BRIDGES: "Added to the owner's own fields, in a result's copy and in the live asset layer.",
    HISTORY: f"The table `<asset table>{HISTORY_SUFFIX}`, without geometry. `bridge_id`, `joint_id`, `survey_date` and "
    "`revision` identify a row. It has these fields, and all those of [joints](#joints) but `bridge_row`.",
    TRENDS: "One row for each joint of a history, at its `location` in WGS 84.",
}


def dictionary() -> str:
    lines = [INTRODUCTION]
    for table, about in TABLES.items():
        geometry = f" Geometry: {table.geometry}." if table.geometry else ""
        lines += [
            f"## {table.name}\n",
            f"{about}{geometry}\n",
            "| Field | Type | Unit | Meaning | NULL when |",
            "|---" * 5 + "|",
        ]
        for field in table.fields:
            if table is not HISTORY or field not in schema.JOINTS.fields:
                lines.append(
                    f"| `{field.name}` | {field.kind} | {field.unit} | {field.meaning} | {field.null or 'never'} |"
                )
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    (Path(__file__).parents[1] / "docs" / "data-dictionary.md").write_text(dictionary(), encoding="utf-8")
