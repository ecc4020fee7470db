"""Keeping field photos beside the result."""

from __future__ import annotations

import hashlib
from pathlib import Path

from ..errors import ResultError, reason
from ..files import written_whole
from ..language import tr


def keep_photo(name: str, field_file: Path, result: Path) -> str | None:
    """Copy a photo in, and return its path relative to the result. None if it is not with the field file.

    Names carry a digest, since two teams' cameras count from the same number.
    """
    home = field_file.resolve().parent
    try:
        photo = (home / name.replace("\\", "/")).resolve()
        if not photo.is_relative_to(home) or not photo.is_file():
            return None
        content = photo.read_bytes()
        kept = Path(f"{result.stem}_photos") / f"{hashlib.sha256(content).hexdigest()[:10]}_{photo.name}"
        (result.parent / kept.parent).mkdir(exist_ok=True)
    except OSError as error:
        raise ResultError(
            tr("The photo {name} cannot be copied ({reason}); nothing was merged.", name=name, reason=reason(error))
        ) from error
    with written_whole(result.parent / kept) as draft:
        draft.write_bytes(content)
    return kept.as_posix()
