"""Drone photos: telling them from maps, and reading their pixels and where they were taken."""

from __future__ import annotations

import hashlib
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from osgeo import gdal
from PIL import ExifTags, Image, ImageOps

from .errors import RasterError, reason
from .files import files_under
from .geo import strict_gdal
from .language import tr
from .mosaic import is_local, matching
from .values import Array

_JPEG = (".jpg", ".jpeg")
PICTURE_SUFFIXES = (*_JPEG, ".png", ".tif", ".tiff")
_LONGEST_SIDE_PX = 15_000  # beyond this, it is a scan or a mosaic

warnings.filterwarnings("ignore", category=UserWarning, module="PIL.TiffImagePlugin")  # of tags that it cannot follow


@dataclass(frozen=True)
class Photo:
    path: Path
    pixels: Array
    position: tuple[float, float] | None  # longitude and latitude
    taken_at: str | None

    @property
    def digest(self) -> str:
        """Of the pixels, so that renaming or tagging a photo does not change it."""
        return hashlib.sha256(self.pixels.tobytes()).hexdigest()


def photos_among(inputs: Sequence[str]) -> list[Path]:
    """The photos that `inputs` name; none if they name maps. Of files named singly, only JPEGs can be photos."""
    inputs = [name for pattern in inputs for name in matching(pattern)]
    named = [Path(name).resolve() for name in inputs if is_local(name)]
    files = [file for path in named for file in (files_under(path, PICTURE_SUFFIXES) if path.is_dir() else [path])]
    if len(named) < len(inputs):
        return []  # reading it as a raster will name what is missing
    others = {path for path in named if path.suffix.lower() not in _JPEG}
    is_map = {file: file in others or _is_map(file) for file in files}
    photos, maps = ([file for file, value in is_map.items() if value is wanted] for wanted in (False, True))
    if photos and maps:
        raise RasterError(
            tr(
                "{name} is a photo and {maps} is a map; run each kind on its own.",
                name=photos[0].name,
                maps=maps[0].name,
            )
        )
    return list(is_map) if photos or (not maps and any(file.suffix.lower() in _JPEG for file in files)) else []


def read_photo(path: Path, short_side_px: int, colour: bool = False) -> Photo:
    """Upright, and scaled to `short_side_px`."""
    try:
        with Image.open(path) as image:
            exif = image.getexif()
            position = _position(exif.get_ifd(ExifTags.IFD.GPSInfo))
            taken = exif.get_ifd(ExifTags.IFD.Exif).get(
                ExifTags.Base.DateTimeOriginal, exif.get(ExifTags.Base.DateTime)
            )
            size = [round(side * short_side_px / min(image.size)) for side in image.size]
            image.draft("RGB" if colour else "L", (2 * size[0], 2 * size[1]))
            upright = ImageOps.exif_transpose(image)
            size = size if upright.size == image.size else size[::-1]
            small = upright.convert("RGB" if colour else "F").resize((size[0], size[1]), Image.Resampling.BICUBIC)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        cause = tr("it is not a picture") if isinstance(error, Image.UnidentifiedImageError) else reason(error)
        raise RasterError(f"{path.name} ({cause})") from error
    pixels = np.asarray(small, np.float32)
    taken_at = str(taken or "").strip("\0 ").replace(":", "-", 2) or None
    return Photo(path, pixels.transpose(2, 0, 1) if colour else pixels, position, taken_at)


@strict_gdal()
def _is_map(path: Path) -> bool | None:
    """None if it cannot be opened."""
    with suppress(RuntimeError), gdal.OpenEx(str(path), gdal.OF_RASTER | gdal.OF_VERBOSE_ERROR) as dataset:
        is_placed = dataset.GetGeoTransform(can_return_null=True) is not None or dataset.GetGCPCount() > 0
        return is_placed or max(dataset.RasterXSize, dataset.RasterYSize) > _LONGEST_SIDE_PX
    return None


def _position(tags: Mapping[int, Any]) -> tuple[float, float] | None:
    """A camera without a fix writes zeros, or marks its position void."""
    gps = ExifTags.GPS
    try:
        longitude, latitude = (
            {positive: 1, negative: -1}[tags[side].strip("\0 ").upper()[0]]
            * sum(abs(float(part)) / 60**rank for rank, part in enumerate(np.atleast_1d(tags[angle])))
            for angle, side, (positive, negative) in (
                (gps.GPSLongitude, gps.GPSLongitudeRef, "EW"),
                (gps.GPSLatitude, gps.GPSLatitudeRef, "NS"),
            )
        )
    except (LookupError, TypeError, ValueError, AttributeError):
        return None
    is_fixed = abs(longitude) <= 180 and abs(latitude) <= 90 and (longitude or latitude)
    return (longitude, latitude) if is_fixed and tags.get(gps.GPSStatus) != "V" else None
