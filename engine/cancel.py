"""Letting a cancel reach long loops without handing a callback to each."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from .errors import CancelledError

_IS_CANCELLED: ContextVar[Callable[[], bool]] = ContextVar("is_cancelled", default=lambda: False)


@contextmanager
def cancellable(is_cancelled: Callable[[], bool]) -> Iterator[None]:
    """Inside, and in this thread only, `stop_if_cancelled` asks `is_cancelled`."""
    before = _IS_CANCELLED.set(is_cancelled)
    try:
        yield
    finally:
        _IS_CANCELLED.reset(before)


def stop_if_cancelled() -> None:
    if _IS_CANCELLED.get()():
        raise CancelledError("Cancelled.")
