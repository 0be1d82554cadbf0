"""Options that several commands share."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from dataclasses import fields
from pathlib import Path
from typing import get_args

from ..engine.settings import Settings
from ..schema import CLIMATES, TemperatureOf

LAYER = "a file, or 'FILE|layername=NAME'"


def add_joints(parser: ArgumentParser) -> None:
    parser.add_argument("--joints", required=True, metavar="LAYER", help=f"joint polygons: {LAYER}")


def add_output(parser: ArgumentParser, name: str = "FILE.gpkg") -> None:
    parser.add_argument("--output", required=True, type=Path, metavar=name, help="where to write the result")


def add_model(parser: ArgumentParser) -> None:
    parser.add_argument("--model", type=Path, metavar="FILE.onnx", help="a model made by `jointgap train`")


def add_inventory(parser: ArgumentParser) -> None:
    """What tells where the bridges are, and what bridges, joints and images are called."""
    add = parser.add_argument_group("inventory").add_argument
    add("--bridges", metavar="LAYER", help=f"bridges as polygons, lines or points: {LAYER}")
    add("--id-field", metavar="NAME", help="the bridges' id (default: bridge_id, id or the like)")
    add(
        "--search-distance", type=float, metavar="M", help="default: 10 m from polygons, 30 from lines, 150 from points"
    )
    add("--layer-crs", metavar="CRS", help="CRS of a bridge layer or register that states none, such as EPSG:5186")
    add("--register", metavar="TABLE", help="one row for each known joint; last year's joints layer serves")
    add("--surveys", metavar="TABLE", help="one row for each image: time, temperature, and a strip's pixel size")


def add_forecast(parser: ArgumentParser) -> None:
    add = parser.add_argument_group(
        "forecast", "An EXPR is a value, a field of the joints or the bridges, or arithmetic such as 'DECK_LEN / 2'."
    ).add_argument
    add("--date", metavar="DAY", help="day of the survey, such as 2025-07-31")
    add("--temperature", metavar="EXPR", help="degrees Celsius during the survey")
    add("--temperature-of", choices=get_args(TemperatureOf), help="what was measured (default: treated as air)")
    add("--expansion-length", metavar="EXPR", help="metres of deck that expand into the joint")
    add("--material", metavar="EXPR", help="steel or concrete")
    add("--climate", choices=list(CLIMATES), help="a preset for --hot and --cold")
    add("--hot", type=float, metavar="C", help="hot design temperature of the deck")
    add("--cold", type=float, metavar="C", help="cold design temperature of the deck")
    add("--least-opening", type=float, metavar="MM", help="least allowed opening of a cell (default: 0)")
    add("--greatest-opening", type=float, metavar="MM", help="greatest allowed (default: 100, or 80 a modular cell)")
    add("--least-overlap", type=float, metavar="MM", help="least allowed overlap of fingers (default: 38)")
    add("--temperature-uncertainty", type=float, metavar="C", help="95 %% bound (default: 3 for deck, 10 for air)")
    add("--mosaic-uncertainty", type=float, metavar="MM", help="95 %% bound on what the mosaic adds (default: 1)")


def settings_of(arguments: Namespace) -> Settings:
    return Settings(**{field.name: getattr(arguments, field.name, None) for field in fields(Settings)})
