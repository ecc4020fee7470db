import numpy as np
from qgis.core import QgsApplication, QgsProcessingContext, QgsProcessingFeedback
from qgis.PyQt.QtGui import QColor

from helpers import read
from landmarks import write_raster
from vestigia.ui.chips import CHIP_PX
from vestigia.ui.layers import result_layers


def choose_detector(user, name, output):
    panel = user.tab("Detect")
    panel.detector.setCurrentIndex(panel.detector.findData(name))
    panel.output.setFilePath(str(output))
    assert panel.evidence.text().endswith("m. Experimental: simulated only.")
    return panel


def test_towers_from_the_button_to_the_field(user, towers, tmp_path, output):
    heights = np.full((20, 170), 900, np.float32)
    heights[:, 18:21] = 950
    terrain, imagery = user.add_raster(write_raster(tmp_path / "hills.tif", heights, 10)), user.add_raster(towers)
    panel = choose_detector(user, "beacon", output)
    panel.source.raster.setLayer(imagery)
    panel.terrain.setLayer(terrain)
    user.click(panel.run.start_button)
    assert "6 beacon towers" in panel.run.status.text()
    assert sorted(row["reason"] for row in read(output, "beacon_gaps")) == ["line of sight", "spacing"]
    assert result_layers(output).keys() == {
        "coverage",
        *(f"beacon_{kind}" for kind in ("points", "lines", "polygons", "gaps")),
    }
    review = user.tab("Review")
    user.click(review.start_button)
    user.press("12")
    user.workspace.open(output, "beacon_gaps")
    user.settle()
    user.click(review.start_button)
    assert "expected tower" in review.card.facts.text()
    user.click(user.tab("Field").export_button)
    assert (
        sorted(row["status"] for row in read(tmp_path / "output_field.gpkg", "beacon_polygons"))
        == ["accepted"] + ["pending"] * 4
    )


def test_a_photo_is_shown_in_review_and_its_class_can_be_corrected(user, flight, output):
    panel = choose_detector(user, "mining", output)
    panel.source.from_folder.setChecked(True)
    panel.source.folder.setFilePath(str(flight))
    user.click(panel.run.start_button)
    assert "cut short.jpg" in panel.run.status.text() and result_layers(output)["mining_photos"].featureCount() == 1
    review = user.tab("Review")
    user.click(review.start_button)
    card = review.card
    user.wait_for(lambda: card.picture.pixmap().toImage().pixelColor(CHIP_PX // 2, CHIP_PX // 2) != QColor("#666"))
    assert ".jpg (mine " in card.facts.text().lower() and card.open_photo.isVisible()
    other = (card.feature_class.currentIndex() + 1) % 3
    card.feature_class.setCurrentIndex(other)
    card.feature_class.activated.emit(other)
    user.press("1")
    assert [row["class"] for row in read(output, "mining_points", "status = 'accepted'")] == [
        ("mine", "channel", "crossroads")[other]
    ]


def test_processing_runs_both(plugin, towers, orthomosaic, flight, output):
    def outputs(name, **parameters):
        algorithm = QgsApplication.processingRegistry().createAlgorithmById(f"vestigia:detect_{name}")
        values, succeeded = algorithm.run(
            parameters | {"OUTPUT": str(output)}, QgsProcessingContext(), QgsProcessingFeedback()
        )
        assert succeeded
        return {
            key: len(read(output, value.rpartition("=")[2], "confidence >= 0.5"))
            for key, value in values.items()
            if key != "OUTPUT"
        }

    assert outputs("beacon", INPUT=str(towers)) == {"POINTS": 6, "LINES": 1, "POLYGONS": 6, "GAPS": 1}
    assert outputs("mining", INPUT=str(orthomosaic)) == {"POLYGONS": 3}
    assert outputs("mining", FOLDER=str(flight)) == {"POINTS": 3, "POLYGONS": 3}
