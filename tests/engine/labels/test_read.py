import json

import numpy as np
import pytest
import shapely
from PIL import ExifTags, Image

from helpers import by_uuid
from vestigia.engine.detector import load_detector
from vestigia.engine.errors import ResultError, VectorError
from vestigia.engine.labels.marks import FALSE, REAL, UNSURE
from vestigia.engine.labels.read import LabelSource, read_labels
from vestigia.engine.labels.sheets import cut_sheets, open_labelled
from vestigia.engine.result.correction import correct
from vestigia.engine.review.decisions import Decisions

BOXES = [("kiln", [10, 20, 30, 60]), ("burial_mound", [100, 5, 150, 45])]
CSV = """filename,width,height,class,xmin,ymin,xmax,ymax
a.png,200,100,Kiln,10,20,30,60
a.png,200,100,Burial mound,100,5,150,45
b.png,,,,,,,
"""
VOC = "<annotation><size><width>200</width><height>100</height></size>{}</annotation>"
VOC_BOX = (
    "<object><name>{}</name><bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox></object>"
)
COCO = {
    "images": [{"id": 7, "file_name": "images\\a.png", "width": 200, "height": 100}, {"id": 8, "file_name": "b.png"}],
    "categories": [{"id": 1, "name": "kiln"}, {"id": 5, "name": "burial mound"}],
    "annotations": [
        {"image_id": 7, "category_id": 1, "bbox": [10, 20, 20, 40]},
        {"image_id": 7, "category_id": 5, "bbox": [100, 5, 50, 40]},
    ],
}
YOLO = "0 0.1 0.4 0.1 0.4\r\n1 0.5 0.05 0.75 0.05 0.75 0.45\r\n\r\n"
FORMS = {
    "csv": {"boxes.csv": CSV},
    "csv from a German spreadsheet": {"boxes.csv": "\ufeff" + CSV.replace(",", ";").replace(";10;", ";10,0;")},
    "csv with a typed class": {"boxes.csv": CSV.replace("Kiln", " ＫＩＬＮ.")},
    "coco": {"annotations/all.json": json.dumps(COCO)},
    "voc": {"a.xml": VOC.format("".join(VOC_BOX.format(name, *box) for name, box in BOXES)), "b.xml": VOC.format("")},
    "yolo": {"labels/a.txt": YOLO, "labels/b.txt": "", "classes.txt": "kiln\nburial mound\n"},
    "yolo with yaml": {"labels/a.txt": YOLO, "labels/b.txt": "", "data.yaml": "names:\n  1: burial_mound\n  0: kiln\n"},
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "set/images").mkdir(parents=True)
    for name in "abc":
        Image.new("L", (200, 100), 90).save(tmp_path / f"set/images/{name}.png")
    return tmp_path / "set"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(text.encode())
    return LabelSource(str(folder))


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_boxes_and_leaves_an_unlabelled_picture_out(folder, form):
    labels = read_labels(write(folder, FORMS[form]))
    labelled, empty = labels.items
    assert labels.gives == "boxes" and labels.notes == ["Left out: 1 picture without labels."]
    assert [*zip(labelled.marks.classes, labelled.marks.bounds.round(6).tolist(), strict=True)] == BOXES
    assert empty.uris[0].endswith("b.png") and not len(empty.marks)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"boxes.csv": CSV.replace("200,100", "400,200")}, "made for a picture of 400 × 200"),
        ({"boxes.csv": CSV.replace("10,20,30", "30,20,10")}, "under a pixel wide"),
        ({"boxes.csv": CSV.replace("b.png", "d.png")}, "labels d.png, which is not beside it"),
        ({"boxes.csv": CSV.replace(",10,", ",,")}, "line 2: '' is not a coordinate"),
        ({"boxes.csv": CSV.replace(",10,", ",1.100,")}, "decimal mark or a thousands mark"),
        ({"boxes.csv": CSV.replace("ymax", "south")}, "has no column ymax"),
        ({"labels/a.txt": "0 20 40 20 40"}, "a.txt, line 1 is not a class and four numbers"),
        ({"labels/a.txt": YOLO, "classes.txt": "kiln"}, "class 1 has no name"),
        ({"a.xml": "<annotation><object>"}, "not Pascal VOC"),
        ({"all.json": json.dumps(COCO | {"categories": []})}, "not COCO"),
        ({}, "holds no labels"),
    ],
)
def test_doubtful_labels_are_refused_by_name(folder, files, message):
    with pytest.raises(VectorError, match=message):
        read_labels(write(folder, files))


