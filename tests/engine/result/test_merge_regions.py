import numpy as np
import pytest
import shapely
from shapely.affinity import translate

from earthworks import CORNER, CRS, PLOT_XY, run_relief, write_terrain
from helpers import by_uuid, delete, edit, read
from vestigia.engine.geo import Space
from vestigia.engine.result.correction import correct
from vestigia.engine.review.decisions import Decisions
from vestigia.engine.samples.earthworks import generate_heights
from vestigia.engine.vectors import Shapes

POLYGONS = "relief_polygons"


def strip(west, east):
    box = shapely.box(CORNER[0] + west, CORNER[1] - 300, CORNER[0] + east, CORNER[1])
    return Shapes("strip", Space.named(CRS), np.array([box]), [{}])


def plots(path):
    return [row for row in read(path, POLYGONS, "class = 'field_plot' AND NOT superseded") if row["confidence"] >= 0.5]


def state(path):
    layers = (f"relief_{kind}" for kind in ("points", "lines", "polygons"))
    return [{key: row | {"run_id": 0} for key, row in by_uuid(path, layer).items()} for layer in layers]


def test_running_again_changes_nothing(terrain, relief):
    before = state(relief)
    assert "New to this result: 0" in run_relief(terrain, relief).found
    assert state(relief) == before


def test_decisions_edits_and_deletions_outlive_a_run(terrain, relief):
    rejected, shrunk, deleted, *_ = plots(relief)
    smaller = shapely.multipolygons([shrunk["geometry"].centroid.buffer(8)])
    Decisions(relief).decide([rejected["uuid"]], "rejected", "Ada", False)
    edit(relief, shrunk["uuid"], POLYGONS, geometry=smaller)
    delete(relief, deleted["uuid"], POLYGONS)
    keys = by_uuid(relief, POLYGONS).keys()
    run_relief(terrain, relief)
    after = by_uuid(relief, POLYGONS)
    assert after.keys() == keys and after[rejected["uuid"]]["status"] == "rejected"
    assert after[shrunk["uuid"]]["area_m2"] == pytest.approx(smaller.area, abs=0.01)


@pytest.mark.parametrize("decided", [False, True])
def test_two_areas_add_up_to_the_whole(terrain, pristine_relief, output, decided):
    run_relief(terrain, output, area=strip(0, 45))
    assert len(plots(output)) == 4
    if decided:
        Decisions(output).decide(list(by_uuid(output, POLYGONS)), "accepted", "Ada", True)
    run_relief(terrain, output, area=strip(45, 440))
    assert len(plots(output)) == len(PLOT_XY)
    banks, whole = (
        read(path, POLYGONS, "class = 'field_bank' AND confidence >= 0.5") for path in (output, pristine_relief)
    )
    assert len(banks) == 1 + decided
    assert sum(row["area_m2"] for row in banks) == pytest.approx(whole[0]["area_m2"], rel=0.015)


def test_another_survey_only_adds_observations(heights, relief, tmp_path):
    before = state(relief)
    run_relief(write_terrain(tmp_path / "later.tif", heights, column=1), relief)
    assert all(after[key] == row for old, after in zip(before, state(relief), strict=True) for key, row in old.items())
    assert len(plots(relief)) == len(PLOT_XY) <= len(read(relief, "observed_regions", "source_id = 2"))


def test_what_is_no_longer_found_is_superseded(heights, tmp_path, output):
    run_relief(write_terrain(tmp_path / "terrain.tif", heights), output)
    run_relief(write_terrain(tmp_path / "terrain.tif", generate_heights(with_features=False)), output)
    assert all(rows and all(row["superseded"] for row in rows.values()) for rows in state(output))


def test_a_correction_moves_everything_and_holds_for_later_runs(terrain, relief):
    before = by_uuid(relief, POLYGONS)
    correct(relief, 1, np.array([(*CORNER, CORNER[0] + 60, CORNER[1])], float))
    run_relief(terrain, relief)
    after = by_uuid(relief, POLYGONS)
    assert after.keys() == before.keys()
    for key, row in before.items():
        assert after[key]["geometry"].hausdorff_distance(translate(row["geometry"], 60)) < 0.01
        assert after[key]["height_m"] == pytest.approx(row["height_m"], abs=0.02)
