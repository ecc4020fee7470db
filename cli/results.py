"""Commands that change a result: relink, compare and correct."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path
from typing import Any

from ..engine.values import HEIGHT_UNITS, MATCH_RADIUS_M
from .arguments import add_command, chosen_terrain, metres


def add_commands(commands: Any) -> None:
    add = add_command(commands, "relink", run_relink).add_argument
    add("result", type=Path)
    add("--terrain", metavar="RASTER", help="heights, to check signal routes for line of sight")
    add("--height-unit", choices=HEIGHT_UNITS, help="for terrain that does not state it")

    add = add_command(commands, "compare", run_compare).add_argument
    add("result", type=Path)
    add("register", help="a vector file, or a CSV of coordinates")
    add("--radius", type=metres, default=MATCH_RADIUS_M, metavar="METRES", help="for a match (%(default)g)")
    add("--crs", default="", help="of a CSV's x and y (the result's)")

    parser = add_command(commands, "correct", run_correct)
    parser.add_argument("result", type=Path)
    parser.add_argument("--source", type=int, default=1, metavar="ID", help="source_id in the table runs (1)")
    add = parser.add_mutually_exclusive_group(required=True).add_argument
    add("--point", nargs=4, type=float, action="append", metavar=("X", "Y", "TRUE_X", "TRUE_Y"), help="repeat to warp")
    add("--undo", action="store_true", help="take back the last correction")


def run_relink(options: Namespace) -> None:
    """Rebuild the lines from the shafts or towers as they are now."""
    from ..engine.result.lines import relink_file

    print(relink_file(options.result, chosen_terrain(options)))


def run_compare(options: Namespace) -> None:
    """Mark detections known or new against a register, and list the known sites that were missed."""
    from ..engine.review.register import compare_with_register, read_register

    register = read_register(options.register, options.result, options.crs)
    agreement = compare_with_register(options.result, register, options.radius)
    print(agreement, *(f"missed: {name}" for name in agreement.missed), sep="\n")


def run_correct(options: Namespace) -> None:
    """Shift or warp what was found on misplaced imagery, from control points."""
    import numpy as np

    from ..engine.result.correction import correct, undo_correction

    if options.undo:
        undo_correction(options.result, options.source)
    else:
        correct(options.result, options.source, np.array(options.point))
    print("The features have been moved.")
