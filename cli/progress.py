"""A progress bar, during which Ctrl+C asks the work to stop in good order."""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..engine.values import Progress

_LAYOUT = "{percentage:3.0f}% |{bar}| {elapsed}, {remaining} left"


@contextmanager
def progress_bar() -> Iterator[tuple[Callable[[Progress], None], Callable[[], bool]]]:
    from tqdm import tqdm

    cancelled = threading.Event()
    usual_handler = signal.signal(signal.SIGINT, lambda *_: cancelled.set())
    try:
        with tqdm(total=1000, bar_format=_LAYOUT, leave=False, disable=None, smoothing=0) as bar:
            yield lambda done: bar.update(int(1000 * done.share) - bar.n), cancelled.is_set
    finally:
        signal.signal(signal.SIGINT, usual_handler)
