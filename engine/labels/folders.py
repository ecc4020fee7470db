"""A folder of labelled pictures: with a label file for each, one for all, or a folder for each class."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import yaml

from ..csv_table import read_text
from ..errors import VectorError, reason
from ..files import files_under
from ..language import tr
from ..values import class_name, counted
from ..vectors import read_shapes
from .box_files import read_box_table, read_coco, read_voc, read_yolo
from .labelled import Labelled, LabelSet, part_named, part_of
from .layers import marks_of, suggested_kind
from .marks import Marks
from .masks import read_masks
from .pictures import RASTER_SUFFIXES, Pictures

_LAYER_SUFFIXES = (".geojson", ".gpkg", ".shp")
_MASK_FOLDERS = {"mask", "masks", "labels", "annotations", "segmentationclass"}
_MASK_ENDING = re.compile(r"[_.-](mask|label)s?$", re.IGNORECASE)
_NAME_FILES = ("classes.txt", "obj.names", "classes.names", "labels.txt", "data.yaml", "dataset.yaml")


def read_folder(root: Path, pictures: Pictures, class_field: str) -> LabelSet:
    """A picture without a label file is unknown ground, and is left out."""
    rasters = files_under(root, RASTER_SUFFIXES)
    masks = [file for file in rasters if _is_mask(file, root)]
    shown = sorted(set(rasters) - set(masks))
    if not shown:
        raise VectorError(
            tr("{name} holds no pictures; name the folder that holds both pictures and labels.", name=root.name)
        )
    gives, items = "boxes", []
    if pairs := _pairs(masks, shown):
        gives, items = "regions", read_masks(pairs, _class_names(root))
    elif pairs := _pairs(files_under(root, _LAYER_SUFFIXES), shown):
        layers = [(read_shapes(str(file)), picture) for file, picture in pairs]
        items = [Labelled([str(picture)], marks_of(layer, class_field), layer.space) for layer, picture in layers]
        gives = suggested_kind(items)
    elif pairs := _pairs(files_under(root, (".xml",)), shown):
        items = [read_voc(*pair) for pair in pairs]
    elif pairs := _pairs(files_under(_labels_beside(root), (".txt",)), shown):
        names = _class_names(root)
        items = [read_yolo(*pair, names) for pair in pairs]
    else:
        beside = [file for suffix in (".csv", ".json") if (file := root.with_name(root.name + suffix)).is_file()]
        for file in files_under(root, (".csv", ".json")) or beside:
            named = next(filter(None, map(part_named, re.split(r"[\W_]+", file.stem))), "") * (file not in beside)
            items += [replace(item, part=named) for item in read_box_file(file, pictures) or []]
    if not items:
        gives, items = "tiles", _by_class_folder(root, shown)
    items = [replace(item, part=item.part or part_of(Path(item.uris[0]), root)) for item in items]
    unlabelled = len(set(map(str, shown)) - {item.uris[0] for item in items})
    return LabelSet(
        root.name,
        gives,
        items,
        [tr("Left out: {count} without labels.", count=counted(unlabelled, "picture"))] * bool(unlabelled),
    )


def read_box_file(path: Path, pictures: Pictures) -> list[Labelled] | None:
    """None if it is neither COCO nor a table of boxes."""
    if path.suffix.lower() == ".json":
        return read_coco(path, pictures) if '"annotations"' in read_text(path) else None
    return read_box_table(path, pictures) if path.suffix.lower() in (".csv", ".tsv", ".txt") else None


def _is_mask(file: Path, root: Path) -> bool:
    return bool(
        _MASK_ENDING.search(file.stem) or _MASK_FOLDERS & {name.lower() for name in file.relative_to(root).parts}
    )


def _labels_beside(root: Path) -> Path:
    """YOLO keeps `labels` beside `images`."""
    twin = Path(*("labels" if name == "images" and root.parts[-2:].count(name) else name for name in root.parts))
    return twin if twin.is_dir() else root


def _pairs(label_files: list[Path], pictures: list[Path]) -> list[tuple[Path, Path]]:
    """Each label file with the picture of its name that shares most folders with it."""
    by_stem = defaultdict(list)
    for picture in pictures:
        by_stem[picture.stem].append(picture)
    pairs = []
    for file in label_files:
        if named := by_stem.get(file.stem) or by_stem.get(_MASK_ENDING.sub("", file.stem)):
            pairs.append((file, Pictures(named).find(named[0].stem, file)))
    return pairs


def _class_names(root: Path) -> list[str]:
    folders = (root, root / "labels", root.parent, root.parent.parent)
    file = next((file for folder in folders for name in _NAME_FILES if (file := folder / name).is_file()), None)
    if file is None:
        return []
    if file.suffix != ".yaml":
        return [line for line in read_text(file).splitlines() if line.strip()]
    try:
        names = yaml.load(read_text(file), yaml.BaseLoader)["names"]  # nosec B506 (this loader gives only text)
        return [names[str(number)] for number in range(len(names))] if isinstance(names, dict) else list(names)
    except (yaml.YAMLError, LookupError, TypeError) as error:
        raise VectorError(
            tr("{name} gives no list of names ({reason}); correct it.", name=file.name, reason=reason(error))
        ) from error


def _by_class_folder(root: Path, pictures: list[Path]) -> list[Labelled]:
    folders = {file: [name for name in file.relative_to(root).parts[:-1] if not part_named(name)] for file in pictures}
    items = [Labelled([str(file)], Marks.of([None], class_name(own[0]))) for file, own in folders.items() if own]
    if len({item.marks.classes[0] for item in items}) < 2:
        raise VectorError(
            tr(
                "{name} holds no labels that can be read; see the manual's page on training for the forms.",
                name=root.name,
            )
        )
    return items
