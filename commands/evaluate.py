"""jointgap evaluate: score a result against label polygons or tape readings."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import jinja2

from ..engine.errors import JointGapError
from ..engine.reports import evaluate
from ..engine.tables.joint_layers import read_joints
from ..engine.tables.labels import read_labels
from ..engine.tables.layers import open_layer
from ..engine.tables.outputs import atomic, check_destination
from ..schema import EXIT_DONE
from . import Reporter, options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("result", metavar="RESULT.gpkg")
    parser.add_argument("--joints", metavar="LAYER", help=f"true joint polygons: {options.LAYER}")
    parser.add_argument("--gaps", metavar="LAYER", help="true opening polygons")
    parser.add_argument("--tape", metavar="TABLE", help="readings in the columns joint_id and gap_mm")
    options.add_output(parser, "FILE.html")


def run(arguments: Namespace, reporter: Reporter) -> int:
    if bool(arguments.joints) != bool(arguments.gaps) or not (arguments.joints or arguments.tape):
        raise JointGapError("There is no truth to score against: give true joints with their gaps, or tape readings.")
    check_destination(arguments.output, [arguments.result, arguments.joints, arguments.gaps, arguments.tape])
    joints, crs, _ = read_joints(arguments.result, reporter)
    scores: dict[str, Any] = {}
    if arguments.joints:
        labels = [label for label in read_labels(arguments.joints, arguments.gaps, reporter) if label.is_joint]
        if crs is None:
            raise JointGapError(f"{arguments.result} has no CRS, so no label can be laid over it: use tape readings.")
        found = [joint.outline() for joint in joints if joint.device]
        scores["polygons"] = evaluate.score_outlines([(found, [label.outline_in(crs) for label in labels], crs)])
    if arguments.tape:
        scores["tape"] = evaluate.score_tape([joint.row for joint in joints], _least_readings_mm(arguments.tape))
    template = Path(evaluate.__file__).with_suffix(".html").read_text(encoding="utf-8")
    page = jinja2.Environment(autoescape=True).from_string(template).render(scores, areas=evaluate.AREAS)
    with atomic(arguments.output) as draft:
        draft.write_text(page.lstrip(), encoding="utf-8")
    reporter.result(scores, f"{_in_words(scores)}The scores are in {arguments.output}.")
    return EXIT_DONE


def _least_readings_mm(source: str) -> dict[str, float]:
    table = open_layer(source)
    table.require("joint_id")
    table.require("gap_mm")
    least_mm: dict[str, float] = {}
    for joint_id, gap_mm in zip(table.values("joint_id"), table.values("gap_mm"), strict=True):
        if joint_id and gap_mm is not None:
            least_mm[joint_id.strip()] = min(gap_mm, least_mm.get(joint_id.strip(), gap_mm))
    if not least_mm:
        raise JointGapError(f"{source} has no row with both a joint_id and a gap_mm: fill them in.")
    return least_mm


def _in_words(scores: dict[str, Any]) -> str:
    words = ""
    if polygons := scores.get("polygons"):
        words += "Of {joints} labelled joints, {identified_pct} % are identified. ".format(**polygons["all"])
    if (tape := scores.get("tape")) and tape["pairs"]:
        words += f"On {len(tape['pairs'])} taped joints the bias is {tape['bias_mm']} mm"
        words += f" and the mean error {tape['mean_error_mm']} mm. "
    return words
