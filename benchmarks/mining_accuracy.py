"""The bundled mining detector on real ground that training never saw, bare and with simulated features.

./run exec python -m vestigia.benchmarks.mining_accuracy DATA [DETECTOR]
"""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..engine.blocks import extent
from ..engine.detector import Detector, load_detector
from ..engine.metrics import Figures, confusion, described
from ..engine.photos import read_photo
from ..engine.session import Session
from ..engine.source import Source
from ..engine.tiles import classify, classify_picture
from ..engine.values import Array
from ..training.ground import Ground, GroundSource, matching_files, read_grey
from ..training.mining.scene import random_scene
from .tables import print_table

# With the pixel size of those that are not georeferenced. The kite photos' is a guess.
MOSAICS = {
    "Desert": ("aerial/test/*.tif", None),
    "Towns": ("own_labels/trees/test/*.tif", None),
    "Farmland": ("own_labels/turbines/test/*.jpg", 1.0),
    "Kite photos, as mosaics": ("uav/test/*.jpg", 0.08),
}
PHOTOS = {
    "Kite photos": "uav/test/*.jpg",
    "Fields, scrub and forest": "own_labels/land_use/test/[acf]*/*.jpg",
    "Rivers, runways, houses and tanks": "own_labels/land_use/test/[rs]*/*.jpg",
    "Street crossings": "own_labels/land_use/test/intersection/*.jpg",
}
_UNSEEN = (
    GroundSource("aerial/test/*.tif", 2, (0.5, 1)),
    GroundSource("own_labels/turbines/test/*.jpg", 1, (0.5, 1)),
    GroundSource("own_labels/land_use/test/[acf]*/*.jpg", 1, (0.3, 0.5)),
    GroundSource("uav/test/*.jpg", 1, (0.05, 0.1)),
)


def simulated(data: Path, session: Session, scenes: int = 2000) -> Figures:
    """The four classes are equally likely. A feature that lies mostly off the data is not asked about."""
    ground = Ground(_UNSEEN, [[*map(read_grey, matching_files(source, data))] for source in _UNSEEN])
    detector, rng = session.detector, np.random.default_rng(0)
    patches = (
        ground.patch(ground.random_spot(rng), detector.window_px, detector.resolution_m, rng) for _ in range(scenes)
    )
    drawn = [
        scene for patch in patches if (scene := random_scene(patch, detector.resolution_m, rng, 0.25)).shown >= 0.5
    ]
    given = classify(session, [scene.image for scene in drawn]).argmax(axis=1)
    return confusion(
        [(detector.outputs[s.class_number], detector.outputs[n]) for s, n in zip(drawn, given, strict=True)]
    )


def real_windows(data: Path, session: Session, files: str, pixel_m: float | None) -> Counter[str]:
    """The likeliest class of each window that does not overlap another and lies mostly on data."""
    detector = session.detector

    def windows() -> Iterator[Array]:
        for path in sorted(data.glob(files)):
            source = Source([str(path)], pixel_m)
            for window in extent(source, detector).tiles(detector.window_px):
                image = source.read(window, detector.resolution_m)
                if window.shape == (detector.window_px,) * 2 and np.isfinite(image).mean() > 0.5:
                    yield image

    return Counter(detector.outputs[number] for number in classify(session, [*windows()]).argmax(axis=1))


def real_photos(data: Path, session: Session, files: str) -> Counter[str]:
    photos = (read_photo(path, session.detector.window_px) for path in sorted(data.glob(files)))
    return Counter(session.detector.outputs[classify_picture(session, photo.pixels).argmax()] for photo in photos)


def main(data: Path, detector: Detector) -> None:
    session = Session(detector)
    print("Simulated:", *described(simulated(data, session)), "", sep="\n")
    counts = {name: real_windows(data, session, *mosaic) for name, mosaic in MOSAICS.items()}
    counts |= {f"{name} (whole photos)": real_photos(data, session, files) for name, files in PHOTOS.items()}
    counts["All"] = sum(counts.values(), Counter())
    rows = [(name, own.total(), *(own[output] for output in detector.outputs)) for name, own in counts.items()]
    print_table(("Real ground", "Windows", *detector.outputs), rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]), load_detector((sys.argv[2:] or ["mining"])[0]))
