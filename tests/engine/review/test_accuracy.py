import numpy as np
import pytest
from scipy.stats import binomtest

from helpers import read
from vestigia.engine.review.accuracy import draw_sample, estimate


def judged(*strata):
    """Each stratum is its population and a list of answers."""
    sample, features = [], {}
    for stratum, (population, answers) in enumerate(strata):
        for number, real in enumerate(answers):
            sample.append({"feature_uuid": (stratum, number), "stratum": stratum, "population": population})
            features[stratum, number] = {"status": "accepted" if real else "rejected", "bulk": False}
    return sample, features


def test_one_stratum_gives_wilsons_interval():
    said = estimate(*judged((500, [True] * 41 + [False] * 9)))
    assert (said.low, said.high) == pytest.approx(binomtest(41, 50).proportion_ci(method="wilson"))


def test_the_interval_covers_the_truth():
    rng = np.random.default_rng(0)
    strata = [(200, 5, 0.5), (800, 15, 0.7), (4000, 80, 0.95)]
    truth = sum(population * share for population, _, share in strata) / 5000
    said = [estimate(*judged(*((p, rng.random(n) < share) for p, n, share in strata))) for _ in range(400)]
    assert np.mean([each.precision for each in said]) == pytest.approx(truth, abs=0.005)
    assert np.mean([each.low <= truth <= each.high for each in said]) >= 0.93


def test_bulk_decisions_stay_out():
    sample, features = judged((100, [True, False, True, True]))
    features[0, 2]["bulk"] = features[0, 3]["bulk"] = True
    said = estimate(sample, features)
    assert (said.judged, said.precision) == (2, 0.5)


def test_a_new_sample_replaces_the_last(result):
    draw_sample(result, "qanat_points", 30, seed=1)
    first = {row["feature_uuid"] for row in read(result, "accuracy_sample")}
    draw_sample(result, "qanat_points", 10, seed=2)
    second = read(result, "accuracy_sample")
    assert 10 <= len(second) < len(first)
    populations = {row["stratum"]: row["population"] for row in second}
    assert sum(populations.values()) == len(read(result, where="confidence >= 0.5"))
