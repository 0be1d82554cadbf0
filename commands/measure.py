"""jointgap measure: the whole survey."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..engine.runs.pipeline import run_survey
from . import Reporter, options
from .steps import announce


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("images", nargs="+", type=Path, metavar="IMAGE_OR_FOLDER")
    options.add_output(parser)
    parser.add_argument("--report", type=Path, metavar="FILE.html", help="also write a report")
    options.add_model(parser)
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster, such as tcp://host:8786")
    options.add_inventory(parser)
    options.add_forecast(parser)


def run(arguments: Namespace, reporter: Reporter) -> int:
    results = run_survey(
        arguments.images,
        options.settings_of(arguments),
        reporter,
        output=arguments.output,
        report=arguments.report,
        scheduler=arguments.scheduler,
    )
    return announce(results, arguments.output, reporter)
