"""Users' layers and tables as data frames."""

from __future__ import annotations

import geopandas
import pandas
import pyarrow

from .layers import Layer


def as_frame(layer: Layer) -> geopandas.GeoDataFrame:
    """A layer as it would be written. Integers and booleans with NULLs keep their types."""
    nullable = {
        pyarrow.bool_(): pandas.BooleanDtype(),
        pyarrow.int16(): pandas.Int16Dtype(),
        pyarrow.int32(): pandas.Int32Dtype(),
        pyarrow.int64(): pandas.Int64Dtype(),
    }
    try:
        geometry = geopandas.GeoSeries.from_wkb(layer.wkb, on_invalid="fix").array
    except NotImplementedError:  # shapely has no curves
        geometry = layer.shapes
    return geopandas.GeoDataFrame(
        layer.attributes.to_pandas(types_mapper=nullable.get), geometry=geometry, crs=layer.crs
    )


def as_layer(name: str, frame: pandas.DataFrame) -> Layer:
    """A data frame as an input. An index with a name becomes a column."""
    label, keeps_index = f"the {name} data frame", any(frame.index.names)
    if not isinstance(frame, geopandas.GeoDataFrame):
        return Layer(label, pyarrow.Table.from_pandas(frame, preserve_index=keeps_index).replace_schema_metadata())
    attributes = as_layer(name, pandas.DataFrame(frame.drop(columns=frame.geometry.name))).attributes
    return Layer(label, attributes, frame.geometry.to_wkb(flavor="iso").to_numpy(na_value=None), frame.crs)
