"""Scenes with towers and Roman works, drawn without the training simulators, and drone photos of them."""

import numpy as np
from osgeo import gdal
from PIL import ExifTags, Image
from scipy import ndimage

from vestigia.engine.detect import detect
from vestigia.engine.detector import load_detector
from vestigia.engine.request import Request
from vestigia.engine.sample import CORNER, placed

# In metres east and south of the corner: a route every 250 m, from which the fourth tower is lost.
TOWERS = np.array([(60, 90), (310, 120), (560, 100), (1060, 110), (1310, 80), (1560, 120)], float)
TOWERS_XY = CORNER + TOWERS * (1, -1)
MINE, CROSSING, CHANNEL_X = (96, 128), (352, 128), 608


def _soil(shape, seed):
    rng = np.random.default_rng(seed)
    layers = (ndimage.gaussian_filter(rng.standard_normal(shape), sigma) for sigma in (1, 4, 25))
    return 130 + sum(4 * layer / layer.std() for layer in layers)


def draw_towers(pixel_m=0.5, towers=TOWERS):
    """Square and round by turns, 10 m wide, with the sun in the south-east."""
    y, x = (np.mgrid[: int(200 / pixel_m), : int(1620 / pixel_m)] + 0.5) * pixel_m
    grey = _soil(x.shape, 1)
    for number, (east, south) in enumerate(towers):
        near = np.s_[:, int((east - 30) / pixel_m) : int((east + 30) / pixel_m)]
        dx, dy = x[near] - east, y[near] - south

        def radius(shift, dx=dx, dy=dy, number=number):
            return np.linalg.norm((dx + shift, dy + 0.6 * shift), 2 if number % 2 else np.inf, axis=0)

        grey[near][np.any([radius(shift) < 5 - 0.12 * shift for shift in range(11)], axis=0)] *= 0.35
        wall = (radius(0) < 5) & (radius(0) >= 3.8)
        grey[near][wall] = (125 + 16 * (dx + 0.6 * dy))[wall].clip(45, 205)
        grey[near][radius(0) < 3.8] = 160 + 3 * (_soil(dx.shape, number) - 130)[radius(0) < 3.8]
    return ndimage.gaussian_filter(grey, 0.4 / pixel_m).clip(1, 255).astype(np.uint8)


def draw_works(pixel_m=0.25):
    """704 by 256 m: converging furrows, a crossroads and a channel, from west to east."""
    y, x = (np.mgrid[: int(256 / pixel_m), : int(704 / pixel_m)] + 0.5) * pixel_m
    grey = _soil(x.shape, 2)
    angle, reach = np.arctan2(y - MINE[1], x - MINE[0] + 60), np.hypot(y - MINE[1], x - MINE[0] + 60)
    grey += 38 * np.sin(angle * 52) * (np.abs(angle) < 0.55) * (reach < 125)
    dx, dy = x - CROSSING[0], y - CROSSING[1]
    grey[((np.abs(dx - 0.2 * dy) < 2.5) | (np.abs(dy + 0.1 * dx) < 2.5)) & (np.abs(dx) < 110)] += 60
    aside = x - CHANNEL_X - 9 * np.sin(y / 23)
    grey += 40 * np.exp(-(((aside - 1.8) / 1.0) ** 2)) - 80 * np.exp(-((aside / 0.8) ** 2))
    return ndimage.gaussian_filter(grey, 0.2 / pixel_m).clip(1, 255).astype(np.uint8)


def write_raster(path, values, pixel_m):
    gdal.GetDriverByName("GTiff").CreateCopy(str(path), placed(values, pixel_m)).Close()
    return path


def write_photo(path, works, centre, position=None, **tags):
    """80 by 60 m of `works` around `centre`. `position` is a latitude and longitude."""
    column, row = (4 * metres for metres in centre)
    exif = Image.Exif()
    exif[ExifTags.Base.DateTime] = "2021:03:08 11:30:00"
    if position:
        gps = exif.get_ifd(ExifTags.IFD.GPSInfo)
        for name, value, sides in zip(("GPSLatitude", "GPSLongitude"), position, ("NS", "EW"), strict=True):
            gps[ExifTags.GPS[name]] = (int(abs(value)), int(abs(value) * 60 % 60), round(abs(value) * 3600 % 60, 4))
            gps[ExifTags.GPS[f"{name}Ref"]] = sides[int(value < 0)]
        gps.update({ExifTags.GPS[name]: value for name, value in tags.items()})
    picture = Image.fromarray(works[row - 120 : row + 120, column - 160 : column + 160]).resize((1000, 750))
    picture.convert("RGB").save(path, exif=exif)
    return path


def write_flight(folder, works):
    folder.mkdir()
    write_photo(folder / "mine.JPG", works, MINE, (42.19, -6.19))
    write_photo(folder / "crossing.jpg", works, CROSSING, (42.191, -6.188))
    write_photo(folder / "channel.jpg", works, (CHANNEL_X, 128), (42.192, -6.186))
    write_photo(folder / "field.jpg", works, (240, 40), (42.193, -6.184))
    write_photo(folder / "no fix.jpg", works, (CHANNEL_X, 60))
    (folder / "cut short.jpg").write_bytes((folder / "field.jpg").read_bytes()[:9000])
    return folder


def run_with(name, source, output, **settings):
    return detect(Request([str(source)], load_detector(name), output, **settings))
