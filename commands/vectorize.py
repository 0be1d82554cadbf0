"""jointgap vectorize: a probability raster, or another tool's mask, to polygons."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..engine.assets.inventory import Inventory
from ..engine.assets.naming import sorted_by_id
from ..engine.rasters.mosaic import MODEL_TAG, describe, open_raster
from ..engine.records import Joint
from ..engine.runs.planning import plan_one
from ..engine.runs.results import Results
from ..engine.tables.geopackage import check_geopackage
from ..engine.tables.survey_table import pixel_size_mm
from ..engine.vision.vectorize import vectorize
from ..schema import GAPS, JOINTS
from . import Reporter, options
from .steps import announce


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("mask", type=Path, metavar="MASK", help="made by `jointgap segment` or by another tool")
    parser.add_argument("--imagery", type=Path, metavar="IMAGE", help="the mask's image, to refine the edges from")
    options.add_output(parser)
    options.add_inventory(parser)


def run(arguments: Namespace, reporter: Reporter) -> int:
    settings, imagery = options.settings_of(arguments), arguments.imagery
    check_geopackage(arguments.output, [arguments.mask, imagery, *settings.files], [JOINTS.name, GAPS.name])
    inventory = Inventory(settings, reporter)
    task = plan_one(imagery or arguments.mask, inventory)
    with open_raster(arguments.mask) as dataset:
        model_name = dataset.tags().get(MODEL_TAG)
    mask = describe(arguments.mask, pixel_size_mm(task.survey))

    outlines = vectorize(mask, task.mosaic if imagery else None, decks=task.decks)
    joints = [Joint.of(outline, task.crs) for outline in outlines]
    for joint in joints:
        joint.row |= {"image": str(task.mosaic.paths[0]) if imagery else None, "model": model_name}
    results = Results.of(sorted_by_id(inventory.complete(joints)), task.crs, [GAPS], inventory)
    results.write(arguments.output)
    return announce(results, arguments.output, reporter)
