"""Mapping a function over blocks in threads, with progress and cancelling."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import TypeVar

from .values import Progress

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")

# Each worker holds one block's activations, so further cores serve the network instead.
_MOST_WORKERS = 4


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def worker_count(blocks: int) -> int:
    """Two at least, so that one reads or decodes while the other computes."""
    return min(max(core_count(), 2), _MOST_WORKERS, blocks)


def each_finished(
    work: Callable[[Job], Outcome],
    jobs: Sequence[Job],
    workers: int,
    report: Callable[[Progress], None],
    is_cancelled: Callable[[], bool],
    interrupt: Callable[[], None] = lambda: None,
) -> Iterator[Outcome]:
    """In no fixed order. `interrupt` is called at the end, to cut short work that is no longer wanted."""
    waiting, started, count = iter(jobs), time.monotonic(), 0
    running: set[Future[Outcome]] = set()
    pool = ThreadPoolExecutor(workers, "vestigia")
    try:
        while count < len(jobs) and not is_cancelled():
            running |= {pool.submit(work, job) for job in islice(waiting, workers + 1 - len(running))}
            done, running = wait(running, 0.1, FIRST_COMPLETED)
            yield from (future.result() for future in done)
            if done:
                count += len(done)
                share, elapsed = count / len(jobs), time.monotonic() - started
                report(Progress(share, elapsed / share - elapsed if count >= workers else None))
    finally:
        interrupt()
        pool.shutdown(cancel_futures=True)
