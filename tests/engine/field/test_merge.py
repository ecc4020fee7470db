"""Bringing field files back."""

import shutil
import sqlite3
from contextlib import closing

import pytest
import shapely

from helpers import by_uuid, delete, edit, read, run
from vestigia.engine.errors import ResultError
from vestigia.engine.field.conflicts import open_conflicts, resolve, sides
from vestigia.engine.field.export import export
from vestigia.engine.field.merge import merge_field_file

NEW_SITE = shapely.Point(400_020, 3_999_980)


@pytest.fixture
def teams(result, tmp_path):
    """One export, copied to two teams' devices."""
    export(result, tmp_path / "field.gpkg")
    for name in "ab":
        (tmp_path / name / "DCIM").mkdir(parents=True)
        (tmp_path / name / "DCIM" / "1.jpg").write_text(f"photo by {name}")
    return [shutil.copy(tmp_path / "field.gpkg", tmp_path / name / "field.gpkg") for name in "ab"]


@pytest.fixture
def keys(teams):
    return list(by_uuid(teams[0]))


def state(result):
    return [read(result, layer) for layer in ("qanat_points", "qanat_lines", "visits", "field_changes")]


def settle(result, take_field):
    resolve(result, [conflict["change_id"] for conflict in open_conflicts(result)], take_field)


def test_each_side_keeps_what_only_it_changed(result, teams, keys):
    edit(teams[0], keys[0], visited=True, condition="eroded", visit_date="2027-03-01", geometry=NEW_SITE)
    edit(result, keys[0], note="from the office", status="accepted")
    merged = merge_field_file(result, teams[0])
    row = by_uuid(result)[keys[0]]
    assert (row["note"], row["status"], row["condition"], row["visited"]) == (
        "from the office",
        "accepted",
        "eroded",
        1,
    )
    assert row["geometry"] == NEW_SITE
    assert (merged.changes, merged.visits, merged.conflicts) == (4, 1, 0)


@pytest.mark.parametrize(("take_field", "expected"), [(True, "field"), (False, "office")])
def test_a_conflict_waits_for_a_person(result, teams, keys, take_field, expected):
    edit(teams[0], keys[0], note="field")
    edit(result, keys[0], note="office")
    merge_field_file(result, teams[0])
    assert [sides(conflict) for conflict in open_conflicts(result)] == [("office", "field")]
    assert by_uuid(result)[keys[0]]["note"] == "office"
    settle(result, take_field)
    assert merge_field_file(result, teams[0]).conflicts == 0
    assert by_uuid(result)[keys[0]]["note"] == expected


def test_deletions_never_spread_silently(result, teams, keys):
    delete(teams[0], keys[0])
    delete(result, keys[1])
    edit(teams[0], keys[1], field_notes="it is there")
    delete(result, keys[2])
    assert merge_field_file(result, teams[0]).conflicts == 2
    assert by_uuid(result)[keys[0]]["status"] == "pending" and keys[1] not in by_uuid(result)
    settle(result, True)
    rows = by_uuid(result)
    assert (rows[keys[0]]["status"], rows[keys[1]]["field_notes"]) == ("rejected", "it is there")
    assert keys[2] not in rows


@pytest.mark.parametrize("order", [(0, 1, 0, 1), (1, 0, 0, 1)])
def test_two_teams_and_repeated_merges_lose_and_double_nothing(result, teams, keys, order):
    for number, (team, condition) in enumerate(zip(teams, ("intact", "damaged"), strict=True)):
        edit(team, keys[0], visit_date=f"2027-03-0{number + 1}", condition=condition, photo="DCIM/1.jpg")
        edit(team, None, geometry=shapely.Point(400_020 + 50 * number, 3_999_980), field_notes=condition)
    for number in order[:2]:
        merge_field_file(result, teams[number])
    once = state(result)
    for number in order[2:]:
        assert merge_field_file(result, teams[number]).changes == 0
    assert state(result) == once and open_conflicts(result) == []
    added = read(result, where="origin = 'manual'")
    assert sorted(row["field_notes"] for row in added) == ["damaged", "intact"]
    assert len({row["site_code"] for row in added} - {None}) == 2
    assert by_uuid(result)[keys[0]]["condition"] == "damaged"
    visits = read(result, "visits", f"feature_uuid = '{keys[0]}'")
    assert {row["condition"]: (result.parent / row["photo"]).read_text() for row in visits} == {
        "intact": "photo by a",
        "damaged": "photo by b",
    }


def test_a_file_merged_each_evening(result, teams, keys, tmp_path):
    edit(teams[0], keys[0], note="day one")
    edit(teams[0], None, geometry=NEW_SITE, note="new")
    merge_field_file(result, teams[0])
    yesterday = shutil.copy(teams[0], tmp_path / "yesterday.gpkg")
    edit(teams[0], keys[0], note="day two")
    edit(teams[0], None, "visits", uuid="v1", feature_uuid=keys[0], visit_date="2027-04-01", condition="destroyed")
    for path in (teams[0], yesterday):
        merge_field_file(result, path)
    settle(result, True)
    rows = by_uuid(result)
    assert (rows[keys[0]]["note"], rows[keys[0]]["condition"]) == ("day two", "destroyed")
    assert len(read(result, where="origin = 'manual'")) == 1


def test_edits_still_in_a_wal_file_are_read(result, teams, keys, tmp_path):
    with closing(sqlite3.connect(teams[0], isolation_level=None)) as device:
        device.execute("PRAGMA journal_mode = WAL")
        device.execute("INSERT INTO visits (uuid, feature_uuid, field_notes) VALUES ('v1', ?, 'late')", keys[:1])
        for suffix in ("", "-wal"):
            shutil.copy(f"{teams[0]}{suffix}", tmp_path / f"back.gpkg{suffix}")
    with pytest.raises(ResultError, match="field edits"):
        export(result, tmp_path / "back.gpkg")
    merge_field_file(result, tmp_path / "back.gpkg")
    assert by_uuid(result)[keys[0]]["field_notes"] == "late"


def test_a_photo_outside_the_field_folder_is_not_copied(result, teams, keys):
    edit(teams[0], keys[0], photo="../b/DCIM/1.jpg")
    assert merge_field_file(result, teams[0]).missing_photos == ["../b/DCIM/1.jpg"]
    assert not list(result.parent.glob("*_photos"))


def test_a_file_from_another_result_is_refused(scene, teams, output):
    run(scene, output)
    with pytest.raises(ResultError, match="was not exported from"):
        merge_field_file(output, teams[0])
