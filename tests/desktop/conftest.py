import pytest
from qgis.core import QgsProject, QgsVectorLayer

from jointgap.tests.made_up import make_result


@pytest.fixture
def load():
    """Adds a result's layers to the project, and returns them by name."""

    def load(result):
        names = ("bridges", "joints", "gap_profile", "gap_lines")
        layers = {name: QgsVectorLayer(f"{result}|layername={name}", name) for name in names}
        QgsProject.instance().addMapLayers(list(layers.values()))
        return layers

    QgsProject.instance().clear()
    yield load
    QgsProject.instance().clear()


@pytest.fixture
def layers(load, tmp_path):
    return load(make_result(tmp_path))
