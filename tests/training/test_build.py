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
from vestigia.training.loop import Epoch
from vestigia.training.networks.kinds import new_network
from vestigia.training.qanat.scene import random_scene
from vestigia.training.recipe import load_recipe

GROUND = (GroundSource("*.png", 1, (1.0, 3.0)),)
NARROW = {"kind": "compact", "widths": [8, 16, 16, 16]}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ground")
    grey = cv2.GaussianBlur(np.random.default_rng(0).normal(120, 60, (600, 600)), (0, 0), 4)
    cv2.imwrite(str(folder / "fields.png"), grey.astype(np.uint8))
    return folder


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_a_recipe_learns_resumes_and_gives_a_detector(data, tmp_path):
    small = {"epochs": 3, "steps_per_epoch": 30, "batch_size": 4, "scene_px": 96, "mined_patches": 5}
    recipe = replace(load_recipe("qanat"), ground=GROUND, network=NARROW, validation_scenes=40, **small)
    said = []

    def interrupt(news):
        said.append(news)
        if isinstance(news, Epoch):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        build_detector(recipe, data, tmp_path, tmp_path / "out.onnx", interrupt)
    assert not (tmp_path / "out.onnx").exists()
    build_detector(recipe, data, tmp_path, tmp_path / "out.onnx", said.append)
    assert said[2].endswith("after epoch 1")
    losses = [news.loss for news in said if isinstance(news, Epoch)]
    assert len(losses) == 3 and losses[-1] < losses[0]
    detector = load_detector(tmp_path / "out.onnx")
    assert detector.action == "Detect qanat shafts" and len(detector.line_calibration) == 2
    assert Session(detector).run(np.ones((48, 80), np.float32)).shape == (2, 24, 40)


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
@pytest.mark.parametrize("name", ["beacon", "mining"])
def test_the_other_simulations_give_their_detectors(data, tmp_path, name):
    recipe = load_recipe(name)
    small = {"epochs": 1, "steps_per_epoch": 6, "batch_size": 4, "mined_patches": 5, "validation_scenes": 8}
    build_detector(replace(recipe, ground=GROUND, **small), data, tmp_path, tmp_path / "out.onnx", print)
    built, bundled = load_detector(tmp_path / "out.onnx"), load_detector(name)
    assert np.shape(built.calibration) == np.shape(bundled.calibration)
    assert replace(built, path=bundled.path, sha256=bundled.sha256, calibration=bundled.calibration) == bundled


@pytest.mark.parametrize("name", ["qanat", "beacon"])
def test_nothing_beyond_the_halo_reaches_a_block(name):
    torch.manual_seed(0)
    recipe = load_recipe(name)
    network = new_network(recipe.detector, recipe.network).eval()
    halo, step = network.halo_px, network.alignment_px
    image = torch.rand(1, 1, 2 * halo + 5 * step, 4 * step, requires_grad=True)
    start, output = halo + 2 * step, network(image)
    if name == "beacon":
        gives_boxes = output[0, 2] <= network.last_level
        output[0, 3:, gives_boxes & ((output[0, 1] - start - step / 2).abs() < step / 2)].sum().backward()
    else:
        output[..., start // 2 : (start + step) // 2, :].sum().backward()
    rows = image.grad[0, 0].abs().sum(1).nonzero()
    assert start - halo <= rows.min() < start and start + step < rows.max() < start + step + halo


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
    assert all(
        "/train/" in source.files
        for name in ("qanat", "relief", "beacon", "mining")
        for source in load_recipe(name).ground
    )


def test_missing_ground_is_named(tmp_path):
    with pytest.raises(TrainingError, match="No imagery matches"):
        load_ground(GROUND, tmp_path)
