import json
from dataclasses import replace

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

from helpers import coverage, read
from landmarks import run_with, write_photo, write_raster
from vestigia.cli.main import main
from vestigia.engine.detector import load_detector
from vestigia.engine.errors import ResultError, TrainingError
from vestigia.engine.evaluate import try_detector
from vestigia.engine.labels.marks import Marks, Sheet
from vestigia.engine.labels.read import LabelSource
from vestigia.engine.metrics import figures, headline
from vestigia.engine.review.decisions import Decisions
from vestigia.engine.samples.landmarks import CHANNEL_X
from vestigia.engine.samples.qanats import CORNER
from vestigia.training.loop import Epoch, train
from vestigia.training.recipe import load_recipe
from vestigia.training.taught.kinds import TASKS
from vestigia.training.taught.lesson import Wish, prepare_lesson
from vestigia.training.taught.split import folds, held_out
from vestigia.training.taught.teach import teach

NARROW = {"widths": [8, 16, 16, 16]}
BRIEF = {"epochs": 2, "steps_per_epoch": 80, "batch_size": 6, "scene_px": 64, "mined_patches": 5, "learning_rate": 0.02}


def kilns(folder, seed=0, as_points=False, size_px=384):
    """Bright discs of 10 m among dark ones, on a raster with a layer of the bright ones."""
    rng = np.random.default_rng(seed)
    xy = np.mgrid[20 : size_px - 10 : 32, 20 : size_px - 10 : 32].reshape(2, -1).T
    xy, bright = xy + rng.uniform(-7, 7, xy.shape), rng.random(len(xy)) < 0.75
    rows, columns = np.indices((size_px, size_px)) + 0.5
    grey = rng.normal(120, 12, rows.shape)
    for (x, y), is_bright in zip(xy, bright, strict=True):
        grey[np.hypot(columns - x, rows - y) < 5] += 70 if is_bright else -70
    folder.mkdir(exist_ok=True)
    raster = write_raster(folder / "ground.tif", ndimage.gaussian_filter(grey, 0.7).astype(np.uint8), 1)
    shapes = shapely.buffer(points := shapely.points(CORNER + xy[bright] * (1, -1)), 5)
    features = [
        {"type": "Feature", "properties": {}, "geometry": shapely.geometry.mapping(s)}
        for s in (points if as_points else shapes)
    ]
    crs = {"type": "name", "properties": {"name": "EPSG:32638"}}
    (folder / "ground.geojson").write_text(json.dumps({"type": "FeatureCollection", "crs": crs, "features": features}))
    return LabelSource(str(folder / "ground.geojson"), [str(raster)], "everywhere")


def textures(folder, seed=0):
    rng = np.random.default_rng(seed)
    for name, sigma in (("smooth", 4), ("rough", 0.7)):
        (folder / name).mkdir(parents=True)
        for number in range(12):
            noise = ndimage.gaussian_filter(rng.normal(size=(70, 70, 3)), (sigma, sigma, 0))
            Image.fromarray((128 + 30 * noise / noise.std()).clip(0, 255).astype(np.uint8)).save(
                folder / name / f"{number}.png"
            )
    return LabelSource(str(folder))


def brief(name, network=NARROW, **changes):
    recipe = load_recipe(name)
    return replace(recipe, network=recipe.network | network, **BRIEF | changes)


@pytest.mark.parametrize("gives", ["points", "regions", "boxes", "tiles"])
def test_each_kind_is_learnt_and_holds_on_other_ground(tmp_path, output, gives):
    def labels(seed):
        return (
            textures(tmp_path / str(seed), seed)
            if gives == "tiles"
            else kilns(tmp_path / str(seed), seed, gives != "regions")
        )

    recipe = brief(gives, NARROW | ({"window_px": 64} if gives == "tiles" else {}))
    outcome = teach(Wish(labels(0), tmp_path / "Kilns.onnx", recipe=recipe, radius_m=5), None, print)
    detector, other = load_detector(tmp_path / "Kilns.onnx"), labels(1)
    assert (detector.name, detector.gives, detector.reads) == ("kilns", gives, "rgb" if gives == "tiles" else "grey")
    assert headline(figures(gives, try_detector(detector, other, {}), 2))[1] > 0.85
    assert detector.evidence_text == outcome.evidence in (tmp_path / "Kilns.html").read_text()
    assert str(tmp_path).encode() not in detector.path.read_bytes() and not list(tmp_path.glob(".*"))
    if gives == "tiles":
        assert "too few labels to judge by" in outcome.evidence
        return
    run_with(detector.path, other.rasters[0], output)
    found = read(output, "kilns_polygons" if gives == "regions" else "kilns_points", "confidence >= 0.5")
    assert {row["class"] for row in found} == {"kiln"}
    assert len(found) == pytest.approx(
        len(json.loads((tmp_path / "1/ground.geojson").read_text())["features"]), rel=0.1
    )


