"""Generated terrain with known mounds and a known field system."""

import numpy as np
from osgeo import gdal, gdal_array
from scipy import ndimage

from vestigia.engine.detect import detect
from vestigia.engine.detector import load_detector
from vestigia.engine.geo import Space
from vestigia.engine.request import Request

CRS, CORNER, SHAPE = "EPSG:25832", (320_000, 5_730_000), (300, 440)
# Column, row, diameter and height. The last two touch.
MOUNDS = np.array([(300, 60, 18, 1.2), (380, 100, 12, 0.7), (320, 150, 26, 1.8), (340, 240, 16, 1), (355, 240, 16, 1)])
MOUND_XY = CORNER + MOUNDS[:, :2] * (1, -1)
BANK_COLUMNS, BANK_ROWS = (40, 85, 128, 175, 218), (50, 98, 142, 190, 235)
PLOT_XY = [(CORNER[0] + column + 22, CORNER[1] - row - 22) for column in BANK_COLUMNS[:-1] for row in BANK_ROWS[:-1]]


def bell(radius):
    return np.cos(np.minimum(radius, 1) * np.pi / 2) ** 2


def generate_heights(with_features=True):
    rng = np.random.default_rng(0)
    rows, columns = np.indices(SHAPE) + 0.5

    def noise(sigma):
        field = ndimage.gaussian_filter(rng.standard_normal(SHAPE), sigma)
        return field / field.std()

    heights = 40 + 0.02 * columns + 0.3 * noise(40) + 0.025 * noise(0.7) + 0.02 * noise(2)
    if with_features:
        for column, row, diameter, height in MOUNDS:
            heights += height * bell((np.hypot(columns - column, rows - row) / (0.575 * diameter)) ** 1.3)
        across, down = (
            np.abs(at[..., None] + 1.2 * noise(18)[..., None] - banks).min(2)
            for at, banks in ((columns, BANK_COLUMNS), (rows, BANK_ROWS))
        )
        beyond = np.hypot((np.abs(columns - 129) - 89).clip(0), (np.abs(rows - 142) - 92).clip(0))
        heights += 0.35 * (1 + 0.15 * noise(5)) * bell(np.maximum(np.minimum(across, down), beyond) / 6)
    return heights.astype(np.float32)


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
