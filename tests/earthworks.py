"""The sample terrain as a raster, and where its features lie."""

import numpy as np
from osgeo import gdal, gdal_array

from vestigia.engine.detect import detect
from vestigia.engine.detector import load_detector
from vestigia.engine.geo import Space
from vestigia.engine.request import Request
from vestigia.engine.samples.earthworks import BANK_COLUMNS, BANK_ROWS, MOUNDS

CRS, CORNER = "EPSG:25832", (320_000, 5_730_000)
MOUND_XY = CORNER + MOUNDS[:, :2] * (1, -1)
PLOT_XY = [(CORNER[0] + column + 22, CORNER[1] - row - 22) for column in BANK_COLUMNS[:-1] for row in BANK_ROWS[:-1]]


def write_terrain(path, values, column=0, row=0, crs=CRS, pixel=1, **band):
    """`band` calls the band's setters, as in UnitType="ft"."""
    dataset = gdal.GetDriverByName("GTiff").CreateCopy(str(path), gdal_array.OpenArray(np.ascontiguousarray(values)))
    dataset.SetGeoTransform((CORNER[0] + column, pixel, 0, CORNER[1] - row, 0, -pixel))
    dataset.SetSpatialRef(Space.named(crs).srs())
    for name, value in band.items():
        getattr(dataset.GetRasterBand(1), f"Set{name}")(value)
    dataset.Close()
    return path


def run_relief(source, output, **settings):
    return detect(Request([str(source)], load_detector("relief"), output, **settings))
