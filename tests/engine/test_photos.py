import shutil
from pathlib import Path

import numpy as np
import pytest
import shapely
from PIL import ExifTags, Image

from helpers import by_uuid, delete, read
from landmarks import run_with, write_photo
from vestigia.engine.errors import RasterError, ResultError
from vestigia.engine.field.export import export
from vestigia.engine.geo import Space, wgs84
from vestigia.engine.photos import read_photo
from vestigia.engine.report.page import write_report
from vestigia.engine.review.decisions import Decisions
from vestigia.engine.samples.landmarks import CHANNEL_X, MINE
from vestigia.engine.samples.qanats import CRS
from vestigia.engine.vectors import Shapes


def by_name(path, layer="mining_points"):
    return {Path(row["picture"]).stem: row for row in read(path, layer)}


def test_each_photo_becomes_a_point_with_its_probabilities(flight, output):
    summary = run_with("mining", flight, output)
    points = by_name(output)
    classes = {name: row["class"] for name, row in points.items()}
    assert classes == {"mine": "mine", "crossing": "crossroads", "channel": "channel", "field": "none"}
    mine = points["mine"]
    assert (mine["geometry"].x, mine["geometry"].y) == pytest.approx((-6.19, 42.19), abs=1e-7)
    assert sum(mine[f"p_{name}"] for name in classes.values()) == pytest.approx(1, abs=1e-3)
    assert mine["confidence"] == mine["p_mine"] > 0.5 > points["field"]["confidence"]
    assert mine["taken_at"] == "2021-03-08 11:30:00"
    assert {name: row["class"] for name, row in by_name(output, "mining_photos").items()} == {"no fix": "channel"}
    assert "Classified 5 photos" in summary.found and "Without a position: 1 photo" in summary.found
    assert "Skipped 1 damaged photo: cut short.jpg" in summary.advice and not summary.problem


@pytest.mark.parametrize(
    ("position", "tags", "expected"),
    [
        ((-33.5, 151.25), {}, (151.25, -33.5)),
        ((0, 0), {}, None),
        ((42, -6), {"GPSStatus": "V"}, None),
        ((95, 5), {}, None),
    ],
)
def test_a_position_is_taken_only_from_a_fix(works, tmp_path, position, tags, expected):
    assert read_photo(write_photo(tmp_path / "a.jpg", works, MINE, position, **tags), 128).position == expected


def test_a_photo_is_read_upright(flight):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.open(flight / "mine.JPG").rotate(90, expand=True).save(flight / "turned.jpg", exif=exif, quality=95)
    assert (
        np.abs(read_photo(flight / "turned.jpg", 128).pixels - read_photo(flight / "mine.JPG", 128).pixels).mean() < 1.5
    )


def test_another_run_on_the_moved_folder_keeps_work_and_makes_no_duplicates(flight, works, output):
    run_with("mining", flight, output)
    before = by_name(output)
    Decisions(output).change([before["field"]["uuid"]], {"class": "mine", "note": "faint"})
    delete(output, before["crossing"]["uuid"], "mining_points")
    moved = flight.rename(flight.with_name("moved"))
    run_with("mining", moved, output)
    write_photo(moved / "no fix.jpg", works, (CHANNEL_X, 60), (42.2, -6.2))
    assert "New to this result: 1 point" in run_with("mining", moved, output).found
    after = by_name(output)
    assert after.keys() == {"mine", "channel", "field", "no fix"} and not read(output, "mining_photos")
    assert (after["field"]["uuid"], after["field"]["class"]) == (before["field"]["uuid"], "mine")
    assert all(Path(row["picture"]).is_file() for row in after.values())


def test_photos_join_a_mosaic_s_result_in_its_crs(orthomosaic, works, tmp_path, output):
    longitude, latitude = Space.named(CRS).to(wgs84(), np.array([(400_096, 3_999_872)]))[0]
    run_with("mining", orthomosaic, output)
    run_with("mining", write_photo(tmp_path / "one.jpg", works, MINE, (latitude, longitude)), output)
    assert by_name(output)["one"]["geometry"].distance(shapely.Point(400_096, 3_999_872)) < 0.05


def test_a_survey_area_chooses_among_photos(flight, output):
    area = Shapes("area", wgs84(), np.array([shapely.box(-6.2, 42.18, -6.187, 42.2)]), [{}])
    run_with("mining", flight, output, area=area)
    assert by_name(output).keys() == {"mine", "crossing"}


def test_exports_name_photos_without_their_folder(flight, output, tmp_path):
    run_with("mining", flight, output)
    export(output, tmp_path / "field.gpkg")
    assert sorted(row["picture"] for row in by_uuid(tmp_path / "field.gpkg", "mining_points").values()) == [
        "channel.jpg",
        "crossing.jpg",
        "mine.JPG",
    ]
    assert str(flight).encode() not in (tmp_path / "field.gpkg").read_bytes()
    write_report(output, tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text().count("data:image/jpeg") == 3


def test_photos_that_all_lack_a_position_still_give_a_table(flight, output, tmp_path):
    run_with("mining", flight / "no fix.jpg", output)
    assert len(read(output, "mining_photos")) == 1 and not read(output, "mining_points")
    write_report(output, tmp_path / "report.html")
    with pytest.raises(ResultError, match="has a position"):
        export(output, tmp_path / "field.gpkg")


def test_a_folder_that_cannot_be_classified_is_named(flight, orthomosaic, output):
    with pytest.raises(RasterError, match=r"No photo can be read: cut short\.jpg"):
        run_with("mining", flight / "cut short.jpg", output)
    shutil.copy(orthomosaic, flight)
    with pytest.raises(RasterError, match=r"works\.tif is a map"):
        run_with("mining", flight, output)
    assert not output.exists()
