"""However a raster was saved, every detector finds the same features at the same places."""

import numpy as np
import pytest
import shapely
from osgeo import gdal, gdal_array

from helpers import assert_same_places, coverage, found, read, run
from landmarks import run_with, write_raster
from vestigia.engine.errors import LargeRunError, RasterError, TooWideError, VectorError
from vestigia.engine.geo import Space
from vestigia.engine.samples.qanats import CORNER, CRS, generate_sample
from vestigia.engine.vectors import Shapes

SCENES = {"qanat": "scene", "relief": "terrain", "beacon": "towers", "mining": "orthomosaic"}
IMAGERY = ("qanat", "beacon", "mining")


def translated(options, name="saved.tif"):
    def save(source, folder):
        gdal.Translate(folder / name, source, options=options)
        return folder / name

    return save


def warped(options):
    def save(source, folder):
        gdal.Warp(folder / "saved.tif", source, options=f"-r cubic {options}")
        return folder / "saved.tif"

    return save


def remade(change):
    """`change` takes the pixels and the geotransform, and gives new ones and a mask or None."""

    def save(source, folder):
        dataset = gdal.Open(source)
        pixels, transform, mask = change(dataset.ReadAsArray(), *np.take(dataset.GetGeoTransform(), (0, 3, 1)))
        copy = gdal.Translate(folder / "saved.tif", gdal_array.OpenArray(np.ascontiguousarray(pixels)))
        copy.SetSpatialRef(dataset.GetSpatialRef())
        copy.SetGeoTransform(transform)
        if mask is not None:
            copy.CreateMaskBand(gdal.GMF_PER_DATASET)
            copy.GetRasterBand(1).GetMaskBand().WriteArray(mask)
        copy.Close()
        return folder / "saved.tif"

    return save


def with_copy_under_a_mask(pixels, west, north, size):
    mask = np.repeat(np.uint8([255, 0]), len(pixels))[:, None].repeat(pixels.shape[1], 1)
    return np.vstack((pixels, pixels)), (west, size, 0, north, 0, -size), mask


def with_collar(options):
    def save(source, folder):
        (west, north), _, (east, south) = [*gdal.Info(source, format="json")["cornerCoordinates"].values()][:3]
        return warped(f"-te {west - 200} {south - 120} {east + 80} {north + 160} {options}")(source, folder)

    return save


def by_control_points(source, folder):
    dataset = gdal.Open(source)
    corners = [(c, r) for c in (0, dataset.RasterXSize) for r in (0, dataset.RasterYSize)]
    points = [gdal.GCP(*gdal.ApplyGeoTransform(dataset.GetGeoTransform(), *at), 0, *at) for at in corners]
    gdal.Translate(folder / "saved.tif", dataset, GCPs=points, outputSRS=dataset.GetProjection())
    return folder / "saved.tif"


def as_tiles(pattern):
    def save(source, folder):
        dataset, tiles = gdal.Open(source), folder / "瓦片 [new]"
        tiles.mkdir()
        for left in range(0, dataset.RasterXSize, 173):
            window = (left, 0, min(173, dataset.RasterXSize - left), dataset.RasterYSize)
            gdal.Translate(tiles / f"{left}.tif", dataset, srcWin=window, creationOptions=["TFW=YES"])
        return tiles / pattern

    return save


def as_palette(source, folder):
    shuffled, palette = np.random.default_rng(0).permutation(256).astype(np.uint8), gdal.ColorTable()
    for tone, index in enumerate(shuffled.tolist()):
        palette.SetColorEntry(index, (tone, tone, tone, 255))
    with gdal.Translate(folder / "saved.tif", source) as copy:
        copy.GetRasterBand(1).WriteArray(shuffled[copy.ReadAsArray()])
        copy.GetRasterBand(1).SetColorTable(palette)
    return folder / "saved.tif"


def as_fourth_band(source, folder):
    with gdal.Translate(folder / "saved.tif", source, options="-b 1 -b 1 -b 1 -b 1 -co PHOTOMETRIC=MINISBLACK") as copy:
        for number in (1, 2, 3):
            copy.GetRasterBand(number).Fill(90)
    return folder / "saved.tif"


def with_world_file(source, folder):
    with gdal.config_option("GDAL_PAM_ENABLED", "NO"):
        return translated("-co PROFILE=BASELINE -co TFW=YES")(source, folder)


def with_oblong_pixels(source, folder):
    return translated("-outsize 200% 100% -r cubic")(source, folder)


