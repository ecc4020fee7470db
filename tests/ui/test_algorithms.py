import json
import os
import subprocess

import pytest
from qgis.core import QgsProcessingException

from helpers import assert_same_places, found, read
from vestigia.engine.resources import ROOT


@pytest.fixture
def process(plugin, qgis_processing):
    import processing

    return processing.run


def test_algorithms_chain(process, scene, sample, output, tmp_path):
    detected = process("vestigia:detect_qanat", {"INPUT": str(scene), "OUTPUT": str(output)})
    assert_same_places(found(output), sample.shafts, 3)
    buffered = process("native:buffer", {"INPUT": detected["LINES"], "OUTPUT": "memory:"})["OUTPUT"]
    assert buffered.featureCount() == len(sample.qanats)
    relinked = process("vestigia:relink", {"INPUT": detected["OUTPUT"]})["OUTPUT"]
    exported = process("vestigia:export", {"INPUT": relinked, "OUTPUT": "TEMPORARY_OUTPUT"})["OUTPUT"]
    assert len(read(exported)) == len(sample.shafts)
    process("vestigia:report", {"INPUT": relinked, "OUTPUT": str(tmp_path / "report.html")})
    assert "Methods" in (tmp_path / "report.html").read_text("utf-8")


def test_an_error_is_a_sentence(process, scene, tmp_path):
    with pytest.raises(QgsProcessingException, match="georeferenced at 2 m") as error:
        process("vestigia:detect_qanat", {"INPUT": str(scene), "PIXEL_SIZE": 1, "OUTPUT": str(tmp_path / "a.gpkg")})
    assert "Traceback" not in str(error.value)


def test_qgis_process(scene, sample, output, tmp_path):
    (tmp_path / "plugins").mkdir()
    (tmp_path / "plugins" / "vestigia").symlink_to(ROOT)
    environment = os.environ | {"QGIS_PLUGINPATH": str(tmp_path / "plugins"), "QGIS_CUSTOM_CONFIG_PATH": str(tmp_path)}
    run = ["run", "vestigia:detect_qanat", "--json", "--", f"INPUT={scene}", f"OUTPUT={output}"]
    for arguments in (["plugins", "enable", "vestigia"], run):
        done = subprocess.run(["qgis_process", *arguments], env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["results"]["OUTPUT"] == str(output)
    assert_same_places(found(output), sample.shafts, 3)
