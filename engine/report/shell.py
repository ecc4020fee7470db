"""The frame of every HTML page that Vestigia writes."""

from __future__ import annotations

from html import escape
from pathlib import Path

from ..files import written_whole
from ..resources import resource


def opening(kind: str) -> str:
    """The first bytes of a page, by which one of the same kind is known again."""
    return f'<!doctype html>\n<html lang="en"><head><meta charset="utf-8"><meta name="generator" content="{kind}">'


def write_page(path: Path, kind: str, title: str, body: str) -> None:
    """`title` is text, and `body` is HTML."""
    page = (
        f'{opening(kind)}<meta name="viewport" content="width=device-width"><title>{escape(title)}</title>'
        f"<style>{resource('report-style').read_text('utf-8')}</style></head>"
        f"<body><h1>{escape(title)}</h1>{body}</body></html>\n"
    )
    with written_whole(path) as draft:
        draft.write_bytes(page.encode())
