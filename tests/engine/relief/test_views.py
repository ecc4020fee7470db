import numpy as np
import pytest
from osgeo import gdal

from earthworks import write_terrain
from vestigia.benchmarks.rvt_views import RVT_VIEWS
from vestigia.engine.errors import CancelledError, ResultError
from vestigia.engine.relief import write
from vestigia.engine.relief.views import VIEWS
from vestigia.engine.source import Source
from vestigia.engine.values import RELIEF_VIEWS


@pytest.mark.parametrize("pixel_m", [0.5, 1, 2])
@pytest.mark.parametrize("name", RELIEF_VIEWS)
def test_views_match_rvt(heights, name, pixel_m):
    ground = heights[100:200, 280:400].copy()
    ground[:, 70:] += 3  # a cliff higher than the observer
    inner = np.s_[..., 22:-22, 22:-22]
    np.testing.assert_allclose(VIEWS[name](ground, pixel_m)[inner], RVT_VIEWS[name](ground, pixel_m)[inner], atol=1e-4)


@pytest.mark.parametrize("name", RELIEF_VIEWS)
def test_a_void_stays_void_and_casts_no_rim(name):
    level = np.full((60, 60), 2000, np.float32)
    holed = level.copy()
    holed[20:30, 25:45] = np.nan
    expected = np.where(np.isnan(holed), np.nan, VIEWS[name](level, 1))
    np.testing.assert_allclose(VIEWS[name](holed, 1), expected, atol=1e-5)


def test_a_written_view_keeps_the_pixels_and_shows_no_blocks(heights, tmp_path, monkeypatch):
    monkeypatch.setattr(write, "_BLOCK_PX", 128)
    terrain = write_terrain(tmp_path / "terrain.tif", heights, column=0.3, row=0.1, pixel=0.5)
    for _ in range(2):  # the second replaces the first
        write.write_view(Source([str(terrain)], reads="elevation"), "fusion", tmp_path / "view.tif")
    with gdal.Open(str(tmp_path / "view.tif")) as view, gdal.Open(str(terrain)) as original:
        assert view.GetMetadataItem("LAYOUT", "IMAGE_STRUCTURE") == "COG"
        assert view.GetGeoTransform() == original.GetGeoTransform()
        assert view.GetRasterBand(3).GetDescription() == "local_dominance"
        np.testing.assert_allclose(view.ReadAsArray(), VIEWS["fusion"](heights, 0.5), atol=1e-5)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["terrain.tif", "view.tif"]


def test_writing_damages_nothing(heights, tmp_path):
    terrain = write_terrain(tmp_path / "terrain.tif", heights)
    source, before = Source([str(terrain)], reads="elevation"), terrain.read_bytes()
    with pytest.raises(ResultError, match="already exists"):
        write.write_view(source, "slope", terrain)
    with pytest.raises(CancelledError):
        write.write_view(source, "slope", tmp_path / "view.tif", is_cancelled=lambda: True)
    assert terrain.read_bytes() == before and list(tmp_path.iterdir()) == [terrain]
