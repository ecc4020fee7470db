"""Terrain from the button to the field, and through Processing."""

import csv

import numpy as np
import shapely
from osgeo import gdal, ogr
from qgis.core import QgsApplication, QgsProcessingContext, QgsProcessingFeedback, QgsProject

from earthworks import MOUND_XY, PLOT_XY, run_relief, write_terrain
from helpers import assert_same_places, by_uuid, read, xy_of
from vestigia.cli.main import main
from vestigia.engine.relief.views import slope


def process(name, **parameters):
    algorithm = QgsApplication.processingRegistry().createAlgorithmById(f"vestigia:{name}")
    return algorithm.run(parameters, QgsProcessingContext(), QgsProcessingFeedback(), catchExceptions=False)[0]


def test_a_folder_of_tiles_is_detected_reviewed_and_exported(user, heights, tmp_path):
    (tmp_path / "tiles").mkdir()
    for column in (0, 110, 220, 330):
        write_terrain(tmp_path / "tiles" / f"{column}.tif", heights[:, column : column + 110], column)
    detect = user.tab("Detect")
    detect.detector.setCurrentText("Burial mounds and field systems")
    detect.source.from_folder.setChecked(True)
    detect.source.folder.setFilePath(str(tmp_path / "tiles"))
    assert detect.run.start_button.text() == "Detect mounds and field systems"
    user.click(detect.run.start_button)
    output = tmp_path / "tiles_vestigia.gpkg"
    assert_same_places(xy_of(read(output, "relief_points", "confidence >= 0.5")), MOUND_XY, 1.5)
    (backdrop,) = (layer for layer in QgsProject.instance().mapLayers().values() if layer.providerType() == "gdal")
    assert (backdrop.renderer().type(), backdrop.width()) == ("hillshade", 440)

    review = user.tab("Review")
    user.canvas.setDestinationCrs(backdrop.crs())
    user.click(review.start_button)

    def flank_contrast():
        chip = review.chips.picture(review.current).toImage()
        return chip.pixelColor(61, 61).value() - chip.pixelColor(70, 70).value()

    user.wait_for(lambda: flank_contrast() > 60)  # lit from the north-west
    user.press("12")
    (rejected,) = read(output, "relief_points", "status = 'rejected'")
    assert by_uuid(output, "relief_polygons")[rejected["uuid"]]["status"] == "rejected"
    user.workspace.open(output, "relief_lines")
    user.settle()
    user.click(review.start_button)
    user.press("1")
    assert len(read(output, "relief_polygons", "status = 'accepted' AND class = 'field_bank'")) == 1

    user.tab("Field").basemap.setLayer(backdrop)
    user.click(user.dock.field.export_button)
    with gdal.OpenEx(str(tmp_path / "tiles_vestigia_field.gpkg"), gdal.OF_RASTER) as basemap:
        column, row = map(
            int, gdal.ApplyGeoTransform(gdal.InvGeoTransform(basemap.GetGeoTransform()), *map(float, MOUND_XY[2]))
        )
        shade = basemap.ReadAsArray()[0].astype(int)
    assert shade[row - 5, column - 5] - shade[row + 5, column + 5] > 100
    exported = read(tmp_path / "tiles_vestigia_field.gpkg", "relief_polygons")
    assert len(exported) == len(MOUND_XY) - 1 + 1 + len(PLOT_XY)
    project = QgsProject()
    assert project.read(f"geopackage:{tmp_path / 'tiles_vestigia_field.gpkg'}?projectName=Fieldwork")
    assert all(layer.isValid() for layer in project.mapLayers().values())
    project.clear()
    user.tab("Detect").source.from_folder.setChecked(False)  # the hillshade layer stands for its tiles
    detect.output.setFilePath(str(output))
    user.click(detect.run.start_button)
    assert [run["source_id"] for run in read(output, "runs")] == [1, 1]
    assert user.warnings() == []


def test_chips_follow_terrain_that_moved_between_runs(user, heights, output, tmp_path):
    first = write_terrain(tmp_path / "first.tif", heights)
    review = user.open(run_relief(first, output).output)
    run_relief(first.rename(tmp_path / "moved.tif"), output)
    QgsProject.instance().removeMapLayers(
        [layer.id() for layer in QgsProject.instance().mapLayersByName("Relief of first.tif")]
    )
    user.workspace.open(output)
    user.settle()
    user.wait_for(lambda: review.chips.picture(0).toImage().pixelColor(61, 61).value() > 200)


def test_processing_detects_and_draws(plugin, terrain, heights, output, tmp_path):
    outputs = process("detect_relief", INPUT=str(terrain), OUTPUT=str(output), PROBABILITIES=str(tmp_path / "p.tif"))
    assert outputs["POLYGONS"].endswith("relief_polygons") and (tmp_path / "p.tif").exists()
    assert len(read(output, "relief_points", "confidence >= 0.5")) == len(MOUND_XY)
    process("relief", INPUT=str(terrain), VIEW=5, HEIGHT_UNIT=5, OUTPUT=str(tmp_path / "slope.tif"))
    with gdal.Open(str(tmp_path / "slope.tif")) as view:
        np.testing.assert_allclose(view.ReadAsArray(), slope(heights * 0.3048, 1), atol=1e-3)


def test_the_command_line_exports_each_feature_once(terrain, output, tmp_path):
    assert main(["relief", str(terrain), "-o", str(tmp_path / "view.tif")]) == 0
    assert main(["detect", str(tmp_path / "view.tif"), "--detector", "relief", "-o", str(output)]) == 1
    assert main(["detect", str(terrain), "--detector", "relief", "-o", str(output)]) == 0
    for name in ("sites.csv", "sites.kml", "sites.gpx"):
        assert main(["export", str(output), "-o", str(tmp_path / name)]) == 0
    with (tmp_path / "sites.csv").open(encoding="utf-8-sig") as file:
        classes = [row["class"] for row in csv.DictReader(file)]
    assert classes == ["burial_mound"] * len(MOUND_XY) + ["field_bank"] + ["field_plot"] * len(PLOT_XY)
    with ogr.Open(str(tmp_path / "sites.kml")) as kml, ogr.Open(str(tmp_path / "sites.gpx")) as gpx:
        shapes = [shapely.from_wkt(feature.geometry().ExportToWkt()) for feature in kml.GetLayer()]
        assert sum(shape.area > 0 for shape in shapes) == len(PLOT_XY) == len(gpx.GetLayer("tracks")) - 1
    assert main(["report", str(output), "-o", str(tmp_path / "report.html")]) == 0
    assert f"<td>Field plots</td><td>{len(PLOT_XY)}</td>" in (tmp_path / "report.html").read_text("utf-8")
