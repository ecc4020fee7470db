import contextlib
import io

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from sklearn import metrics

from vestigia.engine.labels.marks import Marks
from vestigia.engine.metrics import Case, confusion, figures

GROUND = shapely.box(-100, -100, 300, 300)
NAMES = np.array(["kiln", "tell"], object)


def random_case(rng, whole=False):
    """Labels, noisy copies of most of them, and some strays."""
    low = rng.uniform(0, 60, (rng.integers(1, 9), 2))
    true = np.hstack((low, low + rng.uniform(12, 30, low.shape)))
    classes = rng.integers(2, size=len(true))
    copied = rng.integers(len(true), size=rng.integers(1, 12))
    found = true[copied] + rng.uniform(-5, 5, (len(copied), 4)) * rng.random((len(copied), 1))
    given_classes = np.where(rng.random(len(copied)) < 0.85, classes[copied], 1 - classes[copied])
    true, found = (boxes.round() if whole else boxes for boxes in (true, found))
    marks = Marks.of(shapely.box(*found.T), NAMES[given_classes], rng.uniform(0.5 * whole, 1, len(found)))
    return Case(marks, Marks.of(shapely.box(*true.T), NAMES[classes]), GROUND)


def coco_notes(cases, side):
    return [
        {"image_id": image, "category_id": [*NAMES].index(name), "bbox": [x, y, right - x, bottom - y], "score": score}
        for image, marks in enumerate(getattr(case, side) for case in cases)
        for (x, y, right, bottom), name, score in zip(marks.bounds, marks.classes, marks.confidence, strict=True)
    ]


@given(st.integers(0, 10_000))
def test_average_precision_equals_pycocotools(seed):
    rng = np.random.default_rng(seed)
    cases = [random_case(rng) for _ in range(4)]
    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO()
        notes = [note | {"id": n, "iscrowd": 0, "area": 1} for n, note in enumerate(coco_notes(cases, "labels"), 1)]
        truth.dataset = {"info": {}, "images": [{"id": n} for n in range(4)], "categories": [{"id": 0}, {"id": 1}]}
        truth.dataset["annotations"] = notes
        truth.createIndex()
        judge = COCOeval(truth, truth.loadRes(coco_notes(cases, "found")), "bbox")
        judge.evaluate()
        judge.accumulate()
        judge.summarize()
    ours = figures("boxes", cases, 0)
    assert (ours["ap"], ours["ap50"]) == pytest.approx(tuple(judge.stats[:2]))


@given(st.integers(0, 10_000))
def test_iou_and_f1_equal_scikit_learn_s_on_pixels(seed):
    case = random_case(np.random.default_rng(seed), whole=True)
    x, y = np.mgrid[-10:110, -10:110].reshape(2, -1) + 0.5
    for name, ours in figures("regions", [case], 0)["classes"].items():
        true, found = (
            shapely.contains_xy(shapely.union_all(m.shapes[m.classes == name]), x, y) for m in (case.labels, case.found)
        )
        assert ours["iou"] == pytest.approx(metrics.jaccard_score(true, found), abs=1e-9)
        assert ours["f1"] == pytest.approx(metrics.f1_score(true, found), abs=1e-9)


def test_tolerance_forgives_a_shift_for_f1_but_not_for_iou():
    case = Case(Marks.of([shapely.box(0, 0.5, 50, 1.5)], "wall"), Marks.of([shapely.box(0, 0, 50, 1)], "wall"), GROUND)
    values = figures("regions", [case], 0.5)
    assert (values["f1"], values["iou"]) == pytest.approx((1, 1 / 3))


@given(st.lists(st.tuples(*[st.sampled_from("abc")] * 2), min_size=1))
def test_the_confusion_matrix_equals_scikit_learn_s(pairs):
    pairs = [*pairs, ("a", "b")]
    ours, (true, found) = confusion(pairs), zip(*pairs, strict=True)
    assert ours["matrix"] == metrics.confusion_matrix(true, found, labels=ours["classes"]).tolist()
    assert ours["accuracy"] == pytest.approx(metrics.accuracy_score(true, found))
