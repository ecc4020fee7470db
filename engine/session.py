"""An onnxruntime session that knows which device it really runs on, and why."""

from __future__ import annotations

import contextlib
import io
from typing import Any

import numpy as np

from .detector import Detector
from .errors import DetectorError, MissingPackageError, reason
from .relief.views import network_input
from .values import Array

_CUDA, _CPU = "CUDAExecutionProvider", "CPUExecutionProvider"


def prepare(image: Array, detector: Detector) -> Array:
    """The planes that the network takes."""
    if detector.reads == "elevation":
        return network_input(image, detector.resolution_m)
    return np.ascontiguousarray(image)[None]


class Session:
    """Safe to call from several threads at once."""

    def __init__(self, detector: Detector, device: str = "auto", threads: int = 0) -> None:
        self._runtime = _import_runtime()
        self._detector, self._threads = detector, threads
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

    def run(self, image: Array, thorough: bool = False) -> Array:
        """The network's planes for one image; if `thorough`, averaged over its flips and rotations."""
        if not thorough:
            return self._session.run(None, {"image": prepare(image, self._detector)[None]}, self._run_options)[0][0]
        total: Any = 0
        for turns in range(4):
            view = np.rot90(image, turns)
            total += np.rot90(self.run(view) + self.run(view[::-1])[:, ::-1], -turns, (1, 2))
        return total / 8

    def stop(self) -> None:
        """Make runs in progress, and all later ones, raise."""
        self._run_options.terminate = True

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
        self._session = self._runtime.InferenceSession(self._detector.path.read_bytes(), options, providers)
        self.run(np.ones((self._detector.alignment_px * 2,) * 2, np.float32))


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
