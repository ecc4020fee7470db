"""However the imagery was saved, the same shafts come out at the same places."""

import numpy as np
import pytest
from osgeo import gdal, gdal_array

from helpers import assert_same_places, coverage, found, read, run
from vestigia.engine.errors import RasterError, ResultError, UnknownScaleError
from vestigia.engine.geo import Space
from vestigia.engine.samples.qanats import CORNER, CRS, Sample, write_sample

WEST, NORTH = CORNER
TRANSLATED = {
    "16-bit.tif": "-ot UInt16 -scale 0 255 0 65535",
    "11-bit.tif": "-ot UInt16 -scale 0 255 0 2047",
    "reflectance.tif": "-ot Float32 -scale 0 255 0 1",
    "float64.tif": "-ot Float64",
    "signed.tif": "-ot Int16 -scale 0 255 -3000 3000",
    "hazy.tif": "-ot UInt16 -scale 0 255 7000 9000",
    "rgb.tif": "-b 1 -b 1 -b 1 -colorinterp red,green,blue",
    "four bands.tif": "-b 1 -b 1 -b 1 -b 1 -co PHOTOMETRIC=MINISBLACK",
    "lossy.jpg": "-co QUALITY=85",
    "wavelet.jp2": "-of JP2OpenJPEG -co QUALITY=60",
    "virtual.vrt": "",
    "قنات 坎儿井.tif": "",
    "oblong pixels.tif": "-tr 1 2.5 -r cubic",
    "fine.tif": "-tr 0.3 0.3 -r cubic",
    "control points.tif": f"-a_srs {CRS} "
    + " ".join(f"-gcp {c} {r} {WEST + 2 * c} {NORTH - 2 * r}" for c in (0, 400) for r in (0, 320)),
}
FEET = "+proj=utm +zone=38 +datum=WGS84 +units=us-ft"


def save(path, grey, transform=None):
    dataset = gdal_array.OpenArray(np.ascontiguousarray(grey))
    if transform:
        dataset.SetGeoTransform(transform)
        dataset.SetSpatialRef(Space.named(CRS).srs())
    gdal.Translate(path, dataset)
    return path


@pytest.mark.parametrize("name", TRANSLATED)
def test_any_format_and_bit_depth(scene, sample, tmp_path, output, name):
    gdal.Translate(tmp_path / name, scene, options=TRANSLATED[name])
    run(tmp_path / name, output)
    assert_same_places(found(output), sample.shafts, 3)


@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:3857", "EPSG:32637", FEET])
def test_any_crs_gives_true_metres(scene, sample, pristine, tmp_path, output, crs):
    gdal.Warp(tmp_path / "warped.tif", scene, dstSRS=crs, resampleAlg="cubic", dstNodata=0)
    run(tmp_path / "warped.tif", output)
    assert_same_places(found(output), sample.shafts, 3)
    for layer, field in (("qanat_points", "diameter_m"), ("qanat_lines", "length_m")):
        own, expected = (np.median([row[field] for row in read(path, layer)]) for path in (output, pristine))
        assert own == pytest.approx(expected, rel=0.03)


def test_south_up_and_rotated(sample, tmp_path):
    south_up = save(tmp_path / "a.tif", sample.grey[::-1], (WEST, 2, 0, NORTH - 640, 0, 2))
    rotated = save(tmp_path / "b.tif", sample.grey.T, (WEST, 0, 2, NORTH, -2, 0))
    for path in (south_up, rotated):
        assert_same_places(found(run(path, path.with_suffix(".gpkg")).output), sample.shafts, 3)


def test_a_palette_is_read_as_its_colours(sample, tmp_path, output):
    shuffled = np.random.default_rng(0).permutation(256).astype(np.uint8)
    path = save(tmp_path / "palette.tif", shuffled[sample.grey], (WEST, 2, 0, NORTH, 0, -2))
    palette = gdal.ColorTable()
    for tone, index in enumerate(shuffled.tolist()):
        palette.SetColorEntry(index, (tone, tone, tone, 255))
    with gdal.Open(path, gdal.GA_Update) as dataset:
        dataset.GetRasterBand(1).SetColorTable(palette)
    assert_same_places(found(run(path, output).output), sample.shafts, 3)


@pytest.mark.parametrize("options", ["-dstnodata 0", "-dstalpha", "-ot Float32 -dstnodata nan", "-dstnodata 255", ""])
def test_a_wide_collar_hides_nothing_and_adds_nothing(scene, sample, tmp_path, output, options):
    bounds = f"-te {WEST - 700} {NORTH - 1200} {WEST + 1300} {NORTH + 500}"
    gdal.Warp(tmp_path / "collar.tif", scene, options=f"{bounds} {options}")
    run(tmp_path / "collar.tif", output)
    assert_same_places(found(output), sample.shafts, 3)
    assert coverage(output)["searched"] == pytest.approx(800 * 640, rel=0.08)
    assert sum(coverage(output).values()) == pytest.approx(2000 * 1700, rel=0.002)


def test_a_hole_of_nodata_holds_no_detection(sample, tmp_path, output):
    grey = sample.grey.astype(np.float32)
    grey[160:] = np.nan
    write_sample(Sample(grey, []), tmp_path / "half.tif")
    assert_same_places(found(run(tmp_path / "half.tif", output).output), sample.qanats[0], 3)


def test_tiles_give_what_their_mosaic_gives(scene, pristine, tmp_path, output):
    tiles = [tmp_path / "west.tif", tmp_path / "east.tif"]
    gdal.Translate(tiles[0], scene, srcWin=(0, 0, 171, 320))
    gdal.Translate(tiles[1], scene, srcWin=(171, 0, 229, 320))
    assert_same_places(found(run(tiles, output).output), found(pristine), 0.01)


def test_a_bare_scan_needs_its_pixel_size(sample, tmp_path, output):
    scan = save(tmp_path / "scan.png", sample.grey)
    with pytest.raises(UnknownScaleError):
        run(scan, output)
    for _ in range(2):
        run(scan, output, pixel_size_m=2)
    assert_same_places(found(output), (sample.shafts - CORNER) / 2, 1.5)
    assert coverage(output) == {"searched": 800 * 640}


def test_bare_scans_are_never_mixed(sample, scene, tmp_path, output):
    scan, other = save(tmp_path / "a.png", sample.grey), save(tmp_path / "b.png", sample.grey[::-1])
    run(scan, output, pixel_size_m=2)
    for raster, pixel_size_m in ((other, 2), (scan, 2.5), (scene, None)):
        with pytest.raises(ResultError, match="bare scan"):
            run(raster, output, pixel_size_m=pixel_size_m)


def test_a_pixel_size_may_not_contradict_the_file(scene, output):
    with pytest.raises(RasterError, match="georeferenced at 2 m"):
        run(scene, output, pixel_size_m=1)
