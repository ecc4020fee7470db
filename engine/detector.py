"""A detector is one ONNX file that describes itself. Reading that needs no onnxruntime."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .errors import DetectorError, reason
from .resources import ROOT
from .values import GIVES, READS, marks_points

METADATA_KEY = "vestigia"
FORMAT_VERSION = 1
BUNDLED = ROOT / "models"

_METADATA_FIELD = 14  # ModelProto.metadata_props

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
    soft_nms_sigma: float = 0
    window_px: int = 0
    background: str = ""
    network: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not re.fullmatch("[a-z][a-z0-9_]*", self.name):
            raise ValueError("its name must be lower-case letters, digits and underscores")
        if self.reads not in READS or self.gives not in GIVES:
            raise ValueError(f"this version cannot run one that reads {self.reads} and gives {self.gives}")
        if min(self.resolution_m, self.alignment_px, len(self.classes)) <= 0 or self.halo_px % self.alignment_px:
            raise ValueError("its resolution, halo or classes are out of range")
        if self.gives == "regions" and len(self.smallest_m2) != len(self.classes):
            raise ValueError("it lacks a smallest area for each class")
        if self.gives == "tiles" and not self.window_px == 2 * self.alignment_px == 2 * self.halo_px:
            raise ValueError("its window must be twice its alignment and its halo")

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
        return marks_points(self.gives, self.classes[0])

    @property
    def has_routes(self) -> bool:
        return self.gives == "boxes" and bool(self.line_class)

    @property
    def evidence_text(self) -> str:
        return " ".join(dict.fromkeys(self.evidence.values()))

    @property
    def input_name(self) -> str:
        return "terrain" if self.reads == "elevation" else "imagery"


def load_detector(name_or_path: str | Path) -> Detector:
    """A bundled detector by name, or any by the path of its file."""
    path = Path(name_or_path)
    if path.suffix.lower() != ".onnx":
        path = BUNDLED / f"{name_or_path}.onnx"
        if not path.is_file():
            names = ", ".join(sorted(file.stem for file in BUNDLED.glob("*.onnx")))
            raise DetectorError(f"There is no detector '{name_or_path}'; choose {names} or an .onnx file.")
    try:
        model = path.read_bytes()
        entries = (dict(_fields(entry)) for number, entry in _fields(model) if number == _METADATA_FIELD)
        text = {entry.get(1): entry.get(2) for entry in entries}.get(METADATA_KEY.encode())
        if text is None:
            raise ValueError("it has no Vestigia metadata")
        metadata = json.loads(text)
        if metadata.pop("format") > FORMAT_VERSION:
            raise DetectorError(f"{path} was made for a newer Vestigia; update the plugin.")
        return Detector(path, hashlib.sha256(model).hexdigest(), **metadata)
    except (OSError, ValueError, TypeError, KeyError) as error:
        raise DetectorError(f"{path} is not a usable detector ({reason(error)}); choose another file.") from error


def bundled_detectors() -> list[Detector]:
    """Those that have been checked on real labels come first."""
    detectors = map(load_detector, sorted(BUNDLED.glob("*.onnx")))
    return sorted(detectors, key=lambda detector: detector.evidence_text.startswith("Experimental"))


def _fields(message: bytes) -> Iterator[tuple[int, bytes]]:
    """The number and content of each length-delimited field of a protobuf message."""
    position = 0

    def varint() -> int:
        nonlocal position
        value = 0
        for shift, byte in enumerate(message[position : position + 10]):
            value |= (byte & 0x7F) << 7 * shift
            if byte < 0x80:
                position += shift + 1
                return value
        raise ValueError("it is damaged or not ONNX")

    while position < len(message):
        number, wire_type = divmod(varint(), 8)
        value = varint()
        if wire_type == 2 and position + value <= len(message):
            yield number, message[position : position + value]
            position += value
        elif wire_type != 0:
            raise ValueError("it is damaged or not ONNX")
