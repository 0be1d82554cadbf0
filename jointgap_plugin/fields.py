"""Between the schema's fields and plain values, and QGIS's."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from qgis.core import QgsFeature, QgsField, QgsFields, QgsVariantUtils
from qgis.PyQt.QtCore import QDate, QDateTime, QMetaType

from ..schema import Field

Row = dict[str, Any]
"""Attributes by name as JSON can hold them: None for NULL, and a date as its ISO text."""

# PostGIS goes by the type's name when it adds a field; other providers go by the type.
_TYPES = {
    "text": (QMetaType.Type.QString, "text"),
    "integer": (QMetaType.Type.Int, "int4"),
    "real": (QMetaType.Type.Double, "float8"),
    "boolean": (QMetaType.Type.Bool, "bool"),
    "date": (QMetaType.Type.QDate, "date"),
}


def qgis_field(field: Field) -> QgsField:
    return QgsField(field.name, *_TYPES[field.kind])


def gather(fields: Iterable[QgsField]) -> QgsFields:
    gathered = QgsFields()
    for field in fields:
        gathered.append(field)
    return gathered


def plain(value: Any) -> Any:
    if QgsVariantUtils.isNull(value):
        return None
    if isinstance(value, QDateTime):
        value = value.date()
    return value.toString("yyyy-MM-dd") if isinstance(value, QDate) else value


def row_of(feature: QgsFeature, fields: Iterable[Field]) -> Row:
    """The feature's values of `fields`, whatever the case of its own names; None for those that it lacks."""
    indices = {field.name: feature.fieldNameIndex(field.name) for field in fields}
    return {name: None if index < 0 else plain(feature.attribute(index)) for name, index in indices.items()}


def as_text(value: Any) -> str | None:
    """An id as the results hold it. Text keeps its zeros, and a whole number in a real field has no ".0"."""
    value = plain(value)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return None if value is None or not str(value).strip() else str(value)
