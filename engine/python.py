"""Running Python in a process of its own, from inside QGIS."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from .errors import MissingPackageError
from .language import tr
from .resources import ROOT

# Loads the package from its folder, whatever that is called and whatever lies beside it.
_LAUNCH = """
import importlib.util, runpy, sys
del sys.path[0]
folder = sys.argv.pop(1)
spec = importlib.util.spec_from_file_location("vestigia", folder + "/__init__.py", submodule_search_locations=[folder])
sys.modules["vestigia"] = importlib.util.module_from_spec(spec)
runpy.run_module("vestigia", run_name="__main__")
"""


def python_program() -> Path:
    """On Windows and macOS, `sys.executable` is QGIS itself."""
    own, versioned = Path(sys.executable), f"python{sys.version_info.major}.{sys.version_info.minor}"
    folders = (Path(sys.prefix), Path(sys.prefix) / "bin", own.parent, own.parent / "bin")
    candidates = [own] * own.name.lower().startswith("python")
    candidates += [folder / name for folder in folders for name in (versioned, "python.exe", "python3", "python")]
    program = next((path for path in candidates if path.is_file() and os.access(path, os.X_OK)), None)
    if program is None:
        raise MissingPackageError(tr("QGIS's Python was not found in {prefix}; reinstall QGIS.", prefix=sys.prefix))
    return program


def vestigia_command(arguments: list[str]) -> list[str]:
    return [str(python_program()), "-c", _LAUNCH, str(ROOT), *arguments]


def child_environment(first: Path | None = None, without: Path | None = None) -> dict[str, str]:
    """So that the process finds the packages that QGIS does, with one folder more or less."""
    folders = [str(entry) for entry in (first, *sys.path) if entry and Path(entry) != without]
    return os.environ | {"PYTHONPATH": os.pathsep.join(folders), "PYTHONIOENCODING": "utf-8"}
