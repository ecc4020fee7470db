import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from helpers import by_uuid, delete, read, xy_of
from landmarks import TOWERS_XY, run_with, write_raster
from vestigia.engine.errors import DetectorError, RasterError
from vestigia.engine.field.export import export
from vestigia.engine.field.merge import merge_field_file
from vestigia.engine.report.page import write_report
from vestigia.engine.result.gaps import Terrain
from vestigia.engine.result.lines import relink_file
from vestigia.engine.review.decisions import Decisions
from vestigia.engine.routes import plan_routes
from vestigia.engine.samples.qanats import CORNER
from vestigia.engine.sight import Sight


def row_of(*east_m):
    return np.column_stack((east_m, np.zeros(len(east_m))))


def hills(path, *ridges):
    """A plain 12 km long, with ridges from north to south at (east, height)."""
    east = (np.arange(1200) + 0.5) * 10
    profile = 900 + sum(height * np.exp(-(((east - at) / 40) ** 2)) for at, height in ridges) + 0 * east
    return Terrain(str(write_raster(path, np.tile(profile, (100, 1)).astype(np.float32), 10)))


@pytest.mark.parametrize(
    ("east_m", "routes", "lost_m"),
    [
        ((0, 2400, 5100, 7500), [4], []),
        ((0, 2500, 7500, 10_000), [4], [5000]),
        ((0, 1000, 2000, 5000, 6000), [5], [3000, 4000]),
        ((0, 1000, 2000, 8000, 9000), [2, 3], []),
        ((0, 30, 1000, 1030, 2000, 2030), [6], []),
        ((0, 6000), [], []),
        ((0,), [], []),
    ],
)
def test_spacing_decides_links_and_gaps(east_m, routes, lost_m):
    chains, gaps = plan_routes(row_of(*east_m))
    assert sorted(len(chain.shafts) for chain in chains) == routes
    assert sorted(gap.xy_m[0] for gap in gaps) == pytest.approx(lost_m)


def test_a_branch_runs_into_the_longest_route():
    xy = np.vstack((row_of(0, 1000, 2000, 3000, 4000, 5000, 6000), [(3000, 1000), (3000, 2000)]))
    main, branch = plan_routes(xy)[0]
    assert sorted(main.shafts) == list(range(7)) and (branch.shafts, branch.junction) == ([8, 7], 3)


@given(st.integers(0, 1000), st.integers(0, 40))
def test_no_tower_is_on_two_routes(seed, count):
    chains, _ = plan_routes(np.random.default_rng(seed).uniform(0, 20_000, (count, 2)).round(-3))
    towers = [tower for chain in chains for tower in chain.shafts]
    assert len(towers) == len(set(towers))
    assert all(chain.junction in towers or len(chain.shafts) > 1 for chain in chains)


def test_a_ridge_breaks_a_route_and_is_where_a_tower_is_expected(tmp_path):
    source = hills(tmp_path / "hills.tif", (1500, 5), (2300, 40)).open()
    chains, (gap,) = plan_routes(row_of(1000, 2000, 3000, 4000) + CORNER - (0, 500), Sight(source, source.metric))
    assert sorted(sorted(chain.shafts) for chain in chains) == [[0, 1], [2, 3]]
    assert gap.reason == "line of sight" and gap.xy_m[0] - CORNER[0] == pytest.approx(2300, abs=25)


def test_the_earth_s_curve_counts(tmp_path):
    source = hills(tmp_path / "hills.tif", (6000, 7)).open()
    sight, start = Sight(source, source.metric), np.add(CORNER, (0, -500))
    assert sight.is_clear(start + (5500, 0), start + (6500, 0))
    assert not sight.is_clear(start + (500, 0), start + (11_500, 0))


def test_a_result_has_the_route_and_its_gap(pristine_beacons):
    (route,), (gap,) = read(pristine_beacons, "beacon_lines"), read(pristine_beacons, "beacon_gaps")
    assert (route["class"], route["tower_count"]) == ("signal_route", 6)
    assert route["length_m"] == pytest.approx(shapely.LineString(TOWERS_XY).length, abs=5)
    assert gap["geometry"].distance(shapely.Point(TOWERS_XY[2:4].mean(axis=0))) < 3


def test_gaps_follow_the_review_and_keep_the_users_work(beacons):
    (gap,) = by_uuid(beacons, "beacon_gaps")
    second = sorted(read(beacons, "beacon_points"), key=lambda row: row["geometry"].x)[1]
    decisions = Decisions(beacons)
    decisions.decide([gap], "unsure", "me", False)
    decisions.add("beacon_points", shapely.Point(TOWERS_XY[2:4].mean(axis=0)), "me")
    decisions.decide([second["uuid"]], "rejected", "me", False)
    assert "1 signal route and 2 gaps" in relink_file(beacons)
    (new,) = by_uuid(beacons, "beacon_gaps").keys() - {gap}
    assert by_uuid(beacons, "beacon_gaps")[new]["geometry"].distance(second["geometry"]) < 30
    delete(beacons, new, "beacon_gaps")
    relink_file(beacons)
    assert [row["status"] for row in read(beacons, "beacon_gaps")] == ["unsure"]


def test_terrain_is_kept_for_relinking_and_missed_when_it_moves(towers, tmp_path, output):
    terrain = hills(tmp_path / "hills.tif", (1200, 60))
    assert "2 signal routes and 2 gaps" in run_with("beacon", towers, output, terrain=terrain).found
    assert "2 signal routes" in relink_file(output)
    (tmp_path / "hills.tif").unlink()
    assert "1 signal route and 1 gap where a tower may be lost. Line of sight was not checked" in relink_file(output)


def test_useless_terrain_is_refused_before_the_search(towers, tmp_path, output):
    with pytest.raises(RasterError, match="not heights"):
        run_with("beacon", towers, output, terrain=Terrain(str(towers)))
    with pytest.raises(DetectorError, match="no signal routes"):
        run_with("qanat", towers, output, terrain=hills(tmp_path / "hills.tif"))
    assert not output.exists()


def test_gaps_go_to_the_field_but_are_not_published(beacons, tmp_path):
    assert "6 points, 1 line, 6 polygons, 1 gap" in export(beacons, tmp_path / "field.gpkg")
    np.testing.assert_array_equal(
        xy_of(read(tmp_path / "field.gpkg", "beacon_gaps")), xy_of(read(beacons, "beacon_gaps"))
    )
    assert merge_field_file(beacons, tmp_path / "field.gpkg").changes == 0
    export(beacons, tmp_path / "field.gpx")
    assert (tmp_path / "field.gpx").read_text().count("<wpt") == 7
    assert "6 points" in export(beacons, tmp_path / "public.gpkg", public=True)
    write_report(beacons, tmp_path / "report.html")
    assert "Experimental: simulated only" in (tmp_path / "report.html").read_text()
