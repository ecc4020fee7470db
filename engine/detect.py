"""The main job. The dock, Processing and the command line all call `detect`."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from .cancel import cancellable
from .cog import writing_cog
from .decode import Block
from .detect_photos import detect_in_photos
from .errors import CancelledError, ClusterError, RasterError
from .journal import Journal
from .language import tr
from .photos import photos_among
from .preflight import plan_run, refuse_what_cannot_apply
from .request import Request, Summary, run_row, saved_anyhow
from .result.file import extending, is_new
from .result.runs import identity
from .result.table import Row
from .search import Findings, Plan
from .searchers import Searcher
from .store import store
from .summary import advice_text, found_text, problem_text
from .values import CELL_PX, Progress
from .web import fetch_imagery

# Up to these sizes, saving takes about a second, and so is done even after a cancel.
_QUICK_CANDIDATES = 10_000
_POINTS_PER_POLYGON = 20
_QUICK_RESULT_BYTES = 6_000_000


def detect(
    request: Request,
    report: Callable[[Progress], None] = lambda progress: None,
    is_cancelled: Callable[[], bool] = lambda: False,
) -> Summary:
    """A cancelled or partly unreadable run keeps what it found, and says so in `Summary.problem`."""
    refuse_what_cannot_apply(request)
    if request.service is not None:
        request = replace(request, inputs=[str(fetch_imagery(request, report, is_cancelled))], service=None)
    takes_photos = request.detector.gives == "tiles" and request.pixel_size_m is None
    if takes_photos and (photos := photos_among(request.inputs)):
        return detect_in_photos(request, photos, report, is_cancelled)
    with cancellable(is_cancelled):
        plan = plan_run(request)
    source = plan.job.source
    run = run_row(request, source.within) | identity(source) | {"pixel_m": round(source.pixel_m, 3)}
    run["terrain"] = request.terrain and request.terrain.record(plan.area, source.metric)
    journal = Journal(request, plan, run)
    blocks = _search(request, plan, run, journal, report, is_cancelled)
    is_whole, is_quick = len(blocks) == len(plan.windows), _is_quick(blocks, request.output)
    try:
        if not is_whole and not is_quick:
            raise CancelledError
        with nullcontext() if is_quick else cancellable(is_cancelled):
            findings = plan.findings(blocks)
            del blocks
            return saved_anyhow(request.output, partial(_save, request, plan, findings, journal))
    except CancelledError:
        if not journal.checkpoint("cancelled"):
            raise CancelledError(
                tr("Cancelled while {name} was locked; run it again.", name=request.output.name)
            ) from None
        kept = tr("Cancelled. What was searched is kept in {name}; run it again to finish.", name=request.output.name)
        raise CancelledError(kept) from None


def _search(
    request: Request,
    plan: Plan,
    run: Row,
    journal: Journal,
    report: Callable[[Progress], None],
    is_cancelled: Callable[[], bool],
) -> list[Block]:
    blocks = journal.recall()
    done = {block.window for block in blocks}
    windows = [window for window in plan.windows if window not in done]
    searcher = Searcher(plan.job, request.device, request.scheduler)

    def report_whole(progress: Progress) -> None:
        report(replace(progress, share=1 - (1 - progress.share) * len(windows) / len(plan.windows)))

    with (
        _probability_writer(request, plan) as keep_probabilities,
        closing(searcher.blocks(windows, report_whole, is_cancelled)) as found,
    ):
        try:
            for block in found:
                if keep_probabilities and block.probabilities is not None:
                    keep_probabilities(block.window.coarser(CELL_PX), block.probabilities)
                blocks.append(replace(block, probabilities=None))
                run |= searcher.used
                journal.note(blocks[-1])
        except ClusterError:
            journal.checkpoint()
            raise
        run |= searcher.used
        if not any(block.searched.intersects(plan.area) for block in blocks):
            if len(blocks) < len(plan.windows):
                raise CancelledError(tr("Cancelled before any ground was searched; nothing was written."))
            failure = plan.findings(blocks).failure
            if failure:
                raise RasterError(tr("None of the ground could be read: {failure}", failure=failure))
            raise RasterError(tr("The raster holds only nodata there; choose another area or layer."))
    return blocks


def _is_quick(blocks: list[Block], output: Path) -> bool:
    polygons = sum(len(piece.whole) + len(piece.cut) for block in blocks for piece in block.pieces)
    candidates = sum(len(block.points) + len(block.boxes) for block in blocks) + _POINTS_PER_POLYGON * polygons
    return candidates < _QUICK_CANDIDATES and (is_new(output) or output.stat().st_size < _QUICK_RESULT_BYTES)


def _probability_writer(request: Request, plan: Plan) -> Any:
    detector = request.detector
    if request.probabilities is None:
        return nullcontext()
    grid = (plan.window.coarser(CELL_PX), CELL_PX * detector.resolution_m, (0, 0))
    return writing_cog(request.probabilities, plan.job.source.metric, grid, [*detector.classes, "background"])


def _save(request: Request, plan: Plan, findings: Findings, journal: Journal, output: Path) -> Summary:
    detector, source, is_cut_short = request.detector, plan.job.source, findings.is_cut_short
    outcome = "cancelled" if is_cut_short else "incomplete" if findings.failure else "complete"
    with extending(output, source.space, patient=True) as result:
        run = journal.record(result, outcome, keep=is_cut_short and output == request.output)
        stored = store(
            result,
            run,
            detector,
            findings,
            metric=source.metric,
            class_numbers=request.class_numbers,
            min_confidence=request.min_confidence,
            outlines=request.outlines,
        )
        layers = [table.name for table in result.feature_tables(detector.name)]
    if detector.gives == "tiles":
        layers.reverse()  # its points are photos
    found = found_text(request, findings, stored)
    return Summary(
        output, layers, found, run["device_note"], advice_text(detector, source.pixel_m), problem_text(findings)
    )
