import numpy as np
import pytest
from qgis.core import QgsCoordinateReferenceSystem, QgsProject, QgsVectorLayer
from qgis.PyQt.QtCore import QItemSelection, QItemSelectionModel, Qt
from qgis.PyQt.QtTest import QTest

from helpers import by_uuid, found, read


@pytest.fixture
def review(user, result):
    panel = user.open(result)
    user.click(panel.start_button)
    return panel


def current(review):
    return review._workspace.catalogue.rows[review.current]["uuid"]


def test_digits_typed_in_a_note_decide_nothing(user, review, result):
    key = current(review)
    user.press("12 m; 3 pits", review.card.note)
    QTest.keyClick(review.card.note, Qt.Key.Key_Return)
    assert read(result, where="status != 'pending'") == []
    user.press("3")
    assert (by_uuid(result)[key]["note"], by_uuid(result)[key]["status"]) == ("12 m; 3 pits", "unsure")


def test_keys_are_quiet_on_other_tabs(user, review, result):
    user.tab("Field")
    user.press("1")
    assert read(result, where="status != 'pending'") == []


def test_the_map_follows_the_queue_in_any_crs(user, review, result):
    user.canvas.setDestinationCrs(QgsCoordinateReferenceSystem("EPSG:4326"))
    user.press("5")
    centre = user.canvas.mapSettings().mapToLayerCoordinates(user.workspace.layer(), user.canvas.center())
    assert (centre.x(), centre.y()) == pytest.approx(by_uuid(result)[current(review)]["geometry"].coords[0], abs=0.01)


@pytest.mark.parametrize("scope", ["line", "selection", "above"])
def test_many_are_decided_and_undone_in_one_step(user, review, result, scope):
    before = read(result)
    line = by_uuid(result)[current(review)]["line_uuid"]
    user.workspace.layer().selectByIds([1, 2, 3])
    review.edit_bar.decide_many(scope, "accepted")
    where = {"line": f"line_uuid = '{line}'", "selection": "fid <= 3", "above": "confidence >= 0.5"}[scope]
    assert read(result, where="status = 'accepted' AND bulk") == read(result, where=where) != []
    user.press("0")
    assert read(result) == before


def test_deciding_during_an_edit_session_loses_neither_side(user, review, result):
    key, layer = current(review), user.workspace.layer()
    layer.startEditing()
    layer.changeAttributeValue(by_uuid(result)[key]["fid"], layer.fields().indexOf("diameter_m"), 12.5)
    user.press("1")
    assert layer.commitChanges()
    user.settle()
    assert (by_uuid(result)[key]["status"], by_uuid(result)[key]["diameter_m"]) == ("accepted", 12.5)


def test_the_gallery_shows_then_and_now_and_decides_several(user, review, result, scene):
    review.card.modern.setLayer(user.add_raster(scene))
    gallery = review.gallery
    gallery.show()
    place = gallery.model.places[0]

    def middles():
        image = review.chips.picture(place).toImage()
        return [{image.pixel(x + left, 66) for x in range(46, 86)} for left in (0, 134)]

    user.wait_for(lambda: all(len(tones) > 5 for tones in middles()))
    chosen = QItemSelection(gallery.model.index(0), gallery.model.index(3))
    gallery.view.selectionModel().select(chosen, QItemSelectionModel.SelectionFlag.Select)
    gallery.survives.setCurrentText("no")
    gallery.survives.activated.emit(gallery.survives.currentIndex())
    user.press("2", gallery.view)
    assert [(row["survives"], row["bulk"]) for row in read(result, where="status = 'rejected'")] == [("no", True)] * 4


def test_checking_accuracy(user, review):
    user.click(user.tab("Check").accuracy_button)
    drawn = len(user.workspace.catalogue.sample)
    user.press("1" * drawn)
    assert review.position.text() == "None left"
    assert "Precision 100% (95% interval" in user.dock.check.accuracy.text()


def test_control_points_clicked_on_the_map_move_the_result(user, review, result):
    before, box = found(result), user.tab("Check").position
    centre = user.canvas.center()
    user.click(box.pick_button)
    user.click_map(centre.x(), centre.y())
    user.click_map(centre.x() + 60, centre.y() - 40)
    user.click(box.apply_button)
    np.testing.assert_allclose(found(result) - before - (60, -40), 0, atol=1.5)


def test_a_layer_serves_as_register(user, review, result, pristine):
    register = QgsProject.instance().addMapLayer(QgsVectorLayer(f"{pristine}|layername=qanat_points|subset=fid <= 3"))
    panel = user.tab("Check")
    panel.register_layer.setLayer(register)
    panel.radius.setValue(2)
    user.click(panel.compare_button)
    assert [row["register_id"] for row in read(result, where="known = 'known'")] == ["Q1", "Q2", "Q3"]


def test_review_goes_on_when_its_layers_are_removed(user, review, result):
    QgsProject.instance().removeAllMapLayers()
    user.press("11")
    assert len(read(result, where="status = 'accepted'")) == 2
