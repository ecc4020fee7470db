import pytest
import shapely

from helpers import by_uuid, delete, edit, read, run, xy_of
from vestigia.engine.result.lines import relink_file
from vestigia.engine.result.tidy import tidy_file
from vestigia.engine.review.decisions import Decisions


def first_line(path):
    line = read(path, "qanat_lines")[0]
    return line, sorted(read(path, where=f"line_uuid = '{line['uuid']}'"), key=lambda row: row["line_order"])


def test_relinking_follows_the_shafts_and_keeps_the_decision(result):
    line, shafts = first_line(result)
    decisions = Decisions(result)
    decisions.decide([line["uuid"]], "accepted", "Ada", False)
    decisions.decide([shafts[0]["uuid"], shafts[5]["uuid"]], "rejected", "Ada", True)
    beyond = 2 * xy_of(shafts)[-1] - xy_of(shafts)[-2]
    decisions.add("qanat_points", shapely.Point(beyond), "Ada")
    assert relink_file(result) == "The result has 2 qanat lines."
    now, along = first_line(result)
    assert (now["uuid"], now["status"], now["shaft_count"]) == (line["uuid"], "accepted", len(shafts) - 1)
    assert "manual" in (along[0]["origin"], along[-1]["origin"])
    assert by_uuid(result)[shafts[5]["uuid"]]["line_uuid"] is None


def test_a_line_drawn_by_hand_keeps_its_shape_and_takes_its_shafts(result, scene):
    line, shafts = first_line(result)
    drawn = shapely.LineString(xy_of(shafts[:6]).round() + 1)
    edit(result, None, "qanat_lines", geometry=drawn)
    relink_file(result)
    run(scene, result)
    (mine,) = read(result, "qanat_lines", "origin = 'manual'")
    assert (mine["geometry"], mine["shaft_count"], mine["class"]) == (drawn, 6, "qanat")
    assert mine["length_m"] == pytest.approx(drawn.length, rel=0.002)
    assert by_uuid(result, "qanat_lines")[line["uuid"]]["shaft_count"] == len(shafts) - 6


def test_a_deleted_line_stays_deleted(result, scene):
    delete(result, first_line(result)[0]["uuid"], "qanat_lines")
    run(scene, result)
    assert relink_file(result) == "The result has 1 qanat line." and len(read(result, "qanat_lines")) == 1


def test_an_outline_follows_its_point_until_it_is_reshaped(scene, output):
    run(scene, output, outlines=True)
    moved, reshaped, deleted = list(by_uuid(output))[:3]
    square = shapely.MultiPolygon([shapely.box(400_000, 3_999_000, 400_010, 3_999_010)])
    edit(output, moved, geometry=shapely.Point(400_100, 3_999_900))
    edit(output, reshaped, "qanat_polygons", geometry=square)
    delete(output, deleted)
    tidy_file(output)
    Decisions(output).decide([reshaped], "unsure", "Ada", False)
    outlines = by_uuid(output, "qanat_polygons")
    assert outlines[moved]["geometry"].centroid.distance(shapely.Point(400_100, 3_999_900)) < 0.01
    assert [outlines[reshaped][name] for name in ("geometry", "area_m2", "status")] == [square, 100, "unsure"]
    assert deleted not in outlines
