"""What the history says of a bridge today. A finding stands until a better reading clears it."""

from __future__ import annotations

from collections.abc import Sequence

from ...schema import REASON_SEPARATOR
from .history import Row, grouped, in_order
from .review import as_reviewed
from .summary import summarise_bridge, urgency


def usable(row: Row) -> bool:
    return row["decision"] != "rejected" and as_reviewed(row)["status"] in ("measured", "closed")


def trusted(row: Row) -> bool:
    return usable(row) and not row["superseded"] and bool(row["decision"] or not row["review"])


def bridge_fields(history: Sequence[Row]) -> Row:
    """The `gap_*` fields from all of one bridge's rows."""
    newest = in_order(history)[-1]["survey_date"]
    survey = [row for row in history if row["survey_date"] == newest and not row["superseded"]]
    doubts = [note for row in survey if row["bridge_note"] for note in row["bridge_note"].split(REASON_SEPARATOR)]
    joints = []
    for rows in grouped(in_order(history), "joint_id").values():
        latest, standing = rows[-1], _standing(rows)
        joints.append(standing or latest)
        if standing is None or (standing is latest and latest["survey_date"] == newest):
            continue
        if latest["survey_date"] == newest and usable(latest):
            doubts.append("a better reading is held back until it is reviewed and has a forecast")
        else:
            doubts.append("the latest survey has no reading of a joint")
    cover_pct = min((row["cover_pct"] for row in survey if row["cover_pct"] is not None), default=None)
    return summarise_bridge(joints, cover_pct, status="no_joint", doubts=doubts)


def _standing(rows: Sequence[Row]) -> Row | None:
    """The reading that counts among one joint's rows, which are in order."""
    revisions = grouped(rows, "survey_date")
    standing = None
    for row in rows:
        last = revisions[row["survey_date"]][-1]
        void = row is not last and (trusted(last) or last["decision"] == "rejected")
        if usable(row) and not void and (standing is None or _may_follow(standing, row)):
            standing = row
    return standing


def _may_follow(standing: Row, row: Row) -> bool:
    if urgency(row)[:2] <= urgency(standing)[:2]:
        return True
    # A wide gap on a cold day says nothing against a forecast, unless the joint is a new one.
    forgets = row["rating"] == "unknown" and standing["reserve_hot_mm"] is not None
    replaced = (row["replaced_on"] or "") > standing["survey_date"]
    return trusted(row) and (replaced or not forgets)
