import numpy as np
import pytest
from osgeo import gdal

from earthworks import CORNER, write_terrain
from vestigia.engine.errors import RasterError
from vestigia.engine.grid import Window
from vestigia.engine.relief.views import hillshade
from vestigia.engine.relief.write import write_view
from vestigia.engine.samples.earthworks import SHAPE
from vestigia.engine.source import Source

WHOLE = Window(CORNER[0], -CORNER[1], CORNER[0] + SHAPE[1], SHAPE[0] - CORNER[1])


def read(path, **settings):
    return Source([str(path)], reads="elevation", **settings).read(WHOLE, 1)


@pytest.mark.parametrize(
    ("store", "band", "settings"),
    [
        (lambda z: z.astype(float), {}, {}),
        (lambda z: z / 0.3048, {"UnitType": "ft"}, {}),
        (lambda z: z / 0.3048, {"UnitType": "US survey foot"}, {}),
        (lambda z: z / 0.3048, {"crs": "EPSG:25832+6360"}, {}),
        (lambda z: z / 0.3048, {}, {"height_unit_m": 0.3048}),
        (lambda z: (100 * z - 3000).round().astype("i2"), {"Scale": 0.01, "Offset": 30}, {}),
        (lambda z: (1000 * z).round().astype("i4"), {}, {"height_unit_m": 0.001}),
    ],
)
def test_stored_values_become_metres(heights, tmp_path, store, band, settings):
    path = write_terrain(tmp_path / "terrain.tif", store(heights), **band)
    np.testing.assert_allclose(read(path, **settings), heights, atol=0.006)


@pytest.mark.parametrize(
    ("store", "band", "message"),
    [
        (lambda z: (255 * hillshade(z, 1)).astype("u1"), {}, "is a photo or a relief view"),
        (lambda z: np.stack([z, z, z]), {}, "is a photo or a relief view"),
        (lambda z: hillshade(z, 1), {}, "looks like a hillshade"),
        (lambda z: 255 * hillshade(z, 1), {}, "looks like a hillshade"),
        (lambda z: 100 * z, {}, "give its height unit"),
        (lambda z: (100 * z).astype("u2"), {}, "whole numbers in no stated unit"),
        (lambda z: z, {"crs": "EPSG:2263"}, "mapped in feet"),
    ],
)
def test_what_is_not_clearly_heights_gets_a_message(heights, tmp_path, store, band, message):
    with pytest.raises(RasterError, match=message):
        read(write_terrain(tmp_path / "terrain.tif", store(heights), **band))


@pytest.mark.parametrize("void", [np.nan, -9999, -32768, -3.4e38])
def test_undeclared_voids_are_voids(heights, tmp_path, void):
    holed = heights.copy()
    holed[100:180, 150:300] = void
    np.testing.assert_array_equal(np.isnan(read(write_terrain(tmp_path / "terrain.tif", holed))), holed != heights)


@pytest.mark.parametrize("suffix", [".tif", ".asc"])
def test_a_folder_is_one_mosaic_with_its_gap_left_void(heights, tmp_path, suffix):
    folder, expected = tmp_path / "tiles", heights.copy()
    (folder / "north").mkdir(parents=True)
    for name, row, column in (("north/a", 0, 0), ("north/b", 0, 220), ("c", 150, 0)):
        tile = write_terrain(tmp_path / "tile.tif", heights[row : row + 150, column : column + 220], column, row)
        gdal.Translate(str(folder / f"{name}{suffix}"), str(tile)).Close()
    (folder / "readme.txt").write_text("tiles")
    (folder / "._c.tif").write_text("left by macOS")
    write_view(Source([str(folder)], reads="elevation"), "slope", folder / "slope.tif")
    expected[150:, 220:] = np.nan
    np.testing.assert_allclose(read(folder), expected, atol=1e-4)


def test_an_empty_folder_gets_a_message(tmp_path):
    with pytest.raises(RasterError, match="holds no raster"):
        read(tmp_path)
