"""A stopwatch, and figures as Markdown, ready for the docs."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import Any


def seconds(work: Callable[[], Any]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    print(
        *(f"| {' | '.join(map(str, cells))} |" for cells in (header, ["---"] * len(header), *rows)),
        "",
        sep="\n",
        flush=True,
    )
