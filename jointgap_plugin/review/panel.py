"""The dock in which an analyst goes through the joints, worst and least certain first."""

from __future__ import annotations

from html import escape
from pathlib import Path

from qgis.core import Qgis, QgsApplication, QgsFeature, QgsGeometry, QgsProject, QgsRectangle
from qgis.gui import QgsDockWidget, QgsMapCanvas, QgsMessageBar
from qgis.PyQt.QtCore import QSignalBlocker, QSize, Qt
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtWidgets import (
    QBoxLayout,
    QDoubleSpinBox,
    QFileDialog,
    QHBoxLayout,
    QHeaderView,
    QLabel,
    QPushButton,
    QSplitter,
    QTextBrowser,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from ...display.facts import gap_text
from ...display.legend import awaits_review, finding, worst_first
from ...schema import GAP_PROFILE, Decision
from ..fields import Row, row_of
from ..text import tr
from .chooser import Chooser
from .details import ProfileView, as_html
from .export import ReportTask
from .line_tool import LineTool
from .survey import ReviewError, features_with, joint_of

FEATURE_ID = Qt.ItemDataRole.UserRole
CLOSE_UP_MM = 700  # of ground in view around the narrowest place


class ReviewPanel(QgsDockWidget):
    def __init__(self, canvas: QgsMapCanvas, messages: QgsMessageBar) -> None:
        super().__init__(tr("JointGap review"))
        self.setObjectName("JointGapReview")
        self._canvas, self._messages = canvas, messages
        self.chooser = Chooser()
        self.status = QLabel(wordWrap=True, textFormat=Qt.TextFormat.PlainText)
        self.list = QTreeWidget(rootIsDecorated=False, uniformRowHeights=True)
        self.list.setHeaderLabels([tr("Joint"), tr("Finding"), tr("Narrowest"), tr("Review")])
        self.list.setIconSize(QSize(10, 10))
        self.list.header().setStretchLastSection(False)
        self.list.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.profile, self.details = (
            ProfileView(),
            QTextBrowser(placeholderText=tr("Click a joint to see its narrowest place.")),
        )
        self.accept = QPushButton(tr("Accept"), toolTip=tr("The joint and its narrowest gap are right"))
        self.reject = QPushButton(tr("Reject"), toolTip=tr("This is not a joint: leave it out of the bridge's fields"))
        self.correct = QPushButton(tr("Correct"), toolTip=tr("Give the narrowest gap yourself"), checkable=True)
        self.undo = QPushButton(tr("Undo"), toolTip=tr("Withdraw the decision on this joint"))
        self.gap = QDoubleSpinBox(decimals=1, minimum=-0.1, maximum=2000, suffix=" mm", specialValueText="?")
        self.save = QPushButton(tr("Save"))
        self.report = QPushButton(tr("Save report…"), toolTip=tr("An HTML report with your decisions in it"))
        self._task: ReportTask | None = None
        hint = QLabel(tr("Drag the yellow line or its ends, draw a new one, or type the gap."), wordWrap=True)
        self._decisions = _holder(QHBoxLayout(), self.accept, self.reject, self.correct, self.undo)
        self._correction = _holder(QHBoxLayout(), hint, self.gap, self.save)
        self._correction.hide()
        self.tool = LineTool(canvas)

        # Two halves of their own heights, so that the buttons stay under the pointer from joint to joint.
        halves = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        halves.addWidget(_holder(QVBoxLayout(), self.chooser, self.status, self.list, self._decisions))
        halves.addWidget(_holder(QVBoxLayout(), self._correction, self.profile, self.details, self.report))
        halves.widget(1).setMinimumHeight(320)
        halves.setSizes([400, 600])
        halves.setContentsMargins(6, 0, 6, 6)
        self.setWidget(halves)

        self.chooser.changed.connect(self._fill)
        self.list.currentItemChanged.connect(self._go_to_joint)
        self.list.itemClicked.connect(self._zoom)
        self.accept.clicked.connect(lambda: self._decide("accepted"))
        self.reject.clicked.connect(lambda: self._decide("rejected"))
        self.undo.clicked.connect(lambda: self._decide(None))
        self.save.clicked.connect(lambda: self._decide("corrected", self.gap.value()))
        self.report.clicked.connect(self._ask_for_report)
        self.correct.toggled.connect(self._toggle_correction)
        self.gap.valueChanged.connect(lambda gap_mm: self.save.setEnabled(gap_mm >= 0))
        self.tool.measured.connect(self.gap.setValue)
        self.closed.connect(self.tool.stop)
        canvas.mapToolSet.connect(self._follow_map_tool)
        self.chooser.setCollapsed(True)
        self.chooser.refresh()

    def save_report(self, destination: Path) -> None:
        if (survey := self.chooser.survey()) is None:
            return
        try:
            self._task = ReportTask(survey, destination)
        except ReviewError as error:
            self._messages.pushWarning(tr("Report not saved"), escape(str(error)))
            return
        self._task.ended.connect(self._announce_report)
        self.report.setEnabled(False)
        QgsApplication.taskManager().addTask(self._task)

    def _ask_for_report(self) -> None:
        suggestion = str(Path(QgsProject.instance().homePath() or Path.home(), "report.html"))
        if name := QFileDialog.getSaveFileName(self, tr("Save report"), suggestion, tr("Web page (*.html)"))[0]:
            self.save_report(Path(name))

    def _announce_report(self, destination: Path, error: str) -> None:
        self.report.setEnabled(True)
        if error:
            self._messages.pushWarning(tr("Report not saved"), escape(error))
        else:
            link = f'<a href="{escape(destination.absolute().as_uri())}">{escape(destination.name)}</a>'
            self._messages.pushMessage(tr("Report saved"), link, Qgis.MessageLevel.Success, 0)

    def _fill(self) -> None:
        survey = self.chooser.survey()
        joints = [(feature.id(), joint_of(feature)) for feature in survey.joints.getFeatures()] if survey else []
        with QSignalBlocker(self.list):
            self.list.clear()
            for feature_id, joint in sorted(joints, key=lambda item: worst_first(item[1])):
                item = QTreeWidgetItem(self.list)
                item.setData(0, FEATURE_ID, feature_id)
                _describe(item, joint)
        if survey is None:
            status = tr("No survey is loaded. Run Plugins > JointGap > Measure, or add the layers of a result.")
        elif survey.bridges is None:
            status = tr("Decisions are saved in {joints} alone: choose the survey's bridges under Layers.")
        else:
            status = tr("Decisions are saved in {joints} and {bridges}.")
        if survey is not None:
            bridges = "" if survey.bridges is None else survey.bridges.name()
            status = status.format(joints=f"“{survey.joints.name()}”", bridges=f"“{bridges}”")
            if survey.joints.isTemporary():
                status += " " + tr("Make temporary layers permanent to keep them.")
        self.status.setText(status)
        self.report.setEnabled(survey is not None)
        self._show_joint()

    def _joint(self) -> QgsFeature | None:
        survey, item = self.chooser.survey(), self.list.currentItem()
        feature = survey.joints.getFeature(item.data(0, FEATURE_ID)) if survey and item else None
        return feature if feature is not None and feature.isValid() else None

    def _narrowest_line(self) -> QgsGeometry | None:
        survey, joint = self.chooser.survey(), self._joint()
        lines = features_with(survey.gap_lines, "joint_id", joint["joint_id"]) if survey and joint else []
        return min(lines, key=lambda line: line["gap_mm"]).geometry() if lines else None

    def _go_to_joint(self) -> None:
        self._show_joint()
        self._zoom()

    def _show_joint(self) -> None:
        self.correct.setChecked(False)
        survey, feature = self.chooser.survey(), self._joint()
        joint = None if feature is None else joint_of(feature)
        stations = features_with(survey.gap_profile, "joint_id", joint["joint_id"]) if survey and joint else []
        self.profile.plot(joint, [row_of(station, GAP_PROFILE.fields) for station in stations])
        self.details.setHtml(as_html(joint) if joint else "")
        self._decisions.setEnabled(joint is not None)
        self.undo.setEnabled(joint is not None and joint["decision"] is not None)

    def _zoom(self) -> None:
        survey, joint = self.chooser.survey(), self._joint()
        if survey is None or joint is None or not joint.hasGeometry():
            return
        settings = self._canvas.mapSettings()
        if (line := self._narrowest_line()) is None:
            self._canvas.zoomToFeatureExtent(
                settings.layerExtentToOutputExtent(survey.joints, joint.geometry().boundingBox())
            )
            return
        # The joint's known length gives the scale in any CRS.
        size = joint.geometry().minimalEnclosingCircle()[2] * 2 * CLOSE_UP_MM / (1000 * joint["length_m"])
        side = max(size, 2 * line.length())
        view = QgsRectangle.fromCenterAndSize(line.boundingBox().center(), side, side)
        self._canvas.setExtent(settings.layerExtentToOutputExtent(survey.gap_lines, view))
        self._canvas.refresh()

    def _follow_map_tool(self) -> None:
        self.correct.setChecked(self.tool.isActive())

    def _toggle_correction(self, correcting: bool) -> None:
        self._correction.setVisible(correcting)
        survey, feature = self.chooser.survey(), self._joint()
        if not correcting or survey is None or feature is None:
            self.tool.stop()
            return
        joint, line = joint_of(feature), self._narrowest_line()
        known = (joint["gap_reviewed_mm"], joint["gap_min_mm"], self.gap.minimum())
        self.gap.setValue(next(gap_mm for gap_mm in known if gap_mm is not None))
        if line is None:
            self.tool.start(survey.joints, [])
        else:
            self.tool.start(survey.gap_lines, line.asPolyline())

    def _decide(self, decision: Decision | None, gap_mm: float | None = None) -> None:
        survey, joint, item = self.chooser.survey(), self._joint(), self.list.currentItem()
        if survey is None or joint is None:
            return
        try:
            survey.decide(joint.id(), decision, gap_mm)
        except ReviewError as error:
            self._messages.pushWarning(tr("Decision not saved"), escape(str(error)))
            return
        # The list keeps its order, so that the analyst keeps their place in it.
        _describe(item, joint_of(survey.joints.getFeature(joint.id())))
        self._show_joint()


def _describe(item: QTreeWidgetItem, joint: Row) -> None:
    review = tr("△ needed") if awaits_review(joint) else joint["decision"]
    for column, text in enumerate((joint["joint_id"], finding(joint).label, gap_text(joint), review)):
        item.setText(column, text)
    item.setData(1, Qt.ItemDataRole.DecorationRole, QColor(finding(joint).colour))


def _holder(layout: QBoxLayout, *widgets: QWidget) -> QWidget:
    layout.setContentsMargins(0, 0, 0, 0)
    for widget in widgets:
        layout.addWidget(widget)
    holder = QWidget()
    holder.setLayout(layout)
    return holder
