"""jointgap:updateassets: results into the live asset layer and its survey history."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from qgis.core import (
    Qgis,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingOutputNumber,
    QgsProcessingOutputString,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterField,
    QgsProcessingParameterString,
    QgsProcessingParameterVectorLayer,
    QgsVectorLayer,
)

from ..history_schema import HISTORY
from ..jointgap_plugin.child import stop_if_canceled
from ..jointgap_plugin.fields import Row
from ..jointgap_plugin.history_table import history_beside
from ..jointgap_plugin.live_table import GEOPACKAGE, POSTGIS, SHAPEFILE, LiveTable
from ..jointgap_plugin.places import Place, place_of
from ..jointgap_plugin.survey_result import flown_bridges, joint_rows, refuse_repeated
from ..jointgap_plugin.text import tr
from ..jointgap_plugin.transactions import all_or_nothing, lock_out_writers
from ..schema import BRIDGES
from .base import HistoryAlgorithm, Job
from .parameters import ANY_TABLE, advanced, helped, id_field, source


class UpdateAssetsAlgorithm(HistoryAlgorithm):
    def name(self) -> str:
        return "updateassets"

    def displayName(self) -> str:
        return tr("Update the asset database")

    def shortHelpString(self) -> str:
        return tr(
            "Adds a dated survey to the history of your asset layer, and brings the layer's gap_* fields up to date. "
            "The layer may be in a GeoPackage, a shapefile or PostGIS. Missing fields are added, and the history "
            "table is made beside the layer on first use.\n"
            "Everything is written or nothing is. Running it twice changes nothing. A corrected rerun supersedes its "
            "rows and keeps the old ones. An older survey, an unusable reading or an unreviewed doubtful one never "
            "clears a finding.\n"
            "Tick <b>Dry run</b> to see in the log what would change."
        )

    def flags(self) -> Qgis.ProcessingAlgorithmFlags:
        return super().flags() | Qgis.ProcessingAlgorithmFlag.NoThreading  # the project's layers live on this thread

    def initAlgorithm(self, config: dict[str, Any] | None = None) -> None:
        super().initAlgorithm(config)
        self.addOutput(QgsProcessingOutputNumber("BRIDGES_CHANGED", tr("Bridges changed")))
        self.addOutput(QgsProcessingOutputNumber("ROWS_ADDED", tr("History rows added")))
        self.addOutput(QgsProcessingOutputNumber("ROWS_SUPERSEDED", tr("History rows superseded")))
        self.addOutput(QgsProcessingOutputString("HISTORY_TABLE", tr("Name of the history table")))

    def define_parameters(self) -> Iterable[QgsProcessingParameterDefinition]:
        yield source("JOINTS", tr("Joints of the survey"), tr("With their survey date, after your review."))
        yield source("BRIDGES", tr("Bridges of the survey"), tr("The copy with gap_* fields that the survey made."))
        yield id_field(optional=False)
        assets = QgsProcessingParameterVectorLayer("ASSETS", tr("Asset layer to update"), [ANY_TABLE])
        yield helped(assets, tr("Your live bridge layer. Only its gap_* fields are changed."))
        yield QgsProcessingParameterBoolean("DRY_RUN", tr("Dry run: only tell what would change"), False)
        asset_id = QgsProcessingParameterField("ASSET_ID_FIELD", tr("Asset id field"), None, "ASSETS", optional=True)
        table = QgsProcessingParameterVectorLayer("HISTORY", tr("History table"), [ANY_TABLE], optional=True)
        file = QgsProcessingParameterString("HISTORY_FILE", tr("Path of a GeoPackage for the history"), optional=True)
        alone = QgsProcessingParameterBoolean("HISTORY_ONLY", tr("Write the history only"), False)
        yield from advanced(
            helped(asset_id, tr("Not set: the field with the same name as the bridge id field.")),
            helped(table, tr("Not set: the table named after the asset layer, ending in _gap_history.")),
            helped(file, tr("Keeps the history here and not beside the asset layer. It is made if it is missing.")),
            helped(alone, tr("For users who may not alter the asset layer.")),
        )

    def execute(self, job: Job) -> dict[str, Any]:
        inputs = job.inputs
        id_name, dry_run, history_only = map(inputs.value, ("ID_FIELD", "DRY_RUN", "HISTORY_ONLY"))
        bridges = flown_bridges(inputs.features("BRIDGES"), id_name)
        joints = joint_rows(inputs.features("JOINTS"), inputs.features("BRIDGES"), id_name, job.context, job.feedback)
        with ExitStack() as stack:
            assets = stack.enter_context(LiveTable(inputs.layer("ASSETS")))
            if not history_only:
                assets.require_writable(BRIDGES.fields, (GEOPACKAGE, POSTGIS, SHAPEFILE))
                _refuse_if_edited(assets, inputs.layer("ASSETS"), job.context)
            history = _open_history(job, assets, stack)
            written = [table for table in (history, None if history_only else assets) if table]
            stack.callback(_refresh, job.context, [table.place for table in written])
            with all_or_nothing([] if dry_run else written):
                if history and not dry_run:
                    lock_out_writers(history)
                held = _assets_of(assets, inputs.value("ASSET_ID_FIELD") or id_name, bridges)
                past = history.read("bridge_id", bridges, HISTORY.fields) if history else []
                plan = _plan(job, joints, bridges, held, [row for *_, row in past])
                changes = {} if history_only else _changes(job, assets, held, plan["bridges"])
                stop_if_canceled(job.feedback)
                if history and not dry_run:
                    history.add_missing(HISTORY.fields)
                    history.update({past[position][0]: {"superseded": True} for position in plan["supersede"]})
                    history.append(plan["append"])
                    if changes:
                        assets.add_missing(BRIDGES.fields)
                        assets.update(changes)
        done = tr("Dry run: {count} bridges would change.") if dry_run else tr("{count} bridges changed.")
        job.feedback.pushInfo(done.format(count=len(changes)))
        return {
            "BRIDGES_CHANGED": len(changes),
            "ROWS_ADDED": len(plan["append"]),
            "ROWS_SUPERSEDED": len(plan["supersede"]),
            "HISTORY_TABLE": str(history.place) if history else "",
        }


def _open_history(job: Job, assets: LiveTable, stack: ExitStack) -> LiveTable | None:
    """None in a dry run before there is any history."""
    inputs = job.inputs
    history: LiveTable | None
    if "HISTORY" in inputs:
        history = stack.enter_context(LiveTable(inputs.layer("HISTORY")))
    else:
        file = Path(inputs.value("HISTORY_FILE")).absolute() if "HISTORY_FILE" in inputs else None
        history = stack.enter_context(history_beside(assets, file, create=not inputs.value("DRY_RUN")))
    if history is None:
        return None
    has_rows = next(history.provider.getFeatures(), None) is not None
    if has_rows and history.missing([field for field in HISTORY.fields if not field.null]):
        message = tr("{table} is not a JointGap history: choose one that is, or an empty table.")
        raise QgsProcessingException(message.format(table=history.name))
    history.require_writable(HISTORY.fields, (GEOPACKAGE, POSTGIS), Qgis.VectorProviderCapability.AddFeatures)
    _refuse_if_edited(history, inputs.layer("HISTORY") if "HISTORY" in inputs else None, job.context)
    return history


def _assets_of(assets: LiveTable, field: str, bridges: dict[str, Row]) -> dict[str, tuple[int, Row]]:
    """Feature id and present `gap_*` fields of each bridge that was flown."""
    if assets.provider.fields().lookupField(field) < 0:
        message = tr("{assets} has no field {field}: choose its id field under Advanced.")
        raise QgsProcessingException(message.format(assets=assets.name, field=field))
    rows = assets.read(field, bridges, BRIDGES.fields)
    refuse_repeated((bridge_id for _, bridge_id, _ in rows), assets.name)
    held = {bridge_id: (fid, row) for fid, bridge_id, row in rows}
    if unknown := [bridge_id for bridge_id in bridges if bridge_id not in held]:
        message = tr("{assets} has no bridge whose {field} is {ids}: add it, or choose another id field.")
        raise QgsProcessingException(message.format(assets=assets.name, field=field, ids=", ".join(unknown[:10])))
    return held


def _plan(
    job: Job, joints: list[Row], bridges: dict[str, Row], held: dict[str, tuple[int, Row]], history: list[Row]
) -> dict[str, Any]:
    assets = {bridge_id: row for bridge_id, (_, row) in held.items()}
    request = job.folder / "request.json"
    request.write_text(json.dumps({"joints": joints, "bridges": bridges, "assets": assets, "history": history}))
    return job.engine("history", [request])


def _changes(job: Job, assets: LiveTable, held: dict[str, tuple[int, Row]], wanted: dict[str, Row]) -> dict[int, Row]:
    changes = {}
    for bridge_id, fields in wanted.items():
        fid, before = held[bridge_id]
        if changed := assets.differences(before, fields):
            changes[fid] = changed
            shown = (f"{name} {before[name]} → {value}".replace("None", "NULL") for name, value in changed.items())
            job.feedback.pushInfo(f"{bridge_id}: {', '.join(shown)}")
    return changes


def _refuse_if_edited(table: LiveTable, given: QgsVectorLayer | None, context: QgsProcessingContext) -> None:
    for layer in filter(None, [given, *_project_layers(context, [table.place])]):
        if layer.isEditable():
            raise table.refusal(tr("it is being edited; save the edits and switch editing off"))
        if layer.readOnly():
            raise table.refusal(tr("the project marks it as read-only"))


def _refresh(context: QgsProcessingContext, places: Sequence[Place]) -> None:
    for layer in _project_layers(context, places):
        if layer.providerType() == POSTGIS:  # which reads the list of fields only once
            layer.setDataSource(layer.source(), layer.name(), POSTGIS)
        layer.reload()
        layer.updateFields()
        layer.triggerRepaint()


def _project_layers(context: QgsProcessingContext, places: Sequence[Place]) -> list[QgsVectorLayer]:
    layers = context.project().mapLayers().values() if context.project() else []
    located = [(layer, place_of(layer)) for layer in layers if isinstance(layer, QgsVectorLayer)]
    return [layer for layer, place in located if place and any(map(place.overlaps, places))]
