"""Mapping the block function over windows: in this computer's threads, or on a Dask cluster."""

from __future__ import annotations

import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError as DroppedError
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from .blocks import BlockJob
from .decode import Block
from .errors import ClusterError, MissingPackageError, VestigiaError, reason
from .grid import Window
from .language import tr
from .session import Session
from .values import Progress
from .workers import each_finished, each_result

_CONNECTING_S = 10
_WAITING_FOR_WORKERS_S = 30


@dataclass
class Searcher:
    job: BlockJob
    device: str
    scheduler: str = ""
    used: dict[str, str] = field(default_factory=dict)  # the run's `device` and `device_note`, once blocks come

    def blocks(
        self, windows: Sequence[Window], report: Callable[[Progress], None], is_cancelled: Callable[[], bool]
    ) -> Generator[Block]:
        """In no fixed order."""
        try:
            yield from (self._on_cluster if self.scheduler else self._in_threads)(windows, report, is_cancelled)
        finally:
            self.job.source.close()

    def _in_threads(
        self, windows: Sequence[Window], report: Callable[[Progress], None], is_cancelled: Callable[[], bool]
    ) -> Iterator[Block]:
        session, workers = Session.for_jobs(self.job.detector, self.device, max(len(windows), 1))
        self.used = session.record
        work = partial(self.job.search, session)
        for block in each_finished(work, windows, workers, report, is_cancelled, session.stop):
            self.used = session.record
            yield block

    def _on_cluster(
        self, windows: Sequence[Window], report: Callable[[Progress], None], is_cancelled: Callable[[], bool]
    ) -> Iterator[Block]:
        try:
            import distributed
        except ImportError as error:
            raise MissingPackageError(tr("A cluster needs the Python package distributed; install it.")) from error
        try:
            with distributed.Client(self.scheduler, timeout=_CONNECTING_S, set_as_default=False) as client:
                client.wait_for_workers(1, _WAITING_FOR_WORKERS_S)
                # As a task, unlike scattered data, it is made again if its worker dies.
                remote = client.submit(_Remote, self.job, self.device, self.job.detector.model(), pure=False)
                record = client.submit(_Remote.record, remote).result()
                self.used = record | {"device_note": tr("cluster's {record}", record=record["device_note"])}
                submit = partial(client.get_executor(pure=False).submit, _Remote.search, remote)
                slots = max(3 * sum(client.nthreads().values()), 16)
                yield from each_result(submit, windows, slots, report, is_cancelled)
        except VestigiaError:
            raise
        except (Exception, DroppedError) as error:  # whatever a worker raised comes back as it was
            raise ClusterError(
                tr(
                    "The cluster at {scheduler} failed ({reason}); check that it runs, with this version of "
                    "Vestigia on its workers, and run again.",
                    scheduler=self.scheduler,
                    reason=reason(error),
                )
            ) from error


class _Remote:
    """The job on a worker, which opens the model once."""

    def __init__(self, job: BlockJob, device: str, model: bytes) -> None:
        self._job, self._device, self._model = job, device, model
        self._session: Session | None = None
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._job, self._device, self._model)

    def record(self) -> dict[str, str]:
        return self._opened().record

    def search(self, window: Window) -> Block:
        return self._job.search(self._opened(), window)

    def _opened(self) -> Session:
        with self._lock:
            self._session = self._session or Session(self._job.detector, self._device, 1, model=self._model)
        return self._session
