"""Runs that are cancelled, killed, starved of disk, doubled or spread over a cluster end as an unbroken one does."""

import json
import os
import resource
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing

import distributed
import numpy as np
import pytest
from osgeo_utils.samples import validate_gpkg

from helpers import coverage, edit, read, run
from landmarks import run_with, write_raster
from vestigia.engine import detect as detecting
from vestigia.engine import journal
from vestigia.engine.detect import detect
from vestigia.engine.detector import load_detector
from vestigia.engine.errors import CancelledError, ClusterError
from vestigia.engine.journal import unfinished_request
from vestigia.engine.request import Request
from vestigia.engine.result.file import is_result
from vestigia.engine.samples.qanats import generate_sample

SCENES = {"qanat": "scene", "relief": "terrain", "beacon": "towers", "mining": "orthomosaic"}
BLOCK_PX = 96
# A checkpoint after every block, so that a kill often lands in one.
EAGER = """
import sys
from vestigia.cli.main import main
from vestigia.engine import journal
journal.CHECKPOINT_S = journal._PAUSE_IN_CHECKPOINTS = 0
sys.exit(main(sys.argv[1:]))
"""


def contents(path):
    """All that a run found and covered, without the keys that differ between any two runs."""
    with closing(sqlite3.connect(path)) as database:
        names = sorted(name for (name,) in database.execute("SELECT table_name FROM gpkg_contents"))
    tables = {"tables": names, "runs": [row["outcome"] for row in read(path, "runs")]}
    tables["coverage"] = {state: round(area_m2) for state, area_m2 in coverage(path).items()}
    for name in names:
        if name.endswith(("_points", "_lines", "_polygons", "_gaps")):
            tables[name] = sorted(
                (np.round(row["geometry"].bounds, 2).tolist(), row["class"], row["confidence"], row["superseded"])
                for row in read(path, name)
            )
    return tables


@pytest.fixture(scope="module")
def strip(tmp_path_factory):
    """A raster of a hundred blocks, and what an unbroken run makes of it."""
    path = write_raster(tmp_path_factory.mktemp("strip") / "strip.tif", generate_sample(1500, 640).grey, 2)
    return path, contents(run(path, path.with_suffix(".gpkg"), block_px=BLOCK_PX).output)


def start(raster, output, **how):
    words = ["detect", raster, "--detector", "qanat", "-o", output, "--block-size", BLOCK_PX]
    return subprocess.Popen([sys.executable, "-c", EAGER, *map(str, words)], stderr=subprocess.PIPE, text=True, **how)


def cancelled_at(share, request):
    stop = threading.Event()
    return detect(request, lambda done: done.share > share and stop.set(), stop.is_set)


@pytest.mark.parametrize("detector", SCENES)
def test_after_a_cancel_only_the_rest_is_searched(request, tmp_path, output, detector):
    source = request.getfixturevalue(SCENES[detector])
    unbroken = run_with(detector, source, tmp_path / "unbroken.gpkg", block_px=BLOCK_PX).output
    assert cancelled_at(0.4, Request([str(source)], load_detector(detector), output, block_px=BLOCK_PX)).problem
    shares = []
    assert not detect(unfinished_request(output), lambda done: shares.append(done.share)).problem
    assert min(shares) > 0.4 and unfinished_request(output) is None
    assert contents(output) == contents(unbroken)


def test_decisions_made_before_resuming_are_kept(strip, output):
    cancelled_at(0.5, Request([str(strip[0])], load_detector("qanat"), output, block_px=BLOCK_PX))
    first = read(output)[0]
    edit(output, first["uuid"], status="accepted", note="seen")
    run(strip[0], output, block_px=BLOCK_PX)
    (kept,) = read(output, where="note = 'seen'")
    assert (kept["uuid"], kept["site_code"], kept["status"]) == (first["uuid"], first["site_code"], "accepted")
    assert len(read(output)) == len(strip[1]["qanat_points"])


@pytest.mark.parametrize("share", [0.5, 0.999], ids=["searching", "saving"])
def test_a_cancel_does_not_wait_for_a_long_save(strip, output, monkeypatch, share):
    monkeypatch.setattr(detecting, "_QUICK_CANDIDATES", 0)
    with pytest.raises(CancelledError, match="is kept in output.gpkg"):
        cancelled_at(share, Request([str(strip[0])], load_detector("qanat"), output, block_px=BLOCK_PX))
    assert read(output) == [] and coverage(output).keys() == {"not_reached"}
    run(strip[0], output, block_px=BLOCK_PX)
    assert contents(output) == strip[1]


