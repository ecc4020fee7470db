"""What the commands' parsers share."""

from __future__ import annotations

import argparse
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn

from ..engine.values import HEIGHT_UNITS

if TYPE_CHECKING:
    from ..engine.labels.read import LabelSource
    from ..engine.result.gaps import Terrain


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}; see {self.prog} --help.\n")


def add_command(commands: Any, name: str, run: Callable[[argparse.Namespace], None]) -> Parser:
    """The command's help is the docstring of `run`."""
    parser = commands.add_parser(name, help=run.__doc__, description=run.__doc__)
    parser.set_defaults(run=run)
    return parser


def add_reading_arguments(add: Any) -> None:
    add("--crs", default="", help="such as EPSG:25832, for rasters that lack one")
    add("--pixel-size", type=metres, metavar="METRES", help="for a scan that is not georeferenced")
    add("--height-unit", choices=HEIGHT_UNITS, help="for terrain that does not state it")
    add("--bands", type=band_numbers, default=(), metavar="N[,N,N]", help="one band, or three as red, green and blue")


def chosen_reading(options: argparse.Namespace) -> dict[str, Any]:
    return {
        "pixel_size_m": options.pixel_size,
        "crs": options.crs,
        "height_unit_m": HEIGHT_UNITS.get(options.height_unit),
        "bands": options.bands,
    }


def add_label_arguments(add: Any) -> None:
    add(
        "--rasters", nargs="+", default=[], metavar="RASTER", help="that the labels lie on, unless they are beside them"
    )
    add("--complete", default="", metavar="VECTOR|everywhere", help="where every feature is labelled")
    add("--class-field", default="", metavar="FIELD", help="of a vector layer (class, label or category)")
    add("--detector", default="", help="which one, in a result that holds several")
    add_reading_arguments(add)


def chosen_labels(options: argparse.Namespace) -> LabelSource:
    from ..engine.labels.read import LabelSource

    return LabelSource(options.labels, options.rasters, options.complete, options.class_field, options.detector)


def chosen_terrain(options: argparse.Namespace) -> Terrain | None:
    from ..engine.result.gaps import Terrain

    return Terrain(options.terrain, "", HEIGHT_UNITS.get(options.height_unit)) if options.terrain else None


def band_numbers(text: str) -> tuple[int, ...]:
    return tuple(map(count, text.split(",")))


def confidence(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError(f"{text} is not between 0 and 1")
    return float(text)


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not 1 or more")
    return int(text)


def metres(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not a positive number of metres")
    return float(text)
