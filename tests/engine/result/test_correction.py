import numpy as np
import pytest

from helpers import assert_same_places, by_uuid, found, read, run, xy_of
from vestigia.engine.errors import ResultError
from vestigia.engine.result.correction import correct, undo_correction
from vestigia.engine.review.decisions import Decisions


def test_a_shift_keeps_decisions_and_holds_for_later_runs(result, scene):
    before, key = found(result), read(result)[0]["uuid"]
    Decisions(result).decide([key], "accepted", "Ada", False)
    correct(result, 1, np.array([[400_100, 3_999_900, 400_180, 3_999_850]]))
    run(scene, result)
    assert_same_places(found(result), before + (80, -50), 1e-3)
    assert by_uuid(result)[key]["status"] == "accepted"
    assert len(read(result, "qanat_lines")) == 2
    assert read(result, "coverage")[0]["geometry"].bounds == pytest.approx((400_080, 3_999_310, 400_880, 3_999_950))


@pytest.mark.parametrize("count", [2, 4])
def test_a_warp_passes_through_its_control_points_and_can_be_undone(result, count):
    before = xy_of(read(result))
    chosen = np.argsort(before[:, 0])[[0, -1, 1, -2]][:count]
    true = before[chosen] + np.array([(30, 5), (50, -20), (20, 10), (45, -10)])[:count]
    correct(result, 1, np.hstack((before[chosen], true)))
    np.testing.assert_allclose(xy_of(read(result))[chosen], true, atol=1e-3, rtol=0)
    undo_correction(result, 1)
    np.testing.assert_allclose(xy_of(read(result)), before, atol=1e-3, rtol=0)


def test_points_that_would_fold_the_map_move_nothing(result):
    before = read(result)
    with pytest.raises(ResultError, match="fold"):
        correct(result, 1, np.array([[400_000, 4e6, 400_100, 4e6], [400_050, 4e6, 400_000, 4e6]]))
    assert read(result) == before
