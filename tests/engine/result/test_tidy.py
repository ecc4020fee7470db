import pytest
import shapely
from shapely.affinity import scale, translate

from earthworks import CORNER, MOUND_XY, run_relief
from helpers import by_uuid, delete, edit, read, run
from vestigia.engine.field.export import export
from vestigia.engine.field.merge import merge_field_file
from vestigia.engine.result.tidy import tidy_file
from vestigia.engine.review.decisions import Decisions

POINTS, LINES, POLYGONS = "relief_points", "relief_lines", "relief_polygons"


def largest_mound(path):
    return max(read(path, POINTS), key=lambda row: row["diameter_m"])


def test_what_is_typed_into_either_twin_reaches_both(scene, output, tmp_path):
    run(scene, output, outlines=True)
    first, second, third = list(by_uuid(output))[:3]
    Decisions(output).decide([first, second], "accepted", "Ada", True)
    edit(output, first, "qanat_polygons", status="rejected", note="on the outline")
    edit(output, second, status="pending")
    export(output, tmp_path / "field.gpkg")
    edit(tmp_path / "field.gpkg", third, "qanat_polygons", field_notes="seen")
    merge_field_file(output, tmp_path / "field.gpkg")
    for rows in (by_uuid(output), by_uuid(output, "qanat_polygons")):
        assert (rows[first]["status"], rows[first]["note"]) == ("rejected", "on the outline")
        assert (rows[second]["status"], rows[third]["field_notes"]) == ("pending", "seen")


def test_two_different_notes_both_stay(relief):
    key = largest_mound(relief)["uuid"]
    edit(relief, key, POINTS, note="one")
    edit(relief, key, POLYGONS, note="two")
    tidy_file(relief)
    assert [by_uuid(relief, layer)[key]["note"] for layer in (POINTS, POLYGONS)] == ["one", "two"]


def test_a_reshaped_mound_is_measured_again_and_stays(terrain, relief):
    mound = largest_mound(relief)
    half = scale(by_uuid(relief, POLYGONS)[mound["uuid"]]["geometry"], 0.5, 0.5)
    edit(relief, mound["uuid"], POLYGONS, geometry=half)
    run_relief(terrain, relief)
    point = by_uuid(relief, POINTS)[mound["uuid"]]
    assert point["diameter_m"] == pytest.approx(mound["diameter_m"] / 2, abs=0.02)
    assert 0 < point["volume_m3"] < mound["volume_m3"] / 4
    assert by_uuid(relief, POLYGONS)[mound["uuid"]]["geometry"].hausdorff_distance(half) < 1e-6


@pytest.mark.parametrize("layer", [POINTS, POLYGONS])
def test_a_mound_moves_by_either_half(relief, layer):
    key = largest_mound(relief)["uuid"]
    edit(relief, key, layer, geometry=translate(by_uuid(relief, layer)[key]["geometry"], 70))
    tidy_file(relief)
    point, outline = by_uuid(relief, POINTS)[key], by_uuid(relief, POLYGONS)[key]
    assert outline["geometry"].contains(point["geometry"]) and point["height_m"] < 0.3
    assert point["geometry"].x == pytest.approx(MOUND_XY[2, 0] + 70, abs=1.5)


@pytest.mark.parametrize("drawn", [False, True])
def test_a_mound_that_is_clicked_or_drawn_gets_its_other_half(relief, drawn):
    delete(relief, largest_mound(relief)["uuid"], POINTS)
    tidy_file(relief)
    place = shapely.Point(MOUND_XY[2])
    assert not any(row["geometry"].contains(place) for row in read(relief, POLYGONS))
    if drawn:
        edit(relief, None, POLYGONS, geometry=shapely.multipolygons([place.buffer(13)]), **{"class": "burial_mound"})
        tidy_file(relief)
    else:
        Decisions(relief).add(POINTS, place, "Ada")
    (point,), (outline,) = (read(relief, layer, "origin = 'manual'") for layer in (POINTS, POLYGONS))
    assert all(point[name] == outline[name] for name in ("uuid", "site_code", "status", "class", "height_m"))
    assert (point["diameter_m"], point["height_m"]) == pytest.approx((26, 1.8), rel=0.2)


def test_undoing_a_click_takes_its_outline_too(relief):
    decisions, before = Decisions(relief), by_uuid(relief, POLYGONS)
    decisions.add(POINTS, shapely.Point(CORNER[0] + 400, CORNER[1] - 200), "Ada")
    decisions.undo()
    assert by_uuid(relief, POLYGONS) == before


def test_a_centre_line_follows_its_bank(relief):
    key = max(read(relief, LINES), key=lambda row: row["length_m"])["uuid"]
    bank = shapely.LineString([CORNER, (CORNER[0] + 200, CORNER[1])]).buffer(4)
    edit(relief, key, POLYGONS, geometry=shapely.multipolygons([bank]))
    tidy_file(relief)
    assert by_uuid(relief, LINES)[key]["length_m"] == pytest.approx(200, abs=10)
    delete(relief, key, POLYGONS)
    tidy_file(relief)
    assert key not in by_uuid(relief, LINES)


def test_rejecting_a_row_of_plots_splits_the_system(relief):
    plots = read(relief, POLYGONS, "class = 'field_plot' AND confidence >= 0.5")
    row = [plot["uuid"] for plot in plots if 98 < CORNER[1] - plot["geometry"].centroid.y < 142]
    Decisions(relief).decide(row, "rejected", "Ada", True)
    tidy_file(relief)
    left = read(relief, POLYGONS, "class = 'field_plot' AND confidence >= 0.5 AND status = 'pending'")
    assert len({plot["field_system_id"] for plot in left}) == 2
