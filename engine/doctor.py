"""A diagnosis to paste into a bug report. It names no site, no file and no folder of the user's."""

from __future__ import annotations

import importlib
import importlib.util
import platform
import re
from collections.abc import Callable, Mapping
from functools import partial

from .bundles import driver_cuda
from .detector import Detector, bundled_detectors
from .errors import reason
from .resources import version
from .workers import core_count

_MODULES = ("osgeo.gdal", "numpy", "scipy", "shapely", "contourpy", "matplotlib", "PIL", "yaml", "onnxruntime")
# Up to the last separator, since a folder's name may hold spaces.
_FOLDERS = re.compile(r"(?:[A-Za-z]:[\\/]|\\\\|(?<![\w/])[/~]).*[\\/]")


def diagnosis(extra: Mapping[str, str] = {}) -> str:
    checks: dict[str, Callable[[], object]] = {
        "Vestigia": version,
        "System": lambda: f"{platform.system()} {platform.release()}, {platform.machine()}, {core_count()} cores",
        "Python": platform.python_version,
        **{name: partial(_version_of, name) for name in _MODULES},
        "torch": lambda: "present" if importlib.util.find_spec("torch") else "absent",
        "Formats that GDAL lacks": _missing_formats,
        "Coordinate systems": _transformed,
        "NVIDIA driver": lambda: f"runs CUDA {cuda}" if (cuda := driver_cuda()) else "none, or older than CUDA 12",
        **{f"Detector {detector.name}": partial(_tried, detector) for detector in bundled_detectors()},
    }
    facts = {name: _outcome(check) for name, check in checks.items()} | dict(extra)
    return "\n".join(f"{name}: {_FOLDERS.sub('…/', fact)}" for name, fact in facts.items())


def _outcome(check: Callable[[], object]) -> str:
    try:
        return str(check())
    except Exception as error:  # whatever is wrong is the finding
        return f"FAILED: {reason(error)}"


def _version_of(module: str) -> str:
    return str(importlib.import_module(module).__version__)


def _missing_formats() -> str:
    from osgeo import gdal

    wanted = ("GTiff", "COG", "GPKG", "VRT", "JPEG", "PNG", "JP2OpenJPEG", "AAIGrid", "XYZ", "KML", "GPX")
    return ", ".join(name for name in wanted if gdal.GetDriverByName(name) is None) or "none"


def _transformed() -> str:
    import numpy as np

    from .geo import Space, wgs84

    (east, _), *_ = wgs84().to(Space.named("EPSG:32631"), np.array([(3.0, 0.0)]))
    return "work" if round(east) == 500_000 else "FAILED: a known point comes out elsewhere"


def _tried(detector: Detector) -> str:
    from .session import Session

    return f"{detector.version} ({detector.sha256[:8]}), runs on the {Session(detector).device_note}"
