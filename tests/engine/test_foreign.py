import json

import numpy as np
import onnx
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from onnx import helper
from onnx.external_data_helper import set_external_data

from foreign_models import segmenter, yolo
from helpers import assert_same_places, read, xy_of
from landmarks import run_with, write_raster
from vestigia.cli.main import main
from vestigia.engine.deepness import LAYOUTS
from vestigia.engine.detector import load_detector
from vestigia.engine.errors import DetectorError, IncompleteModelError
from vestigia.engine.samples.qanats import CORNER

SQUARES_PX = np.array([(20 + 23 * n, 30 + 17 * (n % 7)) for n in range(12)])
SEGMENTER = {"model_type": "Segmentor", "resolution": 50, "class_names": {"0": "_background", "1": "Wall"}}


@pytest.fixture
def squares(tmp_path):
    grey = np.full((200, 330), 60, np.uint8)
    for x, y in SQUARES_PX:
        grey[y - 4 : y + 4, x - 4 : x + 4] = 230
    return write_raster(tmp_path / "squares.tif", grey, 0.5)


@pytest.mark.parametrize(
    ("planes", "shrink", "white", "block_px"), [(2, 0, 255, 1792), (1, 0, 2047, 100), (2, 9, 1.0, 1792)]
)
def test_a_segmenter_gives_whole_polygons_at_any_bit_depth(tmp_path, output, planes, shrink, white, block_px):
    grey = np.full((3, 200, 330), 0.2)
    grey[:, 40:160, 30:300] = 0.9
    raster = write_raster(tmp_path / "a.tif", (white * grey).astype({255: "u1", 2047: "u2", 1: "f4"}[white]), 0.5)
    run_with(segmenter(tmp_path / "Dry walls.onnx", planes, shrink, **SEGMENTER), raster, output, block_px=block_px)
    (wall,) = read(output, "dry_walls_polygons")
    expected = shapely.box(CORNER[0] + 15, CORNER[1] - 80, CORNER[0] + 150, CORNER[1] - 20)
    assert wall["class"] == "wall" and wall["geometry"].symmetric_difference(expected).area < 0.005 * expected.area


@pytest.mark.parametrize("layout", LAYOUTS)
def test_yolo_boxes_come_out_once_and_in_place(squares, tmp_path, output, layout):
    model = yolo(
        tmp_path / "kilns.onnx", layout, det_type=layout, resolution=50, names="{0: 'kiln'}", det_iou_thresh=0.3
    )
    run_with(model, squares, output, block_px=100)
    assert_same_places(xy_of(read(output, "kilns_points")), CORNER + SQUARES_PX * (0.5, -0.5), 0.01)
    assert {(row["class"], round(row["area_m2"])) for row in read(output, "kilns_polygons")} == {("kiln", 16)}


def test_the_model_s_threshold_and_standardisation_are_heeded(squares, tmp_path, output):
    model = segmenter(tmp_path / "a.onnx", **SEGMENTER, standardization_mean=[0.4] * 3, standardization_std=[1] * 3)
    assert "Found 0 walls" in run_with(model, squares, output).found
    model = yolo(tmp_path / "b.onnx", det_type="YOLO_v9", resolution=50, names="['kiln']", det_conf=0.9999)
    assert "Found 0 kilns" in run_with(model, squares, output).found


def test_what_the_metadata_lacks_is_asked_for_once(squares, tmp_path, output, capsys):
    model = yolo(tmp_path / "best.onnx", names="{0: 'kiln'}", task="detect")
    with pytest.raises(IncompleteModelError, match="best does not say its resolution") as error:
        load_detector(model)
    assert error.value.missing == ["resolution"]
    assert main(["adopt", str(model), "-o", str(tmp_path / "kilns.onnx"), "--resolution", "0.5"]) == 0
    onnx.checker.check_model(tmp_path / "kilns.onnx")
    assert "Found 12 kilns" in run_with(tmp_path / "kilns.onnx", squares, output).found


def outside(tensor):
    set_external_data(tensor, "secret.bin")
    tensor.ClearField("raw_data")
    return tensor


@pytest.mark.parametrize("where", ["initializer", "constant", "branch", "operator"])
def test_a_model_that_could_name_a_file_is_refused(tmp_path, where):
    model = onnx.load(segmenter(tmp_path / "a.onnx", **SEGMENTER))
    graph = model.graph
    if where == "operator":
        graph.node.append(
            helper.make_node("EPContext", [], ["x"], domain="com.microsoft", ep_cache_context="secret.bin")
        )
    else:
        constant = helper.make_node("Constant", [], ["kernel"], value=(tensor := outside(graph.initializer.pop(0))))
        branch = helper.make_graph([constant], "branch", [], [])
        graph.initializer.extend([tensor] * (where == "initializer"))
        graph.node.extend(
            {"constant": [constant], "branch": [helper.make_node("If", [], [], then_branch=branch)]}.get(where, [])
        )
    (tmp_path / "a.onnx").write_bytes(model.SerializeToString())
    with pytest.raises(DetectorError, match="another file|beyond standard"):
        load_detector(tmp_path / "a.onnx")


def test_class_names_are_parsed_and_never_run(tmp_path):
    marker = tmp_path / "ran"
    with pytest.raises(DetectorError):
        load_detector(
            yolo(tmp_path / "a.onnx", det_type="YOLO_v9", resolution=50, names=f"open({json.dumps(str(marker))}, 'w')")
        )
    assert not marker.exists()


@given(st.integers(0, 10_000))
def test_a_damaged_model_loads_or_gets_a_message(tmp_path_factory, seed):
    path, rng = tmp_path_factory.mktemp("model") / "a.onnx", np.random.default_rng(seed)
    model = np.frombuffer(segmenter(path, **SEGMENTER).read_bytes(), np.uint8).copy()
    model[rng.integers(len(model), size=3)] = rng.integers(256, size=3)
    path.write_bytes(model.tobytes())
    try:
        assert load_detector(path).resolution_m > 0
    except DetectorError as error:
        assert str(error).endswith(".") and "; " in str(error)
