"""The zip that QGIS installs."""

from __future__ import annotations

import zipfile
from pathlib import Path

from .errors import ResultError
from .files import refuse_existing, written_whole
from .language import tr
from .resources import ROOT

LARGEST_BYTES = 25_000_000  # that the plugin repository takes

_FILES = ("metadata.txt", "LICENSE", "README.md", "CHANGELOG.md", "CITATION.cff", "resources.qrc")
_ENTRIES = ("__init__.py", "__main__.py", "plugin.py")
_FOLDERS = {
    "cli": "*.py",
    "engine": "*.py",
    "ui": "*.py",
    "training": "*.py *.toml",
    "models": "*.onnx *.md *.png",
    "resources": "*.svg *.css *.mo",
    "docs": "*.md *.png",
}
_NO_TIME = (2020, 1, 1, 0, 0, 0)  # so that the same files give the same zip


def write_package(path: Path) -> int:
    """Only an earlier package is replaced. Returns its size in bytes."""
    if path.suffix.lower() != ".zip":
        raise ResultError(tr("{name} is not a zip's name; end it in .zip.", name=path.name))
    if not _is_package(path):
        refuse_existing(path)
    files = [ROOT / name for name in (*_FILES, *_ENTRIES) if (ROOT / name).is_file()]
    files += [file for name, kinds in _FOLDERS.items() for kind in kinds.split() for file in (ROOT / name).rglob(kind)]
    with written_whole(path) as draft:
        with zipfile.ZipFile(draft, "w") as archive:
            for file in sorted(files):
                entry = zipfile.ZipInfo(f"vestigia/{file.relative_to(ROOT).as_posix()}", _NO_TIME)
                entry.external_attr = 0o100644 << 16
                archive.writestr(entry, file.read_bytes(), zipfile.ZIP_DEFLATED)
        if (size := draft.stat().st_size) > LARGEST_BYTES:
            raise ResultError(
                tr(
                    "The zip would be {size:.1f} MB and the limit is 25; take files out of models/.",
                    size=size / 1e6,
                )
            )
    return size


def _is_package(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return "vestigia/metadata.txt" in archive.namelist()
