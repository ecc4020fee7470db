"""Finding the picture that a label file names, and checking its boxes against it."""

from __future__ import annotations

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PureWindowsPath

import numpy as np
import shapely
from PIL import ExifTags, Image

from ..errors import VectorError
from ..files import files_under
from ..language import tr
from ..photos import PICTURE_SUFFIXES
from ..raster import open_raster
from ..values import class_name
from .labelled import Labelled
from .marks import Marks

RASTER_SUFFIXES = (*PICTURE_SUFFIXES, ".jp2", ".img", ".asc", ".vrt", ".bmp")

Box = tuple[Sequence[float], str, float]  # left, top, right, bottom in pixels; class; REAL or UNSURE


class Pictures:
    def __init__(self, folders: Sequence[Path]) -> None:
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        files = (file for path in folders for file in (files_under(path, RASTER_SUFFIXES) if path.is_dir() else [path]))
        for file in dict.fromkeys(files):
            for name in {_key(file.name), _key(file.stem)}:
                self._by_name[name].append(file)

    def find(self, name: str, label_file: Path) -> Path:
        """Of several of that name, the one that shares most folders with the name and with the label file."""
        given = PureWindowsPath(name.strip())  # which takes either slash
        hints = {*given.parts[:-1], *label_file.parts[:-1], label_file.stem}
        ranked = sorted((-len(hints & {*file.parts[:-1]}), file) for file in self._by_name.get(_key(given.name), []))
        if not ranked:
            raise VectorError(
                tr(
                    "{name} labels {given}, which is not beside it; name the rasters' folder.",
                    name=label_file.name,
                    given=given.name,
                )
            )
        if len(ranked) > 1 and ranked[0][0] == ranked[1][0]:
            raise VectorError(
                tr(
                    "{name} labels {given}, and there are several; rename or remove the others.",
                    name=label_file.name,
                    given=given.name,
                )
            )
        return ranked[0][1]


def size_of(picture: Path) -> tuple[int, int]:
    """Refuses a picture that programs show in different ways, since its labels could mean either."""
    with suppress(OSError, Image.DecompressionBombError):
        if picture.suffix.lower() in (".jpg", ".jpeg"):
            with Image.open(picture) as image:
                if image.getexif().get(ExifTags.Base.Orientation, 1) > 1:
                    raise VectorError(
                        tr("{name} is turned by a tag that not all tools heed; save it upright.", name=picture.name)
                    )
    raster = open_raster(str(picture), scale_needed=False)
    return raster.width, raster.height


def boxes_on(picture: Path, boxes: Sequence[Box], where: str, stated_size: Sequence[float] = ()) -> Labelled:
    size = size_of(picture)
    if any(stated_size) and tuple(stated_size) != size:
        raise VectorError(
            tr(
                "{where} was made for a picture of {stated_size:g} × {stated_size2:g} px, and {name} has "
                "{size} × {size2}; use the pictures that were labelled.",
                where=where,
                stated_size=stated_size[0],
                stated_size2=stated_size[1],
                name=picture.name,
                size=size[0],
                size2=size[1],
            )
        )
    boxes = list({(*box[0], *box[1:]): box for box in boxes}.values())
    bounds = np.array([box[0] for box in boxes], float).reshape(-1, 4)
    shown = np.hstack((np.maximum(bounds[:, :2], 0), np.minimum(bounds[:, 2:], size)))
    if not (np.isfinite(bounds).all() and (shown[:, 2:] - shown[:, :2] >= 1).all()):
        raise VectorError(
            tr(
                "{where} has a box that is under a pixel wide or lies off {name}; correct or remove it.",
                where=where,
                name=picture.name,
            )
        )
    marks = Marks.of(shapely.box(*shown.T), [class_name(box[1]) for box in boxes], [box[2] for box in boxes])
    return Labelled([str(picture)], marks)


def _key(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()
