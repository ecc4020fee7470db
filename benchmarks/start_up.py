"""How much the plugin adds to the start of the real QGIS. It needs a display, such as xvfb-run's.

xvfb-run ./run exec python -m vestigia.benchmarks.start_up
"""

from __future__ import annotations

import statistics
import subprocess  # nosec B404
import tempfile
from functools import partial
from pathlib import Path

from ..engine.resources import ROOT
from .tables import print_table, seconds


def start(home: Path) -> None:
    command = ["qgis", "--profiles-path", str(home), "--nologo", "--noversioncheck", "--code", str(home / "quit.py")]
    subprocess.run(command, check=True, capture_output=True)  # nosec B603


def prepared(home: Path, is_enabled: bool) -> Path:
    profile = home / "profiles" / "default"
    for folder in ("python/plugins", "QGIS"):
        (profile / folder).mkdir(parents=True)
    (profile / "python/plugins/vestigia").symlink_to(ROOT)
    (profile / "QGIS/QGIS3.ini").write_text(f"[PythonPlugins]\nvestigia={str(is_enabled).lower()}\n")
    (home / "quit.py").write_text(
        f"import os, qgis.utils\nos._exit(('vestigia' in qgis.utils.plugins) != {is_enabled})"
    )
    start(home)  # a profile's first start makes its databases
    return home


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        homes = [prepared(Path(folder) / str(is_enabled), is_enabled) for is_enabled in (False, True)]
        rounds = [[seconds(partial(start, home)) for home in homes] for _ in range(9)]
    plain_s, own_s = map(statistics.median, zip(*rounds, strict=True))
    print_table(
        ["QGIS starts in", "With Vestigia"], [[f"{plain_s:.2f} s", f"{own_s:.2f} s ({own_s / plain_s - 1:+.0%})"]]
    )


if __name__ == "__main__":
    main()
