"""jointgap report: a result to one HTML page."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..engine.reports.report import write_report
from ..engine.tables.outputs import check_destination
from ..schema import EXIT_DONE
from . import Reporter, options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("result", type=Path, metavar="RESULT.gpkg", help="as measured, or as reviewed since")
    parser.add_argument("images", type=Path, nargs="*", metavar="IMAGE", help="the imagery, if it has been moved")
    options.add_output(parser, "FILE.html")


def run(arguments: Namespace, reporter: Reporter) -> int:
    check_destination(arguments.output, [arguments.result, *arguments.images])
    write_report(arguments.result, arguments.output, arguments.images)
    reporter.result({"report": str(arguments.output)}, f"The report is {arguments.output}.")
    return EXIT_DONE
