import json
import subprocess
import sys

import pytest
import shapely

from helpers import assert_same_places, by_uuid, edit, found, read
from vestigia.cli.main import main


@pytest.fixture
def vestigia(capsys):
    def call(*arguments):
        assert main(list(map(str, arguments))) == 0
        return capsys.readouterr().out

    return call


def geojson(path, shapes):
    features = [{"type": "Feature", "properties": {}, "geometry": shape.__geo_interface__} for shape in shapes]
    crs = {"type": "name", "properties": {"name": "EPSG:32638"}}
    path.write_text(json.dumps({"type": "FeatureCollection", "crs": crs, "features": features}))
    return path


def test_detect_and_evaluate(vestigia, scene, sample, output, tmp_path):
    north = geojson(tmp_path / "area.geojson", [shapely.box(400_000, 3_999_680, 400_800, 4_000_000)])
    said = vestigia("detect", scene, "--detector", "qanat", "-o", output, "--area", north, "--device", "cpu")
    assert f"Found {len(sample.qanats[0])} shafts" in said and "CPU, because it was asked for" in said
    assert_same_places(found(output), sample.qanats[0], 3)
    labels = geojson(tmp_path / "labels.geojson", shapely.points(sample.shafts[1:]))
    score = json.loads(vestigia("evaluate", output, labels, "--json", "--plot", tmp_path / "curve.png"))
    assert (score["recall"], score["false"], score["false_per_km2"]) == (1, 1, pytest.approx(1 / 0.256))
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")


def test_to_the_field_and_back(vestigia, result, scene, output, tmp_path):
    vestigia("correct", result, "--point", 400_000, 4e6, 400_010, 4e6)
    assert "2 qanat lines" in vestigia("relink", result)
    vestigia("export", result, "-o", output, "--basemap", scene)
    key = read(output)[0]["uuid"]
    edit(output, key, note="field")
    edit(result, key, note="office")
    assert "1 conflict to settle" in vestigia("merge", result, output)
    vestigia("merge", result, "--prefer", "field")
    assert by_uuid(result)[key]["note"] == "field"
    vestigia("report", result, "-o", tmp_path / "report.html")
    assert "corrected from 1 control point" in (tmp_path / "report.html").read_text("utf-8")


def test_the_demo_says_that_it_is_generated(vestigia, tmp_path):
    assert "generated, not real" in vestigia("demo", tmp_path)
    assert len(read(tmp_path / "demo.gpkg", "qanat_lines")) == 3 and (tmp_path / "demo.png").exists()


@pytest.mark.parametrize(
    "arguments",
    [
        "detect gone.tif --detector qanat -o out.gpkg",
        "detect {scene} --detector tells -o out.gpkg",
        "detect {scene} --detector gone.onnx -o out.gpkg",
        "detect {scene} --detector qanat -o out.gpkg --area {scene}",
        "detect {scene} --detector qanat -o out.gpkg --min-confidence 50",
        "detect {scene} --detector qanat -o out.gpkg --imagery-date 03/04/68",
        "export {scene} -o out.gpkg",
        "report gone.gpkg -o out.html",
        "merge {result} {result}",
        "compare {result} gone.csv",
        "correct {result} --point nan 0 0 0",
    ],
)
def test_an_error_is_one_line_and_writes_nothing(scene, pristine, tmp_path, arguments):
    words = [word.format(scene=scene, result=pristine) for word in arguments.split()]
    done = subprocess.run([sys.executable, "-m", "vestigia", *words], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode != 0 and len(done.stderr.splitlines()) == 1, done.stderr
    assert list(tmp_path.iterdir()) == []