def test_changed_imagery_is_searched_anew(tmp_path, sample, output):
    path = write_raster(tmp_path / "film.tif", sample.grey, 2)
    request, shares = Request([str(path)], load_detector("qanat"), output, block_px=BLOCK_PX), []
    cancelled_at(0.6, request)
    write_raster(path, sample.grey[::-1].copy(), 2)
    detect(request, lambda done: shares.append(done.share))
    assert min(shares) < 0.3 and unfinished_request(output) is None


@pytest.mark.parametrize("seed", range(2))
def test_killed_at_random_moments(strip, output, seed):
    rng, kills = np.random.default_rng(seed), 0
    while kills < 4:
        before = output.exists() and output.stat().st_mtime_ns
        process = start(strip[0], output)
        while process.poll() is None and before == (output.exists() and output.stat().st_mtime_ns):
            time.sleep(0.005)
        time.sleep(rng.uniform(0.02, 0.4))
        process.kill()
        kills += 1
        assert process.wait() == -signal.SIGKILL or kills > 1
        assert is_result(output)
        validate_gpkg.check(str(output))
        if [row["outcome"] for row in read(output, "runs")] == ["complete"]:
            break
    else:
        assert start(strip[0], output).wait() == 0
    assert contents(output) == strip[1]


@pytest.mark.parametrize("room", [0.1, 0.6, 0.9])
def test_a_full_disk(strip, output, room):
    most = int(room * strip[0].with_suffix(".gpkg").stat().st_size)
    process = start(strip[0], output, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (most, most)))
    assert process.communicate()[1].endswith("the disk is full or failing; make room and run it again.\n")
    assert process.returncode == 1 and {path.name for path in output.parent.iterdir()} <= {output.name}
    if output.exists():
        validate_gpkg.check(str(output))
    assert start(strip[0], output).wait() == 0
    assert contents(output) == strip[1]


def test_two_runs_into_one_file(strip, output):
    processes = [start(strip[0], output) for _ in range(2)]
    assert [process.communicate()[1] for process in processes] == ["", ""]
    validate_gpkg.check(str(output))
    both = contents(output)
    assert set(both["runs"]) == {"complete"} and both | {"runs": ["complete"]} == strip[1]
    assert [path.name for path in output.parent.iterdir()] == [output.name]


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as local:
        yield local


@pytest.mark.parametrize("detector", SCENES)
def test_a_cluster_gives_what_one_process_gives(request, cluster, tmp_path, output, detector):
    source = request.getfixturevalue(SCENES[detector])
    summary = run_with(detector, source, output, block_px=192, scheduler=cluster.scheduler_address)
    assert "Ran on the cluster's CPU" in str(summary)
    assert contents(output) == contents(run_with(detector, source, tmp_path / "alone.gpkg", block_px=192).output)
    assert cluster.scheduler_address not in json.dumps(read(output, "runs"))


def test_a_worker_is_killed(cluster, strip, output):
    victims = [next(iter(cluster.workers.values())).pid]

    def kill(done):
        if done.share > 0.3 and victims:
            os.kill(victims.pop(), signal.SIGKILL)

    how = {"block_px": BLOCK_PX, "scheduler": cluster.scheduler_address}
    detect(Request([str(strip[0])], load_detector("qanat"), output, **how), kill)
    assert not victims and contents(output) == strip[1]


def test_a_cluster_that_goes_away_leaves_a_run_to_resume(strip, output, monkeypatch):
    monkeypatch.setattr(journal, "CHECKPOINT_S", 600)
    monkeypatch.setattr("vestigia.engine.searchers._CONNECTING_S", 2)
    how = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**how) as local, pytest.raises(ClusterError, match="check that it runs"):
        request = Request(
            [str(strip[0])], load_detector("qanat"), output, block_px=BLOCK_PX, scheduler=local.scheduler_address
        )
        detect(request, lambda done: done.share > 0.3 and local.close())
    detect(unfinished_request(output))
    assert contents(output) == strip[1]
