"""Scores on the real test imagery, as it is and altered."""

from __future__ import annotations

import math
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from osgeo import gdal, gdal_array

from ..engine.detect import detect
from ..engine.detector import Detector
from ..engine.evaluate import compare
from ..engine.geo import strict_gdal
from ..engine.metrics import Score
from ..engine.request import Request
from ..engine.values import OPERATING_CONFIDENCE, Array
from ..engine.vectors import read_shapes

Alteration = Callable[[gdal.Dataset], gdal.Dataset]


@dataclass(frozen=True)
class Imagery:
    """Labels, if there are any, lie beside each file. Ground without them has no shafts."""

    files: str
    radius_m: float = 12
    prepare: Alteration = lambda dataset: dataset


def resampled(dataset: gdal.Dataset, pixel_m: float) -> gdal.Dataset:
    return gdal.Warp("", dataset, format="MEM", xRes=pixel_m, yRes=pixel_m, resampleAlg="cubic")


LABELLED = {
    "CORONA": Imagery("qanat/test/corona_erbil.tif"),
    "OrbView-3": Imagery("qanat/test/orbview_*.tif", 6),
}
EMPTY = {
    "CORONA ground": Imagery("qanat/ground/test/*.tif", prepare=lambda dataset: resampled(dataset, 2.75)),
    "Desert": Imagery("aerial/test/*.tif"),
    "Towns": Imagery("own_labels/trees/test/*.tif"),
}


def _turned(dataset: gdal.Dataset, degrees: float) -> gdal.Dataset:
    """The same ground in a projection whose north is elsewhere."""
    longitude, latitude = gdal.Info(dataset, format="json")["wgs84Extent"]["coordinates"][0][0]
    crs = f"+proj=omerc +lat_0={latitude} +lonc={longitude} +alpha=1 +gamma={1 + degrees} +datum=WGS84"
    return gdal.Warp("", dataset, format="MEM", dstSRS=crs, dstAlpha=True, resampleAlg="cubic")


def _toned(dataset: gdal.Dataset, curve: Callable[[Array], Array], dtype: type = np.uint8) -> gdal.Dataset:
    grey: Array = curve(dataset.ReadAsArray() / 255).round().clip(1, np.iinfo(dtype).max).astype(dtype)
    return gdal.GetDriverByName("MEM").CreateCopy("", gdal_array.OpenArray(grey, dataset))


def _pixel_m(dataset: gdal.Dataset) -> float:
    return math.hypot(*dataset.GetGeoTransform()[1:3])


ALTERATIONS: dict[str, Alteration] = {
    "Turned 37°": lambda dataset: _turned(dataset, 37),
    "Turned 90°": lambda dataset: _turned(dataset, 90),
    "Turned 180°": lambda dataset: _turned(dataset, 180),
    "Pixels × 0.6": lambda dataset: resampled(dataset, 0.6 * _pixel_m(dataset)),
    "Pixels × 1.3": lambda dataset: resampled(dataset, 1.3 * _pixel_m(dataset)),
    "16-bit": lambda dataset: _toned(dataset, lambda grey: 65535 * grey, np.uint16),
    "Gamma 0.6": lambda dataset: _toned(dataset, lambda grey: 255 * grey**0.6),
    "Gamma 1.6": lambda dataset: _toned(dataset, lambda grey: 255 * grey**1.6),
    "Half the contrast": lambda dataset: _toned(dataset, lambda grey: 64 + 128 * grey),
}


@contextmanager
def detected(dataset: gdal.Dataset, detector: Detector, **settings: Any) -> Iterator[Path]:
    """The result of a run on `dataset`, saved as a file first."""
    with tempfile.TemporaryDirectory() as folder:
        raster = Path(folder) / "scene.tif"
        gdal.GetDriverByName("GTiff").CreateCopy(str(raster), dataset).Close()
        yield detect(Request([str(raster)], detector, Path(folder) / "result.gpkg", **settings)).output


@strict_gdal()
def score(
    imagery: Imagery, data: Path, detector: Detector, alter: Alteration = lambda d: d, thorough: bool = False
) -> Score:
    """From file to GeoPackage, with default settings."""
    paths = sorted(data.glob(imagery.files))
    if not paths:
        raise FileNotFoundError(data / imagery.files)
    total = Score()
    for path in paths:
        original = gdal.Open(str(path))
        with detected(alter(imagery.prepare(original)), detector, thorough=thorough) as result:
            labels = read_shapes(str(path.with_suffix(".geojson"))) if imagery in LABELLED.values() else None
            total += compare(result, labels).score(OPERATING_CONFIDENCE, imagery.radius_m)
    return total
