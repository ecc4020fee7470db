"""`vestigia train`."""

from __future__ import annotations

from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

from .arguments import add_command


def add_commands(commands: Any) -> None:
    add = add_command(commands, "train", run_train).add_argument
    add("recipe", help="a bundled recipe's name, or a .toml file")
    add("--data", required=True, type=Path, help="the folder that the recipe's ground is in")
    add("-o", "--output", required=True, type=Path, help="the .onnx file to write")
    add("--work", type=Path, default=Path("build"), help="keeps the checkpoint (%(default)s)")


def run_train(options: Namespace) -> None:
    """Train, export and calibrate a detector. Run it again to resume."""
    from ..training.build import build_detector
    from ..training.recipe import load_recipe

    build_detector(load_recipe(options.recipe), options.data, options.work, options.output, partial(print, flush=True))
