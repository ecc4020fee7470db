import subprocess
import sys

import pytest
import shapely
from osgeo import gdal, gdal_array
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsExpressionContextUtils,
    QgsFeature,
    QgsGeometry,
    QgsProject,
    QgsRectangle,
    QgsRenderContext,
    QgsVectorLayer,
)

from helpers import assert_same_places, coverage, found, read
from vestigia.engine.samples.qanats import generate_sample, write_sample

NORTH = (400_000, 3_999_680, 400_800, 4_000_000)


def start(user, raster, output):
    panel = user.tab("Detect")
    panel.source.raster.setLayer(user.add_raster(raster))
    panel.output.setFilePath(str(output))
    return panel


def drawn(layer):
    context = QgsRenderContext()
    context.expressionContext().appendScope(QgsExpressionContextUtils.layerScope(layer))
    renderer = layer.renderer().clone()
    renderer.startRender(context, layer.fields())
    count = 0
    for feature in layer.getFeatures():
        context.expressionContext().setFeature(feature)
        count += renderer.willRenderFeature(feature, context)
    renderer.stopRender(context)
    return count


def test_the_button_finds_the_shafts_and_shows_them(user, scene, sample, output):
    panel = start(user, scene, output)
    assert panel.run.start_button.text() == "Detect qanat shafts" and not panel.polygons.isVisible()
    user.click(panel.run.start_button)
    assert_same_places(found(output), sample.shafts, 3)
    group = QgsProject.instance().layerTreeRoot().findGroup("output")
    assert [node.name() for node in group.children()] == ["Qanat points", "Qanat lines", "Coverage"]
    assert drawn(user.workspace.layer()) == len(sample.shafts)
    user.click(panel.run.review_button)
    user.dock.review.confidence.slider.setValue(100)
    assert drawn(user.workspace.layer()) == len(read(output, where="confidence >= 1")) < len(sample.shafts)
    assert user.warnings() == []


def test_selected_polygons_limit_the_search(user, scene, sample, output):
    polygons = QgsProject.instance().addMapLayer(QgsVectorLayer("Polygon?crs=EPSG:32638", "Plots", "memory"))
    for bounds in (NORTH, (400_000, 3_999_000, 400_800, 3_999_680)):
        feature = QgsFeature()
        feature.setGeometry(QgsGeometry.fromWkt(shapely.box(*bounds).wkt))
        polygons.dataProvider().addFeature(feature)
    panel = start(user, scene, output)
    panel.area.setCurrentText("Inside polygons")
    panel.polygons.setLayer(polygons)
    panel.selected_only.setChecked(True)
    user.click(panel.run.start_button)
    assert "Nothing is selected" in user.warnings()[0]
    polygons.selectByIds([1])
    user.click(panel.run.start_button)
    assert_same_places(found(output), sample.qanats[0], 3)


def test_the_visible_extent(user, scene, output):
    panel = start(user, scene, output)
    panel.area.setCurrentText("Visible extent")
    user.canvas.setExtent(QgsRectangle(0, 0, 100, 100))
    user.click(panel.run.start_button)
    assert "does not overlap" in panel.run.status.text() and not output.exists()
    user.canvas.setExtent(QgsRectangle(400_300, 3_999_600, 400_500, 3_999_800))
    visible_m2 = user.canvas.extent().area()
    user.click(panel.run.start_button)
    assert abs(coverage(output)["searched"] - visible_m2) < 2


def test_a_scan_asks_for_its_pixel_size(user, sample, tmp_path, output):
    gdal.Translate(tmp_path / "scan.png", gdal_array.OpenArray(sample.grey))
    panel = start(user, tmp_path / "scan.png", output)
    user.click(panel.run.start_button)
    assert "no known scale" in panel.run.status.text() and panel.source.pixel_size.isVisible()
    panel.source.pixel_size.setValue(2)
    user.click(panel.run.start_button)
    assert len(found(output)) == len(sample.shafts)
    user.click(user.tab("Review").start_button)
    assert user.canvas.extent().contains(
        user.workspace.layer().getFeature(user.dock.review.current + 1).geometry().asPoint()
    )


def test_a_crs_set_on_the_layer_is_used(user, scene, sample, tmp_path, output):
    gdal.Translate(tmp_path / "wrong.tif", scene, outputSRS="EPSG:32601")
    panel = start(user, tmp_path / "wrong.tif", output)
    panel.source.raster.currentLayer().setCrs(QgsCoordinateReferenceSystem("EPSG:32638"))
    user.click(panel.run.start_button)
    assert_same_places(found(output), sample.shafts, 3)


def test_cancelling_and_unloading_in_mid_run(user, tmp_path, output):
    write_sample(generate_sample(200, 160), tmp_path / "small.tif")
    gdal.Translate(tmp_path / "large.vrt", tmp_path / "small.tif", outputBounds=(4e5, 4e6, 43e4, 397e4), width=15000)
    panel = start(user, tmp_path / "large.vrt", output)
    panel.run.start_button.click()
    user.wait_for(lambda: "left" in panel.run.status.text())
    user.click(panel.run.cancel_button)
    assert panel.run.status.text().startswith("Cancelled") and "not_reached" in coverage(output)
    panel.run.start_button.click()
    user.plugin.unload()
    assert user.workspace.jobs.running == []


@pytest.mark.parametrize("lacking", ["onnxruntime", "scipy"])
def test_without_a_package_the_dock_offers_to_install_it(lacking):
    script = f"""
import sys
sys.modules["{lacking}"] = None
from qgis.PyQt.QtWidgets import QPushButton
from qgis.testing import start_app
from qgis.testing.mocked import get_iface
start_app()
import vestigia
plugin = vestigia.classFactory(get_iface())
plugin.initGui()
assert not sys.modules.get("scipy"), "loading the plugin must stay light"
plugin.show_dock()
shown = (b for b in plugin.dock.findChildren(QPushButton) if b.isVisibleTo(plugin.dock) and b.isEnabled())
print([button.text() for button in shown], flush=True)
"""
    done = subprocess.run([sys.executable, "-P", "-c", script], capture_output=True, text=True)
    assert "Install for the CPU (" in done.stdout and "Detect qanat shafts" not in done.stdout, done.stderr


@pytest.mark.parametrize("detector", ["qanat", "relief", "beacon", "mining"])
def test_each_sample_is_two_clicks_from_a_result(user, detector):
    panel = user.tab("Detect")
    panel.detector.setCurrentIndex(panel.detector.findData(detector))
    user.click(panel.sample_button)
    assert user.canvas.extent().contains(panel.source.layer().extent().center())
    user.click(panel.run.start_button)
    assert user.workspace.catalogue.detector == detector and user.workspace.catalogue.counts(0.5)["pending"] >= 3


def test_a_chosen_band_is_searched(user, scene, sample, tmp_path, output):
    with gdal.Translate(tmp_path / "four.tif", scene, options="-b 1 -b 1 -b 1 -b 1 -co PHOTOMETRIC=MINISBLACK") as copy:
        for number in (1, 2, 3):
            copy.GetRasterBand(number).Fill(90)
    panel = user.tab("Detect")
    panel.source.raster.setLayer(user.add_raster(tmp_path / "four.tif"))
    assert panel.source.bands.isVisible()
    panel.source.bands.setCurrentIndex(panel.source.bands.findData("4"))
    panel.output.setFilePath(str(output))
    user.click(panel.run.start_button)
    assert_same_places(found(output), sample.shafts, 3)
