"""`jointgap history`: plan the update of an asset layer and its survey history."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path

from ..engine.assets.asset_update import plan_update
from ..engine.errors import JointGapError
from ..schema import EXIT_DONE
from . import Reporter


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "This is the engine's half of the algorithm jointgap:updateassets, which is what users run."
    parser.add_argument("request", type=Path, help="JSON with the rows of joints, bridges, assets and history")


def run(arguments: Namespace, reporter: Reporter) -> int:
    try:
        request = json.loads(arguments.request.read_bytes())
        tables = [request[name] for name in ("joints", "bridges", "assets", "history")]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise JointGapError(f"{arguments.request} is no request ({error}): run jointgap:updateassets.") from error
    joints, bridges, assets, history = tables
    plan = plan_update(joints, bridges, assets, history, reporter)
    reporter.result(asdict(plan), f"History: {len(plan.append)} rows to add, {len(plan.supersede)} to supersede.")
    return EXIT_DONE
