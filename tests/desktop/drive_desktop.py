"""Run by `qgis --code`: does what a new user does, and writes what it saw to seen.json."""

import json
import os
import traceback
from pathlib import Path

from qgis import utils
from qgis.core import QgsApplication
from qgis.gui import QgsProcessingAlgorithmDialogBase
from qgis.PyQt.QtCore import QEvent, QTimer
from qgis.PyQt.QtWidgets import QDockWidget


def menus():
    return [action.menu() for action in utils.iface.pluginMenu().actions() if action.text() == "JointGap"]


def panels():
    return utils.iface.mainWindow().findChildren(QDockWidget, "JointGapReview")


def choose(text):
    next(action for action in menus()[0].actions() if action.text() == text).trigger()


def press_run():
    (dialog,) = (w for w in QgsApplication.topLevelWidgets() if isinstance(w, QgsProcessingAlgorithmDialogBase))
    dialog.algorithmFinished.connect(lambda: QTimer.singleShot(0, dialog.close))
    dialog.runButton().click()


def presence():
    QgsApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    provider = QgsApplication.processingRegistry().providerById("jointgap")
    return {"menus": len(menus()), "panels": len(panels()), "provider": provider is not None}


def drive():
    QTimer.singleShot(0, press_run)
    choose("Try the sample bridge")
    (panel,) = panels()
    panel.list.setCurrentItem(panel.list.topLevelItem(0))
    seen = {"joints listed": panel.list.topLevelItemCount(), "forecast": "Hot reserve" in panel.details.toPlainText()}
    panel.correct.click()
    panel.gap.setValue(4.5)
    panel.save.click()
    seen["on the bridge"] = next(panel.chooser.survey().bridges.getFeatures())["gap_min_mm"]

    panel.correct.click()  # unloading must also take the map tool away
    utils.unloadPlugin("jointgap")
    seen["unloaded"] = presence()
    utils.loadPlugin("jointgap")
    utils.startPlugin("jointgap")
    choose("Review joints")
    return seen | {"reloaded": presence(), "decision": panels()[0].list.topLevelItem(0).text(3)}


def main():
    Path("seen.json").write_text(json.dumps(drive()))
    os._exit(0)


def fail(*error, **_):
    os.write(2, "".join(traceback.format_exception(*error[:3])).encode())
    os._exit(1)


utils.showException = fail  # instead of a dialog that nobody would close
QTimer.singleShot(0, main)
