import numpy as np
import pytest
import shapely

from helpers import read
from vestigia.engine.errors import VectorError
from vestigia.engine.geo import Space, wgs84
from vestigia.engine.review.coordinate_table import read_coordinate_table
from vestigia.engine.review.register import compare_with_register, read_register
from vestigia.engine.samples.qanats import CRS


def table(tmp_path, content):
    path = tmp_path / "register.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def test_known_new_and_missed(result, sample, tmp_path):
    xy = Space.named(CRS).to(wgs84(), np.array([sample.shafts[3] + 2, (400_020, 3_999_990), (405_000, 3_999_990)]))
    rows = [f"{name},{y},{x}" for name, (x, y) in zip(("تل ١", "lost", "beyond"), xy, strict=True)]
    register = read_register(str(table(tmp_path, "\n".join(["Site,Latitude,Longitude", *rows]))), result)
    for _ in range(2):
        said = compare_with_register(result, register, 10)
    assert (said.known, said.new, said.missed, said.outside) == (1, len(sample.shafts) - 1, ["lost"], 1)
    assert [row["register_id"] for row in read(result, where="known = 'known'")] == ["تل ١"]
    assert [row["register_id"] for row in read(result, "missed_sites")] == ["lost"]


def test_swapped_coordinates_are_noticed(result, tmp_path):
    with pytest.raises(VectorError, match="order of its coordinates"):
        compare_with_register(result, read_register(str(table(tmp_path, "lon,lat\n36.13,43.89")), result))


@pytest.mark.parametrize(
    "content",
    [
        "id,lat,lon\nA,36.25,-43.5\n",
        "\ufeffID;Latitude;Longitude\r\nA;36,25;-43,5\r\n;;\r\n",
        "Register of 1998\n\nid\tLon (WGS 84)\tLat (WGS 84)\nA\t43°30'W\t36°15'00\"N",
        'id,lat,lon\n"A, north\nmound","36,25", −43.5',
        "id,lat,lon\nA,٣٦٫٢٥,-٤٣٫٥",
        "id,lat,lon\nA,3.625000E+01,-4.350000E+01\nTotal,36.25,-43.5",
    ],
)
def test_tables_as_people_save_them(tmp_path, content):
    assert read_coordinate_table(table(tmp_path, content), Space.named(CRS)).geometries == [shapely.Point(-43.5, 36.25)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,lat,lon\nA,36,25,43,5", "more cells"),
        ("id,lat,lon\nA,,43.5", "line 2 has no position"),
        ("id,lat,lon\nA,136.2,43.5", "not a latitude"),
        ("id;x;y\nA;400.395;4000000", "thousands"),
        ("id,x,y\nA,4.00E+05,4.00E+06", "in full"),
        ("id,where\nA,Erbil", "no coordinate columns"),
        ("id,lat,lon\nÉ,36.2,43.5".encode("cp1252"), "UTF-8"),
    ],
)
def test_what_is_ambiguous_gets_a_message(tmp_path, content, message):
    with pytest.raises(VectorError, match=message):
        read_coordinate_table(table(tmp_path, content), Space.named(CRS))
