"""Prints the tables of the relief model's card.

./run exec python -m vestigia.benchmarks.relief_accuracy ../shared/data
"""

from __future__ import annotations

import argparse
from pathlib import Path

from ..engine.detector import load_detector
from . import terrain
from .tables import print_table


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    parser.add_argument("--detector", default="relief")
    options = parser.parse_args()
    data, detector = options.data, load_detector(options.detector)
    scores = {name: terrain.cemetery(data, detector, alter) for name, alter in terrain.ALTERATIONS.items()}
    rows = [[name, f"{s.found} of {s.found + s.missed}", f"{s.false}"] for name, s in scores.items()]
    print_table(["Uedem cemetery", "Marked mounds found", "Further mounds"], rows)

    grounds = {"Xanten": terrain.FARMLAND, "Rocky Sweden": terrain.ROCK, "Xanten, with real banks": terrain.BANKED}
    found = {name: terrain.alarms(data, files, detector) for name, files in grounds.items()}
    rows = [
        [f"{name}, {a.area_km2:.2g} km²", f"{a.mounds_per_km2:.2f} ({a.mounds})", f"{a.field_share:.2%}"]
        for name, a in found.items()
    ]
    print_table(["Real ground", "Mounds per km²", "Banks and plots, share of the area"], rows)

    overlaps = terrain.overlaps(terrain.simulated(sorted(data.glob(terrain.FARMLAND)), 3), detector)
    print_table(["Simulated class", "IoU"], [[f"`{name}`", f"{iou:.2f}"] for name, iou in overlaps.items()])


if __name__ == "__main__":
    main()
