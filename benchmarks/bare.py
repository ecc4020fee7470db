"""The yardstick: a model in onnxruntime as it comes, on all cores, with nothing around it."""

from __future__ import annotations

import numpy as np
import onnxruntime

from ..engine.detector import Detector
from .tables import seconds


def bare_px_per_s(
    model: bytes, shape: tuple[int, ...], repeats: int = 25, provider: str = "CPUExecutionProvider"
) -> float:
    session = onnxruntime.InferenceSession(model, providers=[provider])
    feed = {session.get_inputs()[0].name: np.random.default_rng(0).random(shape, np.float32)}
    times = [seconds(lambda: session.run(None, feed)) for _ in range(repeats + 1)]
    return shape[0] * shape[2] * shape[3] / float(np.median(times[1:]))


def usual_shape(detector: Detector) -> tuple[int, ...]:
    """A megapixel."""
    side_px = detector.window_px or 1024
    return (1024 // side_px) ** 2, {"grey": 1, "rgb": 3, "elevation": 4}[detector.reads], side_px, side_px