@pytest.mark.parametrize(
    ("name", "network"),
    [
        ("paper_unet", {"widths": [4, 4, 8, 8, 8, 8]}),
        ("paper_resnet_unet", {"pretrained": False}),
        ("paper_fcos", NARROW),
        ("paper_cnn", {}),
        ("tiles_pretrained", {"pretrained": False, "window_px": 64}),
    ],
)
def test_a_paper_s_network_goes_through_training_export_and_the_engine(tmp_path, output, name, network):
    recipe = brief(name, network, epochs=1, steps_per_epoch=4, batch_size=2, folds=0, learning_rate=1e-3)
    ground = kilns(tmp_path / "ground", size_px=192)
    labels = textures(tmp_path / "chips") if recipe.detector["gives"] == "tiles" else ground
    said = []
    teach(Wish(labels, tmp_path / "paper.onnx", reads="grey", recipe=recipe), None, said.append)
    assert [news.loss > 0 for news in said if isinstance(news, Epoch)] == [True]
    assert load_detector(tmp_path / "paper.onnx").network == recipe.network
    assert not run_with(tmp_path / "paper.onnx", ground.rasters[0], output).problem
    assert coverage(output)["searched"] == pytest.approx(192**2, rel=0.01)


def test_the_paper_s_u_net_has_its_size_and_its_settings():
    recipe = load_recipe("paper_unet")
    task = TASKS["regions"](
        replace(recipe, detector=recipe.detector | {"reads": "grey", "classes": ["shaft"]}), [], [], None
    )
    weights = [values for values in task.network().parameters() if values.shape[-2:] == (3, 3)]
    assert len(weights) == 22 and sum(values.numel() for values in weights) == pytest.approx(31e6, rel=0.02)
    assert (recipe.loss, recipe.folds, recipe.smallest_px) == ("dice", 5, 10)


def test_the_baselines_are_scored_without_a_detector(tmp_path, capsys):
    assert main(["train", textures(tmp_path).labels, "--recipe", "paper_lbp"]) == 0
    said = capsys.readouterr().out
    assert said.count("accuracy") == 8 and "LBP 8, random forest, on held-out pictures:\naccuracy 1.000" in said


def test_a_resumed_run_equals_an_unbroken_one(tmp_path):
    lesson = prepare_lesson(Wish(kilns(tmp_path), tmp_path / "a.onnx", recipe=brief("boxes", steps_per_epoch=6)))
    task = TASKS["boxes"](lesson.recipe, lesson.sheets, [], None)

    def interrupt(news):
        if isinstance(news, Epoch):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(task, tmp_path / "broken.pt", interrupt)
    resumed, unbroken = (train(task, tmp_path / name, print).state_dict() for name in ("broken.pt", "unbroken.pt"))
    assert all((resumed[name] == unbroken[name]).all() for name in unbroken)


def test_training_stops_once_the_held_out_score_stops_rising(tmp_path):
    recipe = brief("points", epochs=10, steps_per_epoch=2, learning_rate=0, weight_decay=0)
    lesson = prepare_lesson(Wish(kilns(tmp_path, as_points=True, size_px=480), tmp_path / "a.onnx", recipe=recipe))
    said = []
    train(TASKS["points"](lesson.recipe, *held_out(lesson.sheets), None), tmp_path / "a.pt", said.append)
    assert [news.number for news in said if isinstance(news, Epoch)] == [1, 2, 3, 4, 5, 6]


def test_cross_validation_scores_each_fold(tmp_path):
    wish = Wish(
        kilns(tmp_path, as_points=True),
        tmp_path / "a.onnx",
        recipe=brief("points", epochs=1, steps_per_epoch=4, folds=2),
    )
    outcome = teach(wish, None, print)
    assert sum(fold["found"] + fold["missed"] for fold in outcome.crossed) == outcome.taught + outcome.held
    assert len(outcome.crossed) == 2 and "Cross-validated F1" in str(outcome)


