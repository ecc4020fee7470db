"""What a detector's network sees at each feature, as a row of numbers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from ..detector import Detector
from ..errors import CancelledError, RasterError
from ..grid import Window
from ..language import tr
from ..onnx_file import outputs_of
from ..photos import read_photo
from ..result.features import centres, geometries
from ..result.file import Result
from ..result.runs import is_on_photos, open_as_read
from ..result.schema import RUNS
from ..result.table import Row
from ..result.warp import correction
from ..session import Session
from ..turns import TURNS
from ..values import Array, Progress
from ..workers import each_finished

Picture = Callable[[], Array]

SIDE_PX = 96

_LAYERS = 12
_MOST_VIEWS = 6000  # beyond this, fewer flips and rotations are averaged


def pictures_of(result: Result, rows: Sequence[Row], detector: Detector) -> list[Picture]:
    """For each feature, a way to read the detector's input around it later, in any thread."""
    runs = {run["run_id"]: run for run in result.rows(RUNS)}
    half = (detector.window_px or max(SIDE_PX, 2 * detector.alignment_px)) // 2
    window, pictures = Window(0, 0, 0, 0).grown(half), dict[int, Picture]()
    for run_id in {row["run_id"] for row in rows}:
        run, own = runs[run_id], [index for index, row in enumerate(rows) if row["run_id"] == run_id]
        if is_on_photos(run):
            pictures |= {index: partial(_middle, rows[index]["picture"], detector) for index in own}
            continue
        source = open_as_read(run, detector.reads)
        xy = correction(result, run["source_id"], inverse=True)(centres(geometries(rows)[own]))
        for index, (x, y) in zip(own, result.space.to(source.metric, xy).tolist(), strict=True):
            pictures[index] = partial(source.read, window, detector.resolution_m, (x, y))
    return [pictures[index] for index in range(len(rows))]


def embed(
    detector: Detector,
    pictures: Sequence[Picture],
    report: Callable[[Progress], None],
    is_cancelled: Callable[[], bool],
) -> Array:
    """The activations of layers from all depths at each picture's centre, averaged over flips and rotations."""
    names = outputs_of(detector.path.read_bytes(), ("Relu", "HardSwish"))
    names = [names[index] for index in np.unique(np.linspace(0, len(names) - 1, _LAYERS).round().astype(int))]
    session, workers = Session.for_jobs(detector, "cpu", len(pictures), names)
    turns = TURNS[:: 1 if 8 * len(pictures) <= _MOST_VIEWS else 3 if 3 * len(pictures) <= _MOST_VIEWS else 8]

    def work(index: int) -> tuple[int, Array]:
        picture = pictures[index]()
        layers = session.run_inner([turn.of(picture) for turn in turns])
        return index, np.concatenate([_pooled(layer, detector.gives == "tiles") for layer in layers])

    rows = dict(each_finished(work, range(len(pictures)), workers, report, is_cancelled, session.stop))
    if len(rows) < len(pictures):
        raise CancelledError(tr("Cancelled; no confidence was changed."))
    return np.array([rows[index] for index in range(len(pictures))])


def _pooled(layer: Array, whole: bool) -> Array:
    if layer.ndim == 4 and not whole:
        side = layer.shape[-1]
        middle = slice(side // 2 - max(side // 24, 1), (side + 1) // 2 + max(side // 24, 1))
        layer = layer[:, :, middle, middle] if side > 2 else layer
    return layer.reshape(*layer.shape[:2], -1).mean(axis=(0, 2))


def _middle(path: str, detector: Detector) -> Array:
    try:
        pixels, size = read_photo(Path(path), detector.window_px, detector.reads == "rgb").pixels, detector.window_px
    except RasterError as error:
        raise RasterError(
            tr("A photo cannot be read: {error}; detect on its new folder into this result.", error=error)
        ) from error
    top, left = ((side - size) // 2 for side in pixels.shape[-2:])
    return pixels[..., top : top + size, left : left + size]
