"""An algorithm's outputs, which appear whole or not at all: drafted beside their destinations, then published."""

from __future__ import annotations

import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsFeatureSink,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingParameters,
    QgsProcessingUtils,
    QgsVectorFileWriter,
)

from .destinations import Destination
from .fields import gather
from .styling import Styler, store_style
from .table_files import Features, merge_geopackage, write_table
from .text import tr

# Higher in the layer tree: the thin lines must lie on the polygons.
_DRAWING_ORDER = ("bridges", "joints", "gaps", "gap_profile", "gap_lines")


class Outputs(ExitStack):
    """Leaving the block without `publish` leaves every file as it was."""

    def __init__(
        self, destinations: Sequence[Destination], parameters: dict[str, Any], context: QgsProcessingContext
    ) -> None:
        super().__init__()
        self._destinations = {destination.parameter.name(): destination for destination in destinations}
        self._parameters, self._context = parameters, context
        self._drafts: dict[Path, Path] = {}
        self._tables: dict[str, Features] = {}

    def prepare(self) -> None:
        """Make the drafts' folders, which shows before any work whether the destinations can be written."""
        for file in {destination.file.resolve() for destination in self._destinations.values() if destination.file}:
            # Not tempfile's, whose owner-only rights would stay on the output on Windows.
            folder = file.with_name(f".jointgap-{uuid.uuid4().hex[:12]}")
            with _writing(file):
                folder.mkdir()
            self.callback(shutil.rmtree, folder, ignore_errors=True)
            self._drafts[file] = folder / file.name

    def __contains__(self, name: str) -> bool:
        return name in self._destinations

    def table_names(self) -> dict[str, str]:
        """The schema's table for each sink that was asked for."""
        return {name: d.table for name, d in self._destinations.items() if "table" in d.parameter.metadata()}

    def file(self, name: str) -> Path | None:
        return self._destinations[name].file if name in self else None

    def draft(self, name: str) -> Path | None:
        """Where the engine is to write a file output."""
        return self._drafts[file.resolve()] if (file := self.file(name)) else None

    def as_the_user_knows(self, text: str) -> str:
        for file, draft in self._drafts.items():
            text = text.replace(str(draft), str(file))
        return text

    def add_table(self, name: str, features: Features) -> None:
        destination = self._destinations[name]
        self._tables[name] = features
        if destination.file and destination.place:
            with _writing(destination.file):
                table = destination.place.table or destination.file.stem
                write_table(self._drafts[destination.file.resolve()], table, features)

    def publish(self) -> dict[str, Any]:
        """The algorithm's results. What is likeliest to fail goes first, and renaming last."""
        results = {name: self._to_sink(name) for name in self._tables if not self.file(name)}
        geopackages = {d.file.resolve() for d in self._destinations.values() if d.file and d.in_geopackage}
        existing = {file for file in geopackages if file.exists() and file.stat().st_size}
        for file, draft in sorted(self._drafts.items(), key=lambda item: item[0] not in existing):
            if draft.exists():
                with _writing(file):
                    (merge_geopackage if file in existing else _move)(draft, file)
        for name, destination in self._destinations.items():
            if destination.file:
                results[name] = self._announce(destination, destination.file)
            if name in self._tables and self._context.willLoadLayerOnCompletion(results[name]):
                details = self._context.layerToLoadOnCompletionDetails(results[name])
                details.setPostProcessor(Styler(destination.table, self._tables[name].provenance))
                if destination.table in _DRAWING_ORDER:
                    details.layerSortKey = _DRAWING_ORDER.index(destination.table)
        return results

    def _to_sink(self, name: str) -> str:
        features, parameter = self._tables[name], self._destinations[name].parameter
        sink, identifier = QgsProcessingParameters.parameterAsSink(
            parameter,
            self._parameters,
            gather(features.fields),
            features.wkb_type,
            features.crs,
            self._context,
        )
        if sink is None or not (sink.addFeatures(features.rows, QgsFeatureSink.Flag.FastInsert) and sink.flushBuffer()):
            message = tr("The output {name} cannot be written ({cause}): choose another output.")
            raise QgsProcessingException(message.format(name=name, cause=sink and sink.lastError()))
        return identifier

    def _announce(self, destination: Destination, file: Path) -> str:
        identifier = str(file)
        if destination.place and destination.place.table:
            identifier += f"|layername={destination.place.table}"
            with suppress(OSError):  # the result is published, and is whole without its style
                store_style(file, destination.place.table, destination.table)
        if destination.project:
            parameter = destination.parameter
            hints = QgsProcessingUtils.LayerHint
            details = QgsProcessingContext.LayerDetails(
                destination.layer_name or parameter.description(),
                destination.project,
                parameter.name(),
                hints.Vector if parameter.name() in self._tables else hints.Raster,
            )
            self._context.addLayerToLoadOnCompletion(identifier, details)
        return identifier


def _move(draft: Path, file: Path) -> None:
    if file.suffix.lower() == ".shp" and file.exists():
        QgsVectorFileWriter.deleteShapeFile(str(file))  # an old index would hide the new features
    for part in sorted(draft.parent.iterdir(), key=lambda part: part == draft):
        part.replace(file.with_name(part.name))


@contextmanager
def _writing(file: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = tr(
            "{file} cannot be written ({cause}): choose a folder that exists and has space, "
            "and a file that no other program is editing."
        )
        cause = " ".join(str(error.strerror or error).split())[-200:]
        raise QgsProcessingException(message.format(file=file, cause=cause)) from error
