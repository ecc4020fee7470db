"""The zip, the wheel and a git install, each as a newcomer gets it. .ci/run builds the bare QGIS."""

import configparser
import json
import os
import shutil
import subprocess
import sys
import tomllib
import zipfile

import pytest
import yaml

from helpers import assert_same_places, found
from vestigia.cli.main import main
from vestigia.engine.resources import ROOT, version

BARE = os.environ.get("VESTIGIA_BARE_QGIS")
needs_bare_qgis = pytest.mark.skipif(not BARE, reason="set VESTIGIA_BARE_QGIS; see .ci/oldest-qgis")
REQUIRED = "name description version qgisMinimumVersion author email about tracker repository homepage"


def in_bare_qgis(folder, *words, fails=False, **variables):
    """Without the checkout on the path."""
    outer = {name: value for name, value in os.environ.items() if sys.prefix not in value or name == "PATH"}
    unlinked = 'cd "$0" && PYTHONPATH=$(tr : "\\n" <<<"$PYTHONPATH" | grep -v checkouts | paste -sd:) exec "$@"'
    command = [ROOT / "run", "exec", "bash", "-c", unlinked, folder, *words]
    done = subprocess.run(command, env=outer | {"VESTIGIA_PREFIX": BARE} | variables, capture_output=True, text=True)
    assert bool(done.returncode) == fails, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    path = tmp_path_factory.mktemp("zip") / "vestigia.zip"
    assert main(["package", "-o", str(path)]) == 0
    return path


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    shutil.copytree(ROOT, folder / "source", ignore=shutil.ignore_patterns(".*", "build", "*.egg-info"))
    subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "./source"], cwd=folder, check=True)
    return next(folder.glob("*.whl"))


def test_the_zip_meets_the_repositorys_rules(package):
    with zipfile.ZipFile(package) as archive:
        names, metadata = archive.namelist(), configparser.ConfigParser()
        metadata.read_string(archive.read("vestigia/metadata.txt").decode())
    assert package.stat().st_size < 25_000_000 and all(metadata["general"][key] for key in REQUIRED.split())
    assert all(name.startswith("vestigia/") and "/." not in name and "__pycache__" not in name for name in names)
    assert {"vestigia/LICENSE", "vestigia/training/recipes/points.toml"} <= set(names)
    assert sum(name.endswith(".onnx") for name in names) == 4


def test_the_repositorys_scanners_find_nothing(package, tmp_path):
    shutil.unpack_archive(package, tmp_path)
    (tmp_path / "vestigia/bait.py").write_text("password = 'hunter2'\n")
    how = {"cwd": tmp_path, "capture_output": True, "text": True}
    flaws = json.loads(subprocess.run(["bandit", "-q", "-r", "-f", "json", "vestigia"], **how).stdout)["results"]
    secrets = json.loads(subprocess.run(["detect-secrets", "scan", "--all-files", "vestigia"], **how).stdout)["results"]
    assert [f"{flaw['filename']}:{flaw['line_number']}" for flaw in flaws] == ["vestigia/bait.py:1"]
    assert [*secrets] == ["vestigia/bait.py"]


def test_someone_elses_zip_is_not_overwritten(tmp_path):
    zipfile.ZipFile(tmp_path / "photos.zip", "w").close()
    assert main(["package", "-o", str(tmp_path / "photos.zip")]) == 1


def test_one_version_everywhere():
    project, citation = (
        parse((ROOT / name).read_text())
        for parse, name in ((tomllib.loads, "pyproject.toml"), (yaml.safe_load, "CITATION.cff"))
    )
    assert project["project"]["version"] == citation["version"] == version()


@needs_bare_qgis
def test_from_the_zip_to_shafts_in_a_qgis_without_onnxruntime(package, scene, sample, tmp_path, output):
    shutil.unpack_archive(package, tmp_path / "profiles/default/python/plugins")

    def qgis_process(*words, fails=False):
        variables = {"QGIS_CUSTOM_CONFIG_PATH": str(tmp_path), "QT_QPA_PLATFORM": "offscreen"}
        return in_bare_qgis(tmp_path, "qgis_process", *words, fails=fails, **variables)

    detect = ("run", "vestigia:detect_qanat", "--", f"INPUT={scene}", f"OUTPUT={output}")
    qgis_process("plugins", "enable", "vestigia")
    assert "onnxruntime is not installed" in qgis_process(*detect, fails=True).stderr
    qgis_process("run", "vestigia:install")
    qgis_process(*detect)
    assert_same_places(found(output), sample.shafts, 3)
    assert [path.name for path in tmp_path.glob("profiles/default/vestigia/packages/*/*/*/__init__.py")] == [
        "__init__.py"
    ]
    in_bare_qgis(tmp_path, "python", "-c", "import onnxruntime", fails=True)


@needs_bare_qgis
@pytest.mark.parametrize("kind", ["wheel", "git"])
def test_an_install_detects_from_another_folder(request, scene, sample, tmp_path, output, kind):
    in_bare_qgis(tmp_path, "python", "-m", "venv", "--system-site-packages", "own")
    in_bare_qgis(
        tmp_path, "own/bin/pip", "install", request.getfixturevalue(kind) if kind == "wheel" else f"git+{ROOT.as_uri()}"
    )
    in_bare_qgis(tmp_path, "own/bin/vestigia", "detect", scene, "--detector", "qanat", "-o", output)
    assert_same_places(found(output), sample.shafts, 3)


@needs_bare_qgis
def test_without_gdal_one_sentence_says_how_to_get_it(wheel, scene, tmp_path, output):
    in_bare_qgis(tmp_path, "python", "-m", "venv", "own")
    in_bare_qgis(tmp_path, "own/bin/pip", "install", wheel)
    said = in_bare_qgis(tmp_path, "own/bin/vestigia", "detect", scene, "--detector", "qanat", "-o", output, fails=True)
    assert said.stderr.startswith("This command needs GDAL's Python bindings") and said.stderr.count("\n") == 1
    assert "osgeo.gdal: FAILED" in in_bare_qgis(tmp_path, "own/bin/vestigia", "doctor").stdout
