"""From what the user names as labels to a `LabelSet`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..errors import VectorError
from ..language import tr
from ..raster import open_raster
from ..result.file import is_result
from ..review.coordinate_table import read_coordinate_table
from ..vectors import Shapes, read_shapes
from .folders import read_box_file, read_folder
from .labelled import Labelled, LabelSet
from .layers import marks_of, read_review, suggested_kind
from .pictures import Pictures


@dataclass(frozen=True)
class LabelSource:
    labels: str
    rasters: Sequence[str] = ()
    complete: str = ""  # a vector layer, or "everywhere"
    class_field: str = ""
    detector: str = ""  # which one, in a result that holds several


def read_labels(source: LabelSource) -> LabelSet:
    path = Path(source.labels.partition("|")[0]).resolve()
    if not path.exists():
        raise VectorError(tr("There are no labels at {labels}; check the name.", labels=source.labels))
    complete: bool | Shapes = source.complete == "everywhere"
    if source.complete and not complete:
        complete = read_shapes(source.complete)
    if "|" not in source.labels and path.suffix.lower() == ".gpkg" and is_result(path):
        return read_review(path, source.detector, complete)
    folders = [Path(name).resolve() for name in source.rasters]
    if path.is_dir():
        labels = read_folder(path, Pictures(folders or [path]), source.class_field)
    elif path.suffix.lower() in (".json", ".csv", ".tsv", ".txt") and (
        items := read_box_file(path, Pictures(folders or [_pictures_near(path)]))
    ):
        labels = LabelSet(path.name, "boxes", items)
    else:
        return _read_layer(source, path, complete)
    if isinstance(complete, Shapes):
        return replace(labels, items=[replace(item, complete=complete) for item in labels.items])
    return labels


def _pictures_near(path: Path) -> Path:
    """COCO keeps its files in `annotations`, beside the pictures' folders."""
    return path.parent.parent if path.parent.name.lower() == "annotations" else path.parent


def _read_layer(source: LabelSource, path: Path, complete: bool | Shapes) -> LabelSet:
    is_table = path.suffix.lower() in (".csv", ".tsv", ".txt")
    if not source.rasters:
        other = tr("; for boxes, name its columns filename, xmin, ymin, xmax and ymax") * is_table
        raise VectorError(
            tr("{name} does not say which rasters it labels; name them{other}.", name=path.name, other=other)
        )
    if is_table:
        layer = read_coordinate_table(path, open_raster(source.rasters[0], scale_needed=False).space)
    else:
        layer = read_shapes(source.labels)
    items = [Labelled(list(source.rasters), marks_of(layer, source.class_field), layer.space, complete)]
    return LabelSet(path.name, suggested_kind(items), items)