FEET = "-t_srs '+proj=utm +zone={zone} +datum=WGS84 +units=us-ft'".replace("'", '"')
# How it is saved; the detectors that it applies to; what the user must say.
WAYS = {
    "16 bits": (translated("-ot UInt16 -scale 0 255 0 65535"), IMAGERY),
    "11 bits": (translated("-ot UInt16 -scale 0 255 0 2047"), IMAGERY),
    "reflectance": (translated("-ot Float32 -scale 0 255 0 1"), IMAGERY),
    "float64": (translated("-ot Float64"), SCENES),
    "degrees": (warped("-t_srs EPSG:4326 -dstnodata 0"), SCENES),
    "web mercator": (warped("-t_srs EPSG:3857 -dstnodata 0"), SCENES),
    "feet": (warped(FEET.format(zone=38)), IMAGERY),
    "terrain in feet": (warped(FEET.format(zone=32) + " -dstnodata 0"), ["relief"], {"height_unit_m": 1}),
    "nodata": (with_collar("-dstnodata 255"), SCENES),
    "alpha": (with_collar("-dstalpha"), IMAGERY),
    "black collar": (with_collar(""), IMAGERY),
    "mask band": (remade(with_copy_under_a_mask), SCENES),
    "south up": (remade(lambda p, w, n, s: (p[::-1], (w, s, 0, n - s * len(p), 0, s), None)), SCENES),
    "rotated": (remade(lambda p, w, n, s: (p.T, (w, 0, s, n, -s, 0), None)), SCENES),
    "control points": (by_control_points, SCENES),
    "virtual": (translated("", "قنات 坎儿井 курган.vrt"), SCENES),
    "jpeg 2000": (translated("-of JP2OpenJPEG -co QUALITY=80", "saved.jp2"), IMAGERY),
    "palette": (as_palette, IMAGERY),
    "fourth band": (as_fourth_band, SCENES, {"bands": [4]}),
    "oblong pixels": (with_oblong_pixels, SCENES),
    "ascii grid": (translated("", "saved.asc"), ["qanat", "relief"]),
    "xyz grid": (translated("", "saved.xyz"), ["qanat", "relief"], {"crs": ...}),
    "world file": (with_world_file, SCENES, {"crs": ...}),
    "folder": (as_tiles(""), SCENES),
    "wildcard": (as_tiles("*"), SCENES),
}


def features(result, detector, space):
    """Each class's places at the operating point."""
    layer = f"{detector}_{'polygons' if detector == 'mining' else 'points'}"
    with gdal.OpenEx(result, gdal.OF_VECTOR) as dataset:
        own = Space.of(dataset.GetLayerByName(layer).GetSpatialRef())
    rows = read(result, layer, "confidence >= 0.5")
    xy = shapely.get_coordinates([row["geometry"].centroid for row in rows])
    xy = own.to(space, xy) if own.wkt else xy
    return {name: xy[[row["class"] == name for row in rows]] for name in {row["class"] for row in rows}}


@pytest.fixture(scope="module")
def plain(request):
    known = {}

    def plain(detector):
        if detector not in known:
            source = request.getfixturevalue(SCENES[detector])
            space = Space.of(gdal.Open(source).GetSpatialRef())
            known[detector] = (
                source,
                space,
                features(run_with(detector, source, source.with_name("plain.gpkg")).output, detector, space),
            )
        return known[detector]

    return plain


def assert_same_features(actual, expected, detector):
    assert actual.keys() == expected.keys() != set()
    for name in expected:
        assert_same_places(actual[name], expected[name], 33 if detector == "mining" else 2)  # half a window


@pytest.mark.parametrize(("way", "detector"), [(way, name) for way, how in WAYS.items() for name in how[1]])
def test_the_same_features_however_it_was_saved(plain, tmp_path, output, way, detector):
    (source, space, expected), (save, _, *said) = plain(detector), WAYS[way]
    settings = {name: space.wkt if value is ... else value for each in said for name, value in each.items()}
    assert not run_with(detector, save(source, tmp_path), output, **settings).problem
    assert_same_features(features(output, detector, space), expected, detector)


@pytest.mark.parametrize("detector", SCENES)
def test_a_bare_scan_once_its_pixel_size_is_given(plain, tmp_path, output, detector):
    source, space, expected = plain(detector)
    west, size, _, north, _, _ = gdal.Open(source).GetGeoTransform()
    gdal.Translate(tmp_path / "scan.tif", gdal_array.OpenArray(gdal.Open(source).ReadAsArray()))
    run_with(detector, tmp_path / "scan.tif", output, pixel_size_m=size)
    placed = {name: xy * size + (west, north) for name, xy in features(output, detector, space).items()}
    assert_same_features(placed, expected, detector)


