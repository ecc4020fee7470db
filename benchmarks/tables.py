"""Figures as Markdown, ready for the docs."""

from __future__ import annotations

from collections.abc import Sequence


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    print(
        *(f"| {' | '.join(map(str, cells))} |" for cells in (header, ["---"] * len(header), *rows)),
        "",
        sep="\n",
        flush=True,
    )
