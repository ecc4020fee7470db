"""What users do in the middle of things."""

import pytest
from qgis.core import QgsApplication, QgsProject
from qgis.PyQt.QtTest import QTest

from helpers import assert_same_places, found, read
from landmarks import write_raster
from vestigia.engine.samples.qanats import generate_sample


@pytest.fixture(scope="module")
def wide():
    return generate_sample(3000, 640)


@pytest.fixture
def running(user, wide, tmp_path, output, monkeypatch):
    """The Detect tab, some way into a run."""
    monkeypatch.setattr("vestigia.engine.preflight.largest_block_px", lambda *_: 64)
    panel = user.tab("Detect")
    panel.source.raster.setLayer(user.add_raster(write_raster(tmp_path / "wide.tif", wide.grey, 2)))
    panel.output.setFilePath(str(output))
    panel.run.start_button.click()
    user.wait_for(lambda: panel.run.progress.value() >= 10)
    return panel


def test_cancel_and_resume(user, running, wide, output):
    user.click(running.run.cancel_button)
    assert running.run.status.text().startswith("Cancelled")
    user.click(running.run.resume_button)
    assert_same_places(found(output), wide.shafts, 3)
    assert not running.run.resume_button.isVisible() and len(read(output, "runs")) == 1


def test_unloading_and_reloading_in_mid_run(user, running, wide, output):
    user.plugin.unload()
    QTest.qWait(50)
    assert QgsApplication.taskManager().countActiveTasks() == 0
    user.plugin.initGui()
    user.plugin.show_dock()
    panel = user.plugin.dock.detect
    panel.output.setFilePath(str(output))
    user.wait_for(lambda: panel.run.resume_button.isVisibleTo(panel))
    panel.run.resume_button.click()
    user.wait_for(lambda: not user.plugin.dock.workspace.jobs.running)
    assert_same_places(found(output), wide.shafts, 3)


def test_clearing_the_project_in_mid_run(user, running, wide, output):
    QgsProject.instance().clear()
    user.settle()
    assert_same_places(found(output), wide.shafts, 3)
    assert user.workspace.layer().featureCount() == len(read(output))


def test_removing_every_layer_in_mid_review(user, result):
    review = user.open(result)
    user.click(review.start_button)
    user.press("1")
    review.gallery.show()
    QgsProject.instance().removeAllMapLayers()
    review.gallery.close()
    user.press("2")
    user.click(review.buttons["unsure"])
    assert sorted(row["status"] for row in read(result, where="status != 'pending'")) == [
        "accepted",
        "rejected",
        "unsure",
    ]


def test_no_job_is_lost_when_each_starts_more(user):
    jobs, ended = user.workspace.jobs, []

    def chain(left):
        ended.append(left)
        if left:
            jobs.start("beside", lambda job: None, lambda _: None)
            jobs.start("next", lambda job: left - 1, chain)

    jobs.start("first", lambda job: 2000, chain, long=True)
    user.wait_for(lambda: ended[-1:] == [0], 20)
    user.settle()
    assert len(ended) == 2001
