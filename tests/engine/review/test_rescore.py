import numpy as np
import pytest
from scipy.special import expit

from helpers import by_uuid, run
from vestigia.cli.main import main
from vestigia.engine.detector import bundled_detectors
from vestigia.engine.errors import DetectorError, ResultError
from vestigia.engine.review.decisions import Decisions
from vestigia.engine.review.learner import Learner, false_to_review
from vestigia.engine.review.rescore import rescore, undo_rescore


def learner_on(seed, telling):
    rng = np.random.default_rng(seed)
    real = rng.random(400) < 0.5
    features = rng.normal(size=(400, 40)) + telling * real[:, None] * (np.arange(40) < 10)
    confidence = expit(rng.normal(real - 0.5, 1.5))
    return Learner(features, np.zeros(400), confidence, real[:50]), confidence[50:], real[50:]


def test_telling_features_halve_the_false_ones_still_to_be_reviewed():
    learner, confidence, real = learner_on(0, 1.5)
    assert learner.gain().is_real
    assert false_to_review(learner.confidence()[50:], real) < false_to_review(confidence, real) / 2


def test_noise_is_seldom_taken_for_a_gain():
    assert sum(learner_on(seed, 0)[0].gain().is_real for seed in range(40)) <= 2


@pytest.fixture
def reviewed(two_kinds):
    """The user wants the shafts that have a dark hole, and has said so of half of each kind."""
    path, wanted = two_kinds
    for status, is_wanted in (("accepted", True), ("rejected", False)):
        Decisions(path).decide([key for key in wanted if wanted[key] == is_wanted][::2], status, "me", False)
    return path, wanted


def test_learning_rescores_the_pending_keeps_the_original_and_is_undone(reviewed):
    path, wanted = reviewed
    before = by_uuid(path)
    assert "Rescored" in rescore(path, None, bundled_detectors())
    assert "Rescored" in rescore(path, "qanat_points", bundled_detectors())
    run(path.with_suffix(".tif"), path)
    after = by_uuid(path)
    pending = [key for key in wanted if before[key]["status"] == "pending"]
    assert all(after[key]["original_confidence"] == before[key]["confidence"] for key in pending)
    assert np.mean([(after[key]["confidence"] > 0.5) == wanted[key] for key in pending]) > 0.9
    assert all(after[key]["confidence"] == before[key]["confidence"] for key in wanted.keys() - pending)
    undo_rescore(path)
    restored = {key: (row["confidence"], row["original_confidence"]) for key, row in by_uuid(path).items()}
    assert restored == {key: (row["confidence"], None) for key, row in before.items()}


def test_decisions_that_follow_no_pattern_change_nothing(two_kinds, capsys):
    path, wanted = two_kinds
    keys = np.random.default_rng(0).permutation([*wanted]).tolist()
    Decisions(path).decide(keys[:15], "accepted", "me", False)
    Decisions(path).decide(keys[15:30], "rejected", "me", False)
    before = by_uuid(path)
    assert main(["learn", str(path)]) == 0
    assert "nothing was changed" in capsys.readouterr().out and by_uuid(path) == before


def test_bulk_decisions_teach_nothing_and_the_detector_must_be_at_hand(two_kinds):
    path, wanted = two_kinds
    for status, is_wanted in (("accepted", True), ("rejected", False)):
        Decisions(path).decide([key for key in wanted if wanted[key] == is_wanted][:10], status, "me", True)
    with pytest.raises(ResultError, match="0 have been accepted and 0 rejected one by one"):
        rescore(path, None, bundled_detectors())
    with pytest.raises(DetectorError, match="not at hand"):
        rescore(path, None, [])
