"""jointgap segment: imagery to a probability raster."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..engine.assets.inventory import Inventory
from ..engine.errors import JointGapError
from ..engine.rasters.mosaic import open_raster
from ..engine.runs.planning import plan_one
from ..engine.tables.outputs import atomic, check_destination
from ..engine.vision.model import load_model
from ..engine.vision.segment import segment
from ..schema import EXIT_DONE
from . import Reporter, options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("image", type=Path, metavar="IMAGE")
    options.add_output(parser, "FILE.tif")
    options.add_model(parser)
    options.add_inventory(parser)


def run(arguments: Namespace, reporter: Reporter) -> int:
    settings, output = options.settings_of(arguments), arguments.output
    if output.suffix.lower() not in (".tif", ".tiff"):
        raise JointGapError(f"{output} is not named like a GeoTIFF: end the output's name with .tif.")
    with open_raster(arguments.image) as dataset:  # a VRT's sources are inputs too
        check_destination(output, [*dataset.files, *settings.files])
    task, model = plan_one(arguments.image, Inventory(settings, reporter)), load_model(settings.model)
    with atomic(output) as draft:
        draft.write_bytes(segment(task.mosaic, model, near=task.near, progress=reporter.progress).geotiff)
    reporter.result({"output": str(output), "model": model.name}, f"The probability raster is {output}.")
    return EXIT_DONE
