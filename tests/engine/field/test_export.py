import csv
import html
import sqlite3
from contextlib import closing
from xml.etree import ElementTree

import numpy as np
import pytest
from osgeo import gdal, gdal_array
from osgeo_utils.samples import validate_gpkg

from helpers import NOTES, assert_same_places, by_uuid, edit, read, run, xy_of
from vestigia.engine.errors import ResultError
from vestigia.engine.field.export import export
from vestigia.engine.geo import Space, wgs84
from vestigia.engine.raster import open_raster
from vestigia.engine.report.page import write_report
from vestigia.engine.result.correction import correct
from vestigia.engine.samples.qanats import CRS


@pytest.fixture
def noted(result):
    for row, note in zip(read(result, where="confidence >= 0.5"), NOTES, strict=False):
        edit(result, row["uuid"], note=note)
    return result


def test_who_is_exported_by_default(result, output):
    rejected, faint, faint_accepted, unsure = list(by_uuid(result))[:4]
    edit(result, rejected, status="rejected")
    edit(result, faint, confidence=0.49)
    edit(result, faint_accepted, confidence=0.3, status="accepted")
    edit(result, unsure, status="unsure")
    export(result, output)
    expected = {row["uuid"] for row in read(result, where="confidence >= 0.5")} - {rejected} | {faint_accepted, unsure}
    assert by_uuid(output).keys() == expected
    export(result, output, ["unsure", "rejected"])
    assert by_uuid(output).keys() == {unsure}


def test_the_field_file_is_closed_valid_and_complete(noted, scene, output):
    export(noted, output, basemap=open_raster(str(scene)))
    assert sorted(path.name for path in output.parent.iterdir()) == ["output.gpkg", "result.gpkg"]
    validate_gpkg.check(str(output))
    rows, office = read(output), by_uuid(noted)
    assert [row["note"] for row in rows if row["note"]] == NOTES
    assert all(row["site_code"] == office[row["uuid"]]["site_code"] for row in rows)
    assert {(row["imagery_date"], row["position_error_m"]) for row in rows} == {("1968-02", 30)}
    degrees = np.array([(row["longitude"], row["latitude"]) for row in rows])
    assert_same_places(wgs84().to(Space.named(CRS), degrees), xy_of(rows), 0.02)
    assert str(scene.parent).encode() not in output.read_bytes()


@pytest.mark.parametrize("shift_m", [0, 100])
def test_the_basemap_lies_under_the_features(result, scene, sample, output, shift_m):
    if shift_m:
        correct(result, 1, np.array([[400_000, 4e6, 400_000 + shift_m, 4e6]]))
    export(result, output, basemap=open_raster(str(scene)))
    bounds = (400_000 + shift_m, 3_999_360, 400_800 + shift_m, 4_000_000)
    back = gdal.Warp("", str(output), format="MEM", outputBounds=bounds, xRes=2, yRes=2, resampleAlg="cubic")
    assert np.corrcoef(back.ReadAsArray()[0].ravel(), sample.grey.ravel())[0, 1] > 0.93


def test_notes_stay_text_in_every_format(noted, tmp_path):
    for suffix in (".csv", ".gpx", ".kml"):
        export(noted, tmp_path / f"sites{suffix}")
    with (tmp_path / "sites.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row["note"] for row in csv.DictReader(file) if row["note"]] == [n.replace("=", "'=") for n in NOTES]
    gpx, kml = ("".join(ElementTree.parse(tmp_path / name).getroot().itertext()) for name in ("sites.gpx", "sites.kml"))
    write_report(noted, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert all(note in gpx and html.escape(note) in kml and html.escape(note) in page for note in NOTES)
    assert "<script" not in page + kml


@pytest.mark.parametrize(("name", "layer"), [("sites.gpx", "waypoints"), ("sites.kml", "result")])
def test_gps_formats_hold_true_positions(result, sample, tmp_path, name, layer):
    export(result, tmp_path / name)
    points = [row for row in read(tmp_path / name, layer) if row["geometry"].geom_type == "Point"]
    assert_same_places(wgs84().to(Space.named(CRS), xy_of(points)), sample.shafts, 3)


def test_nothing_that_holds_work_is_overwritten(result, output, tmp_path):
    export(result, output)
    edit(output, read(output)[0]["uuid"], visited=True)
    (tmp_path / "mine.csv").write_text("mine")
    for path, message in (
        (output, "field edits"),
        (result, "not an earlier export"),
        (tmp_path / "mine.csv", "exists"),
    ):
        before = path.read_bytes()
        for public in (False, True):
            with pytest.raises(ResultError, match=None if public else message):
                export(result, path, public=public)
        assert path.read_bytes() == before


def test_the_public_versions_lead_to_no_site(noted, output, tmp_path):
    export(noted, output, public=True)
    write_report(noted, tmp_path / "report.html", public=True)
    rows = read(output)
    assert rows[0].keys() == {"fid", "geometry", "class", "status", "confidence"}
    assert {row["geometry"].wkt for row in rows} == {"POINT (43.85 36.15)"}
    with closing(sqlite3.connect(output)) as database:
        assert {name for (name,) in database.execute("SELECT table_name FROM gpkg_contents")} == {
            "qanat_points",
            "layer_styles",
            "vestigia_format",
        }
    for content in (output.read_bytes(), (tmp_path / "report.html").read_bytes()):
        for secret in (*NOTES, "scene.tif", "result.gpkg", "43.88", "36.13", "<img", "<image", read(noted)[0]["uuid"]):
            assert secret.encode() not in content


def test_a_bare_scan_is_given_no_false_positions(sample, tmp_path, output):
    gdal.Translate(tmp_path / "scan.tif", gdal_array.OpenArray(sample.grey))
    run(tmp_path / "scan.tif", output, pixel_size_m=2)
    for name, public in (("a.gpx", False), ("a.kml", False), ("a.gpkg", True)):
        with pytest.raises(ResultError, match="no real georeferencing"):
            export(output, tmp_path / name, public=public)
    assert "no WGS 84" in export(output, tmp_path / "field.gpkg")
    assert {row["latitude"] for row in read(tmp_path / "field.gpkg")} == {None}
    write_report(output, tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text("utf-8").count("<img") == 36