def test_a_picture_that_tools_turn_differently_is_refused(folder):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.new("L", (200, 100)).save(folder / "d.jpg", exif=exif)
    with pytest.raises(VectorError, match="save it upright"):
        read_labels(write(folder, {"d.txt": "0 0.5 0.5 0.1 0.1"}))


@pytest.mark.parametrize(
    ("values", "names", "expected"),
    [
        ((255, 255), "", [("", REAL)] * 2),
        ((1, 2), "background\nwall\nditch", [("wall", REAL), ("ditch", REAL)]),
        ((1, 255), "wall", [("wall", REAL), ("", UNSURE)]),
    ],
)
def test_a_mask_s_values_are_classes(folder, values, names, expected):
    mask = np.zeros((100, 200), np.uint8)
    mask[20:60, 10:30], mask[70:90, 100:150] = values
    Image.fromarray(mask).save(folder / "images/a_mask.png")
    (item,) = read_labels(write(folder, {"classes.txt": names})).items
    assert [*zip(item.marks.classes, item.marks.confidence, strict=True)] == expected
    assert item.marks.bounds.tolist() == [[10, 20, 30, 60], [100, 70, 150, 90]]


def test_folders_give_classes_and_keep_the_test_apart(tmp_path):
    for name in ("train/Mine/1.jpg", "train/none/2.jpg", "test/Mine/3.jpg"):
        (tmp_path / name).parent.mkdir(parents=True)
        Image.new("L", (64, 64)).save(tmp_path / name)
    labels = read_labels(LabelSource(str(tmp_path)))
    assert [(item.part, *item.marks.classes) for item in labels.items] == [
        ("test", "mine"),
        ("train", "mine"),
        ("train", "none"),
    ]


def test_only_completely_labelled_ground_is_known(scene, sample, tmp_path):
    def layer(name, shapes):
        features = [{"type": "Feature", "properties": {}, "geometry": shapely.geometry.mapping(s)} for s in shapes]
        crs = {"type": "name", "properties": {"name": "EPSG:32638"}}
        (tmp_path / name).write_text(json.dumps({"type": "FeatureCollection", "crs": crs, "features": features}))
        return str(tmp_path / name)

    west = shapely.box(400_000, 3_999_360, 400_300, 4_000_000)
    source = LabelSource(
        layer("shafts.geojson", shapely.points(sample.shafts)), [str(scene)], layer("area.geojson", [west])
    )
    (item,) = read_labels(source).items
    sheets = cut_sheets([open_labelled(item, {})], load_detector("qanat"), 8)
    known = shapely.union_all([west, *shapely.buffer(shapely.points(sample.shafts), 8)])
    assert shapely.union_all([sheet.ground for sheet in sheets]).symmetric_difference(known).area < 1
    assert sum(len(sheet.labels.real) for sheet in sheets) == len(sample.shafts)


def test_a_review_gives_examples_counter_examples_and_unknowns_where_the_film_shows_them(result):
    with pytest.raises(ResultError, match="review it first"):
        read_labels(LabelSource(str(result)))
    points = by_uuid(result)
    accepted, rejected, *_ = points
    Decisions(result).decide([accepted], "accepted", "me", False)
    Decisions(result).decide([rejected], "rejected", "me", False)
    correct(result, 1, np.array([[400_000, 4_000_000, 400_070, 4_000_030]]))
    (item,) = read_labels(LabelSource(str(result))).items
    assert item.complete is False and item.marks.confidence.tolist() == [REAL, FALSE] + [UNSURE] * (len(item.marks) - 2)
    assert item.marks.shapes[0].centroid.distance(points[accepted]["geometry"]) < 0.01
