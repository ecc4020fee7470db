"""What a run is asked to do, what it answers, and the record that it leaves."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from .detector import Detector, load_detector
from .errors import DiskFullError, ResultError
from .files import unused_name
from .geo import Space
from .language import tr
from .mosaic import absolute
from .resources import version
from .result.file import now
from .result.gaps import Terrain
from .result.runs import IMAGERY, READING, checked_date
from .result.table import Row
from .service import Service
from .values import STORED_CONFIDENCE
from .vectors import Shapes

_SETTINGS = (*READING, "min_confidence", "block_px", "device", "thorough", "outlines", "all_classes")


@dataclass(frozen=True)
class Request:
    inputs: Sequence[str]
    detector: Detector
    output: Path
    area: Shapes | None = None
    min_confidence: float = STORED_CONFIDENCE
    pixel_size_m: float | None = None
    crs: str = ""
    block_px: int | None = None
    device: str = "auto"
    thorough: bool = False
    outlines: bool = False
    imagery_date: str | None = None
    position_error_m: float | None = None
    height_unit_m: float | None = None
    all_classes: bool = False
    probabilities: Path | None = None
    terrain: Terrain | None = None  # for lines of sight
    bands: Sequence[int] = ()
    service: Service | None = None  # in place of `inputs`
    scheduler: str = ""
    may_be_large: bool = False

    def as_text(self) -> str:
        """For resuming on this computer."""
        values = {name: getattr(self, name) for name in (*_SETTINGS, *IMAGERY)}
        values |= {"inputs": [*map(absolute, self.inputs)], "detector": self.detector.reference}
        values["terrain"] = self.terrain and asdict(self.terrain) | {"uri": absolute(self.terrain.uri)}
        values["probabilities"] = self.probabilities and self.probabilities.name
        if area := self.area:
            values["area"] = (area.name, asdict(area.space), shapely.to_wkb(area.geometries, hex=True).tolist())
        return json.dumps(values)

    @classmethod
    def from_text(cls, text: str, output: Path) -> Request:
        stored = json.loads(text)
        values = {name: stored[name] for name in (*_SETTINGS, *IMAGERY, "inputs")}
        values["terrain"] = stored["terrain"] and Terrain(**stored["terrain"])
        values["probabilities"] = stored["probabilities"] and output.with_name(Path(stored["probabilities"]).name)
        if "area" in stored:
            name, space, shapes = stored["area"]
            values["area"] = Shapes(
                name, Space(**space), shapely.from_wkb(np.array(shapes, object)), [{}] * len(shapes)
            )
        return cls(detector=load_detector(stored["detector"]), output=output, may_be_large=True, **values)

    @property
    def reading(self) -> dict[str, Any]:
        """How to open the rasters."""
        return {name: getattr(self, name) for name in READING} | {"bands": [*self.bands]}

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
        return " ".join(
            filter(None, (self.found, tr("Ran on the {device_note}.", device_note=self.device_note), self.advice))
        )


def run_row(request: Request, within: Sequence[float] | None = None) -> Row:
    """The columns of `runs` that are known before it starts, and do not depend on the source."""
    detector = request.detector
    settings = {name: getattr(request, name) for name in _SETTINGS} | {"within": within}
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
        "vestigia_version": version(),
        "started_at": now(),
    }


def saved_anyhow(output: Path, save: Callable[[Path], Summary]) -> Summary:
    """A search may have taken hours; it is not lost to a lock."""
    try:
        return save(output)
    except DiskFullError:
        raise
    except ResultError as error:
        rescue = save(unused_name(output))
        return replace(
            rescue,
            problem=tr(
                "{partition}, so this run was saved as {output}.",
                partition=str(error).partition(";")[0],
                output=rescue.output,
            ),
        )
