"""Reading users' layers and tables."""

from __future__ import annotations

from pathlib import Path

import geopandas
import pandas
import pyogrio


def read_layer(source: str | Path) -> geopandas.GeoDataFrame:
    path, _, layer = str(source).partition("|layername=")
    return pyogrio.read_dataframe(path, layer=layer or None)


def read_table(source: str | Path) -> pandas.DataFrame:
    path, _, layer = str(source).partition("|layername=")
    return pyogrio.read_dataframe(path, layer=layer or None, read_geometry=False)
