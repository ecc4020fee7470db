"""`vestigia doctor` and `package`."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path
from typing import Any

from .arguments import add_command


def add_commands(commands: Any) -> None:
    add_command(commands, "doctor", run_doctor)
    add_command(commands, "package", run_package).add_argument("-o", "--output", required=True, type=Path)


def run_doctor(options: Namespace) -> None:
    """Print a diagnosis for a bug report. It names no site and none of your files."""
    from ..engine.doctor import diagnosis

    print(diagnosis())


def run_package(options: Namespace) -> None:
    """Write the zip that QGIS installs."""
    from ..engine.package import write_package

    print(f"Wrote {options.output} ({write_package(options.output) / 1e6:.1f} MB).")
