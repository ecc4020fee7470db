"""Blocks do not show."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from osgeo import gdal

from vestigia.engine.blocks import BlockJob
from vestigia.engine.boxes import Boxes, settle_inside, suppress_boxes
from vestigia.engine.confidence import confidence
from vestigia.engine.decode import Wishes
from vestigia.engine.detector import load_detector
from vestigia.engine.grid import Window
from vestigia.engine.points import Points
from vestigia.engine.samples.qanats import generate_sample, write_sample
from vestigia.engine.search import Plan
from vestigia.engine.searchers import Searcher
from vestigia.engine.source import Source

VARIANTS = {
    "on the grid": "",
    "resampled": "-tr 2.75 2.75 -r cubic",
    "fine": "-tr 0.45 0.45 -r cubic",
    "degrees": "-t_srs EPSG:4326 -r cubic -dstalpha",
}


@pytest.fixture(scope="module")
def find(tmp_path_factory):
    folder = tmp_path_factory.mktemp("blocks")
    write_sample(generate_sample(620, 420, seed=3), folder / "scene.tif")

    @cache
    def find(variant, block_px):
        path = folder / f"{variant}.tif"
        if not path.exists():
            gdal.Warp(path, folder / "scene.tif", options=VARIANTS[variant])
        source = Source([str(path)])
        plan = Plan(BlockJob(source, load_detector("qanat"), Wishes(), block_px), source.footprint)
        return plan.findings([*Searcher(plan.job, "cpu").blocks(plan.windows, lambda _: None, lambda: False)])

    return find


@pytest.mark.parametrize("variant", VARIANTS)
@settings(max_examples=4)
@given(block_px=st.integers(110, 600))
def test_block_size_changes_no_detection(find, variant, block_px):
    whole, cut = find(variant, 4096), find(variant, block_px)
    assert len(cut.points) == len(whole.points) > 50
    np.testing.assert_allclose(cut.points.xy_m, whole.points.xy_m, atol=0.01, rtol=0)
    np.testing.assert_allclose(cut.points.score, whole.points.score, atol=1e-4)
    np.testing.assert_allclose(cut.confidence, whole.confidence, atol=1e-4)
    assert cut.ground["searched"].area == pytest.approx(whole.ground["searched"].area)


@given(st.integers(-50, 50), st.integers(-50, 50), st.integers(1, 40), st.integers(1, 40), st.integers(16, 700))
def test_blocks_tile_a_window_exactly(left, top, columns, rows, size_px):
    window = Window(16 * left, 16 * top, 16 * (left + columns), 16 * (top + rows))
    covered = np.zeros(window.shape, int)
    for block in window.blocks(size_px, 16):
        assert block.left % 16 == block.top % 16 == 0 and max(block.shape) <= size_px
        covered[block.slices_in(window)] += 1
    assert (covered == 1).all()


@given(st.integers(0, 10_000))
def test_settling_boxes_inside_a_block_changes_none(seed):
    rng = np.random.default_rng(seed)
    centres = (rng.uniform(-50, 250, (60, 1, 2)) + rng.normal(0, 3, (60, 6, 2))).reshape(-1, 2)
    halves = rng.uniform(2, 9, (360, 2))
    boxes = Boxes(np.hstack((centres - halves, centres + halves)), rng.uniform(0.2, 1, 360), np.zeros(360, int))
    inside = ((centres >= 0) & (centres < 200)).all(axis=1)
    settled = settle_inside(boxes[inside], (0, 0, 200, 200), 0.3)
    assert len(settled) < inside.sum()
    early, late = (suppress_boxes(Boxes.joined(parts)) for parts in ([settled, boxes[~inside]], [boxes]))
    np.testing.assert_array_equal(early.bounds, late.bounds)


def test_weighing_rows_in_bands_changes_no_confidence(monkeypatch):
    rng, detector = np.random.default_rng(0), load_detector("qanat")
    steps = rng.normal(0, 25, (150, 1, 2)) + rng.normal(0, 2, (150, 20, 2))
    xy_m = (rng.uniform(0, (2000, 12_000), (150, 1, 2)) + steps.cumsum(axis=1)).reshape(-1, 2)
    points = Points(xy_m, rng.uniform(0.1, 1, 3000), rng.uniform(12, 20, 3000))
    whole = confidence(points, detector)
    monkeypatch.setattr("vestigia.engine.confidence._POINTS_AT_ONCE", 300)
    np.testing.assert_allclose(confidence(points, detector), whole, atol=1e-6)
