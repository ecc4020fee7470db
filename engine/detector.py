"""A detector is one ONNX file that describes itself. Reading that needs no onnxruntime."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .deepness import describe_foreign
from .errors import DetectorError, reason
from .files import refuse_existing, written_whole
from .language import tr
from .onnx_file import metadata, refuse_unless_self_contained, shapes, with_metadata
from .resources import ROOT
from .values import GIVES, READS, SAME_BOX_IOU, marks_points

METADATA_KEY = "vestigia"
FORMAT_VERSION = 1
BUNDLED = ROOT / "models"

_LARGEST_PX = 4096

Layers = list[list[list[float]]]


@dataclass(frozen=True)
class Detector:
    """The fields after `sha256` are the file's metadata; docs/formats.md describes each."""

    path: Path
    sha256: str
    name: str
    version: str
    title: str
    action: str
    reads: str
    gives: str
    classes: list[str]
    evidence: dict[str, str]
    resolution_m: float
    feature_size_m: float
    best_pixel_m: list[float]
    halo_px: int
    alignment_px: int
    calibration: Layers
    line_class: str = ""
    line_calibration: Layers = field(default_factory=list)
    smallest_m2: list[float] = field(default_factory=list)
    on_request: list[str] = field(default_factory=list)
    region_calibration: dict[str, Layers] = field(default_factory=dict)
    bytes_per_px: float = 150
    soft_nms_sigma: float = 0
    overlap_iou: float = SAME_BOX_IOU
    window_px: int = 0
    background: str = ""
    network: dict[str, Any] = field(default_factory=dict)
    foreign: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not re.fullmatch("[a-z][a-z0-9_]*", self.name):
            raise ValueError(tr("its name must be lower-case letters, digits and underscores"))
        if self.reads not in READS or self.gives not in GIVES:
            raise ValueError(
                tr(
                    "this version cannot run one that reads {reads} and gives {gives}",
                    reads=self.reads,
                    gives=self.gives,
                )
            )
        texts = (self.title, self.action, self.line_class, self.background, *self.evidence.values(), *self.classes)
        if not isinstance(self.classes, list) or not all(isinstance(text, str) for text in texts) or not self.classes:
            raise ValueError(tr("its classes or its names are not text"))
        sizes_px = (self.alignment_px, self.halo_px, self.foreign.get("tile_px", 2))
        if not all(isinstance(size, int) and 0 <= size <= _LARGEST_PX for size in sizes_px) or not self.alignment_px:
            raise ValueError(tr("its tile, halo or alignment is not from 1 to {largest_px} px", largest_px=_LARGEST_PX))
        finest_m, coarsest_m = self.best_pixel_m
        if not all(1e-4 < size_m < 1e5 for size_m in (self.resolution_m, self.feature_size_m, finest_m, coarsest_m)):
            raise ValueError(tr("its resolution is out of range"))
        if not self.bytes_per_px >= 1:
            raise ValueError(tr("its bytes for each pixel are under 1"))
        if self.halo_px % self.alignment_px and not self.foreign:
            raise ValueError(tr("its halo is no multiple of its alignment"))
        if self.gives == "regions" and len(self.smallest_m2) != len(self.classes):
            raise ValueError(tr("it lacks a smallest area for each class"))
        if self.gives == "tiles" and not self.window_px == 2 * self.alignment_px == 2 * self.halo_px:
            raise ValueError(tr("its window must be twice its alignment and its halo"))

    def model(self) -> bytes:
        try:
            model = self.path.read_bytes()
        except OSError as error:
            raise DetectorError(
                tr("{path} cannot be read ({reason}); choose another file.", path=self.path, reason=reason(error))
            ) from error
        if hashlib.sha256(model).hexdigest() != self.sha256:
            raise DetectorError(tr("{name} has changed since it was chosen; choose it again.", name=self.path.name))
        return model

    @property
    def reference(self) -> str:
        """What `load_detector` finds it by."""
        return self.name if self.path.parent == BUNDLED else str(self.path.resolve())

    @property
    def bands(self) -> tuple[int, ...]:
        """What an image's shape starts with, before its rows and columns."""
        return (3,) if self.reads == "rgb" else ()

    @property
    def outputs(self) -> list[str]:
        """The classes, and the background if a classifier names one."""
        return [*self.classes, *[self.background] * bool(self.background)]

    @property
    def marks_points(self) -> bool:
        return marks_points(self.gives, self.classes[0], self.reads)

    @property
    def has_routes(self) -> bool:
        return self.gives == "boxes" and bool(self.line_class)

    @property
    def evidence_text(self) -> str:
        return " ".join(dict.fromkeys(self.evidence.values()))

    @property
    def input_name(self) -> str:
        return tr("terrain") if self.reads == "elevation" else tr("imagery")


def load_detector(name_or_path: str | Path, answers: Mapping[str, Any] = {}) -> Detector:
    """A bundled detector by name, or any by the path of its file. `answers` complete someone else's model."""
    path = Path(name_or_path)
    if path.suffix.lower() != ".onnx":
        path = BUNDLED / f"{name_or_path}.onnx"
        if not path.is_file():
            names = ", ".join(sorted(file.stem for file in BUNDLED.glob("*.onnx")))
            raise DetectorError(
                tr(
                    "There is no detector '{name_or_path}'; choose {names} or an .onnx file.",
                    name_or_path=name_or_path,
                    names=names,
                )
            )
    try:
        model = path.read_bytes()
        if path.parent != BUNDLED:
            refuse_unless_self_contained(model)
        said = metadata(model)
        if METADATA_KEY in said:
            values = json.loads(said[METADATA_KEY])
            if values.pop("format") > FORMAT_VERSION:
                raise DetectorError(tr("{path} was made for a newer Vestigia; update the plugin.", path=path))
        else:
            values = describe_foreign(path.stem, said, shapes(model), answers)
        return Detector(path, hashlib.sha256(model).hexdigest(), **values)
    except (OSError, ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
        raise DetectorError(
            tr("{path} is not a usable detector ({reason}); choose another file.", path=path, reason=reason(error))
        ) from error


def save_described(detector: Detector, path: Path) -> Detector:
    """A copy that needs no answers."""
    refuse_existing(path)
    model = detector.path.read_bytes()
    if METADATA_KEY not in metadata(model):
        values = {key: value for key, value in vars(detector).items() if key not in ("path", "sha256")}
        model = with_metadata(model, METADATA_KEY, json.dumps({"format": FORMAT_VERSION} | values))
    with written_whole(path) as draft:
        draft.write_bytes(model)
    return load_detector(path)


def bundled_detectors() -> list[Detector]:
    """Those that have been checked on real labels come first."""
    detectors = map(load_detector, sorted(BUNDLED.glob("*.onnx")))
    return sorted(detectors, key=lambda detector: detector.evidence_text.startswith("Experimental"))
