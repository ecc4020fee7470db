"""An onnxruntime session that knows which device it really runs on, and why."""

from __future__ import annotations

import contextlib
import hashlib
import io
from collections.abc import Sequence
from typing import Any

import numpy as np

from .detector import Detector
from .errors import DetectorError, MissingPackageError, NoNumbersError, reason
from .foreign import foreign_boxes, foreign_planes, standardised
from .onnx_file import with_outputs
from .relief.views import network_input
from .turns import TURNS
from .values import Array

_CUDA, _CPU = "CUDAExecutionProvider", "CPUExecutionProvider"
_BATCH = 16


def prepare(image: Array, detector: Detector) -> Array:
    """The planes that the network takes."""
    if detector.foreign:
        return standardised(image, detector)
    if detector.reads == "elevation":
        return terrain_planes(image, detector.resolution_m)
    return np.ascontiguousarray(image).reshape(-1, *image.shape[-2:])


def terrain_planes(heights: Array, resolution_m: float) -> Array:
    """As if a pixel were a metre, so that the views reach equally many pixels on any grid."""
    return network_input(heights if resolution_m == 1 else heights / np.float32(resolution_m), 1)


class Session:
    """Safe to call from several threads at once."""

    def __init__(self, detector: Detector, device: str = "auto", threads: int = 0, inner: Sequence[str] = ()) -> None:
        """`inner` names values inside the network, for `run_inner`."""
        self._inner = list(inner)
        self._runtime = _import_runtime()
        self.detector, self._threads = detector, threads
        self._run_options = self._runtime.RunOptions()
        why_not_cuda = "it was asked for" if device == "cpu" else self._try_cuda()
        if why_not_cuda and device == "cuda":
            raise DetectorError(f"CUDA is not usable because {why_not_cuda}; choose the device auto or cpu.")
        if why_not_cuda:
            try:
                self._open([_CPU])
            except Exception as error:  # onnxruntime's errors share no narrower base
                raise DetectorError(
                    f"{detector.path} cannot be run ({reason(error)}); update onnxruntime or choose another file."
                ) from error
        self.device = "cpu" if why_not_cuda else "cuda"
        self.device_note = f"CPU, because {why_not_cuda}" if why_not_cuda else "GPU (CUDA)"

    def run(self, image: Array) -> Array:
        """The network's output for one image."""
        return self._run([image])[0]

    def run_planes(self, image: Array, thorough: bool) -> Array:
        """If `thorough`, averaged over the image's flips and rotations."""
        if self.detector.foreign:
            return foreign_planes(self.run, image, self.detector, thorough)
        if not thorough:
            return self.run(image)
        total: Any = sum(turn.undone(self.run(turn.of(image))) for turn in TURNS)
        return total / len(TURNS)

    def run_boxes(self, image: Array) -> Array:
        return foreign_boxes(self.run, image, self.detector) if self.detector.foreign else self.run(image)

    def run_inner(self, images: Sequence[Array]) -> list[Array]:
        return self._session.run(self._inner, self._feed(images), self._run_options)

    def run_windows(self, windows: Sequence[Array], thorough: bool) -> Array:
        batches = [windows[start : start + _BATCH] for start in range(0, len(windows), _BATCH)]
        turns = TURNS if thorough else TURNS[:1]
        return np.mean([np.vstack([self._run([*map(turn.of, batch)]) for batch in batches]) for turn in turns], axis=0)

    def stop(self) -> None:
        """Make runs in progress, and all later ones, raise."""
        self._run_options.terminate = True

    def _run(self, images: Sequence[Array]) -> Array:
        output = self._session.run([self._output], self._feed(images), self._run_options)[0]
        if np.isnan((output if self.detector.foreign else output[:, 0]).sum()):
            name = self.detector.path.name
            raise NoNumbersError(f"{name} gave no numbers for this raster; check its values, or use another detector.")
        return output

    def _feed(self, images: Sequence[Array]) -> dict[str, Array]:
        planes = [prepare(image, self.detector) for image in images]
        return {self._input: planes[0][None] if len(planes) == 1 else np.stack(planes)}

    def _try_cuda(self) -> str:
        """Empty if CUDA works, otherwise why not."""
        if _CUDA not in self._runtime.get_available_providers():
            return "this onnxruntime is built without CUDA"
        try:
            with contextlib.redirect_stdout(io.StringIO()):  # both print their failures
                if hasattr(self._runtime, "preload_dlls"):
                    self._runtime.preload_dlls()
                self._open([_CUDA, _CPU])
        except Exception as error:
            return f"CUDA failed to start ({reason(error)})"
        # A GPU build without CUDA offers the provider and then drops it without an error.
        return "" if _CUDA in self._session.get_providers() else "the NVIDIA driver, CUDA or cuDNN did not load"

    def _open(self, providers: list[str]) -> None:
        options = self._runtime.SessionOptions()
        options.intra_op_num_threads = self._threads
        options.log_severity_level = 4
        options.enable_mem_pattern = False  # it would reserve a second arena for each block shape
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.add_session_config_entry("session.load_model_format", "ONNX")  # the one that has been checked
        model = self.detector.path.read_bytes()
        if hashlib.sha256(model).hexdigest() != self.detector.sha256:
            raise ValueError("it has changed since it was chosen")
        self._session = self._runtime.InferenceSession(with_outputs(model, self._inner), options, providers)
        self._input, self._output = self._session.get_inputs()[0].name, self._session.get_outputs()[0].name
        side_px = self.detector.foreign.get("tile_px") or 2 * self.detector.alignment_px
        self.run(np.ones((*self.detector.bands, side_px, side_px), np.float32))


def _import_runtime() -> Any:
    try:
        import onnxruntime
    except ImportError as error:
        raise MissingPackageError(
            f"onnxruntime could not be loaded ({reason(error)}); install the package onnxruntime in this Python."
        ) from error
    onnxruntime.disable_telemetry_events()
    onnxruntime.set_default_logger_severity(4)
    return onnxruntime
