"""An onnxruntime session that knows which device it really runs on, and why."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from .accelerator import Accelerator, OutOfMemoryError
from .cancel import stop_if_cancelled
from .detector import Detector
from .errors import DetectorError, NoNumbersError, reason
from .foreign import foreign_boxes, foreign_planes, standardised
from .language import tr
from .onnx_file import in_half_precision, with_outputs
from .relief.views import network_input
from .runtime import CPU, CUDA, Provider, offered_accelerators, open_model, runtime
from .turns import TURNS
from .values import Array
from .workers import core_count, worker_count

_WINDOWS_AT_ONCE = {False: 4, True: 256}  # on a CPU they must fit its cache; on a GPU
_GPU_WORKERS = 8
_SCORE_ROWS = {"points": np.s_[:1], "boxes": np.s_[4:], "tiles": np.s_[:]}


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

    _accelerator: Accelerator | None = None

    def __init__(
        self, detector: Detector, device: str = "auto", threads: int = 0, inner: Sequence[str] = (), model: bytes = b""
    ) -> None:
        """`inner` names values inside the network, for `run_inner`. `model` stands in for the detector's file."""
        self.detector, self._inner = detector, list(inner)
        self._run_options = runtime().RunOptions()
        model = model or detector.model()
        try:
            self._open, self._thread = partial(open_model, with_outputs(model, inner), CPU, threads), threading.local()
            self._input, self._output = self._own().get_inputs()[0].name, self._own().get_outputs()[0].name
            probe = _probe(detector)
            wanted = self.run(probe)
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise DetectorError(
                tr(
                    "{path} cannot be run ({reason}); update onnxruntime or choose another file.",
                    path=detector.path,
                    reason=reason(error),
                )
            ) from error
        self._provider, self._why_cpu = (
            CPU,
            tr("it was asked for") if device == "cpu" else tr("this onnxruntime is built without CUDA"),
        )
        for provider in offered_accelerators() if device != "cpu" else ():
            if not self.is_on_gpu and device in ("auto", provider.device):
                self._take_up(provider, model, probe, wanted)
        if device == "cuda" and not self.is_on_gpu:
            raise DetectorError(
                tr("CUDA is not usable because {why_cpu}; choose the device auto or cpu.", why_cpu=self._why_cpu)
            )

    @classmethod
    def for_jobs(cls, detector: Detector, device: str, jobs: int, inner: Sequence[str] = ()) -> tuple[Session, int]:
        """A session, and how many threads should feed it."""
        workers = worker_count(jobs)
        session = cls(detector, device, max(core_count() // workers, 1), inner)
        return session, max(min(core_count(), _GPU_WORKERS, jobs), workers) if session.is_on_gpu else workers

    @property
    def is_on_gpu(self) -> bool:
        return self._accelerator is not None

    @property
    def record(self) -> dict[str, str]:
        """For the run's row."""
        return {"device": self._provider.device, "device_note": self.device_note}

    @property
    def device_note(self) -> str:
        if self._accelerator is None:
            return tr("CPU, because {why_cpu}", why_cpu=self._why_cpu)
        return f"GPU ({self._provider.title}{', half precision' * self._accelerator.is_half})"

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
        return self._on_cpu(self._inner, [prepare(image, self.detector) for image in images])

    def run_windows(self, windows: Sequence[Array], thorough: bool) -> Array:
        count = _WINDOWS_AT_ONCE[self.is_on_gpu]
        batches = [windows[start : start + count] for start in range(0, len(windows), count)]
        turns = TURNS if thorough else TURNS[:1]
        return np.mean([np.vstack([self._run([*map(turn.of, batch)]) for batch in batches]) for turn in turns], axis=0)

    def stop(self) -> None:
        """Make runs in progress, and all later ones, raise."""
        self._run_options.terminate = True

    def _run(self, images: Sequence[Array]) -> Array:
        planes, output = [prepare(image, self.detector) for image in images], None
        stop_if_cancelled()
        if accelerator := self._accelerator:
            try:
                output = accelerator.run(planes)
            except OutOfMemoryError:
                self._fall_back(tr("the GPU ran out of memory"))
        output = self._on_cpu([self._output], planes)[0] if output is None else output
        if np.isnan((output if self.detector.foreign else output[:, 0]).sum()):
            name = self.detector.path.name
            raise NoNumbersError(
                tr("{name} gave no numbers for this raster; check its values, or use another detector.", name=name)
            )
        return output

    def _on_cpu(self, names: list[str], planes: list[Array]) -> list[Array]:
        batch = planes[0][None] if len(planes) == 1 else np.stack(planes)
        return self._own().run(names, {self._input: batch}, self._run_options)

    def _own(self) -> Any:
        """Threads that share one session fragment its memory, and are slower."""
        if not hasattr(self._thread, "session"):
            self._thread.session = self._open()
        return self._thread.session

    def _take_up(self, provider: Provider, model: bytes, probe: Array, wanted: Array) -> None:
        """A provider counts only if it gives what the CPU gave."""
        try:
            half = None
            if provider is CUDA and not self.detector.foreign:
                with suppress(Exception):  # full precision serves
                    half = open_model(in_half_precision(model), provider)
            rows = _SCORE_ROWS.get(self.detector.gives, [0, *range(2, len(wanted))])
            accelerator = Accelerator(open_model(model, provider), self._run_options, half, rows)
            if not np.allclose(accelerator.run([prepare(probe, self.detector)])[0], wanted, rtol=2e-3, atol=2e-3):
                raise RuntimeError(tr("its results differ from the CPU's"))
            self._accelerator, self._provider = accelerator, provider
        except Exception as error:
            self._fall_back(tr("{title} failed to start ({reason})", title=provider.title, reason=reason(error)))

    def _fall_back(self, why: str) -> None:
        self._why_cpu = why
        self._accelerator, self._provider = None, CPU


def _probe(detector: Detector) -> Array:
    """Speckle with a corner of no data."""
    side_px = detector.foreign.get("tile_px") or 2 * detector.alignment_px
    image = np.random.default_rng(0).uniform(100, 110, (*detector.bands, side_px, side_px)).astype(np.float32)
    image[..., :4, :4] = np.nan
    return image
