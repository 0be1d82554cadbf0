"""Scoring a result against label polygons or tape readings."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from rasterio.features import rasterize

from ..geometry.crs import ground_at
from ..geometry.frame import Band
from ..geometry.gaps import KERB_MM, measure_gaps
from ..joint import Outline, Reading

AREAS = ("device", "gap", "other")
_LEAST_OVERLAP = 0.3  # intersection over union, for a found joint to be a labelled one
_TOLERANCE_MM = 2.0
_SURROUND_PX = 256  # the paper scores 512-pixel patches, so "other" is the road this near
_USUAL_PIXEL_MM = 3.0


@dataclass(frozen=True)
class _Comparison:
    joint_type: str | None
    """The label's; None for a false joint."""
    areas_mm2: np.ndarray
    """For each of `AREAS`: in both, found, labelled."""
    identified: bool = False
    identified_by_pixel_count: bool = False


def score_outlines(sites: Iterable[tuple[Sequence[Outline], Sequence[Outline], Any]]) -> dict[str, dict[str, Any]]:
    """Figures for all joints and for each labelled type, from each site's found outlines, labels and CRS.

    A percentage is None where there is nothing to count.
    """
    comparisons = [comparison for site in sites for comparison in _comparisons(*site)]
    types = sorted({comparison.joint_type for comparison in comparisons if comparison.joint_type})
    groups = {"all": comparisons} | {name: [c for c in comparisons if c.joint_type == name] for name in types}
    return {name: _summary(group) for name, group in groups.items()}


def _comparisons(found: Sequence[Outline], labels: Sequence[Outline], crs: Any) -> Iterator[_Comparison]:
    index, unmatched = shapely.STRtree([outline.device for outline in found]), set(range(len(found)))
    for label in labels:
        near = index.query(label.device)
        shared, joint = (
            shapely.area(join(index.geometries[near], label.device)) for join in (shapely.intersection, shapely.union)
        )
        matches = near[shared > _LEAST_OVERLAP * joint].tolist()
        unmatched -= set(matches)
        yield _compare([found[match] for match in matches], label, crs)
    for false in unmatched:
        yield _Comparison(None, _areas_mm2([found[false]], [], crs))


def _compare(matches: Sequence[Outline], label: Outline, crs: Any) -> _Comparison:
    truth = measure_gaps(label, crs)
    joint_type, areas_mm2 = truth.joint_type or "unknown", _areas_mm2(matches, [label], crs)
    if len(matches) != 1 or truth.gap_min_mm is None or truth.gap_total_mm is None:
        return _Comparison(joint_type, areas_mm2)
    ours, tolerance_mm = measure_gaps(matches[0], crs), max(_TOLERANCE_MM, matches[0].pixel_mm or 0)
    counted_mm = least_pixel_count_mm(matches[0], crs)
    return _Comparison(
        joint_type,
        areas_mm2,
        _agree(ours, truth, tolerance_mm),
        counted_mm is not None and abs(counted_mm - truth.gap_total_mm) <= tolerance_mm,
    )


def _agree(ours: Reading, truth: Reading, tolerance_mm: float) -> bool:
    if ours.gap_min_mm is None or truth.gap_min_mm is None:
        return False
    return ours.status == truth.status == "closed" or abs(ours.gap_min_mm - truth.gap_min_mm) <= tolerance_mm


def least_pixel_count_mm(outline: Outline, crs: Any) -> float | None:
    """The rule of Kim et al. 2021: the column across the joint that holds the fewest gap pixels."""
    if not outline.openings:
        return None
    ground = ground_at(outline.device, crs)
    band = Band.around(ground.to_mm(outline.device)).grown(-KERB_MM, 0)
    if band.length_mm <= 0:
        return None
    frame = band.frame(ground, outline.pixel_mm or _USUAL_PIXEL_MM)
    counts = rasterize(outline.openings, (frame.rows, frame.columns), transform=frame.to_map, dtype="uint8").sum(axis=0)
    return float(counts[counts > 0].min() * frame.pixel_mm) if counts.any() else 0.0


def _areas_mm2(found: Sequence[Outline], labels: Sequence[Outline], crs: Any) -> np.ndarray:
    first = (*found, *labels)[0]
    ground = ground_at(first.device, crs)

    def merged(shapes: list[shapely.Geometry]) -> shapely.Geometry:
        return shapely.union_all(shapely.make_valid(ground.to_mm(np.array(shapes, object))))

    devices = [merged([outline.device for outline in side]) for side in (found, labels)]
    gaps = [merged([opening for outline in side for opening in outline.openings]) for side in (found, labels)]
    surround = shapely.union_all(devices).buffer(_SURROUND_PX * (first.pixel_mm or _USUAL_PIXEL_MM))
    others = [surround - device for device in devices]
    return np.array([((ours & theirs).area, ours.area, theirs.area) for ours, theirs in (devices, gaps, others)])


def _summary(comparisons: Sequence[_Comparison]) -> dict[str, Any]:
    labelled = [comparison for comparison in comparisons if comparison.joint_type]
    figures = {
        "joints": len(labelled),
        "false_joints": len(comparisons) - len(labelled),
        "identified_pct": _percent(sum(c.identified for c in labelled), len(labelled)),
        "pixel_count_identified_pct": _percent(sum(c.identified_by_pixel_count for c in labelled), len(labelled)),
    }
    totals = sum((comparison.areas_mm2 for comparison in comparisons), np.zeros((len(AREAS), 3)))
    for name, (both, ours, theirs) in zip(AREAS, totals.tolist(), strict=True):
        figures[f"{name}_precision"] = _percent(both, ours)
        figures[f"{name}_recall"] = _percent(both, theirs)
        figures[f"{name}_f1"] = _percent(2 * both, ours + theirs)
    return figures


def _percent(part: float, whole: float) -> float | None:
    return round(100 * part / whole, 2) if whole else None


def score_tape(joints: Sequence[Mapping[str, Any]], tape_mm: Mapping[str, float]) -> dict[str, Any]:
    """Compare the machine's narrowest gaps, not an analyst's corrections, with the tape's."""
    pairs = [
        {name: joint[name] for name in ("joint_id", "gap_min_mm", "gap_u95_mm")}
        | {"tape_mm": tape_mm[joint["joint_id"]]}
        for joint in joints
        if joint["joint_id"] in tape_mm and joint["gap_min_mm"] is not None
    ]
    errors_mm = np.array([pair["gap_min_mm"] - pair["tape_mm"] for pair in pairs])
    covered = [
        abs(error) <= pair["gap_u95_mm"] for error, pair in zip(errors_mm, pairs, strict=True) if pair["gap_u95_mm"]
    ]
    return {
        "pairs": pairs,
        "not_measured": sorted(set(tape_mm) - {pair["joint_id"] for pair in pairs}),
        "bias_mm": round(float(errors_mm.mean()), 2) if pairs else None,
        "mean_error_mm": round(float(np.abs(errors_mm).mean()), 2) if pairs else None,
        "within_u95_pct": _percent(int(sum(covered)), len(covered)),
    }