@given(st.lists(st.tuples(st.integers(0, 12), st.integers(0, 9)), min_size=1, max_size=30), st.integers(2, 6))
def test_folds_never_split_a_place_or_hold_a_sheet_out_twice(plan, count):
    ground = shapely.box(-1, -1, 1, 1)
    sheets = [
        Sheet(str(n), None, None, None, ground, Marks.of([shapely.Point(0, 0)] * labels), str(place))
        for n, (place, labels) in enumerate(plan)
    ]
    splits = folds(sheets, count)
    held = [sheet.name for _, fold in splits for sheet in fold]
    assert len(held) == len(set(held))
    for training, fold in splits:
        assert len(training) + len(fold) == len(sheets)
        assert not {sheet.place for sheet in training} & {sheet.place for sheet in fold}


def test_rasters_of_the_same_ground_are_never_split(tmp_path):
    for seed in (0, 1):
        kilns(tmp_path / str(seed), seed)
    training, held = held_out(prepare_lesson(Wish(LabelSource(str(tmp_path)), tmp_path / "a.onnx")).sheets)
    grounds = [shapely.union_all([sheet.ground for sheet in sheets]) for sheets in (training, held)]
    assert grounds[1].area > 0 == grounds[0].intersection(grounds[1]).area


def test_no_training_window_overlaps_a_held_out_one(tmp_path):
    wish = Wish(kilns(tmp_path), tmp_path / "a.onnx", recipe=brief("tiles", {"window_px": 32}))
    training, held = (
        shapely.union_all([shapely.box(*sheet.window.bounds(1)) for sheet in sheets])
        for sheets in held_out(prepare_lesson(wish).sheets)
    )
    assert training.area > held.area > 0 == training.intersection(held).area


def test_what_cannot_be_learnt_is_refused_before_training(tmp_path):
    labels = kilns(tmp_path)
    with pytest.raises(TrainingError, match="mark where labelling is complete"):
        teach(Wish(replace(labels, complete=""), tmp_path / "a.onnx"), None, print)
    with pytest.raises(TrainingError, match="give 5 at least"):
        teach(Wish(kilns(tmp_path / "few", size_px=64), tmp_path / "a.onnx"), None, print)
    (tmp_path / "a.onnx").write_text("mine")
    with pytest.raises(ResultError, match="already exists"):
        teach(Wish(labels, tmp_path / "a.onnx"), None, print)


def fine_tuned(result, layer, output, accepted="confidence >= 0.5", complete="everywhere"):
    Decisions(result).decide([row["uuid"] for row in read(result, layer, accepted)], "accepted", "me", True)
    wish = Wish(LabelSource(str(result), complete=complete), output, changes={"epochs": 1, "steps_per_epoch": 4})
    return teach(wish, None, print), load_detector(output)


@pytest.mark.parametrize(("name", "source"), [("relief", "terrain"), ("beacon", "towers"), ("mining", "orthomosaic")])
def test_a_review_fine_tunes_its_detector_which_keeps_what_it_knew(request, tmp_path, output, name, source):
    source = request.getfixturevalue(source)
    before = run_with(name, source, output)
    outcome, tuned = fine_tuned(output, f"{name}_polygons", tmp_path / "tuned.onnx")
    base = load_detector(name)
    assert outcome.evidence.startswith(f"Fine-tuned from {name}") and "before:" in outcome.evidence
    assert (tuned.classes, tuned.line_class, tuned.resolution_m) == (base.classes, base.line_class, base.resolution_m)
    assert run_with(tuned.path, source, tmp_path / "tuned.gpkg").found == before.found


def test_reviewed_photos_fine_tune_the_classifier(works, tmp_path, output):
    (folder := tmp_path / "flight").mkdir()
    for number in range(12):
        centre = (CHANNEL_X, 40 + 12 * number) if number % 2 else (200 + 5 * number, 40)
        write_photo(folder / f"{number}.jpg", works, centre, (42 + number / 1000, -6))
    run_with("mining", folder, output)
    outcome, _ = fine_tuned(output, "mining_points", tmp_path / "tuned.onnx", accepted="", complete="")
    assert outcome.taught + outcome.held == 12 and outcome.after["classes"] == ["channel", "none"]
