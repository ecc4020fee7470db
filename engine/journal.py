"""The blocks that a run has finished, kept in its result until it ends, so that it can resume."""

from __future__ import annotations

import hashlib
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from .decode import Block
from .errors import LockedError, ResultError, reason
from .language import tr
from .packing import packed, unpacked
from .request import Request
from .resources import version
from .result.file import Result, extending, is_new, reading
from .result.runs import add_run
from .result.schema import RUNS, UNFINISHED, UNFINISHED_BLOCKS
from .result.table import Row
from .search import Plan
from .store import store_unsearched

CHECKPOINT_S = 2.0
_PAUSE_IN_CHECKPOINTS = 30  # so that a slow or locked file takes a small share of the time
_BLOCKS_AT_ONCE = 200


class Journal:
    """`run` is the run's row, which its owner keeps up to date."""

    def __init__(self, request: Request, plan: Plan, run: Row) -> None:
        self._request, self._plan, self._run = request, plan, run
        job = plan.job
        what = (version(), job.detector.sha256, job.wishes, job.block_px, job.source.state(), plan.area.wkb_hex)
        self._key = hashlib.sha256(repr((*what, request.reading)).encode()).hexdigest()
        self._waiting: list[Block] = []
        self._earlier_s, self._started = 0.0, time.monotonic()
        self._due = self._started + CHECKPOINT_S
        self._has_ground = False

    def recall(self) -> list[Block]:
        """What an interrupted run of the same request finished. Probabilities are not kept, so they start anew."""
        if is_new(self._request.output) or self._plan.job.wishes.probabilities:
            return []
        with reading(self._request.output) as result:
            if (run_id := self._run_id(result)) is None:
                return []
            (earlier,) = result.rows(RUNS, run_id=run_id)
            self._earlier_s, self._run["started_at"] = earlier["duration_s"], earlier["started_at"]
            self._has_ground = True
            try:
                return [*{block.window: block for block in _blocks(result, run_id)}.values()]
            except Exception as error:  # of base64, zlib, JSON or GEOS
                name = result.path.name
                raise ResultError(
                    tr(
                        "{name} has a damaged unfinished run ({reason}); use another file.",
                        name=name,
                        reason=reason(error),
                    )
                ) from error

    def note(self, block: Block) -> None:
        self._has_ground |= not block.searched.is_empty
        if not block.error:  # it is tried again
            self._waiting.append(block)
        if time.monotonic() >= self._due:
            self.checkpoint()

    def checkpoint(self, outcome: str = "interrupted") -> bool:
        """False if there is nothing to keep yet, or another program holds the file."""
        started, is_kept = time.monotonic(), False
        if self._has_ground:
            with suppress(LockedError):
                with extending(self._request.output, self._plan.job.source.space) as result:
                    is_first = self._run_id(result) is None
                    run = self.record(result, outcome, keep=True)
                    if is_first:
                        store_unsearched(result, run, self._plan)
                is_kept = True  # only now, since the commit too can meet a lock
        self._waiting = [] if is_kept else self._waiting
        self._due = time.monotonic() + max(CHECKPOINT_S, _PAUSE_IN_CHECKPOINTS * (time.monotonic() - started))
        return is_kept

    def record(self, result: Result, outcome: str, keep: bool) -> Row:
        """Write the run's row, over that of its interrupted self. Its blocks are added if `keep`, or else removed."""
        run_id = self._run_id(result)
        duration_s = self._earlier_s + time.monotonic() - self._started
        run = add_run(result, self._run | {"outcome": outcome, "duration_s": duration_s}, run_id)
        if keep:
            if run_id is None:
                entry = {"run_id": run["run_id"], "key": self._key, "request": self._request.as_text()}
                result.table(UNFINISHED.name).insert([entry])
            rows = ({"run_id": run["run_id"], "block": packed(block)} for block in self._waiting)
            result.table(UNFINISHED_BLOCKS.name).insert(rows)
        else:
            # A run over all of the imagery also finishes those that it makes pointless.
            alike = result.rows(RUNS, detector=run["detector"], source_id=run["source_id"])
            over = [row["run_id"] for row in alike] if self._request.area is None else [run["run_id"]]
            for layout in (UNFINISHED, UNFINISHED_BLOCKS):
                result.table(layout.name).delete_where(run_id=over)
        return run

    def _run_id(self, result: Result) -> int | None:
        return next((row["run_id"] for row in result.rows(UNFINISHED, key=self._key)), None)


def unfinished_request(path: Path) -> Request | None:
    """The latest run that was cancelled or cut off, if `path` is a result that holds one."""
    with suppress(ResultError), reading(path) as result:
        if rows := result.rows(UNFINISHED):
            return Request.from_text(rows[-1]["request"], path)
    return None


def _blocks(result: Result, run_id: int) -> Iterator[Block]:
    table = result.table(UNFINISHED_BLOCKS.name)
    fids = [row["fid"] for row in table.rows(["run_id"], run_id=run_id)]
    for start in range(0, len(fids), _BLOCKS_AT_ONCE):
        yield from (unpacked(row["block"]) for row in table.rows(["block"], fid=fids[start : start + _BLOCKS_AT_ONCE]))
