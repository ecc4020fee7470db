"""Keeping a GPU busy: what all threads have prepared goes to it in batches, through buffers that stay on it."""

from __future__ import annotations

import re
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .runtime import CUDA, runtime
from .values import Array

_FIRST_BATCH_PX = 1 << 24
_OUT_OF_MEMORY = re.compile("failed to allocate|out of memory|available memory of|alloc_failed|8007000e", re.IGNORECASE)
_KEPT_BUFFERS = 4
# Half precision is taken up once this many batches with finds gave the same scores, and faster.
_TRIALS = 3
_SAME_SCORE = 0.002
_FIND_SCORE = 0.3


class OutOfMemoryError(Exception):
    """Not even one image fits."""


@dataclass(eq=False)
class _Ticket:
    planes: Array
    output: Array | None = None


class Accelerator:
    """Safe to call from several threads, though one batch runs at a time."""

    def __init__(self, full: Any, run_options: Any, half: Any = None, score_rows: Any = slice(None)) -> None:
        """`full` and `half` are sessions of one model. `score_rows` picks the scores from one image's output."""
        self._session, self._half, self._score_rows, self._run_options = full, half, score_rows, run_options
        self._memory = "cuda" if CUDA.name in full.get_providers() else "cpu"
        self.batch_px = 1 if isinstance(full.get_inputs()[0].shape[0], int) else _FIRST_BATCH_PX
        self.is_half = False
        self._speed_ups: list[float] = []
        self._waiting: list[_Ticket] = []
        self._buffers: dict[tuple[int, ...], Any] = {}
        self._queue, self._turn = threading.Lock(), threading.Lock()

    def run(self, images: Sequence[Array]) -> Array:
        tickets = [_Ticket(planes) for planes in images]
        with self._queue:
            self._waiting += tickets
        try:
            with self._turn:
                for ticket in tickets:
                    while ticket.output is None:
                        self._serve(ticket)
        finally:
            with self._queue:
                self._waiting = [ticket for ticket in self._waiting if ticket not in tickets]
        outputs: list[Any] = [ticket.output for ticket in tickets]
        return outputs[0][None] if len(outputs) == 1 else np.stack(outputs)

    def _serve(self, first: _Ticket) -> None:
        image_px = first.planes[0].size
        with self._queue:
            others = [t for t in self._waiting if t.output is None and t.planes.shape == first.planes.shape]
        batch = [first, *(ticket for ticket in others if ticket is not first)][: max(self.batch_px // image_px, 1)]
        try:
            outputs = self._run(np.stack([ticket.planes for ticket in batch]))
        except Exception as error:  # onnxruntime's errors share no narrower base
            if not _OUT_OF_MEMORY.search(str(error)):
                raise
            self._buffers.clear()
            if len(batch) == 1 and self._half is None:
                raise OutOfMemoryError from error
            self._half, self.batch_px = None, len(batch) // 2 * image_px
            return
        for ticket, output in zip(batch, outputs, strict=True):
            ticket.output = output

    def _run(self, batch: Array) -> Array:
        output, seconds = self._bound(self._session, batch)
        if self._half is not None and output[:, self._score_rows].max() >= _FIND_SCORE:
            self._try_half(batch, output, seconds)
        return output

    def _try_half(self, batch: Array, wanted: Array, full_s: float) -> None:
        output, half_s = self._bound(self._half, batch)
        self._speed_ups.append(full_s / half_s)
        if not np.abs(output - wanted)[:, self._score_rows].max() <= _SAME_SCORE:
            self._half = None
        elif len(self._speed_ups) == _TRIALS:
            if np.median(self._speed_ups) > 1.2:
                self._session, self.is_half = self._half, True
            self._half = None

    def _bound(self, session: Any, batch: Array) -> tuple[Array, float]:
        started = time.perf_counter()
        if batch.shape not in self._buffers:
            if len(self._buffers) == _KEPT_BUFFERS:
                del self._buffers[next(iter(self._buffers))]
            make = runtime().OrtValue.ortvalue_from_shape_and_type
            self._buffers[batch.shape] = make(batch.shape, np.float32, self._memory, 0)
        self._buffers[batch.shape].update_inplace(batch)
        binding = session.io_binding()
        binding.bind_ortvalue_input(session.get_inputs()[0].name, self._buffers[batch.shape])
        binding.bind_output(session.get_outputs()[0].name, self._memory)
        session.run_with_iobinding(binding, self._run_options)
        return np.array(binding.copy_outputs_to_cpu()[0]), time.perf_counter() - started
