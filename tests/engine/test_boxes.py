import numpy as np
import pytest
import shapely
import torch
from hypothesis import given
from hypothesis import strategies as st
from torchvision.ops import nms

from helpers import assert_same_places, by_uuid, delete, edit, read, xy_of
from landmarks import TOWERS_XY, run_with, write_raster
from vestigia.engine.boxes import FAINTEST_SCORE, Boxes, iou, suppress_boxes
from vestigia.engine.result.tidy import tidy_file
from vestigia.engine.review.decisions import Decisions
from vestigia.engine.samples.landmarks import draw_towers
from vestigia.engine.turns import TURNS


def random_boxes(seed, count):
    rng = np.random.default_rng(seed)
    low = rng.uniform(0, 40, (count, 2))
    return Boxes(
        np.hstack((low, low + rng.uniform(5, 20, (count, 2)))), rng.uniform(0.2, 1, count), np.zeros(count, int)
    )


@given(st.integers(0, 1000), st.integers(0, 60))
def test_suppression_equals_torchvisions(seed, count):
    boxes = random_boxes(seed, count)
    kept = nms(torch.tensor(boxes.bounds), torch.tensor(boxes.score), 0.3).numpy()
    assert sorted(suppress_boxes(boxes).score) == sorted(boxes.score[kept])


@given(st.integers(0, 1000), st.integers(0, 60))
def test_soft_suppression_equals_taking_the_boxes_one_by_one(seed, count):
    boxes = random_boxes(seed, count)
    score, left, expected = boxes.score.copy(), list(range(count)), []
    while left and score[best := max(left, key=score.__getitem__)] >= FAINTEST_SCORE:
        left.remove(best)
        expected.append(score[best])
        score[left] *= np.exp(-(iou(boxes.bounds[best], boxes.bounds[left]) ** 2) / 0.5)
    assert sorted(suppress_boxes(boxes, 0.5).score) == pytest.approx(sorted(expected))


@pytest.mark.parametrize("turn", TURNS)
def test_a_turn_is_undone_for_planes_and_places(turn):
    image = np.arange(12).reshape(3, 4)
    turned = turn.of(image)
    np.testing.assert_array_equal(turn.undone(turned), image)
    assert turn.undone_xy(np.argwhere(turned == 6)[:, ::-1] + 0.5, turned).tolist() == [[2.5, 1.5]]


def test_each_tower_is_one_box_and_one_point(pristine_beacons):
    points, boxes = by_uuid(pristine_beacons, "beacon_points"), by_uuid(pristine_beacons, "beacon_polygons")
    assert_same_places(xy_of(points.values()), TOWERS_XY, 1.5)
    assert points.keys() == boxes.keys()
    for key, point in points.items():
        assert (point["class"], point["confidence"] > 0.5) == ("beacon_tower", True)
        assert boxes[key]["geometry"].centroid.distance(point["geometry"]) < 0.01
        assert point["diameter_m"] == pytest.approx(10, abs=2) == boxes[key]["area_m2"] ** 0.5


@pytest.mark.parametrize("block_px", [96, 416])
def test_seams_do_not_show(towers, pristine_beacons, output, block_px):
    run_with("beacon", towers, output, block_px=block_px)
    cut, whole = (
        sorted(read(path, "beacon_polygons"), key=lambda row: row["geometry"].bounds)
        for path in (output, pristine_beacons)
    )
    assert [row["confidence"] for row in cut] == pytest.approx([row["confidence"] for row in whole], abs=1.1e-4)
    np.testing.assert_allclose(xy_of(cut), xy_of(whole), atol=1e-3, rtol=0)


@pytest.mark.parametrize(("pixel_m", "thorough"), [(0.3, False), (1, True), (2, False)])
def test_towers_are_found_from_fine_to_coarse_imagery(tmp_path, output, pixel_m, thorough):
    raster = write_raster(tmp_path / "scan.tif", draw_towers(pixel_m).astype(np.uint16) * 200, pixel_m)
    run_with("beacon", raster, output, thorough=thorough)
    assert_same_places(xy_of(read(output, "beacon_points", "confidence >= 0.5")), TOWERS_XY, 2.5)


def test_work_on_either_half_survives_another_run(towers, beacons):
    accepted, moved, deleted, *_ = before = by_uuid(beacons, "beacon_points")
    decisions = Decisions(beacons)
    decisions.decide([accepted], "accepted", "me", False)
    (added,) = decisions.add("beacon_points", shapely.Point(400_800, 3_999_850), "me").values["beacon_points"]
    edit(beacons, moved, "beacon_points", geometry=shapely.Point(400_700, 3_999_950))
    delete(beacons, deleted, "beacon_points")
    tidy_file(beacons)
    assert "New to this result: 0 candidates" in run_with("beacon", towers, beacons).found
    boxes = by_uuid(beacons, "beacon_polygons")
    assert boxes.keys() == by_uuid(beacons, "beacon_points").keys() == before.keys() - {deleted} | {added}
    assert boxes[accepted]["status"] == "accepted" and boxes[added]["area_m2"] == pytest.approx(100, abs=1)
    assert boxes[moved]["geometry"].contains(shapely.Point(400_700, 3_999_950))
