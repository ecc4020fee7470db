import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from vestigia.engine.evaluate import compare
from vestigia.engine.geo import Space, wgs84
from vestigia.engine.labels.marks import REAL, UNSURE, Marks
from vestigia.engine.matching import match
from vestigia.engine.metrics import Case
from vestigia.engine.samples.qanats import CRS
from vestigia.engine.vectors import Shapes


@given(st.integers(0, 30), st.integers(0, 30), st.integers(0, 1000))
def test_matching_makes_as_many_pairs_as_possible(found, labels, seed):
    rng = np.random.default_rng(seed)
    found, labels = rng.uniform(0, 60, (found, 2)), rng.uniform(0, 60, (labels, 2))
    near = cdist(found, labels) <= 12
    chosen = match(found, labels, 12)
    paired = np.flatnonzero(chosen >= 0)
    assert near[paired, chosen[paired]].all()
    assert len(set(chosen[paired])) == len(paired) == near[linear_sum_assignment(near, maximize=True)].sum()


def test_doubles_are_false_and_ignored_labels_count_neither_way():
    found = np.array([(0, 0), (1, 0), (100, 0), (300, 0)])
    labels = np.array([(0, 0), (100, 0), (200, 0), (300, 0)])
    labelled = Marks.of(shapely.points(labels), "", [REAL, UNSURE, REAL, REAL])
    case = Case(Marks.of(shapely.points(found), "", [0.9, 0.9, 0.9, 0.3]), labelled, shapely.box(-9, -9, 1991, 991))
    score = case.score(0.5, 12)
    assert (score.found, score.false, score.missed) == (1, 1, 2)
    assert (score.precision, score.recall, score.f1, score.false_per_km2) == pytest.approx((1 / 2, 1 / 3, 0.4, 0.5))


def test_labels_may_be_in_another_crs_and_reach_beyond_the_search(pristine, sample):
    xy = Space.named(CRS).to(wgs84(), np.concatenate((sample.shafts[2:], sample.shafts[:5] + 5000)))
    score = compare(pristine, Shapes("labels", wgs84(), shapely.points(xy), [{}] * len(xy))).score(0.5, 6)
    assert (score.found, score.false, score.missed) == (len(sample.shafts) - 2, 2, 0)
