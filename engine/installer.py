"""Installing a bundle with pip into a folder of its own. QGIS's packages are never changed."""

from __future__ import annotations

import json
import re
import shutil
import subprocess  # nosec B404
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from .bundles import READY, RUNTIME, Bundle, folder_of, folders_of
from .errors import CancelledError, InstallError, is_disk_full, reason
from .language import tr
from .python import child_environment, python_program

# Compiled code in QGIS is built against these, so no other version may come in beside them.
_PINNED = ("numpy", "scipy", "shapely", "pillow")
# onnxruntime asks for these, and runs models without them. In QGIS they could hide another plugin's.
_UNUSED_BY_RUNTIME = ("protobuf", "flatbuffers", "sympy", "mpmath", "coloredlogs", "humanfriendly", "pyreadline3")
_PIP_OPTIONS = ("--only-binary=:all:", "--no-input", "--disable-pip-version-check", "--progress-bar=off", "--retries=2")
_CURES = {
    "No module named pip": tr("QGIS's Python has no pip; install your system's package of it, such as python3-pip"),
    "no such option": tr("its pip is older than 22.2; update QGIS"),
    "ProxyError": tr("the proxy refused; check Settings > Options > Network, or install from a folder"),
    "SSLError": tr("the connection is not trusted; ask your network's keeper, or install from a folder"),
    "Retrying": tr("the package index cannot be reached; check the connection, or install from a folder"),
}


def install(
    bundle: Bundle,
    home: Path,
    wheels: Path | None = None,
    proxy: Mapping[str, str] = {},
    say: Callable[[str], None] = lambda line: None,
    is_cancelled: Callable[[], bool] = lambda: False,
) -> None:
    """From the package index, or from a folder of `wheels`. `proxy` holds environment variables."""
    folder = folders_of(home) / f"{bundle.slot}-{int(time.time() * 1000)}"
    try:
        folder.mkdir(parents=True)
        # On the same disk, since the temporary folder may be too small for CUDA.
        with tempfile.TemporaryDirectory(dir=folder, prefix=".", ignore_cleanup_errors=True) as scratch:
            variables = dict.fromkeys(("TMPDIR", "TEMP", "TMP", "PIP_CACHE_DIR"), scratch) | {"PIP_USER": "0"}
            python = _Python(
                Path(scratch),
                child_environment(without=folder_of(home, bundle.slot)) | variables | dict(proxy),
                say,
                is_cancelled,
            )
            pip = [
                "-m",
                "pip",
                "install",
                *_PIP_OPTIONS,
                *(["--no-index", "--find-links", str(wheels)] if wheels else []),
            ]
            python.run(*pip, "--no-deps", "--no-compile", "--target", str(folder), *_wanted(bundle, python, pip))
            python.run(
                "-c",
                f"import sys; sys.path.insert(0, sys.argv[1]); import {', '.join(bundle.requirements)}",
                str(folder),
            )
        (folder / READY).write_text("\n".join(bundle.requirements.values()))
    except OSError as error:
        raise InstallError(
            tr("{home} cannot be written ({reason}); make room there and try again.", home=home, reason=reason(error))
        ) from error
    finally:
        if not (folder / READY).exists():
            shutil.rmtree(folder, ignore_errors=True)
    remove(home, bundle.slot, but=folder)


def remove(home: Path, slot: str, but: Path | None = None) -> None:
    """Windows keeps files that are in use. They no longer count, and go with the next install or removal."""
    for folder in folders_of(home).glob(f"{slot}-*"):
        if folder != but:
            (folder / READY).unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)


class _Python:
    def __init__(
        self, scratch: Path, environment: dict[str, str], say: Callable[[str], None], is_cancelled: Callable[[], bool]
    ) -> None:
        self.scratch, self._environment, self._say, self._is_cancelled = scratch, environment, say, is_cancelled

    def run(self, *words: str) -> None:
        log, lines = self.scratch / "log.txt", [""]
        hidden = getattr(subprocess, "CREATE_NO_WINDOW", 0)
        with (
            log.open("wb") as file,
            subprocess.Popen(  # nosec B603
                [python_program(), "-u", *words],
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                env=self._environment,
                cwd=self.scratch,
                creationflags=hidden,
            ) as process,
        ):
            while process.returncode is None:
                if self._is_cancelled():
                    process.kill()
                    raise CancelledError(tr("Cancelled; nothing was installed."))
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.2)
                text = re.sub(r"://[^/\s]*@", "://", log.read_text("utf-8", "replace"))  # a proxy's password
                lines = text.strip().splitlines() or lines
                self._say(lines[-1].strip())
        if process.returncode:
            cure = next((cure for sign, cure in _CURES.items() if sign in text), "")
            cure = tr("the disk is full; make room and try again") if is_disk_full(OSError(text)) else cure
            last = next((line for line in reversed(lines) if "error" in line.lower()), lines[-1])
            raise InstallError(
                tr("Nothing was installed: {cure}.", cure=cure or last.removeprefix("ERROR: ").rstrip("."))
            )


def _wanted(bundle: Bundle, python: _Python, pip: list[str]) -> list[str]:
    """The exact packages that QGIS lacks."""
    requirements = [*bundle.requirements.values()]
    if len(requirements) == 1 and bundle.slot == RUNTIME and "[" not in requirements[0]:
        return requirements  # so that a folder needs only this one wheel
    pins, report = python.scratch / "pins.txt", python.scratch / "report.json"
    own = {name: version for name in _PINNED if (version := _version(name))}
    own = {name: version for name, version in own.items() if not any(r.startswith(name) for r in requirements)}
    pins.write_text("".join(f"{name}=={version}\n" for name, version in own.items()))
    python.run(*pip, "--dry-run", "--report", report.name, "--constraint", pins.name, *requirements)
    chosen = {
        each["metadata"]["name"].lower(): each["metadata"]["version"]
        for each in json.loads(report.read_bytes())["install"]
    }
    unwanted = ("numpy", *own, *_UNUSED_BY_RUNTIME * (bundle.slot == RUNTIME))
    # What pip found installed may be a build that does not load.
    names = (re.split(r"[\[<>=]", requirement)[0] for requirement in requirements)
    kept = [re.sub(r"\[.*\]", "", each) for each, name in zip(requirements, names, strict=True) if name not in chosen]
    return [f"{name}=={version}" for name, version in chosen.items() if name not in unwanted] + kept


def _version(name: str) -> str | None:
    with suppress(metadata.PackageNotFoundError):
        return metadata.version(name)
    return None
