from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from earthworks import write_terrain
from vestigia.engine.detector import load_detector
from vestigia.engine.samples.earthworks import generate_heights
from vestigia.engine.session import Session
from vestigia.training.build import build_detector
from vestigia.training.ground import GroundSource
from vestigia.training.recipe import load_recipe
from vestigia.training.relief.land import BACKGROUND, BANK, CLASSES, MOUND, ROAD, UNLABELLED, Land
from vestigia.training.relief.scene import random_land
from vestigia.training.relief.task import ReliefTask, targets

GROUND = tuple(GroundSource("*.tif", 1, (0.8, 1.3), held_out=held_out) for held_out in (False, True))
SMALL = {"epochs": 2, "steps_per_epoch": 20, "batch_size": 2, "scene_px": 96, "mined_patches": 5}
RECIPE = replace(
    load_recipe("relief"),
    ground=GROUND,
    network={"kind": "compact", "widths": [8, 16, 16, 16]},
    validation_scenes=6,
    **SMALL,
)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_terrain(tmp_path_factory.mktemp("ground") / "bare.tif", generate_heights(with_features=False)).parent


@pytest.fixture(scope="module")
def task(data):
    return ReliefTask(RECIPE, data)


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_a_recipe_gives_a_detector_of_regions(data, tmp_path):
    build_detector(RECIPE, data, tmp_path, tmp_path / "out.onnx", lambda line: None)
    detector = load_detector(tmp_path / "out.onnx")
    assert detector.classes == list(CLASSES) and detector.region_calibration.keys() == set(CLASSES[1:])
    planes = Session(detector).run(np.ones((48, 80), np.float32))
    assert planes.shape == (11, 24, 40)
    np.testing.assert_allclose(planes[2:].sum(0), 1, atol=1e-5)


@given(seed=st.integers(0, 10_000))
def test_scenes_are_seeded_and_mounds_are_labelled_where_they_lie(task, seed):
    def make(rng):
        return random_land(task.training, task.training.random_spot(rng), 128, rng)

    land = make(np.random.default_rng(seed))
    np.testing.assert_array_equal(land.heights, make(np.random.default_rng(seed)).heights)
    assert land.doubtful[np.isnan(land.heights)].all()
    for x, y, diameter_m in land.mounds:
        near = np.s_[max(int(y) - 3, 0) : int(y) + 4, max(int(x) - 3, 0) : int(x) + 4]
        assert 5 <= diameter_m <= 40 and (land.classes[near] == MOUND).any()


def test_unlabelled_ground_may_be_a_road_but_not_a_bank(task):
    land = Land(np.zeros((16, 16), np.float32), np.full((16, 16), UNLABELLED, np.uint8), None)

    def loss(answer):
        output = torch.full((1, 11, 8, 8), -20.0)
        output[:, 2 + answer] = 20
        return task.loss(None, output, [torch.from_numpy(targets(land))[None]]).item()

    assert max(loss(ROAD), loss(BACKGROUND)) < 1e-3 and loss(BANK) > 4
