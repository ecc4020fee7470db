"""The GPU's path. All but the last test run it on the CPU provider; that one needs a GPU."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import assert_same_places, read, xy_of
from landmarks import run_with
from vestigia.engine import session as sessions
from vestigia.engine.accelerator import Accelerator, OutOfMemoryError
from vestigia.engine.blocks import BlockJob, extent
from vestigia.engine.decode import Wishes
from vestigia.engine.detector import load_detector
from vestigia.engine.onnx_file import in_half_precision
from vestigia.engine.runtime import CPU, Provider, open_model
from vestigia.engine.session import Session, prepare
from vestigia.engine.source import Source

SCENES = {"qanat": "scene", "relief": "terrain", "beacon": "towers", "mining": "orthomosaic"}
QANAT = load_detector("qanat")
has_gpu = Session(QANAT).is_on_gpu


def with_memory(megabytes):
    """A session whose arena really runs out."""
    memory = onnxruntime.OrtMemoryInfo(
        "Cpu", onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
    )
    onnxruntime.create_and_register_allocator(memory, onnxruntime.OrtArenaCfg(megabytes << 20, 1, -1, -1))
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.use_env_allocators", "1")
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(QANAT.model(), options, [CPU.name])


def assert_same_result(path, expected, detector, slack):
    layer = f"{detector}_{'polygons' if detector == 'mining' else 'points'}"
    own, wanted = (read(each, layer, "confidence >= 0.5") for each in (path, expected))
    assert_same_places(*(xy_of([{"geometry": r["geometry"].centroid} for r in rows]) for rows in (own, wanted)), 0.1)
    assert sorted(r["confidence"] for r in own) == pytest.approx(sorted(r["confidence"] for r in wanted), abs=slack)


@pytest.fixture(scope="module")
def images(sample):
    return [prepare(np.roll(sample.grey, 9 * n, 1).astype(np.float32), QANAT) for n in range(16)]


def test_each_thread_gets_its_own_answers_from_shared_batches(images):
    accelerator, plain = Accelerator(open_model(QANAT.model(), CPU), None), Session(QANAT, "cpu")
    jobs = [[image[:, : 160 + 160 * (n % 2)]] for n, image in enumerate(images)]
    with ThreadPoolExecutor(8) as pool:
        for (image,), (output,) in zip(jobs, pool.map(accelerator.run, jobs), strict=True):
            np.testing.assert_allclose(output, plain.run(image), atol=1e-4)


def test_out_of_memory_shrinks_the_batch_and_goes_on(images):
    accelerator = Accelerator(with_memory(40), None)
    np.testing.assert_allclose(accelerator.run(images)[-1], Session(QANAT, "cpu").run(images[-1]), atol=1e-4)
    assert 0 < accelerator.batch_px < 16 * images[0].size
    with pytest.raises(OutOfMemoryError):
        accelerator.run([np.ones((1, 2048, 2048), np.float32)])


@pytest.mark.parametrize("detector", SCENES)
def test_half_precision_changes_scores_a_little(request, detector):
    loaded = load_detector(detector)
    source = Source([str(request.getfixturevalue(SCENES[detector]))], reads=loaded.reads)
    side = loaded.window_px or 256
    image = source.read(extent(source, loaded), loaded.resolution_m)[64 : 64 + side, 128 : 128 + side]
    full, half = (
        open_model(model, CPU).run(None, {"image": prepare(image, loaded)[None]})[0][0]
        for model in (loaded.model(), in_half_precision(loaded.model()))
    )
    assert 0 < np.abs(full - half)[{"beacon": 4, "mining": ...}.get(detector, 0)].max() < 0.02


def test_half_precision_is_dropped_if_its_scores_differ(images):
    other = load_detector("qanat").model().replace(b"Relu", b"Tanh", 1)
    accelerator = Accelerator(open_model(QANAT.model(), CPU), None, open_model(other, CPU), np.s_[:1])
    for image in images[:5]:
        np.testing.assert_allclose(accelerator.run([image])[0], Session(QANAT, "cpu").run(image), atol=1e-4)
    assert not accelerator.is_half


@given(st.integers(16, 420))
def test_on_a_gpu_all_blocks_have_one_shape_and_enough_context(scene, block_px):
    job = BlockJob(Source([str(scene)]), QANAT, Wishes(), block_px)
    windows = extent(job.source, QANAT).blocks(block_px, 16)[::7]
    assert len({job._context(window, True).shape for window in windows}) == 1
    assert all(job._context(window).within(job._context(window, True)) == job._context(window) for window in windows)


@pytest.mark.filterwarnings("ignore:Duplicate provider")
@pytest.mark.parametrize("detector", SCENES)
def test_a_whole_run_by_the_accelerators_path(request, monkeypatch, tmp_path, output, detector):
    source = request.getfixturevalue(SCENES[detector])
    expected = run_with(detector, source, tmp_path / "cpu.gpkg", device="cpu").output
    monkeypatch.setattr(sessions, "offered_accelerators", lambda: [Provider("stand_in", "stand-in", CPU.name)])
    assert run_with(detector, source, output, block_px=128).device_note == "GPU (stand-in)"
    assert_same_result(output, expected, detector, 2e-4)


@pytest.mark.skipif(not has_gpu, reason="no GPU")
@pytest.mark.parametrize("detector", SCENES)
def test_a_gpu_finds_what_the_cpu_finds(request, tmp_path, output, detector):
    source = request.getfixturevalue(SCENES[detector])
    assert run_with(detector, source, output, block_px=128).device_note.startswith("GPU")
    assert_same_result(output, run_with(detector, source, tmp_path / "cpu.gpkg", device="cpu").output, detector, 0.01)
