"""Detect, review by keys, edit, run again, export, edit in the field, merge."""

import shutil

import pytest
from qgis.core import QgsGeometry, QgsPointXY, QgsProject, QgsVectorLayerUtils

from helpers import NOTES, by_uuid, read


def values(row, *names):
    return tuple(row[name] for name in names)


def visit_in_the_field(path, confirmed, disputed):
    """Through the stored project, as QField does."""
    project = QgsProject()
    assert project.read(f"geopackage:{path}?projectName=Fieldwork")
    assert all(layer.isValid() for layer in project.mapLayers().values())
    assert all(relation.isValid() for relation in project.relationManager().relations().values())
    (layer,) = project.mapLayersByName("Qanat points")
    assert len(project.mapLayersByName("Basemap")) == 1
    assert (layer.renderer().type(), layer.labeling().settings().fieldName) == ("RuleRenderer", "site_code")
    assert layer.fields().field("photo").editorWidgetSetup().type() == "ExternalResource"
    (path.parent / "shaft.jpg").write_text("a photo")
    seen = {"visited": True, "confirmed": "yes", "visit_date": "2027-03-01", "photo": "shaft.jpg"}
    layer.startEditing()
    for key, changes in ((confirmed, seen | {"field_notes": NOTES[0]}), (disputed, {"note": NOTES[3]})):
        for name, value in changes.items():
            layer.changeAttributeValue(by_uuid(path)[key]["fid"], layer.fields().indexOf(name), value)
    place = QgsGeometry.fromPointXY(QgsPointXY(400_700, 3_999_400))
    layer.addFeature(QgsVectorLayerUtils.createFeature(layer, place))
    assert layer.commitChanges()
    project.clear()


def test_from_the_button_to_the_field_and_back(user, scene, sample, output, tmp_path):
    raster = user.add_raster(scene)
    detect = user.tab("Detect")
    detect.output.setFilePath(str(output))
    user.click(detect.run.start_button)
    first = by_uuid(output)
    ranked = sorted(first, key=lambda key: -first[key]["confidence"])
    accepted, rejected, unsure, undone, moved, deleted = ranked[:6]

    review = user.tab("Review")
    review.edit_bar.reviewer.setText("Ada")
    user.click(review.start_button)
    user.press("2" + "41" + "23" + "10")  # a slip put right by going back; one each; one undone
    user.click(review.edit_bar.add_button)
    user.canvas.setCenter(QgsPointXY(400_400, 3_999_680))
    user.click_map(400_400, 3_999_680)
    (added,) = by_uuid(output).keys() - first.keys()

    layer = user.workspace.layer()
    layer.startEditing()
    layer.changeGeometry(first[moved]["fid"], QgsGeometry.fromPointXY(QgsPointXY(400_020, 3_999_980)))
    layer.deleteFeature(first[deleted]["fid"])
    assert layer.commitChanges()
    user.settle()
    user.click(user.tab("Detect").run.start_button)

    field = user.tab("Field")
    field.basemap.setLayer(raster)
    user.click(field.export_button)
    (tmp_path / "tablet").mkdir()
    visited = shutil.copy(tmp_path / "output_field.gpkg", tmp_path / "tablet" / "output_field.gpkg")
    confident = {key for key in first if first[key]["confidence"] >= 0.5}
    assert by_uuid(visited).keys() == confident - {rejected, deleted} | {added}
    visit_in_the_field(visited, accepted, unsure)
    user.workspace.annotate([unsure], note=NOTES[4])

    field.field_file.setFilePath(str(visited))
    user.click(field.merge_button)
    conflict = field.conflicts.table.topLevelItem(0)
    assert [conflict.text(column) for column in range(4)] == [first[unsure]["site_code"], "note", NOTES[4], NOTES[3]]
    conflict.setSelected(True)
    user.click(field.conflicts.take_button)

    last = by_uuid(output)
    (from_the_field,) = last.keys() - first.keys() - {added}
    assert first.keys() - last.keys() == {deleted}
    assert values(
        last[accepted], "status", "reviewer", "bulk", "visited", "confirmed", "visit_date", "field_notes"
    ) == (*("accepted", "Ada", False, True, "yes", "2027-03-01", NOTES[0]),)
    assert last[accepted]["reviewed_at"].endswith("Z")
    assert (tmp_path / last[accepted]["photo"]).read_text() == "a photo"
    assert values(last[rejected], "status", "line_uuid") == ("rejected", None)
    assert values(last[unsure], "status", "note") == ("unsure", NOTES[3])
    assert values(last[undone], "status", "reviewer") == ("pending", None)
    assert last[moved]["geometry"].coords[0] == (400_020, 3_999_980)
    assert last[added]["geometry"].coords[0] == pytest.approx((400_400, 3_999_680), abs=1.5)
    assert last[from_the_field]["geometry"].coords[0] == (400_700, 3_999_400)
    for key in (added, from_the_field):
        assert values(last[key], "origin", "status", "class") == ("manual", "accepted", "shaft")
    for key in ranked[6:]:
        assert last[key] | {"run_id": 1, "line_order": 0} == first[key] | {"line_order": 0}
    assert len({row["site_code"] for row in last.values()}) == len(last)
    assert [len(read(output, name)) for name in ("runs", "visits", "qanat_lines")] == [2, 1, len(sample.qanats)]
    assert not field.conflicts.isVisible() and user.warnings() == []
