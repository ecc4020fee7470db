"""Running again into a result."""

import numpy as np
import shapely
from osgeo import gdal

from helpers import assert_same_places, by_uuid, delete, edit, found, read, run, xy_of
from vestigia.engine.review.decisions import Decisions
from vestigia.engine.samples.qanats import Sample, write_sample


def unchanged(row):
    return {name: value for name, value in row.items() if name != "run_id"}


def without_southern_qanat(sample):
    grey = sample.grey.copy()
    grey[160:] = np.random.default_rng(0).normal(112, 4, grey[160:].shape)
    return Sample(grey, sample.qanats[:1])


def test_the_same_run_again_changes_nothing(scene, result):
    before = {layer: list(map(unchanged, read(result, layer))) for layer in ("qanat_points", "qanat_lines")}
    assert "New to this result: 0 candidates" in str(run(scene, result, block_px=200))
    assert {layer: list(map(unchanged, read(result, layer))) for layer in before} == before
    assert [(r["run_id"], r["imagery_date"]) for r in read(result, "runs")] == [(1, "1968-02"), (2, "1968-02")]


def test_decisions_and_edits_are_kept_and_nothing_comes_back(scene, result):
    rows = read(result)
    rejected, moved, deleted, resized = (row["uuid"] for row in rows[:4])
    Decisions(result).decide([rejected], "rejected", "Ada", False)
    elsewhere = shapely.Point(rows[1]["geometry"].x, rows[1]["geometry"].y + 60)
    edit(result, moved, geometry=elsewhere)
    edit(result, resized, diameter_m=33.0, note="mine")
    delete(result, deleted)
    edit(result, None, geometry=shapely.Point(400_010, 3_999_990))
    for _ in range(2):
        run(scene, result)
    after = by_uuid(result)
    assert len(after) == len(rows) and deleted not in after
    assert (after[rejected]["status"], after[rejected]["reviewer"]) == ("rejected", "Ada")
    assert after[moved]["geometry"].distance(elsewhere) < 1e-6
    assert (after[resized]["diameter_m"], after[resized]["note"]) == (33, "mine")
    (manual,) = read(result, where="origin = 'manual'")
    assert (manual["status"], manual["class"], manual["site_code"]) == ("accepted", "shaft", f"Q{len(rows) + 1}")


def test_what_a_source_no_longer_yields_is_superseded_unless_decided(sample, tmp_path, output):
    path = tmp_path / "scan.tif"
    write_sample(sample, path)
    run(path, output)
    kept = min(read(output, where="confidence > 0.5"), key=lambda row: row["geometry"].y)["uuid"]
    Decisions(output).decide([kept], "accepted", "Ada", False)
    write_sample(without_southern_qanat(sample), path)
    run(path, output)
    assert len(read(output, where="superseded AND confidence > 0.5")) == len(sample.qanats[1]) - 1
    assert not by_uuid(output)[kept]["superseded"]
    write_sample(sample, path)
    run(path, output)
    assert_same_places(found(output), sample.shafts, 3)


def test_other_imagery_in_another_crs_adds_observations_and_overwrites_nothing(sample, result, tmp_path):
    write_sample(without_southern_qanat(sample), tmp_path / "later.tif")
    gdal.Warp(tmp_path / "degrees.tif", tmp_path / "later.tif", dstSRS="EPSG:4326", resampleAlg="cubic", dstNodata=0)
    before = read(result)
    run(tmp_path / "degrees.tif", result)
    assert read(result)[: len(before)] == before
    assert_same_places(found(result), sample.shafts, 3)
    seen = read(result, "observations", "source_id = 2 AND confidence >= 0.5")
    features = by_uuid(result)
    assert_same_places(xy_of([features[row["feature_uuid"]] for row in seen]), sample.qanats[0], 3)


def test_a_shaft_added_by_hand_is_not_doubled(sample, scene, tmp_path, output):
    write_sample(without_southern_qanat(sample), tmp_path / "half.tif")
    run(tmp_path / "half.tif", output)
    Decisions(output).add("qanat_points", shapely.Point(sample.qanats[1][3] + 1), "Ada")
    run(scene, output)
    assert_same_places(found(output), sample.shafts, 3)
