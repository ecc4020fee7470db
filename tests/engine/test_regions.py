import numpy as np
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, special

from vestigia.engine.points import Points
from vestigia.engine.regions import decode_regions, stitch
from vestigia.engine.relief.centre_lines import centre_line
from vestigia.engine.relief.mounds import outline_mounds

CELLS = 60


def regions_of(probability, block):
    planes = np.stack([probability] * 3)
    pieces = [
        decode_regions(part, np.ones(2 * np.array(part.shape[1:])), [0], (left, top))
        for top in range(0, CELLS, block)
        for left in range(0, CELLS, block)
        for part in [planes[:, top : top + block + 1, left : left + block + 1]]
    ]
    return stitch(pieces, 2, [50])


@given(seed=st.integers(0, 10_000), block=st.sampled_from([4, 12, 20, 30]))
def test_blocks_change_no_region(seed, block):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).standard_normal((CELLS + 1,) * 2), 2)
    probability = special.expit(40 * field)
    whole, pieced = regions_of(probability, CELLS), regions_of(probability, block)
    assert len(whole.shapes) == len(pieced.shapes) > 0
    assert shapely.is_valid(pieced.shapes).all() and shapely.area(pieced.shapes).min() > 45
    assert shapely.hausdorff_distance(whole.shapes, pieced.shapes).max() < 0.3
    np.testing.assert_allclose(whole.score, pieced.score, atol=1e-6)


def test_a_disc_keeps_its_place_and_area_and_a_speck_goes():
    rows, columns = 2 * np.indices((CELLS + 1,) * 2) + 1
    probability = special.expit(20 - np.hypot(columns - 51.3, rows - 70.6))
    probability[5, 5], probability[35, 25] = 1, 0
    (disc,) = regions_of(probability, 20).shapes
    assert disc.hausdorff_distance(shapely.Point(51.3, -70.6).buffer(20)) < 0.3 and not disc.interiors


def test_touching_mounds_are_divided():
    points = Points(np.array([(0.0, 0), (15, 0), (100, 0)]), np.ones(3), np.array([20.0, 14, 10]))
    both = shapely.Point(0, 0).buffer(10) | shapely.Point(15, 0).buffer(7)
    large, small, alone = outline_mounds(points, np.array([both]))
    assert not large.intersects(small) and (large | small).symmetric_difference(both).area < 0.05 * both.area
    assert alone.equals(shapely.buffer(shapely.Point(100, 0), 5))


@given(degrees=st.floats(0, 180), width=st.floats(4, 14))
def test_a_centre_line_follows_a_lattice(degrees, width):
    lattice = shapely.MultiLineString(
        [[(at, 0), (at, 90)] for at in (0, 45, 90)] + [[(0, at), (90, at)] for at in (0, 90)]
    )
    lattice = shapely.affinity.rotate(lattice, degrees)
    line = centre_line(lattice.buffer(width / 2))
    assert line.hausdorff_distance(lattice) < 0.5 * width + 1 and abs(line.length / lattice.length - 1) < 0.06
