"""Layers that are not files, from a server on loopback."""

import statistics

import pytest
from qgis.core import (
    QgsApplication,
    QgsCoordinateReferenceSystem,
    QgsFeature,
    QgsGeometry,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProject,
    QgsRasterDataProvider,
    QgsRasterLayer,
    QgsRectangle,
    QgsVectorLayer,
)
from qgis.PyQt.QtWidgets import QMessageBox

from earthworks import MOUND_XY
from helpers import assert_same_places, coverage, found, read, xy_of
from tile_server import TileServer
from vestigia.engine.samples.qanats import CORNER, CRS

WEST, NORTH = CORNER
SCENE = QgsRectangle(WEST + 5, NORTH - 635, WEST + 795, NORTH - 5)


@pytest.fixture
def server(scene):
    with TileServer(scene) as server:
        yield server
        server.shutdown()


def polygon_layer(rectangle):
    layer, feature = QgsVectorLayer(f"Polygon?crs={CRS}", "plot", "memory"), QgsFeature()
    feature.setGeometry(QgsGeometry.fromRect(rectangle))
    layer.dataProvider().addFeature(feature)
    return QgsProject.instance().addMapLayer(layer)


def detect_on(user, layer, output, rectangle=SCENE):
    panel = user.tab("Detect")
    panel.source.raster.setLayer(QgsProject.instance().addMapLayer(layer))
    if rectangle:
        panel.area.setCurrentText("Inside polygons")
        panel.polygons.setLayer(polygon_layer(rectangle))
    panel.output.setFilePath(str(output))
    user.click(panel.run.start_button)
    return panel


@pytest.mark.parametrize("kind", ["xyz", "wms", "wmts"])
def test_a_web_layer_gives_the_shafts_of_its_file(user, server, sample, output, kind):
    detect_on(user, QgsRasterLayer(server.uri(kind), "Film", "wms"), output)
    assert_same_places(found(output), sample.shafts, 3)
    assert read(output, "runs")[0]["outcome"] == "complete"
    assert kind == "wms" or statistics.mode(zoom for zoom, _, _ in server.served) == 16  # of 1.9 m
    assert not any(b"s3cret" in path.read_bytes() for path in output.parent.rglob("*") if path.is_file())


def test_through_processing(plugin, server, sample, output):
    layer = QgsRasterLayer(server.uri("xyz"), "Film", "wms")
    algorithm = QgsApplication.processingRegistry().createAlgorithmById("vestigia:detect_qanat")
    parameters = {"INPUT": layer, "AREA": polygon_layer(SCENE), "OUTPUT": str(output)}
    algorithm.run(parameters, QgsProcessingContext(), QgsProcessingFeedback(), catchExceptions=False)
    assert_same_places(found(output), sample.shafts, 3)


@pytest.mark.parametrize("fault", ["blank", 404, 500])
def test_tiles_that_do_not_come_are_not_empty_ground(user, server, output, fault):
    server.fault = lambda column: fault if column % 2 else None
    panel = detect_on(user, QgsRasterLayer(server.uri("xyz"), "Film", "wms"), output)
    areas = coverage(output)
    share = areas["failed"] / sum(areas.values())
    assert areas.keys() == {"searched", "failed"} and 0.3 < share < 0.7
    assert panel.run.status.text().startswith(f"{share:.0%} of the ground could not be read: Film sent blank tiles")
    assert read(output, "runs")[0]["outcome"] == "incomplete"


def test_running_again_fetches_what_failed(user, server, sample, output):
    server.fault = lambda column: 503
    panel = detect_on(user, QgsRasterLayer(server.uri("xyz"), "Film", "wms"), output)
    assert panel.run.status.text().startswith("100% of the ground could not be read") and not output.exists()
    server.fault = lambda column: None
    user.click(panel.run.start_button)
    assert_same_places(found(output), sample.shafts, 3)


def test_the_whole_world_is_refused_before_any_tile_is_asked_for(user, server, output):
    panel = detect_on(user, QgsRasterLayer(server.uri("xyz"), "Film", "wms"), output, None)
    assert "spans 40,075 km" in panel.run.status.text() and "visible extent" in panel.run.status.text()
    assert server.served == [] and list(output.parent.iterdir()) == []


@pytest.mark.parametrize("answer", ["Yes", "No"])
def test_a_large_area_is_asked_about_first(user, server, output, answer):
    province = QgsRectangle(WEST, NORTH - 60_000, WEST + 60_000, NORTH)
    panel = detect_on(user, QgsRasterLayer(server.uri("xyz"), "Film", "wms"), output, province)
    assert "would fetch 3,6" in panel.run.question.text() and server.served == []
    panel.run.question.button(getattr(QMessageBox.StandardButton, answer)).click()
    assert bool(user.workspace.jobs.running) == (answer == "Yes")
    if answer == "Yes":
        user.wait_for(lambda: server.served)
        user.click(panel.run.cancel_button)
        assert panel.run.status.text().startswith("Cancelled while fetching")


def test_heights_from_a_virtual_raster_layer(user, terrain, output):
    source = QgsRasterLayer(str(terrain), "dem")
    recipe, part = QgsRasterDataProvider.VirtualRasterParameters(), QgsRasterDataProvider.VirtualRasterInputLayers()
    part.name, part.uri, part.provider = "dem", str(terrain), "gdal"
    recipe.crs, recipe.extent, recipe.width, recipe.height = source.crs(), source.extent(), 440, 300
    recipe.formula, recipe.rInputLayers = '"dem@1" + 5', [part]
    user.dock.detect.detector.setCurrentText("Burial mounds and field systems")
    layer = QgsRasterLayer(QgsRasterDataProvider.encodeVirtualRasterProviderUri(recipe), "Raised", "virtualraster")
    assert "Found" in detect_on(user, layer, output, None).run.status.text()
    assert_same_places(xy_of(read(output, "relief_points", "confidence >= 0.5")), MOUND_XY, 3)


def test_a_crs_set_on_a_web_layer_is_used(user, server, sample, output):
    layer = QgsRasterLayer(server.uri("wms"), "Film", "wms")
    layer.setCrs(QgsCoordinateReferenceSystem("EPSG:32637"))
    detect_on(user, layer, output, None)
    assert user.workspace.layer().crs().authid() == "EPSG:32637"
    assert_same_places(xy_of(read(output, where="confidence >= 0.5")), sample.shafts, 3)
