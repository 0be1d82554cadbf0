"""jointgap attach: joints to attributes on a copy of the bridge layer."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..engine.assets.coverage import cover_of, recorded_cover
from ..engine.errors import JointGapError
from ..engine.records import Sight
from ..engine.tables.layers import split_source
from . import Reporter, options
from .steps import Step


def add_arguments(parser: ArgumentParser) -> None:
    options.add_joints(parser)
    parser.add_argument(
        "--imagery",
        nargs="+",
        action="extend",
        default=[],
        type=Path,
        metavar="IMAGE_OR_FOLDER",
        help="what was flown, to tell how much of each deck was seen (default: the images that the joints name)",
    )
    options.add_output(parser)
    options.add_inventory(parser)
    options.add_forecast(parser)


def run(arguments: Namespace, reporter: Reporter) -> int:
    step = Step(arguments, reporter, needs_status=True)
    inventory, bridges = step.inventory, step.inventory.bridges
    if bridges is None:
        raise JointGapError(f"There is nothing to attach {arguments.joints} to: give the layer with --bridges.")
    joints = step.complete()
    sights: list[Sight] = []
    finished = split_source(arguments.joints)[0].samefile(split_source(arguments.bridges)[0])
    if finished and bridges.layer.find("gap_note") and not arguments.imagery:
        covers = recorded_cover(bridges)
    else:
        from ..engine.runs.footprints import look_over

        named = [image for joint in joints if (image := joint.row["image"]) and Path(image).is_file()]
        sights, step.failures = look_over(arguments.imagery or named, inventory, step.crs)
        covers = cover_of(bridges, sights, joints)
    return step.finish(inventory.missed(joints, step.crs, sights, covers), covers)
