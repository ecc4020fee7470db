import json
import sqlite3
import threading
from contextlib import closing

import numpy as np
import pytest
import shapely
from osgeo import gdal
from osgeo_utils.samples import validate_gpkg

from helpers import assert_same_places, coverage, found, read, run, xy_of
from vestigia.engine.detect import detect
from vestigia.engine.detector import load_detector
from vestigia.engine.errors import CancelledError, RasterError, ResultError, VectorError
from vestigia.engine.geo import Space, wgs84
from vestigia.engine.request import Request
from vestigia.engine.samples.qanats import CORNER, CRS, Sample, generate_sample, write_sample
from vestigia.engine.vectors import Shapes

WEST_HALF = shapely.box(CORNER[0] - 50, CORNER[1] - 700, CORNER[0] + 400, CORNER[1] + 50)


def area(shape, space=None):
    sample_space = Space.named(CRS)
    space = space or sample_space
    return Shapes("The area", space, np.array([sample_space.shapes_to(space, shape)]), [{}])


def test_finds_each_shaft_to_within_a_pixel_or_two(pristine, sample):
    assert_same_places(found(pristine), sample.shafts, 3)


def test_the_file_holds_the_contract(pristine, scene):
    validate_gpkg.check(str(pristine))
    shafts = read(pristine)
    assert len({row["uuid"] for row in shafts}) == len({row["site_code"] for row in shafts}) == len(shafts)
    assert {(r["class"], r["status"], r["origin"], r["run_id"]) for r in shafts} == {("shaft", "pending", "model", 1)}
    assert all(0.2 <= row["confidence"] <= 1 and 0 < row["network_score"] <= 1 for row in shafts)
    assert 14 < np.median([row["diameter_m"] for row in shafts]) < 24
    (record,) = read(pristine, "runs")
    assert (record["source"], record["detector_hash"]) == (str(scene), load_detector("qanat").sha256)
    assert (record["outcome"], json.loads(record["settings"])["min_confidence"]) == ("complete", 0.2)
    assert coverage(pristine) == {"searched": 800 * 640}
    assert {row["f_table_name"] for row in read(pristine, "layer_styles")} == {
        "qanat_points",
        "qanat_lines",
        "coverage",
    }


def test_each_qanat_is_one_line_in_order(pristine, sample):
    lines = read(pristine, "qanat_lines")
    assert sorted(line["shaft_count"] for line in lines) == sorted(map(len, sample.qanats))
    for line in lines:
        shafts = sorted(read(pristine, where=f"line_uuid = '{line['uuid']}'"), key=lambda row: row["line_order"])
        steps = np.diff(xy_of(shafts), axis=0)
        assert abs(np.sign(steps[:, 0]).sum()) == len(steps)
        assert line["length_m"] == pytest.approx(np.hypot(*steps.T).sum(), rel=0.002)
        assert line["median_spacing_m"] == pytest.approx(np.median(np.hypot(*steps.T)), abs=0.1)


def test_ground_without_shafts_gives_empty_layers(tmp_path, output):
    grey = np.random.default_rng(0).normal(120, 4, (200, 200)).astype(np.uint8)
    write_sample(Sample(grey, []), tmp_path / "plain.tif")
    assert "Found 0 shafts" in str(run(tmp_path / "plain.tif", output))
    assert read(output) == read(output, "qanat_lines") == []


@pytest.mark.parametrize("space", [None, wgs84()], ids=["same CRS", "degrees"])
def test_an_area_changes_no_confidence_inside_it(scene, pristine, output, space):
    run(scene, output, area=area(WEST_HALF, space))
    inside = [row for row in read(pristine) if WEST_HALF.contains(row["geometry"])]
    assert [row["confidence"] for row in read(output)] == pytest.approx([r["confidence"] for r in inside], abs=2e-4)
    assert coverage(output)["searched"] == pytest.approx(400 * 640, rel=1e-3)


def test_blocks_far_from_the_area_are_skipped(tmp_path, output):
    write_sample(generate_sample(2400, 160), tmp_path / "long.tif")
    reports = []
    request = Request([str(tmp_path / "long.tif")], load_detector("qanat"), output, area(WEST_HALF), block_px=192)
    detect(request, reports.append)
    assert reports[-1].share == 1
    assert min(report.share for report in reports) >= 1 / 4  # of the strip's 13 blocks


