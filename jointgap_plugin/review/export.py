"""The report of a survey as it stands after review."""

from __future__ import annotations

import tempfile
from dataclasses import replace
from pathlib import Path

from qgis.core import QgsProcessingException, QgsProcessingFeedback, QgsProject, QgsTask
from qgis.PyQt.QtCore import pyqtSignal

from ..launcher import run_engine
from ..places import place_of
from ..table_files import Features, write_table
from ..text import tr
from .survey import Survey, provenance


class ReportTask(QgsTask):
    """Copies the layers at once, since they may be in memory, and has the engine write the page in the background."""

    ended = pyqtSignal(Path, str)  # the destination, and why it was not written

    def __init__(self, survey: Survey, destination: Path) -> None:
        super().__init__(tr("Writing the JointGap report"))
        self._destination, self._error = destination, tr("Canceled: nothing was written.")
        self._feedback = QgsProcessingFeedback()
        survey.require_whole()
        rasters = (layer for layer in QgsProject.instance().mapLayers().values() if layer.providerType() == "gdal")
        self._images = [str(place.store) for place in map(place_of, rasters) if place]
        self._tables = {
            name: replace(Features.of(layer), provenance=provenance(layer))
            for name, layer in vars(survey).items()
            if layer is not None
        }

    def run(self) -> bool:
        try:
            with tempfile.TemporaryDirectory(prefix="jointgap-") as folder:
                result = Path(folder, "result.gpkg")
                for name, features in self._tables.items():
                    write_table(result, name, features, indexed=False)
                run_engine(["report", str(result), *self._images, f"--output={self._destination}"], self._feedback)
        except (QgsProcessingException, OSError) as error:
            self._error = str(error)
            return False
        return True

    def finished(self, succeeded: bool) -> None:
        self.ended.emit(self._destination, "" if succeeded else self._error)

    def cancel(self) -> None:
        self._feedback.cancel()
        super().cancel()
