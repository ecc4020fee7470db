"""Detectors made by the public command with its default settings, scored on labels that it never saw.

./run exec python -m vestigia.benchmarks.taught DATA WORK [NAME...]

A detector that WORK already holds is only scored.
"""

from __future__ import annotations

import sys
import time
from pathlib import Path

from ..cli.main import main as vestigia

# What to train on, and how to score.
SETS = {
    "trees": ("trees/train", "trees/test", "--radius=6"),
    "walls": ("walls", "walls/test", "--tolerance=0.5"),
    "turbines": ("turbines/train", "turbines/test"),
    "land_use": ("land_use/train", "land_use/test"),
}


def main(data: Path, work: Path, names: list[str]) -> None:
    work.mkdir(parents=True, exist_ok=True)
    for name in names or SETS:
        (taught, scored, *options), model = SETS[name], work / f"{name}.onnx"
        if not model.exists():
            started, computed = time.monotonic(), time.process_time()
            vestigia(["train", str(data / "own_labels" / taught), "-o", str(model)])
            print(f"{name}: {time.monotonic() - started:.0f} s, of which {time.process_time() - computed:.0f} s of CPU")
        vestigia(["evaluate", str(model), str(data / "own_labels" / scored), *options])
        sys.stdout.flush()


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
