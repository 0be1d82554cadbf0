"""Processing's own dialogs, the data dictionary, and what the QGIS side may import."""

import ast
import runpy
import sys

import pytest
from processing.gui.AlgorithmDialog import AlgorithmDialog
from processing.gui.BatchAlgorithmDialog import BatchAlgorithmDialog
from qgis.core import Qgis
from qgis.PyQt.QtCore import QEventLoop

from jointgap.jointgap_plugin.fields import plain
from jointgap.tests.processing.helpers import joint, result_of, rows

pytestmark = pytest.mark.usefixtures("no_window")


def test_an_untouched_dialog_assumes_nothing(provider):
    dialog = AlgorithmDialog(provider.algorithm("measure").create())
    values = dialog.createProcessingParameters()
    inputs = [
        parameter.name() for parameter in dialog.algorithm().parameterDefinitions() if not parameter.isDestination()
    ]
    assert {name: values[name] for name in inputs if plain(values[name]) not in (None, "", [])} == {}


def test_every_dialog_has_help_and_few_required_inputs(provider):
    optional = Qgis.ProcessingParameterFlag.Optional
    for algorithm in provider.algorithms():
        inputs = [parameter for parameter in algorithm.parameterDefinitions() if not parameter.isDestination()]
        assert algorithm.shortHelpString()
        assert sum(not p.flags() & optional and p.type() != "boolean" for p in inputs) <= 4
        assert all(p.help() and "(" in p.description() for p in inputs if p.type() == "number" and p.name() != "STEPS")


def test_a_batch_keeps_its_rows_apart(provider, project, tmp_path):
    joints = project.addMapLayer(result_of([joint(40)])).id()
    batch = [{"JOINTS": joints, "TEMPERATURE": at_c, "OUTPUT": str(tmp_path / f"{at_c}.gpkg")} for at_c in (0, 30)]
    dialog, waiting = BatchAlgorithmDialog(provider.algorithm("assess").create()), QEventLoop()
    dialog.execute(batch)
    while not dialog.runButton().isEnabled():
        waiting.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
    assert [rows(row["OUTPUT"])[0]["temperature_c"] for row in batch] == [0, 30]


def test_the_data_dictionary_is_that_of_the_schema(repository):
    dictionary = runpy.run_path(str(repository / "tools/build_dictionary.py"))["dictionary"]
    assert (repository / "docs/data-dictionary.md").read_text(encoding="utf-8") == dictionary()


def test_the_qgis_side_imports_only_what_comes_with_qgis(repository):
    allowed = {*sys.stdlib_module_names, "qgis", "processing", "osgeo"}
    for path in [*repository.glob("jointgap_plugin/**/*.py"), *repository.glob("processing_algorithms/*.py")]:
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom) and not getattr(node, "level", 0):
                names = [node.module] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
                assert {name.split(".")[0] for name in names} <= allowed, path
