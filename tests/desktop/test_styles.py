import runpy

import pytest
from qgis.core import QgsExpressionContextUtils, QgsMapRendererSequentialJob, QgsMapSettings, QgsRenderContext
from qgis.PyQt.QtCore import QSize

from jointgap.display import legend
from jointgap.jointgap_plugin.review.survey import joint_of
from jointgap.tests.made_up import JOINTS, make_result

DECIDED = [
    {"joint_id": "opened", "gap_min_mm": 2.0, "status": "closed", "decision": "corrected", "gap_reviewed_mm": 50.0},
    {"joint_id": "pinched", "gap_min_mm": 50.0, "decision": "corrected", "gap_reviewed_mm": 1.0},
    {"joint_id": "false", "gap_min_mm": 2.0, "status": "closed", "decision": "rejected", "review": True},
    {"joint_id": "no forecast", "gap_min_mm": 50.0, "temperature_c": None},
]


@pytest.fixture
def styled(load, tmp_path, repository):
    layers = load(make_result(tmp_path, JOINTS + DECIDED))
    for name, layer in layers.items():
        assert layer.loadNamedStyle(str(repository / "styles" / f"{name}.qml"))[1]
    return layers


def render(layer):
    settings = QgsMapSettings()
    settings.setLayers([layer])
    settings.setDestinationCrs(layer.crs())
    settings.setExtent(layer.extent().buffered(1))
    settings.setOutputSize(QSize(1600, 400))
    job = QgsMapRendererSequentialJob(settings)
    job.start()
    job.waitForFinished()
    return job


def test_the_committed_styles_are_up_to_date(repository):
    built = runpy.run_path(repository / "tools" / "build_styles.py")["styles"]()
    assert {path.name: path.read_text("utf-8") for path in (repository / "styles").iterdir()} == built, "make styles"


def test_the_map_classes_each_joint_as_the_panel_does(styled):
    layer, context = styled["joints"], QgsRenderContext()
    context.expressionContext().appendScopes(QgsExpressionContextUtils.globalProjectLayerScopes(layer))
    renderer, seen = layer.renderer(), set()
    renderer.startRender(context, layer.fields())
    for feature in layer.getFeatures():
        context.expressionContext().setFeature(feature)
        joint = joint_of(feature)
        labels = [rule.label() for rule in renderer.rootRule().children() if rule.isFilterOK(feature, context)]
        assert labels == [legend.finding(joint).label] + ["Needs review"] * legend.awaits_review(joint)
        seen.add(legend.finding(joint))
    renderer.stopRender(context)
    assert seen == set(legend.WORST_FIRST)


def test_gap_lines_are_labelled_in_millimetres(styled):
    labels = render(styled["gap_lines"]).takeLabelingResults().allLabels()
    assert {"60.0 mm", "12.0 mm"} <= {label.labelText for label in labels}


def test_bridges_take_the_colour_of_their_worst_joint(styled):
    image = render(styled["bridges"]).renderedImage()
    colours = {image.pixelColor(x, 200).name() for x in range(image.width())}
    assert {legend.SHUT.colour, legend.CRITICAL.colour, legend.OK.colour, legend.UNMEASURED.colour} <= colours


def test_fields_have_aliases_with_units(styled):
    assert styled["joints"].attributeAliases()["gap_min_mm"] == "Narrowest gap (mm)"
    assert styled["bridges"].attributeAliases()["gap_shut_c"] == "Closure temperature (°C)"