def test_outlines_share_their_points_identity(scene, output):
    run(scene, output, outlines=True)
    points, outlines = read(output), read(output, "qanat_polygons")
    assert [row["uuid"] for row in outlines] == [row["uuid"] for row in points]
    for point, outline in zip(points, outlines, strict=True):
        assert outline["area_m2"] == pytest.approx(np.pi * point["diameter_m"] ** 2 / 4, rel=0.02)


def test_thorough_finds_the_same_shafts(scene, sample, output):
    run(scene, output, thorough=True)
    assert_same_places(found(output), sample.shafts, 3)


def test_a_cancel_at_once_writes_nothing(scene, output):
    with pytest.raises(CancelledError):
        detect(Request([str(scene)], load_detector("qanat"), output), is_cancelled=lambda: True)
    assert list(output.parent.iterdir()) == []


def test_a_later_cancel_keeps_what_was_searched_and_a_second_run_finishes(scene, sample, output):
    stop = threading.Event()
    request = Request([str(scene)], load_detector("qanat"), output, block_px=64)
    summary = detect(request, lambda done: done.share > 0.3 and stop.set(), stop.is_set)
    assert summary.problem.startswith("Cancelled")
    assert coverage(output).keys() == {"searched", "not_reached"}
    assert read(output, "runs")[0]["outcome"] == "cancelled"
    run(scene, output)
    assert_same_places(found(output), sample.shafts, 3)


def test_a_damaged_block_is_not_passed_off_as_empty(tmp_path, output):
    path = tmp_path / "cut.tif"
    write_sample(generate_sample(300, 1500), path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    assert "cut.tif is damaged" in run(path, output, block_px=320).problem
    assert coverage(output).keys() == {"searched", "failed"}
    assert read(output, "runs")[0]["outcome"] == "incomplete"


def test_a_result_locked_in_mid_run_is_saved_beside_it(scene, sample, result):
    with closing(sqlite3.connect(result, isolation_level=None)) as other:
        request = Request([str(scene)], load_detector("qanat"), result)
        summary = detect(request, lambda _: other.execute("BEGIN EXCLUSIVE"))
    assert summary.output.name == "result-2.gpkg" and "locked" in summary.problem
    assert_same_places(found(summary.output), sample.shafts, 3)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("notes.gpkg", b"my notes", "cannot be written"),
        ("result.shp", None, "end it in .gpkg"),
        ("nowhere/result.gpkg", None, "folder does not exist"),
    ],
)
def test_a_bad_output_is_refused_and_left_alone(scene, tmp_path, name, content, message):
    if content:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(ResultError, match=message):
        run(scene, tmp_path / name)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == ([content] if content else [])


def test_someone_elses_geopackage_is_left_alone(scene, output):
    gdal.Translate(output, scene)
    before = output.read_bytes()
    with pytest.raises(ResultError):
        run(scene, output)
    assert output.read_bytes() == before


def test_a_result_of_a_newer_format_is_left_alone(scene, result):
    with closing(sqlite3.connect(result, isolation_level=None)) as database:
        database.execute("UPDATE vestigia_format SET version = 2")
    with pytest.raises(ResultError, match="newer Vestigia"):
        run(scene, result)


def test_unusable_imagery_is_refused(scene, tmp_path, output):
    (tmp_path / "text.tif").write_text("not an image")
    gdal.Translate(tmp_path / "coarse.tif", scene, xRes=10, yRes=10)
    gdal.Translate(tmp_path / "void.tif", scene, scaleParams=[[0, 255, 0, 0]], noData=0)
    for name, message in (
        ("text", "cannot be read"),
        ("gone", "cannot be read"),
        ("coarse", "2 px"),
        ("void", "nodata"),
    ):
        with pytest.raises(RasterError, match=message):
            run(tmp_path / f"{name}.tif", output)
    with pytest.raises(VectorError, match="does not overlap"):
        run(scene, output, area=area(shapely.box(300_000, 3_000_000, 301_000, 3_001_000)))
    assert not output.exists()
