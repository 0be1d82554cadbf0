"""jointgap gaplines: polygons, also ones drawn or edited by hand, to gap lines and widths."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ..engine.errors import JointGapError
from ..engine.geometry.gaps import measure_gaps
from ..engine.records import PART_TABLES
from . import Reporter, options
from .steps import Step


def add_arguments(parser: ArgumentParser) -> None:
    options.add_joints(parser)
    parser.add_argument("--gaps", required=True, metavar="LAYER", help=f"the openings' polygons: {options.LAYER}")
    options.add_output(parser)
    options.add_inventory(parser)


def run(arguments: Namespace, reporter: Reporter) -> int:
    step = Step(arguments, reporter)
    outlined = [joint for joint in step.joints if joint.row["status"] != "not_found"]
    if not all(joint.device and joint.device.area for joint in outlined):
        raise JointGapError(f"{arguments.joints} has joints without a polygon: draw them, or delete their rows.")
    if step.crs is None and not all(joint.row["pixel_mm"] for joint in outlined):  # a strip's joints are in metres
        raise JointGapError(f"{arguments.joints} has no CRS, so its lengths are unknown: assign one.")
    for done, joint in enumerate(outlined, start=1):
        joint.record(measure_gaps(joint.outline(), step.crs))
        reporter.progress(done / len(outlined))
    step.parts = list(PART_TABLES)
    step.complete()
    return step.finish()
