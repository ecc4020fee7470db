"""Pictures in which each pixel's value is its class."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import shapely
from osgeo import gdal, gdal_array, ogr

from ..errors import VectorError, reason
from ..geo import strict_gdal
from ..language import tr
from ..raster import open_dataset, visible_bands
from ..values import MOST_CLASSES, Array, class_name
from .labelled import Labelled
from .marks import REAL, UNSURE, Marks
from .pictures import size_of

_UNKNOWN = 255  # beside other classes, by Pascal VOC's custom


@strict_gdal()
def read_masks(pairs: Sequence[tuple[Path, Path]], names: Sequence[str]) -> list[Labelled]:
    """Each pair is a mask and its picture. 0 or black is empty ground; `names` start at value 1."""
    names = names[1:] if names and class_name(names[0]).strip("_") == "background" else names
    traced = [_traced(_values(mask, picture), mask) for mask, picture in pairs]
    values = sorted({int(value) for _, own in traced for value in own if value > 0})
    known = [value for value in values if value != _UNKNOWN or len(values) == 1]
    if len(known) == 1 and len(names) <= 1:
        classes = {known[0]: class_name(names[0]) if names else ""}
    elif names and max(known, default=0) > len(names):
        raise VectorError(
            tr(
                "The masks hold the value {max} and only {count} classes are named; name them all.",
                max=max(known),
                count=len(names),
            )
        )
    else:
        classes = {value: class_name(names[value - 1]) if names else f"class_{value}" for value in known}
    return [
        Labelled(
            [str(picture)],
            Marks.of(shapes, [classes.get(v, "") for v in own], [REAL if v in classes else UNSURE for v in own]),
        )
        for (_, picture), (shapes, own) in zip(pairs, traced, strict=True)
    ]


def _values(mask: Path, picture: Path) -> Array:
    """A colour is one value, and a grey one is its level. No data is -1."""
    if size_of(mask) != size_of(picture):
        raise VectorError(tr("The mask {name} is not the size of its picture; export it again.", name=mask.name))
    if mask.suffix.lower() in (".jpg", ".jpeg"):
        raise VectorError(
            tr("The mask {name} is a JPEG, which blurs its classes; save it as PNG or TIFF.", name=mask.name)
        )
    try:
        dataset = open_dataset(str(mask))
        bands = visible_bands(dataset)
        planes = np.nan_to_num(np.array([band.ReadAsArray() for band in bands]), nan=-1).astype(np.int32)
    except RuntimeError as error:
        raise VectorError(
            tr("The mask {name} is damaged ({reason}); export it again.", name=mask.name, reason=reason(error))
        ) from error
    values = planes[0] if (planes == planes[0]).all() else planes[0] << 16 | planes[1] << 8 | planes[2]
    # Rasterising tools often declare the empty ground's 0 as no data.
    return np.where(values == (bands[0].GetNoDataValue() or -1), -1, values)


def _traced(values: Array, mask: Path) -> tuple[Array, list[int]]:
    if np.count_nonzero(np.unique(values) > 0) > MOST_CLASSES:
        raise VectorError(
            tr(
                "The mask {name} has over {most_classes} values; save it without smoothing.",
                name=mask.name,
                most_classes=MOST_CLASSES,
            )
        )
    raster, wanted = gdal_array.OpenArray(values), gdal_array.OpenArray((values != 0).astype(np.uint8))
    store = gdal.GetDriverByName("MEM" if gdal.VersionInfo() >= "3110000" else "Memory").Create("", 0, 0, 0)
    layer = store.CreateLayer("mask")
    layer.CreateField(ogr.FieldDefn("value", ogr.OFTInteger))
    gdal.Polygonize(raster.GetRasterBand(1), wanted.GetRasterBand(1), layer, 0)
    shapes = np.array([bytes(feature.geometry().ExportToWkb()) for feature in layer], object)
    return shapely.from_wkb(shapes), [feature.GetField(0) for feature in layer]
