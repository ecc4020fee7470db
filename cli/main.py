"""Dispatch, and errors as one sentence."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from ..engine.errors import VestigiaError
from ..engine.resources import version
from . import demo, detect, evaluate, fieldwork, results, train, upkeep
from .arguments import Parser

_NO_GDAL = (
    "This command needs GDAL's Python bindings; use the Python of QGIS, or run conda install -c conda-forge gdal."
)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = Parser(prog="vestigia", description="Find archaeological features in imagery.")
    parser.add_argument("--version", action="version", version=version())
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (detect, evaluate, results, fieldwork, train, demo, upkeep):
        module.add_commands(commands)
    options = parser.parse_args(arguments)
    try:
        options.run(options)
    except VestigiaError as error:
        print(error, file=sys.stderr)
        return 1
    except ModuleNotFoundError as error:
        print(
            _NO_GDAL if error.name == "osgeo" else f"This command needs the Python package {error.name}; install it.",
            file=sys.stderr,
        )
        return 1
    except KeyboardInterrupt:
        print("Cancelled; no existing file was damaged.", file=sys.stderr)
        return 130
    return 0
