"""Writing a file so that it appears whole or not at all."""

from __future__ import annotations

import tempfile
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import DiskFullError, ResultError, is_disk_full, reason
from .language import tr


@contextmanager
def scratch_beside(path: Path) -> Iterator[Path]:
    """A path of the same name in a temporary folder on the same disk."""
    try:
        if not path.parent.is_dir():
            raise FileNotFoundError(tr("its folder does not exist"))
        if path.is_dir():
            raise IsADirectoryError(tr("it is a folder"))
        with tempfile.TemporaryDirectory(prefix=".vestigia-", dir=path.parent, ignore_cleanup_errors=True) as folder:
            yield Path(folder) / path.name
    except (OSError, RuntimeError) as error:
        if is_disk_full(error):
            raise DiskFullError(path.name) from error
        raise ResultError(
            tr("{path} cannot be written ({reason}); choose another place.", path=path, reason=reason(error))
        ) from error


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Write to the path given; it takes the place of `path` if no error is raised."""
    with scratch_beside(path) as draft:
        yield draft
        draft.replace(path)


def files_under(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """In order, without hidden ones."""
    files = (file for file in sorted(folder.rglob("*")) if file.suffix.lower() in suffixes)
    return [file for file in files if not any(part[0] == "." for part in file.relative_to(folder).parts)]


def refuse_existing(path: Path) -> None:
    if path.exists():
        raise ResultError(tr("{path} already exists and is not overwritten; choose another name.", path=path))


def unused_name(path: Path) -> Path:
    """`path`, or the first of name-2, name-3... that is free."""
    candidate, number = path, 1
    while candidate.exists():
        number += 1
        candidate = path.with_stem(f"{path.stem}-{number}")
    return candidate


def put_unless_present(draft: Path, path: Path) -> None:
    """Of two programs that do this at once, one wins. An empty file that stays empty counts as absent."""
    try:
        path.touch(exist_ok=False)
    except FileExistsError:
        for _ in range(10):
            if path.stat().st_size:
                return
            time.sleep(0.1)
    draft.replace(path)
