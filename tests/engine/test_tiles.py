import numpy as np
import pytest
import shapely

from helpers import by_uuid, read
from landmarks import run_with, write_raster
from vestigia.engine.boxes import Boxes
from vestigia.engine.errors import RasterError
from vestigia.engine.field.export import export
from vestigia.engine.review.decisions import Decisions
from vestigia.engine.samples.landmarks import CHANNEL_X, CROSSING, MINE
from vestigia.engine.samples.qanats import CORNER
from vestigia.engine.tiles import merge_windows


def place(east, south):
    return shapely.Point(CORNER[0] + east, CORNER[1] - south)


@pytest.fixture(scope="module")
def polygons(orthomosaic):
    return read(run_with("mining", orthomosaic, orthomosaic.with_name("whole.gpkg")).output, "mining_polygons")


def test_overlapping_windows_merge_and_doubtful_ones_do_not_widen_them():
    left = np.array([0, 32, 64, 300])
    windows = Boxes(
        np.column_stack((left, 0 * left, left + 64, 0 * left + 64)), np.array([0.9, 0.6, 0.3, 0.3]), 0 * left
    )
    regions = merge_windows(windows)
    assert shapely.bounds(regions.shapes).tolist() == [[0, 0, 96, 64], [300, 0, 364, 64]]
    assert regions.score.tolist() == [0.9, 0.3]


def test_each_work_is_one_scored_polygon(polygons):
    sure = [row for row in polygons if row["confidence"] >= 0.5]
    assert sorted(row["class"] for row in sure) == ["channel", "crossroads", "mine"]
    shapes = {row["class"]: row["geometry"] for row in sure}
    assert shapes["mine"].contains(place(*MINE)) and shapes["crossroads"].contains(place(*CROSSING))
    assert shapes["channel"].contains(shapely.LineString((place(CHANNEL_X, 20), place(CHANNEL_X, 236))))
    assert not shapely.intersects(list(shapes.values()), place(240, 30)).any()


def test_blocks_and_bit_depth_do_not_show(works, polygons, tmp_path, output):
    run_with("mining", write_raster(tmp_path / "deep.tif", works.astype(np.uint16) * 256, 0.25), output, block_px=128)
    cut = read(output, "mining_polygons")
    assert [row["confidence"] for row in cut] == pytest.approx([row["confidence"] for row in polygons], abs=1.1e-4)
    assert shapely.equals([row["geometry"] for row in cut], [row["geometry"] for row in polygons]).all()


def test_a_decision_survives_another_run_and_is_exported(orthomosaic, output, tmp_path):
    assert run_with("mining", orthomosaic, output).layers[0] == "mining_polygons"
    before = by_uuid(output, "mining_polygons")
    mine = next(key for key, row in before.items() if row["class"] == "mine" and row["confidence"] > 0.5)
    Decisions(output).decide([mine], "accepted", "me", False)
    run_with("mining", orthomosaic, output)
    assert by_uuid(output, "mining_polygons").keys() == before.keys()
    export(output, tmp_path / "field.gpkg", ["accepted"])
    assert [*by_uuid(tmp_path / "field.gpkg", "mining_polygons")] == [mine]
    export(output, tmp_path / "public.gpkg", ["accepted"], public=True)
    assert [row["class"] for row in read(tmp_path / "public.gpkg", "mining_points")] == ["mine"]


@pytest.mark.parametrize(
    ("size_px", "pixel_m", "message"), [(100, 0.25, "smaller than one window"), (200, 3, "under 2 px")]
)
def test_imagery_that_cannot_show_the_works_is_refused(works, tmp_path, output, size_px, pixel_m, message):
    with pytest.raises(RasterError, match=message):
        run_with("mining", write_raster(tmp_path / "poor.tif", works[:size_px, :size_px], pixel_m), output)
