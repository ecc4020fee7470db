"""Commands that work on a result: relink."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path
from typing import Any

from ..engine.values import counted
from .arguments import add_command


def add_commands(commands: Any) -> None:
    add_command(commands, "relink", run_relink).add_argument("result", type=Path)


def run_relink(options: Namespace) -> None:
    """Rebuild the lines from the shafts as they are now."""
    from ..engine.result.lines import relink_file

    print(f"The result has {counted(relink_file(options.result), 'line')}.")
