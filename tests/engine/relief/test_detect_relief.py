import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from osgeo import gdal

from earthworks import CORNER, CRS, MOUND_XY, PLOT_XY, run_relief, write_terrain
from helpers import assert_same_places, coverage, read, xy_of
from vestigia.engine.geo import Space
from vestigia.engine.samples.earthworks import BANK_COLUMNS, BANK_ROWS, MOUNDS, generate_heights

CONFIDENT = "confidence >= 0.5 AND NOT superseded"


def of_class(path, name):
    return read(path, "relief_polygons", f"class = '{name}' AND {CONFIDENT}")


def test_mounds_are_separate_and_measured(pristine_relief):
    points = read(pristine_relief, "relief_points", CONFIDENT)
    outlines = {row["uuid"]: row for row in of_class(pristine_relief, "burial_mound")}
    assert_same_places(xy_of(points), MOUND_XY, 1.5)
    for place, (_, _, diameter, height) in zip(shapely.points(MOUND_XY), MOUNDS, strict=True):
        (point,) = (row for row in points if outlines[row["uuid"]]["geometry"].contains(place))
        assert point["diameter_m"] == pytest.approx(diameter, rel=0.15)
        assert point["height_m"] == pytest.approx(height, rel=0.15)
        assert point["volume_m3"] == pytest.approx(0.42 * height * diameter**2, rel=0.25)
        assert outlines[point["uuid"]]["site_code"] == point["site_code"]


def test_plots_share_a_system_and_banks_have_centre_lines(pristine_relief):
    plots, (bank,) = of_class(pristine_relief, "field_plot"), of_class(pristine_relief, "field_bank")
    assert_same_places(shapely.get_coordinates([row["geometry"].centroid for row in plots]), PLOT_XY, 4)
    assert all(
        row["geometry"].is_valid and row["area_m2"] == pytest.approx(row["geometry"].area, abs=0.01) for row in plots
    )
    (line,) = read(pristine_relief, "relief_lines", CONFIDENT)
    assert len({row["field_system_id"] for row in (*plots, bank, line)} - {None}) == 1 and line["uuid"] == bank["uuid"]
    length = 5 * (np.ptp(BANK_COLUMNS) + np.ptp(BANK_ROWS))
    assert line["length_m"] == pytest.approx(length, rel=0.07) and bank["geometry"].buffer(1).contains(line["geometry"])


@settings(max_examples=4)
@given(block_px=st.integers(64, 320))
def test_block_size_changes_nothing(terrain, pristine_relief, tmp_path_factory, block_px):
    other = run_relief(terrain, tmp_path_factory.mktemp("blocks") / "other.gpkg", block_px=block_px).output
    for layer in ("relief_points", "relief_polygons"):
        for one, two in zip(read(pristine_relief, layer), read(other, layer), strict=True):
            assert one["class"] == two["class"] and one["confidence"] == pytest.approx(two["confidence"], abs=2e-4)
            assert one["geometry"].hausdorff_distance(two["geometry"]) < 0.3


@pytest.mark.parametrize(
    "options", ["-tr 0.25 0.25", "-tr 2 2", "-t_srs EPSG:4326 -dstnodata -9999", "-t_srs EPSG:3857"]
)
def test_other_grids_give_the_same_mounds_and_plots(heights, tmp_path, output, options):
    high = write_terrain(tmp_path / "high.tif", heights + 2000, NoDataValue=-9999)
    gdal.Warp(str(tmp_path / "other.tif"), str(high), options=f"-r cubic {options}").Close()
    run_relief(tmp_path / "other.tif", output)
    with gdal.Open(str(tmp_path / "other.tif")) as dataset:
        space = Space.of(dataset.GetSpatialRef())
    points = read(output, "relief_points", CONFIDENT)
    assert_same_places(space.to(Space.named(CRS), xy_of(points)), MOUND_XY, 2)
    assert max(row["diameter_m"] for row in points) == pytest.approx(26, rel=0.15)
    assert len(of_class(output, "field_plot")) == len(PLOT_XY)


@pytest.mark.parametrize("fill", [np.nan, 0])
def test_voids_and_edges_make_no_features(tmp_path, output, fill):
    heights = generate_heights(with_features=False)
    rows, columns = np.indices(heights.shape)
    heights[(np.hypot(rows - 80, columns - 90) < 9) | (np.hypot(rows - 200, columns - 150) < 20)] = fill
    heights[(columns > 300 + rows / 3) | (abs(rows - 140) < 2)] = fill
    run_relief(write_terrain(tmp_path / "holed.tif", heights), output)
    assert read(output, "relief_polygons", CONFIDENT) == []
    assert ("no_data" in coverage(output)) == np.isnan(fill)


def test_other_classes_and_probabilities_come_on_request(heights, tmp_path, output):
    ditched = heights - np.exp(-(((np.indices(heights.shape)[1] - 260) / 2.5) ** 2)).astype("f4")
    terrain = write_terrain(tmp_path / "ditched.tif", ditched)
    run_relief(terrain, output)
    assert {row["class"] for row in read(output, "relief_polygons")} == {"burial_mound", "field_bank", "field_plot"}
    run_relief(terrain, output, all_classes=True, probabilities=tmp_path / "p.tif", block_px=160)
    (ditch,) = of_class(output, "waterway")
    assert ditch["geometry"].centroid.x == pytest.approx(CORNER[0] + 260.5, abs=1)
    with gdal.Open(str(tmp_path / "p.tif")) as raster:
        column, row = gdal.ApplyGeoTransform(gdal.InvGeoTransform(raster.GetGeoTransform()), *map(float, MOUND_XY[2]))
        planes = raster.ReadAsArray()
        assert raster.GetRasterBand(1).GetDescription() == "burial_mound" and len(planes) == 9
    assert planes[0, int(row), int(column)] > 0.8
    assert np.isfinite(planes[0]).sum() == heights.size / 4 and np.nanmax(np.abs(planes.sum(0) - 1)) < 0.01
