import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from vestigia.engine.confidence import confidence
from vestigia.engine.detector import load_detector
from vestigia.engine.linking import link
from vestigia.engine.points import Points


def row(start, heading_degrees, count, spacing_m=25):
    step = spacing_m * np.array((np.cos(np.radians(heading_degrees)), np.sin(np.radians(heading_degrees))))
    return start + np.arange(count)[:, None] * step


def points(*rows, score=0.8):
    xy = np.concatenate(rows).astype(float)
    return Points(xy, np.full(len(xy), score), np.full(len(xy), 16.0))


def lines(shafts):
    return sorted(min(chain.shafts, chain.shafts[::-1]) for chain in link(shafts))


@given(st.floats(0, 360), st.integers(0, 3), st.integers(0, 1000))
def test_a_line_is_followed_across_lost_shafts(heading, lost, seed):
    xy = np.delete(row((0, 0), heading, 20), range(8, 8 + lost), 0)
    xy += np.random.default_rng(seed).normal(0, 1, xy.shape)
    assert lines(points(xy)) == [list(range(20 - lost))]


@given(st.floats(18, 80), st.floats(0, 25))
def test_parallel_lines_stay_apart(apart_m, stagger_m):
    shafts = points(row((0, 0), 0, 15), row((stagger_m, apart_m), 0, 15))
    assert lines(shafts) == [list(range(15)), list(range(15, 30))]


@given(st.floats(35, 145))
def test_crossing_lines_stay_apart(heading):
    crossing = row((0, 0), heading, 14)
    crossing += (187.5, 0) - crossing.mean(axis=0)
    assert lines(points(row((0, 0), 0, 16), crossing)) == [list(range(16)), list(range(16, 30))]


def test_small_shafts_far_apart_are_linked():
    assert lines(points(row((0, 0), 20, 8, spacing_m=110))) == [list(range(8))]


def test_a_branch_names_the_shaft_it_joins():
    chains = link(points(row((0, 0), 0, 15), row((175, 0), 45, 9)[1:]))
    assert sorted((sorted(chain.shafts), chain.junction) for chain in chains) == [
        (list(range(15)), None),
        (list(range(15, 23)), 7),
    ]


@given(st.integers(0, 200), st.integers(0, 1000))
def test_no_shaft_is_on_two_lines(count, seed):
    linked = [s for line in lines(points(np.random.default_rng(seed).uniform(0, 400, (count, 2)))) for s in line]
    assert len(linked) == len(set(linked))


def test_a_faint_shaft_in_a_line_rises_and_a_lone_blob_falls():
    shafts = points(row((0, 0), 0, 11), [(3000, 3000)])
    shafts.score[5], shafts.score[11] = 0.25, 0.65
    said = confidence(shafts, load_detector("qanat"))
    assert said[5] > 0.5 > said[11]
