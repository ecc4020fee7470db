"""The bundled qanat detector on real imagery. Its card has the exact figures."""

import pytest

from vestigia.benchmarks.real_imagery import ALTERATIONS, EMPTY, LABELLED, score
from vestigia.engine.detector import load_detector


@pytest.mark.parametrize(("name", "f1"), [("CORONA", 0.85), ("OrbView-3", 0.92)])
def test_real_shafts_are_found(real_data, name, f1):
    assert score(LABELLED[name], real_data, load_detector("qanat")).f1 >= f1


@pytest.mark.parametrize(("name", "most"), [("CORONA ground", 30), ("Desert", 3), ("Towns", 1)])
def test_empty_ground_stays_nearly_empty(real_data, name, most):
    assert score(EMPTY[name], real_data, load_detector("qanat")).false <= most


@pytest.mark.parametrize("alteration", ALTERATIONS)
def test_altered_imagery(real_data, alteration):
    assert score(LABELLED["OrbView-3"], real_data, load_detector("qanat"), ALTERATIONS[alteration]).f1 >= 0.92
