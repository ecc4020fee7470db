"""The packages that QGIS may lack, and the private folders that hold them. It imports only the standard library."""

from __future__ import annotations

import ctypes
import importlib
import importlib.util
import platform
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

RUNTIME, TRAINING = "runtime", "training"
READY = "installed.txt"  # written last; a folder without it is a failed install

# By the name of the module. Some builds of QGIS come without them.
_BASICS = {
    "scipy": "scipy>=1.8",
    "shapely": "shapely>=2",
    "contourpy": "contourpy",
    "matplotlib": "matplotlib",
    "PIL": "pillow>=9.4",
    "yaml": "pyyaml",
}
_FOR_TRAINING = {
    "torch": "torch>=2.9",
    "timm": "timm",
    "onnx": "onnx",
    "onnxscript": "onnxscript",
    "cv2": "opencv-python-headless",
    "sklearn": "scikit-learn",
    "skimage": "scikit-image",
}
# By the newest CUDA that the driver runs: the builds that fit, and their download in MB.
_GPU_BUILDS = {13: (">=1.27", 1500), 12: (">=1.21,<1.27", 2000)}


@dataclass(frozen=True)
class Bundle:
    slot: str  # a bundle replaces the one in its slot
    requirements: dict[str, str]  # by the name of the module
    download_mb: int


def missing_basics() -> dict[str, str]:
    return _missing(_BASICS)


def has_runtime() -> bool:
    return not _missing({"onnxruntime": ""})


def runtime_bundle(home: Path, cuda: int | None = None) -> Bundle:
    """For the CPU, or for a driver that runs this CUDA."""
    versions, download_mb = _GPU_BUILDS[cuda] if cuda else ("", 30)
    runtime = f"onnxruntime-gpu[cuda,cudnn]{versions}" if cuda else "onnxruntime>=1.16"
    basics = _missing(_BASICS, folder_of(home, RUNTIME))
    return Bundle(RUNTIME, {"onnxruntime": runtime} | basics, download_mb + 50 * bool(basics))


def training_bundle(home: Path) -> Bundle | None:
    """None if nothing is missing. On Linux, torch comes with CUDA."""
    missing = {} if folder_of(home, TRAINING) else _missing(_FOR_TRAINING)
    download_mb = 150 if "torch" not in missing else 3000 if sys.platform == "linux" else 300
    return Bundle(TRAINING, missing, download_mb) if missing else None


def driver_cuda() -> int | None:
    """The CUDA to install for, if there is an NVIDIA driver that is new enough."""
    version = ctypes.c_int()
    with suppress(OSError, AttributeError):
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1").cuDriverGetVersion(
            ctypes.byref(version)
        )
    return max((cuda for cuda in _GPU_BUILDS if cuda <= version.value // 1000), default=None)


def folders_of(home: Path) -> Path:
    """Compiled packages fit one Python and one processor."""
    return home / f"python{sys.version_info.major}.{sys.version_info.minor}-{platform.machine().lower()}"


def folder_of(home: Path, slot: str) -> Path | None:
    return max((mark.parent for mark in folders_of(home).glob(f"{slot}-*/{READY}")), default=None)


def activate(home: Path) -> None:
    """Let this process import the installed runtime. Torch is only ever given to the process that trains."""
    sys.path[:] = [entry for entry in sys.path if not Path(entry).is_relative_to(home)]
    if folder := folder_of(home, RUNTIME):
        sys.path.insert(0, str(folder))
    if "onnxruntime" not in sys.modules:  # what a failed import left
        for name in [name for name in sys.modules if name.startswith("onnxruntime.")]:
            del sys.modules[name]
    importlib.invalidate_caches()


def _missing(requirements: dict[str, str], replaced: Path | None = None) -> dict[str, str]:
    def is_missing(module: str) -> bool:
        spec = importlib.util.find_spec(module)
        return spec is None or (replaced is not None and Path(spec.origin or "").is_relative_to(replaced))

    return {module: requirement for module, requirement in requirements.items() if is_missing(module)}
