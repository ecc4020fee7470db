"""A taught detector's card: before and after on held-out ground, and pictures of its worst errors."""

from __future__ import annotations

import base64
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from statistics import fmean

import cv2
import numpy as np
import shapely

from ...engine.detector import Detector
from ...engine.labels.marks import Sheet
from ...engine.labels.trial import usual_reach_m
from ...engine.metrics import Case, Figures, described, headline
from ...engine.pictures import eight_bit
from ...engine.relief.views import hillshade
from ...engine.report.shell import write_page
from ...engine.values import OPERATING_CONFIDENCE, counted, spoken
from ..recipe import Recipe
from .task import ENOUGH_TO_JUDGE

_ERRORS = 12  # of each sort
_PICTURE_PX = 160

Error = tuple[float, str, Sheet, shapely.Geometry | None]  # how bad, its caption, where


@dataclass(frozen=True)
class Outcome:
    taught: int
    held: int
    before: Figures | None
    after: Figures | None
    crossed: list[Figures]
    notes: list[str]
    base: Detector | None

    @property
    def evidence(self) -> str:
        text = f"{f'Fine-tuned from {self.base.name}' if self.base else 'Trained'} on {counted(self.taught, 'label')}"
        if self.after is None:
            return f"{text}; none could be held out, so it is neither checked nor calibrated."
        name, value = headline(self.after)
        text += f"; {name} {value:.2f} on {self.held:,} held out"
        text += f" (before: {headline(self.before)[1]:.2f})." if self.before else "."
        return text + " That is too few labels to judge by." * (self.held < ENOUGH_TO_JUDGE)

    def __str__(self) -> str:
        lines = [self.evidence]
        if self.before and self.after and headline(self.after)[1] < headline(self.before)[1]:
            lines.append("It scored below the detector that it came from, so keep using that one.")
        if self.crossed:
            scores = [headline(fold)[1] for fold in self.crossed]
            each = ", ".join(f"{score:.2f}" for score in scores)
            lines.append(f"Cross-validated {headline(self.crossed[0])[0]}: {fmean(scores):.2f} (folds: {each}).")
        return " ".join(lines)


def write_card(
    path: Path, detector: Detector, recipe: Recipe, outcome: Outcome, held: Sequence[Sheet], cases: Sequence[Case]
) -> None:
    facts = (
        f"It gives {detector.gives} of {', '.join(map(spoken, detector.classes))}. It reads {detector.reads} "
        f"{detector.input_name} of {detector.best_pixel_m[0]:g} to {detector.best_pixel_m[1]:g} m, resampled to "
        f"{detector.resolution_m:g} m. Network: {recipe.network['kind']}; seed {recipe.seed}; "
        f"SHA-256 {detector.sha256[:12]}."
    )
    method = (
        "The held-out ground lies apart from the ground that it learnt from. It also chose when to stop and fitted "
        "the confidence, so other ground may score a little lower; cross-validation does not have that bias."
    )
    parts = [f"<p>{escape(text)}</p>" for text in (str(outcome), facts, *outcome.notes, method)]
    for title, values in (("Before", outcome.before), ("After", outcome.after)):
        if values:
            parts.append(f"<h2>{title}</h2><pre>{escape(chr(10).join(described(values)))}</pre>")
    errors = [error for sheet, case in zip(held, cases, strict=True) for error in _errors(detector, sheet, case)]
    errors.sort(key=lambda error: -error[0])
    worst = [error for error in errors if error[1].startswith("Missed")][:_ERRORS]
    worst = [error for error in errors if not error[1].startswith("Missed")][:_ERRORS] + worst
    pictures = "".join(
        f'<figure><img alt="" src="{_picture(detector, sheet, shape)}">'
        f"<figcaption>{escape(caption)}</figcaption></figure>"
        for _, caption, sheet, shape in worst
    )
    parts.append(f'<h2>The worst errors</h2><div class="chips">{pictures or "None on the held-out ground."}</div>')
    write_page(path, "Vestigia card", detector.title, "".join(parts))


def _errors(detector: Detector, sheet: Sheet, case: Case) -> Iterator[Error]:
    if detector.gives == "tiles":
        given, true = case.found[[case.found.confidence.argmax()]], case.labels.classes[0]
        if given.classes[0] != true:
            yield given.confidence[0], f"{spoken(true)} called {spoken(given.classes[0])}", sheet, None
        return
    case, reach_m = case.from_confidence(OPERATING_CONFIDENCE), usual_reach_m(detector)
    if detector.gives == "regions":
        for name in set(case.labels.real.classes):
            ground, found, true = case.areas_of(name)
            for verdict, one, other in (("False", found, true), ("Missed", true, found)):
                for part in shapely.get_parts(one.intersection(ground).difference(other.buffer(reach_m))):
                    if part.area:
                        yield part.area, f"{verdict} {spoken(name)}, {part.area:,.0f} m²", sheet, part
        return
    hit, counts = case.hits(detector.gives, reach_m)
    false = case.found[counts & (hit < 0)]
    for shape, confidence in zip(false.shapes, false.confidence, strict=True):
        yield confidence, f"False, at {confidence:.2f}", sheet, shape
    for shape in np.delete(case.labels.real.shapes, hit[hit >= 0]):
        yield shape.area, "Missed", sheet, shape


def _picture(detector: Detector, sheet: Sheet, shape: shapely.Geometry | None) -> str:
    image = hillshade(sheet.image, detector.resolution_m) if detector.reads == "elevation" else sheet.image
    image = np.ascontiguousarray(np.broadcast_to(image, (3, *image.shape[-2:]))[::-1].transpose(1, 2, 0))
    rings, low, high = np.empty(0, object), np.zeros(2), np.array(image.shape[1::-1])
    if shape is not None:
        corner = sheet.context.left, sheet.context.top
        shape = shapely.transform(shape, lambda xy: xy / (detector.resolution_m, -detector.resolution_m) - corner)
        rings, (low, high) = shapely.get_rings(shapely.get_parts(shape)), np.reshape(shape.bounds, (2, 2))
    zoom = _PICTURE_PX / max((high - low).max() * (1 if shape is None else 2), 64)
    shift = _PICTURE_PX / 2 - zoom * (low + high) / 2
    matrix = np.column_stack((zoom * np.eye(2), shift + (zoom - 1) / 2))
    picture = eight_bit(cv2.warpAffine(image, matrix, (_PICTURE_PX,) * 2, borderValue=(np.nan,) * 3))
    outlines = [(shapely.get_coordinates(ring) * zoom + shift).astype(np.int32) for ring in rings]
    cv2.polylines(picture, outlines, True, (66, 228, 240), 1, cv2.LINE_AA)
    return "data:image/jpeg;base64," + base64.b64encode(cv2.imencode(".jpg", picture)[1].tobytes()).decode()
