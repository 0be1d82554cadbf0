"""jointgap train: fine-tune the model on the user's own polygons."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.util import find_spec
from typing import TYPE_CHECKING

from ..engine.assets.inventory import Inventory
from ..engine.errors import JointGapError
from ..engine.runs.planning import Task, list_images, plan
from ..engine.tables.labels import Label, read_labels
from ..engine.tables.outputs import atomic, check_destination
from ..engine.vision.model import Model, load_model
from ..schema import EXIT_DONE
from . import Reporter, options

if TYPE_CHECKING:
    from ..models.finetune import Drawn

_SCORES = ("identified_pct", "device_f1", "gap_f1", "false_joints")


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("images", nargs="+", metavar="IMAGE_OR_FOLDER")
    options.add_joints(parser)
    add("--gaps", required=True, metavar="LAYER", help="the openings' polygons, from steel to steel")
    options.add_output(parser, "FILE.onnx")
    options.add_model(parser)
    add("--bridges", metavar="LAYER", help="tells which joints share a bridge, if their bridge_id does not")
    add("--recipe", choices=("default", "paper"), default="default", help="paper: that of Kim et al. 2021")
    add("--steps", type=int, default=400, metavar="N", help="default: 400")
    add("--device", choices=("cpu", "cuda"), default="cpu")


def run(arguments: Namespace, reporter: Reporter) -> int:
    _check_machine(arguments.device)
    from ..models import finetune

    if arguments.steps < 1:
        raise JointGapError(f"{arguments.steps} steps teach nothing: give at least 1.")
    paths, start = list_images(arguments.images), load_model(arguments.model)
    check_destination(arguments.output, [*paths, arguments.joints, arguments.gaps, arguments.bridges, start.path])
    inventory = Inventory(options.settings_of(arguments), reporter)
    tasks, failures = plan(paths, inventory)
    if failures:
        raise JointGapError(next(iter(failures.values())))
    drawn = list(_on_images(read_labels(arguments.joints, arguments.gaps, reporter), tasks, inventory))
    if len({label.group for label in drawn if label.is_joint}) == 1:
        reporter.warning("All joints lie on one bridge, so the score will say little about other bridges.")
        drawn = [replace(label, group=label.outline.device) for label in drawn]
    if len({label.group for label in drawn if label.is_joint}) < 2:
        raise JointGapError(f"Fewer than two joints of {arguments.joints} lie on the imagery: outline more of them.")

    taught, held_back = finetune.split(drawn)
    reporter.info(f"Learning from {len(taught)} polygons, and scoring on {len(held_back)} others.")
    before = finetune.score(start, held_back, drawn)
    checkpoint = arguments.output.with_name(arguments.output.name + ".checkpoint")
    with atomic(arguments.output) as draft:
        content = finetune.fine_tune(
            start,
            taught,
            drawn,
            recipe=finetune.RECIPES[arguments.recipe],
            steps=arguments.steps,
            device=arguments.device,
            checkpoint=checkpoint,
            progress=reporter.progress,
        )
        draft.write_bytes(content)
        after = finetune.score(Model(draft), held_back, drawn)
    checkpoint.unlink(missing_ok=True)
    changes = ", ".join(f"{name} {before[name]} to {after[name]}" for name in _SCORES)
    reporter.result({"before": before, "after": after}, f"The model is {arguments.output}. Held back: {changes}.")
    return EXIT_DONE


def _check_machine(device: str) -> None:
    if not all(find_spec(name) for name in ("torch", "segmentation_models_pytorch", "onnx")):
        raise JointGapError(
            "The training packages are missing: run Set up the engine with them, or install JointGap's 'train' extra."
        )
    import torch

    if device == "cuda" and not torch.cuda.is_available():
        raise JointGapError("torch finds no CUDA device: install its CUDA build, or train on the cpu.")


def _on_images(labels: Sequence[Label], tasks: Sequence[Task], inventory: Inventory) -> Iterator[Drawn]:
    from ..models.finetune import Drawn

    for task in tasks:
        if task.crs is None:  # no polygon can be laid over a strip
            continue
        extent = task.mosaic.extent
        for label in labels:
            outline = label.outline_in(task.crs)
            if extent.contains(outline.device.centroid):
                near = inventory.bridges.near(outline.device, task.crs) if inventory.bridges else []
                group = near[0].row if near else label.bridge_id or task.mosaic.paths[0]
                yield Drawn(task.mosaic, outline, label.is_joint, group)
