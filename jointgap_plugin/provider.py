"""The JointGap group in the Processing toolbox."""

from __future__ import annotations

from processing.core.ProcessingConfig import ProcessingConfig, Setting
from qgis.core import QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from ..processing_algorithms.assess import AssessAlgorithm
from ..processing_algorithms.attach import AttachAlgorithm
from ..processing_algorithms.evaluate import EvaluateAlgorithm
from ..processing_algorithms.gaplines import GapLinesAlgorithm
from ..processing_algorithms.measure import MeasureAlgorithm
from ..processing_algorithms.segment import SegmentAlgorithm
from ..processing_algorithms.setup import SetupAlgorithm
from ..processing_algorithms.train import TrainAlgorithm
from ..processing_algorithms.trend import TrendAlgorithm
from ..processing_algorithms.updateassets import UpdateAssetsAlgorithm
from ..processing_algorithms.vectorize import VectorizeAlgorithm
from .environment import PLUGIN_FOLDER, PYTHON_SETTING
from .text import tr

ALGORITHMS = (
    MeasureAlgorithm,
    SegmentAlgorithm,
    VectorizeAlgorithm,
    GapLinesAlgorithm,
    AssessAlgorithm,
    AttachAlgorithm,
    UpdateAssetsAlgorithm,
    TrendAlgorithm,
    TrainAlgorithm,
    EvaluateAlgorithm,
    SetupAlgorithm,
)


class JointGapProvider(QgsProcessingProvider):
    def id(self) -> str:
        return "jointgap"

    def name(self) -> str:
        return "JointGap"

    def svgIconPath(self) -> str:
        return str(PLUGIN_FOLDER / "jointgap_plugin" / "icon.svg")

    def icon(self) -> QIcon:
        return QIcon(self.svgIconPath())

    def load(self) -> bool:
        ProcessingConfig.settingIcons[self.name()] = self.icon()
        label = tr("Python interpreter of the engine (empty: the one that setup made)")
        ProcessingConfig.addSetting(Setting(self.name(), PYTHON_SETTING, label, "", valuetype=Setting.FILE))
        ProcessingConfig.readSettings()
        self.refreshAlgorithms()
        return True

    def unload(self) -> None:
        ProcessingConfig.removeSetting(PYTHON_SETTING)

    def loadAlgorithms(self) -> None:
        for algorithm in ALGORITHMS:
            self.addAlgorithm(algorithm())
