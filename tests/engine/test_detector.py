import json

import numpy as np
import onnx
import onnxruntime
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vestigia.engine.detector import load_detector
from vestigia.engine.errors import DetectorError
from vestigia.engine.points import decode_points
from vestigia.engine.session import Session

MODEL = load_detector("qanat").path


def test_metadata_is_read_as_onnx_reads_it():
    stored = json.loads(onnx.load(MODEL).metadata_props[0].value)
    assert stored.pop("format") == 1
    assert stored.items() <= vars(load_detector("qanat")).items()


@pytest.mark.parametrize("content", [b"", b"<html>", MODEL.read_bytes()[:50_000]], ids=["empty", "text", "cut"])
def test_a_damaged_model_is_refused(tmp_path, content):
    (tmp_path / "model.onnx").write_bytes(content)
    with pytest.raises(DetectorError, match="not a usable detector"):
        load_detector(tmp_path / "model.onnx")


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "model.onnx").write_bytes(MODEL.read_bytes().replace(b'"format": 1', b'"format": 9'))
    with pytest.raises(DetectorError, match="newer Vestigia"):
        load_detector(tmp_path / "model.onnx")


@pytest.mark.skipif("CUDAExecutionProvider" in onnxruntime.get_available_providers(), reason="CUDA may work here")
def test_without_cuda_the_session_says_why():
    assert Session(load_detector("qanat")).device_note == "CPU, because this onnxruntime is built without CUDA"
    with pytest.raises(DetectorError, match="CUDA is not usable"):
        Session(load_detector("qanat"), "cuda")


@given(st.floats(10, 22), st.floats(10, 22), st.floats(0.7, 1.4))
def test_a_peak_is_decoded_between_cells(x, y, sigma):
    rows, columns = np.mgrid[:32, :32] + 0.5
    heat = 0.8 * np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / (2 * sigma**2))
    points = decode_points(np.stack((heat, np.full_like(heat, 9))), np.ones((64, 64)), 2.0)
    assert len(points) > 0
    np.testing.assert_allclose(points.xy_m - (4 * x, 4 * y), 0, atol=0.01)
    np.testing.assert_allclose(points.score, 0.8, atol=0.01)
    np.testing.assert_allclose(points.diameter_m, 18)
