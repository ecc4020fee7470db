"""Learn from my review: new confidences for the pending features, from the decided ones."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from ..detector import Detector
from ..errors import DetectorError, ResultError
from ..language import tr
from ..result.features import located
from ..result.file import Result, editing, reading
from ..result.schema import RUNS, split_name
from ..result.table import Row
from ..result.tidy import tidy_file
from ..values import Progress, counted
from .catalogue import decided_singly
from .embedding import embed, pictures_of
from .learner import KEPT_RECALL, Gain, Learner

FEWEST_OF_EACH = 5
MOST_PENDING = 50_000

_MOST_DECISIONS = 600  # the latest
_ORIGINAL = "original_confidence"


def rescore(
    path: Path,
    layer: str | None,
    detectors: Iterable[Detector],
    report: Callable[[Progress], None] = lambda progress: None,
    is_cancelled: Callable[[], bool] = lambda: False,
) -> str:
    """Returns what was found, and done. The detector that gave `layer` must be among `detectors`."""
    tidy_file(path)
    with reading(path) as result:
        layer = layer or _busiest_layer(result)
        detector, decided, pending = _features(result, layer, detectors)
        pictures = pictures_of(result, decided + pending, detector)
    rows = decided + pending
    learner = Learner(
        embed(detector, pictures, report, is_cancelled),
        np.array([row["class"] if detector.gives == "regions" else "" for row in rows]),
        np.array([_original(row) for row in rows]),
        np.array([row["status"] == "accepted" for row in decided]),
    )
    gain = learner.gain()
    if not gain.is_real:
        return tr(
            "{told} That is no clear gain, so nothing was changed; review more and try again.",
            told=_told(gain, len(decided)),
        )
    learnt = dict(zip((row["uuid"] for row in pending), learner.confidence()[len(decided) :].round(4), strict=True))
    with editing(path) as result:
        for table in result.feature_tables(split_name(layer)[0]):
            table.add_fields({} if _ORIGINAL in table.fields else {_ORIGINAL: float})
            table.update(
                {"fid": row["fid"], "confidence": learnt[row["uuid"]], _ORIGINAL: _original(row)}
                for row in table.rows(["uuid", "confidence", _ORIGINAL], status="pending")
                if row["uuid"] in learnt
            )
    return f"{_told(gain, len(decided))} Rescored {counted(len(pending), 'pending feature')}."


def undo_rescore(path: Path, layer: str | None = None) -> str:
    """For the detector that gave `layer`, or for all."""
    restored = set()
    with editing(path) as result:
        for table in result.feature_tables(split_name(layer)[0] if layer else ""):
            rows = table.rows(["uuid", _ORIGINAL]) if _ORIGINAL in table.fields else []
            rows = [row for row in rows if row[_ORIGINAL] is not None]
            table.update({"fid": row["fid"], "confidence": row[_ORIGINAL], _ORIGINAL: None} for row in rows)
            restored |= {row["uuid"] for row in rows}
    return tr("Restored the detector's own confidence to {count}.", count=counted(len(restored), "feature"))


def _busiest_layer(result: Result) -> str:
    tables = [table for table in result.feature_tables() if split_name(table.name)[1] in ("points", "polygons")]
    if not tables:
        raise ResultError(tr("{name} holds no finished run; detect into it first.", name=result.path.name))
    return max(tables, key=lambda table: len(table.rows(["uuid"], status=("accepted", "rejected")))).name


def _features(result: Result, layer: str, detectors: Iterable[Detector]) -> tuple[Detector, list[Row], list[Row]]:
    name, kind = split_name(layer)
    if kind not in ("points", "polygons"):
        raise ResultError(tr("Lines and gaps follow from the points; choose the points or the polygons."))
    rows, run = located(result.table(layer), origin="model", superseded=False), result.detectors()[name]
    detector = next((each for each in detectors if each.sha256 == run["detector_hash"]), None)
    if detector is None:
        raise DetectorError(
            tr("The detector {name} that made this result is not at hand; add its file, or detect again.", name=name)
        )
    if detector.foreign:
        raise DetectorError(
            tr("{name} was made elsewhere, and its inner features are unknown; train a detector instead.", name=name)
        )
    runs = {row["run_id"] for row in result.rows(RUNS, detector=name)}
    rows = [row for row in rows if row["run_id"] in runs and row["confidence"] is not None]
    decided = [row for row in rows if row["status"] in ("accepted", "rejected") and decided_singly(row)]
    decided = sorted(decided, key=lambda row: row["reviewed_at"] or "")[-_MOST_DECISIONS:]
    accepted, pending = (
        sum(row["status"] == "accepted" for row in decided),
        [r for r in rows if r["status"] == "pending"],
    )
    if min(accepted, len(decided) - accepted) < FEWEST_OF_EACH:
        raise ResultError(
            tr(
                "{accepted} have been accepted and {count} rejected one by one, and learning needs "
                "{fewest_of_each} of each; review more, most uncertain first.",
                accepted=accepted,
                count=len(decided) - accepted,
                fewest_of_each=FEWEST_OF_EACH,
            )
        )
    if not 0 < len(pending) <= MOST_PENDING:
        raise ResultError(
            tr(
                "{count:,} features are pending and 1 to {most_pending:,} can be rescored; train instead.",
                count=len(pending),
                most_pending=MOST_PENDING,
            )
        )
    return detector, decided, pending


def _original(row: Row) -> float:
    return float(row["confidence"] if row.get(_ORIGINAL) is None else row[_ORIGINAL])


def _told(gain: Gain, decisions: int) -> str:
    return tr(
        "Cross-validated on {count}: a real feature outranks a false one {ordered_after:.0%} of the "
        "time (before: {ordered_before:.0%}), and finding {kept_recall:.0%} of the real ones means "
        "meeting {false_after} false (before: {false_before}).",
        count=counted(decisions, "decision"),
        ordered_after=gain.ordered_after,
        ordered_before=gain.ordered_before,
        kept_recall=KEPT_RECALL,
        false_after=gain.false_after,
        false_before=gain.false_before,
    )
