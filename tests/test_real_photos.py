"""The bundled beacon and mining detectors on real ground that they never saw. Their cards have the exact figures."""

from collections import Counter

from vestigia.benchmarks import beacon_accuracy, mining_accuracy, real_imagery
from vestigia.engine.detector import bundled_detectors, load_detector
from vestigia.engine.session import Session


def test_the_bundled_models_fit_in_20_mb():
    detectors = bundled_detectors()
    assert [detector.name for detector in detectors] == ["qanat", "relief", "beacon", "mining"]
    assert sum(detector.path.stat().st_size for detector in detectors) < 20e6


def test_simulated_towers_are_found(real_data):
    assert beacon_accuracy.simulated(real_data, load_detector("beacon"), 1)["ap50"] >= 0.9


def test_the_desert_has_few_false_towers(real_data):
    assert real_imagery.score(real_imagery.EMPTY["Desert"], real_data, load_detector("beacon")).false_per_km2 <= 1


def test_simulated_works_are_told_apart(real_data):
    assert mining_accuracy.simulated(real_data, Session(load_detector("mining")))["accuracy"] >= 0.95


def test_real_ground_is_seldom_called_a_mine_or_a_channel(real_data):
    session = Session(load_detector("mining"))
    counts = sum(
        (mining_accuracy.real_windows(real_data, session, *each) for each in mining_accuracy.MOSAICS.values()),
        Counter(),
    )
    assert counts["mine"] + counts["channel"] <= 0.02 * counts.total() and counts["crossroads"] <= 0.05 * counts.total()
