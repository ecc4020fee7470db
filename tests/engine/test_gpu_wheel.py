"""The real onnxruntime-gpu on a computer without CUDA. .ci/run fetches it."""

import os
import subprocess
import sys

import pytest

from helpers import assert_same_places, found, read

pytestmark = pytest.mark.skipif("VESTIGIA_GPU_WHEEL" not in os.environ, reason="set VESTIGIA_GPU_WHEEL to its folder")


def detect_with(folder, *words):
    environment = os.environ | {
        "PYTHONPATH": f"{folder}{os.pathsep}{os.environ['PYTHONPATH']}",
        "CUDA_VISIBLE_DEVICES": "",
    }
    command = [sys.executable, "-P", "-m", "vestigia", "detect", "--detector", "qanat", *map(str, words)]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def test_it_runs_on_the_cpu_and_says_why(scene, sample, output):
    done = detect_with(os.environ["VESTIGIA_GPU_WHEEL"], scene, "-o", output)
    assert done.stdout.startswith("Found") and "Ran on the CPU, because CUDA failed to start" in done.stdout
    assert done.stderr == "" and read(output, "runs")[0]["device"] == "cpu"
    assert_same_places(found(output), sample.shafts, 3)


def test_asking_for_cuda_is_refused(scene, output):
    done = detect_with(os.environ["VESTIGIA_GPU_WHEEL"], scene, "-o", output, "--device", "cuda")
    assert done.returncode == 1 and done.stderr.startswith("CUDA is not usable") and done.stderr.count("\n") == 1
    assert not output.exists()


def test_a_wheel_that_cannot_be_imported(scene, output, tmp_path):
    """As with a build for another CUDA: one of its libraries does not load."""
    whole = os.path.join(os.environ["VESTIGIA_GPU_WHEEL"], "onnxruntime")  # noqa: PTH118
    subprocess.run(["cp", "-rs", whole, tmp_path], check=True)
    (library,) = tmp_path.glob("onnxruntime/capi/onnxruntime_pybind11_state*")
    library.unlink()
    library.write_bytes(b"")
    done = detect_with(tmp_path, scene, "-o", output)
    assert done.stderr.startswith("onnxruntime does not load") and "install its CPU build" in done.stderr
