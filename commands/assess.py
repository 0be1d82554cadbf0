"""jointgap assess: widths and temperature to closure temperature, reserves and rating."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from . import Reporter, options
from .steps import Step


def add_arguments(parser: ArgumentParser) -> None:
    options.add_joints(parser)
    options.add_output(parser)
    options.add_inventory(parser)
    options.add_forecast(parser)


def run(arguments: Namespace, reporter: Reporter) -> int:
    step = Step(arguments, reporter, needs_status=True)
    return step.finish(step.inventory.missed(step.complete(), step.crs, [], {}))
