import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from osgeo import gdal
from scipy.spatial import KDTree

from earthworks import run_relief, write_terrain
from helpers import by_uuid, run, xy_of
from landmarks import run_with, write_flight, write_raster
from vestigia.engine.samples.earthworks import generate_heights
from vestigia.engine.samples.landmarks import draw_towers, draw_works
from vestigia.engine.samples.qanats import CORNER, generate_sample, write_sample

gdal.UseExceptions()
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def sample():
    return generate_sample(400, 320)


@pytest.fixture(scope="session")
def scene(sample, tmp_path_factory):
    path = tmp_path_factory.mktemp("scene") / "scene.tif"
    write_sample(sample, path)
    return path


@pytest.fixture(scope="session")
def pristine(scene):
    """A result that no test changes."""
    return run(scene, scene.with_name("pristine.gpkg"), imagery_date="1968-02", position_error_m=30).output


@pytest.fixture
def result(pristine, tmp_path):
    return shutil.copy(pristine, tmp_path / "result.gpkg")


@pytest.fixture
def output(tmp_path):
    return tmp_path / "output.gpkg"


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("VESTIGIA_DATA") or Path(__file__).resolve().parents[2] / "shared" / "data")
    if not folder.is_dir():
        pytest.skip("no real data; set VESTIGIA_DATA")
    return folder


@pytest.fixture(scope="session")
def heights():
    return generate_heights()


@pytest.fixture(scope="session")
def terrain(heights, tmp_path_factory):
    return write_terrain(tmp_path_factory.mktemp("terrain") / "terrain.tif", heights)


@pytest.fixture(scope="session")
def pristine_relief(terrain):
    return run_relief(terrain, terrain.with_name("pristine.gpkg")).output


@pytest.fixture
def relief(pristine_relief, tmp_path):
    return shutil.copy(pristine_relief, tmp_path / "relief.gpkg")


@pytest.fixture(scope="session")
def towers(tmp_path_factory):
    return write_raster(tmp_path_factory.mktemp("towers") / "towers.tif", draw_towers(), 0.5)


@pytest.fixture(scope="session")
def pristine_beacons(towers):
    return run_with("beacon", towers, towers.with_name("pristine.gpkg")).output


@pytest.fixture
def beacons(pristine_beacons, tmp_path):
    return shutil.copy(pristine_beacons, tmp_path / "beacons.gpkg")


@pytest.fixture(scope="session")
def works():
    return draw_works()


@pytest.fixture(scope="session")
def orthomosaic(works, tmp_path_factory):
    return write_raster(tmp_path_factory.mktemp("works") / "works.tif", works, 0.25)


@pytest.fixture
def flight(works, tmp_path):
    return write_flight(tmp_path / "flight", works)


@pytest.fixture(scope="session")
def two_kinds_scene(tmp_path_factory):
    """Four qanats. The holes of the second and fourth are filled with bright soil."""
    sample = generate_sample(400, 640, seed=3)
    filled = np.concatenate(sample.qanats[1::2])
    rows, columns = np.indices(sample.grey.shape) + 0.5
    distance_px = KDTree((filled - CORNER) / (2, -2)).query(np.dstack((columns, rows)), distance_upper_bound=9)[0]
    grey = sample.grey + 75 * np.exp(-((distance_px / 2.2) ** 2))
    raster = write_raster(tmp_path_factory.mktemp("kinds") / "kinds.tif", grey.clip(1, 255).astype(np.uint8), 2)
    path = run(raster, raster.with_suffix(".gpkg")).output
    return path, {key: KDTree(filled).query(xy_of([row])[0])[0] > 9 for key, row in by_uuid(path).items()}


@pytest.fixture
def two_kinds(two_kinds_scene, tmp_path):
    """A result, and for each of its shafts whether it has a hole."""
    path, has_hole = two_kinds_scene
    shutil.copy(path.with_suffix(".tif"), tmp_path)
    return Path(shutil.copy(path, tmp_path)), has_hole
