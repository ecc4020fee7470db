"""Files that ship with the plugin."""

from __future__ import annotations

import configparser
import re
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


@cache
def resource(alias: str) -> Path:
    """The file that resources.qrc lists under `alias`. Nothing is compiled: PyQt6 could not load it."""
    entries = dict(re.findall(r'<file alias="(.+?)">(.+?)</file>', (ROOT / "resources.qrc").read_text("utf-8")))
    return ROOT / entries[alias]


@cache
def version() -> str:
    metadata = configparser.ConfigParser()
    metadata.read(ROOT / "metadata.txt", "utf-8")
    return metadata["general"]["version"]
