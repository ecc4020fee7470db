"""Prints the beacon and mining tables of docs/speed.md. Run it on an idle machine.

./run exec python -m vestigia.benchmarks.photo_speed DATA
"""

from __future__ import annotations

import os
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from osgeo import gdal
from PIL import Image

from ..engine.detector import load_detector
from ..engine.geo import strict_gdal
from ..engine.sample import placed
from .desk import detection_table, open_dock, three_ways
from .tables import print_table


@strict_gdal()
def mirrored(picture: Path, path: Path, side_px: int, pixel_m: float, colour: bool) -> Path:
    """A real picture, mirrored out to size, as a tiled GeoTIFF."""
    pixels = np.asarray(Image.open(picture).convert("RGB" if colour else "L"))[:side_px, :side_px]
    bands = np.moveaxis(np.atleast_3d(pixels), 2, 0)
    bands = np.pad(bands, [(0, 0), *((0, side_px - side) for side in bands.shape[1:])], "symmetric")
    options = ["TILED=YES", "COMPRESS=JPEG", *["PHOTOMETRIC=YCBCR"] * colour]
    gdal.GetDriverByName("GTiff").CreateCopy(str(path), placed(bands, pixel_m), options=options).Close()
    return path


def flight(photo: Path, folder: Path, count: int) -> Path:
    """Copies of a real photo with its EXIF, enlarged to 12 Mpx."""
    folder.mkdir()
    with Image.open(photo) as image:
        image.resize((4000, 3000)).save(folder / "0.jpg", quality=92, exif=image.getexif())
    for number in range(1, count):
        shutil.copy(folder / "0.jpg", folder / f"{number}.jpg")
    return folder


def main(data: Path) -> None:
    dock, photo = open_dock(), min(data.glob("uav/train/*.jpg"))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for detector, picture, pixel_m in (
            ("beacon", min(data.glob("aerial/test/*.tif")), 0.5),
            ("mining", photo, 0.1),
        ):
            rasters = {
                side**2: mirrored(picture, folder / f"{detector}{side}.tif", side, pixel_m, detector == "mining")
                for side in (1000, 10_000)
            }
            detection_table(dock, load_detector(detector), rasters, pixel_m)
        rows = [
            (
                count,
                *(
                    f"{each:.1f} s"
                    for each in three_ways(dock, load_detector("mining"), flight(photo, folder / str(count), count))
                ),
            )
            for count in (10, 300)
        ]
        print_table(["Photos of 12 Mpx", "Dock", "Processing", "Command line"], rows)
    os._exit(0)  # Qt's objects would be destroyed in no safe order


if __name__ == "__main__":
    main(Path(sys.argv[1]))
