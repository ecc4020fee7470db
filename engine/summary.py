"""What a run on a raster tells the user."""

from __future__ import annotations

from .detector import Detector
from .language import tr
from .request import Request
from .search import Findings
from .store import Stored
from .values import OPERATING_CONFIDENCE, counted, plural


def found_text(request: Request, findings: Findings, stored: Stored) -> str:
    sentences = [
        tr(
            "Found {features} at confidence {least:g} or more in {km2:,.2f} km².",
            features=", ".join(counted(count, name) for name, count in stored.confident.items()),
            least=max(request.min_confidence, OPERATING_CONFIDENCE),
            km2=findings.ground["searched"].area / 1e6,
        )
    ]
    if stored.added is not None:
        sentences.append(tr("New to this result: {count}.", count=counted(stored.added, "candidate")))
    if stored.linked is not None:
        sentences.append(str(stored.linked))
    if request.probabilities:
        sentences.append(tr("Probabilities are in {name}.", name=request.probabilities.name))
    return " ".join(sentences)


def advice_text(detector: Detector, pixel_m: float) -> str:
    if pixel_m <= 1.05 * detector.best_pixel_m[1]:
        return ""
    return tr("Pixels of {size:.2g} m show only large {features}.", size=pixel_m, features=plural(detector.classes[0]))


def problem_text(findings: Findings) -> str:
    def share(state: str) -> str:
        percent = 100 * findings.ground[state].area / sum(shape.area for shape in findings.ground.values())
        return f"{percent:.0f}%" if percent >= 1 else "<1%"

    if findings.is_cut_short:
        return tr(
            "Cancelled with {share} of the ground not reached; the rest is saved, so run it again to finish.",
            share=share("not_reached"),
        )
    if findings.failure:
        return tr("{share} of the ground could not be read: {failure}", share=share("failed"), failure=findings.failure)
    return ""
