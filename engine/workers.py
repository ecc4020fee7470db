"""Mapping a function over blocks in threads, with progress and cancelling."""

from __future__ import annotations

import ctypes
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from itertools import islice
from typing import TypeVar

from .cancel import cancellable
from .values import Progress

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")

_TRIM_EVERY_S = 3


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def worker_count(blocks: int) -> int:
    """Two at least, so that one reads while the other computes. Each holds a block, so most cores serve the network."""
    return min(max(core_count() // 2, 2), 4, blocks)


def each_finished(
    work: Callable[[Job], Outcome],
    jobs: Sequence[Job],
    workers: int,
    report: Callable[[Progress], None],
    is_cancelled: Callable[[], bool],
    interrupt: Callable[[], None] = lambda: None,
) -> Iterator[Outcome]:
    """In no fixed order. `interrupt` is called at the end, to cut short work that is no longer wanted."""
    is_over = threading.Event()

    def job_until_over(job: Job) -> Outcome:
        with cancellable(is_over.is_set):
            return work(job)

    pool = ThreadPoolExecutor(max(workers, 1), "vestigia")
    try:
        trimmed = time.monotonic()
        for outcome in each_result(lambda job: pool.submit(job_until_over, job), jobs, workers, report, is_cancelled):
            yield outcome
            if time.monotonic() > trimmed + _TRIM_EVERY_S:
                _give_back_freed_memory()
                trimmed = time.monotonic()
    finally:
        is_over.set()
        interrupt()
        pool.shutdown(cancel_futures=True)


def each_result(
    submit: Callable[[Job], Future[Outcome]],
    jobs: Sequence[Job],
    workers: int,
    report: Callable[[Progress], None],
    is_cancelled: Callable[[], bool],
) -> Iterator[Outcome]:
    """Only enough jobs to keep `workers` busy are out at a time, so that results never pile up."""
    waiting, started, count = iter(jobs), time.monotonic(), 0
    running: set[Future[Outcome]] = set()
    while count < len(jobs) and not is_cancelled():
        running |= set(map(submit, islice(waiting, workers + 1 - len(running))))
        done, running = wait(running, 0.1, FIRST_COMPLETED)
        yield from (future.result() for future in done)
        if done:
            count += len(done)
            share, elapsed = count / len(jobs), time.monotonic() - started
            report(Progress(share, elapsed / share - elapsed if count >= workers else None))


def _give_back_freed_memory() -> None:
    """glibc keeps the gaps between a run's small finds, and would grow with the raster."""
    with suppress(OSError, AttributeError):
        ctypes.CDLL("libc.so.6").malloc_trim(0)
