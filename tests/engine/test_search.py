"""Blocks do not show."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from osgeo import gdal

from vestigia.engine.blocks import BlockJob
from vestigia.engine.decode import Wishes
from vestigia.engine.detector import load_detector
from vestigia.engine.grid import Window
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
