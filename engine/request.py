"""What a run is asked to do, what it answers, and the record that it leaves."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from .detector import Detector
from .errors import ResultError
from .files import unused_name
from .resources import version
from .result.gaps import Terrain
from .result.runs import checked_date
from .result.table import Row
from .session import Session
from .values import DEFAULT_BLOCK_PX, STORED_CONFIDENCE
from .vectors import Shapes

_SETTINGS = "min_confidence pixel_size_m crs block_px device thorough outlines height_unit_m all_classes"


@dataclass(frozen=True)
class Request:
    inputs: Sequence[str]
    detector: Detector
    output: Path
    area: Shapes | None = None
    min_confidence: float = STORED_CONFIDENCE
    pixel_size_m: float | None = None
    crs: str = ""
    block_px: int = DEFAULT_BLOCK_PX
    device: str = "auto"
    thorough: bool = False
    outlines: bool = False
    imagery_date: str | None = None
    position_error_m: float | None = None
    height_unit_m: float | None = None
    all_classes: bool = False
    probabilities: Path | None = None
    terrain: Terrain | None = None  # for lines of sight

    @property
    def class_numbers(self) -> list[int]:
        left_out = () if self.all_classes else self.detector.on_request
        return [number for number, name in enumerate(self.detector.classes) if name not in left_out]


@dataclass(frozen=True)
class Summary:
    output: Path
    layers: list[str]  # the one to review first leads
    found: str
    device_note: str
    advice: str
    problem: str  # why the run is incomplete, if it is

    def __str__(self) -> str:
        return " ".join(filter(None, (self.found, f"Ran on the {self.device_note}.", self.advice)))


def run_row(request: Request, session: Session, outcome: str) -> Row:
    """The columns of `runs` that do not depend on the source."""
    detector = request.detector
    settings = {name: getattr(request, name) for name in _SETTINGS.split()}
    settings |= {"resolution_m": detector.resolution_m, "feature_size_m": detector.feature_size_m}
    return {
        "imagery_date": checked_date(request.imagery_date),
        "position_error_m": request.position_error_m,
        "detector": detector.name,
        "detector_title": detector.title,
        "detector_version": detector.version,
        "detector_hash": detector.sha256,
        "reads": detector.reads,
        "gives": detector.gives,
        "detector_class": detector.classes[0],
        "classes": json.dumps(detector.classes, ensure_ascii=False),
        "background": detector.background,
        "line_class": detector.line_class,
        "evidence": detector.evidence_text,
        "settings": json.dumps(settings | {"area": request.area and request.area.name}),
        "device": session.device,
        "device_note": session.device_note,
        "vestigia_version": version(),
        "outcome": outcome,
    }


def saved_anyhow(output: Path, save: Callable[[Path], Summary]) -> Summary:
    """A search may have taken hours; it is not lost to a lock."""
    try:
        return save(output)
    except ResultError as error:
        rescue = save(unused_name(output))
        return replace(rescue, problem=f"{str(error).partition(';')[0]}, so this run was saved as {rescue.output}.")
