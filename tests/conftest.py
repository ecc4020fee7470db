import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings
from osgeo import gdal

from earthworks import generate_heights, run_relief, write_terrain
from helpers import run
from vestigia.engine.sample import generate_sample, write_sample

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
