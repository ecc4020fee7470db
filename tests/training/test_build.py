from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from vestigia.engine.detector import load_detector
from vestigia.engine.errors import TrainingError
from vestigia.engine.points import decode_points
from vestigia.engine.session import Session
from vestigia.training.build import build_detector
from vestigia.training.ground import GroundSource, load_ground
from vestigia.training.heat import heat_targets
from vestigia.training.network import HALO_PX, LocalContrast, Network
from vestigia.training.qanat.scene import random_scene
from vestigia.training.recipe import load_recipe

GROUND = (GroundSource("*.png", 1, (1.0, 3.0)),)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ground")
    grey = cv2.GaussianBlur(np.random.default_rng(0).normal(120, 60, (600, 600)), (0, 0), 4)
    cv2.imwrite(str(folder / "fields.png"), grey.astype(np.uint8))
    return folder


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_a_recipe_learns_resumes_and_gives_a_detector(data, tmp_path):
    small = {"epochs": 3, "steps_per_epoch": 30, "batch_size": 4, "scene_px": 96, "mined_patches": 5}
    recipe = replace(load_recipe("qanat"), ground=GROUND, widths=(8, 16, 16, 16), validation_scenes=40, **small)
    said = []

    def interrupt(line):
        said.append(line)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        build_detector(recipe, data, tmp_path, tmp_path / "out.onnx", interrupt)
    assert not (tmp_path / "out.onnx").exists()
    build_detector(recipe, data, tmp_path, tmp_path / "out.onnx", said.append)
    assert said[1].endswith("after epoch 1")
    losses = [float(line.split("loss ")[1].split(",")[0]) for line in said if line.startswith("Epoch")]
    assert len(losses) == 3 and losses[-1] < losses[0]
    detector = load_detector(tmp_path / "out.onnx")
    assert detector.action == "Detect qanat shafts" and len(detector.line_calibration) == 2
    assert Session(detector).run(np.ones((48, 80), np.float32)).shape == (2, 24, 40)


def test_nothing_beyond_the_halo_reaches_a_block():
    torch.manual_seed(0)
    image = torch.rand(1, 1, 2 * HALO_PX + 80, 2 * HALO_PX + 80, dtype=torch.float32, requires_grad=True)
    start = HALO_PX + 32
    output = Network(LocalContrast(), load_recipe("qanat").widths).eval()(image)
    output[..., start // 2 : start // 2 + 8, start // 2 : start // 2 + 8].sum().backward()
    rows = image.grad[0, 0].abs().sum(1).nonzero()
    assert start - HALO_PX <= rows.min() < start and start + 16 < rows.max() < start + 16 + HALO_PX


@pytest.fixture(scope="module")
def ground(data):
    return load_ground(GROUND, data)[0]


@given(seed=st.integers(0, 10_000))
def test_scenes_are_seeded_and_their_targets_decode_to_their_shafts(ground, seed):
    def make(rng):
        return random_scene(ground.patch(ground.random_spot(rng), 96, 2.0, rng), 2.0, rng)

    scene = make(np.random.default_rng(seed))
    np.testing.assert_array_equal(scene.image, make(np.random.default_rng(seed)).image)
    heat, _, log_diameter = heat_targets(96, scene.xy_m / 2, scene.diameter_m / 2, scene.visible)
    peaks = decode_points(np.stack((heat, np.exp(log_diameter))), np.ones((96, 96)), 2.0)
    assert bool(len(peaks)) == bool(len(scene.xy_m))
    offsets_m = [np.linalg.norm(scene.xy_m - xy, axis=1).min() for xy in peaks.xy_m]
    assert not offsets_m or (max(offsets_m) < 6 and min(offsets_m) < 2)


def test_no_bundled_recipe_trains_on_test_data():
    assert all("/train/" in source.files for name in ("qanat", "relief") for source in load_recipe(name).ground)


def test_missing_ground_is_named(tmp_path):
    with pytest.raises(TrainingError, match="No imagery matches"):
        load_ground(GROUND, tmp_path)