@pytest.mark.parametrize("detector", SCENES)
def test_a_damaged_block_is_named_and_the_rest_is_searched(plain, tmp_path, output, detector):
    source, space, _ = plain(detector)
    path = translated("-co TILED=YES -co BLOCKXSIZE=64 -co BLOCKYSIZE=64 -co COMPRESS=DEFLATE")(source, tmp_path)
    with gdal.Open(path) as dataset, path.open("r+b") as file:
        file.seek(int(dataset.GetRasterBand(1).GetMetadataItem("BLOCK_OFFSET_1_1", "TIFF")))
        file.write(bytes(40))
        x, y = gdal.ApplyGeoTransform(dataset.GetGeoTransform(), 96, 96)
    problem = run_with(detector, path, output).problem
    assert "saved.tif is damaged near" in problem and f"{space.place((x, y))[:4]}" in problem
    (failed,), (searched,) = (read(output, "coverage", f"state = '{state}'") for state in ("failed", "searched"))
    assert failed["geometry"].contains(shapely.Point(x, y)) and not searched["geometry"].contains(shapely.Point(x, y))
    assert searched["area_m2"] > failed["area_m2"] and read(output, "runs")[0]["outcome"] == "incomplete"


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.tif", ""), ("a.tif", "-co COMPRESS=LZW"), ("a.png", ""), ("a.jpg", ""), ("a.jp2", "-co BLOCKYSIZE=256")],
)
def test_a_file_cut_short_is_never_empty_ground(tmp_path, output, name, options):
    source = write_raster(tmp_path / "whole.tif", np.tile(generate_sample(300, 1100).grey, 14), 2)
    path = translated(options, name)(source, tmp_path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    assert f"{name} is damaged" in run(path, output).problem
    assert 0.2 < coverage(output)["failed"] / sum(coverage(output).values()) < 0.7


def test_rows_decoded_once_give_what_tiles_give(tmp_path):
    source = write_raster(tmp_path / "whole.tif", np.tile(generate_sample(300, 480).grey, 15), 2)
    paths = [
        translated(f"-co COMPRESS=LZW -co TILED={tiled}", f"{tiled}.tif")(source, tmp_path) for tiled in ("YES", "NO")
    ]
    assert_same_places(*(found(run(path, path.with_suffix(".gpkg"), block_px=300).output) for path in paths), 1e-6)


def far_apart(scene, path, east_m, south_m):
    """The scene twice, with nothing between."""
    west, north = CORNER[0] + east_m, CORNER[1] - south_m
    gdal.Translate(path.with_name("far.tif"), scene, outputBounds=(west, north, west + 800, north - 640))
    gdal.BuildVRT(str(path), [str(scene), str(path.with_name("far.tif"))], addAlpha=True).Close()
    return path


def test_an_extent_of_billions_of_pixels(scene, sample, tmp_path, output):
    run(far_apart(scene, tmp_path / "wide.vrt", 100_000, 100_000), output)
    assert_same_places(found(output), np.vstack((sample.shafts, sample.shafts + (100_000, -100_000))), 3)
    assert coverage(output)["searched"] == pytest.approx(2 * 800 * 640, rel=0.01)


def test_a_very_large_run_is_asked_about(scene, tmp_path, output):
    with pytest.raises(LargeRunError, match="km², or 63 billion pixels"):
        run(far_apart(scene, tmp_path / "wide.vrt", 500_000, 500_000), output)


def test_imagery_wider_than_one_grid_is_searched_by_area(scene, sample, tmp_path, output):
    path = far_apart(scene, tmp_path / "wide.vrt", 0, 2_000_000)
    with pytest.raises(TooWideError, match="limit of one run is 1,500 km"):
        run(path, output)
    here, elsewhere = (
        Shapes("The area", Space.named(CRS), np.array([shapely.Point(x, CORNER[1]).buffer(1200)]), [{}])
        for x in (CORNER[0], 600_000)
    )
    with pytest.raises(VectorError, match="does not overlap"):
        run(path, output, area=elsewhere)
    run(path, output, area=here)
    assert_same_places(found(output), sample.shafts, 3)


def test_wrong_bands_and_patterns_are_refused(scene, tmp_path, output):
    with pytest.raises(RasterError, match="has bands 1 to 1"):
        run(scene, output, bands=[2])
    with pytest.raises(RasterError, match="No raster matches"):
        run(tmp_path / "*.tif", output)
