"""The sample towers and Roman works as rasters and as drone photos."""

from osgeo import gdal
from PIL import ExifTags, Image

from vestigia.engine.detect import detect
from vestigia.engine.detector import load_detector
from vestigia.engine.request import Request
from vestigia.engine.samples.landmarks import CHANNEL_X, CROSSING, MINE, TOWERS
from vestigia.engine.samples.qanats import CORNER, placed

TOWERS_XY = CORNER + TOWERS * (1, -1)


def write_raster(path, values, pixel_m):
    gdal.GetDriverByName("GTiff").CreateCopy(str(path), placed(values, pixel_m)).Close()
    return path


def write_photo(path, works, centre, position=None, **tags):
    """80 by 60 m of `works` around `centre`. `position` is a latitude and longitude."""
    column, row = (4 * metres for metres in centre)
    exif = Image.Exif()
    exif[ExifTags.Base.DateTime] = "2021:03:08 11:30:00"
    if position:
        gps = exif[ExifTags.IFD.GPSInfo] = {}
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
