import shutil

import numpy as np
import pytest
import shapely
from qgis.core import QgsApplication, QgsFeature, QgsProject, QgsVectorLayer
from qgis.PyQt.QtCore import QTimer
from qgis.PyQt.QtWidgets import QApplication

from foreign_models import yolo
from helpers import by_uuid, read
from vestigia.ui.inputs import qgis_geometry
from vestigia.ui.library import installed_detectors, own_folder


@pytest.fixture(autouse=True)
def empty_library(qgis_app):
    yield
    shutil.rmtree(own_folder(), ignore_errors=True)


def choose(combo, value):
    combo.setCurrentIndex(combo.findData(value))
    assert combo.currentData() == value


def test_detect_review_learn_train_and_detect_with_the_new_model(user, two_kinds, tmp_path, output):
    pristine, has_hole = two_kinds
    wanted_at = {row["geometry"].wkb: has_hole[key] for key, row in by_uuid(pristine).items()}
    user.add_raster(pristine.with_suffix(".tif"))
    detect = user.tab("Detect")
    detect.output.setFilePath(str(output))
    user.click(detect.run.start_button)
    review = user.tab("Review")
    user.click(review.start_button)
    wanted = {key: wanted_at[row["geometry"].wkb] for key, row in by_uuid(output).items()}
    for step in range(len(wanted)):
        if review.current is not None:
            is_wanted = wanted[user.workspace.catalogue.rows[review.current]["uuid"]]
            user.press("5" if step % 5 == 0 else "1" if is_wanted else "2")

    teach = user.tab("Teach")
    user.click(teach.learn_button)
    assert "Rescored" in teach.gain.text() and read(output, where="original_confidence IS NOT NULL")
    user.click(teach.undo_button)
    assert not read(output, where="original_confidence IS NOT NULL")

    box = teach.train
    assert box.base.currentData() == "qanat"
    box.name.setText("Open shafts")
    user.click(box.train_button)
    user.wait_for(lambda: box.curves.epochs or box.process is None, 120)
    user.click(box.cancel_button)
    assert "Cancelled" in box.status.text() and not list(own_folder().glob("*.onnx"))
    user.click(box.train_button)
    user.wait_for(lambda: box.process is None, 400)
    assert "Fine-tuned from qanat" in box.status.text() and "before:" in box.status.text()
    assert box.curves.epochs[0]["number"] > 1 and box.card_button.isVisible()
    assert QgsApplication.processingRegistry().algorithmById("vestigia:detect_open_shafts")

    assert user.tab("Detect").detector.currentData() == "open_shafts"
    user.click(detect.run.start_button)
    found = shapely.union_all([row["geometry"] for row in read(output, "open_shafts_points", "confidence >= 0.5")])
    right = [(row["geometry"].distance(found) < 6) == wanted[key] for key, row in by_uuid(output).items()]
    assert np.mean(right) > 0.9


def test_a_scratch_layer_reaches_the_training_process_and_its_refusal_comes_back(user, scene, sample):
    user.add_raster(scene)
    layer = QgsProject.instance().addMapLayer(QgsVectorLayer("Point?crs=EPSG:32638", "clicks", "memory"))
    layer.startEditing()
    for point in shapely.points(sample.shafts[:3]):
        feature = QgsFeature()
        feature.setGeometry(qgis_geometry(point))
        layer.addFeature(feature)
    box = user.tab("Teach").train
    choose(box.labels, "layer")
    assert box.complete.currentData() == "extent"
    box.name.setText("qanat")
    user.click(box.train_button)
    assert "already a detector called qanat" in box.status.text()
    box.name.setText("kilns")
    user.click(box.train_button)
    user.wait_for(lambda: box.process is None, 120)
    assert box.status.text().startswith("Only 3 labels can be used")
    layer.rollBack()


def test_someone_else_s_model_is_asked_about_and_stays_in_the_profile(user, tmp_path):
    def answer():
        questions = QApplication.activeModalWidget()
        asked.extend(widget.isVisible() for widget in (questions.resolution, questions.classes))
        questions.resolution.setValue(50)
        questions.accept()

    asked, panel = [], user.tab("Detect")
    QTimer.singleShot(0, answer)
    panel.files.add(yolo(tmp_path / "kilns.onnx", names="{0: 'kiln'}", task="detect"))
    (tmp_path / "kilns.onnx").unlink()
    assert asked == [True, False] and panel.run.start_button.text() == "Detect with kilns"
    assert installed_detectors()[-1].resolution_m == 0.5
