import shutil
import subprocess
import sys

import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import NOTES, by_uuid, read
from vestigia.engine.review.catalogue import Catalogue
from vestigia.engine.review.decisions import Decisions
from vestigia.engine.values import STATUSES

STEPS = st.tuples(st.sets(st.integers(0, 9), min_size=1), st.sampled_from((*STATUSES, *NOTES, "add")))


@settings(max_examples=12)
@given(steps=st.lists(STEPS, min_size=1, max_size=6))
def test_the_catalogue_mirrors_the_file_and_undo_restores_it(pristine, tmp_path_factory, steps):
    path = shutil.copy(pristine, tmp_path_factory.mktemp("undo") / "result.gpkg")
    before, decisions, catalogue = read(path), Decisions(path), Catalogue(path)
    for places, what in steps:
        keys = [before[place]["uuid"] for place in places]
        if what == "add":
            catalogue.apply(decisions.add("qanat_points", shapely.Point(400_050, 3_999_950), "Ada"))
        elif what in STATUSES:
            catalogue.apply(decisions.decide(keys, what, "Ada", len(keys) > 1))
        else:
            catalogue.apply(decisions.change(keys, {"note": what}))
            assert by_uuid(path)[keys[0]]["note"] == what
        assert catalogue.counts(0.5) == Catalogue(path).counts(0.5)
    for _ in steps:
        catalogue.apply(decisions.undo())
    assert read(path) == before
    assert catalogue.counts(0.2)["pending"] == len(before)


def test_a_decision_survives_a_killed_process(result):
    key = read(result)[0]["uuid"]
    script = (
        "import os, pathlib, sys; from vestigia.engine.review.decisions import Decisions;"
        "Decisions(pathlib.Path(sys.argv[1])).decide([sys.argv[2]], 'accepted', 'Ada', False); os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-P", "-c", script, result, key]).returncode == -9
    assert by_uuid(result)[key]["status"] == "accepted"


def test_queues(result):
    catalogue = Catalogue(result)
    confident = catalogue.confidence[catalogue.queue("confident", 0.5)].tolist()
    assert confident == sorted((row["confidence"] for row in read(result, where="confidence >= 0.5")), reverse=True)
    assert catalogue.confidence[catalogue.queue("uncertain", 0.5)].tolist() == confident[::-1]
    along = [catalogue.rows[place]["line_order"] for place in catalogue.queue("line", 0.5)]
    assert along.count(1) == 2 and all(b in (1, a + 1) for a, b in zip(along, along[1:], strict=False))
    north = shapely.box(400_000, 3_999_680, 401_000, 4_000_000)
    assert len({catalogue.rows[place]["line_uuid"] for place in catalogue.queue("extent", 0.5, north)}) == 1
