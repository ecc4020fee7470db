"""The bundled relief detector on real terrain. Its card has the exact figures."""

import pytest

from vestigia.benchmarks import terrain
from vestigia.engine.detector import load_detector


@pytest.mark.parametrize("alteration", terrain.ALTERATIONS)
def test_every_marked_mound_is_found(real_data, alteration):
    assert terrain.cemetery(real_data, load_detector("relief"), terrain.ALTERATIONS[alteration]).found == 10


def test_farmland_stays_nearly_empty(real_data):
    alarms = terrain.alarms(real_data, terrain.FARMLAND, load_detector("relief"))
    assert alarms.mounds <= 7 and alarms.field_share <= 0.005


def test_real_banks_are_found(real_data):
    assert terrain.alarms(real_data, terrain.BANKED, load_detector("relief")).bank_m2 > 2000
