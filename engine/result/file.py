"""Opening, creating and changing a result. Every change is one transaction."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from osgeo import gdal

from ..cancel import stop_if_cancelled
from ..errors import DiskFullError, LockedError, ResultError, is_disk_full, reason
from ..files import put_unless_present, scratch_beside, written_whole
from ..geo import Space, strict_gdal
from ..language import tr
from .schema import (
    COVERAGE,
    FORMAT,
    FORMAT_VERSION,
    KINDS,
    OBSERVATIONS,
    RUNS,
    UNFINISHED,
    UNFINISHED_BLOCKS,
    Layout,
    feature_layout,
)
from .styles import coverage_style, feature_style, store_style
from .table import Row, Table

RESULT, FIELD_FILE, PUBLIC_FILE = "result", "field file", "file for publication"

_PATIENCE_S = 600
_REOPENINGS = 50
_CACHE_KB = 64_000  # a change that fits is written only at its end, which leaves little time for a crash to cut it


class Result:
    def __init__(self, dataset: gdal.Dataset, path: Path, space: Space) -> None:
        self.dataset, self.path, self.space = dataset, path, space

    def has(self, name: str) -> bool:
        return any(self.dataset.GetLayer(index).GetName() == name for index in range(self.dataset.GetLayerCount()))

    def table(self, name: str) -> Table:
        if not self.has(name):
            raise ResultError(tr("{name} has no layer {name2}; detect into it first.", name=self.path.name, name2=name))
        return Table(self.dataset, name)

    def ensure(self, layout: Layout, style: str = "") -> Table:
        """The table with all of its fields, made now if the file lacks them."""
        if not self.has(layout.name):
            Table.create(self.dataset, layout, self.space.srs())
            if style:
                store_style(self.dataset, layout.name, style)
        table = self.table(layout.name)
        present = table.fields  # a user may have deleted one, and a detector may have gained a class
        table.add_fields({name: kind for name, kind in layout.fields.items() if name not in present})
        return table

    def ensure_features(self, run: Row, kind: str) -> Table:
        layout = feature_layout(run, kind)
        return self.ensure(layout, "" if self.has(layout.name) else feature_style(run, kind))  # a style takes a while

    def rows(self, layout: Layout, **equal: Any) -> list[Row]:
        """Nothing, if the table has not been needed yet."""
        return self.table(layout.name).rows(**equal) if self.has(layout.name) else []

    def detectors(self) -> dict[str, Row]:
        """The latest run of each detector."""
        return {run["detector"]: run for run in self.rows(RUNS)}

    def only_detector(self, name: str | None) -> Row:
        """The latest run of the named detector, or of the only one."""
        runs = self.detectors()
        if (name not in runs) if name else len(runs) != 1:
            raise ResultError(
                tr(
                    "{name} holds {names}; name one of them.",
                    name=self.path.name,
                    names=", ".join(runs) or tr("no detector"),
                )
            )
        return runs[name or next(iter(runs))]

    def feature_tables(self, detector: str = "") -> list[Table]:
        names = (f"{name}_{kind}" for name in ([detector] if detector else self.detectors()) for kind in KINDS)
        return [self.table(name) for name in names if self.has(name)]


def now() -> str:
    return datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")  # noqa: UP017 (QGIS may have Python 3.10)


def is_new(path: Path) -> bool:
    return not path.is_file() or path.stat().st_size == 0


def is_result(path: Path) -> bool:
    with suppress(ResultError), reading(path):
        return True
    return False


@contextmanager
def reading(path: Path, role: str = RESULT) -> Iterator[Result]:
    # A change that a crash cut short is undone on opening, which needs the right to write.
    needs_undoing = _journal(path).exists() and os.access(path, os.W_OK)
    with _opened(path, role, gdal.OF_UPDATE if needs_undoing else gdal.OF_READONLY, "read") as result:
        yield result


@contextmanager
def editing(path: Path) -> Iterator[Result]:
    """All that is done inside is saved on leaving, or none of it."""
    for _ in range(_REOPENINGS):
        changed_at = path.is_file() and path.stat().st_mtime_ns
        with _opened(path, RESULT, gdal.OF_UPDATE, "written") as result:
            dataset, commits = result.dataset, _commits_of_others(result)
            dataset.ExecuteSQL(f"PRAGMA cache_size = -{_CACHE_KB}")
            dataset.StartTransaction()
            try:
                # Taking the write lock before any reading makes a second writer wait rather than fail.
                dataset.ExecuteSQL("UPDATE gpkg_contents SET identifier = identifier WHERE 0")
                if (commits, changed_at) != (_commits_of_others(result), path.stat().st_mtime_ns):
                    dataset.RollbackTransaction()
                    continue  # what GDAL learnt of the file on opening it is out of date
                yield result
                dataset.FlushCache()  # or GDAL would write counts, extents and triggers after the commit
                dataset.CommitTransaction()
                return
            except BaseException:
                with suppress(RuntimeError):
                    dataset.RollbackTransaction()
                raise
    raise LockedError(tr("{name} is being changed by another program; wait for it and retry.", name=path.name))


def _commits_of_others(result: Result) -> int:
    with result.dataset.ExecuteSQL("SELECT data_version FROM pragma_data_version") as answer:
        return int(next(iter(answer)).GetField(0))


@contextmanager
def creating(path: Path, space: Space, role: str) -> Iterator[Result]:
    """A new GeoPackage, which appears at `path` only when complete."""
    with written_whole(path) as draft, strict_gdal():
        try:
            dataset = gdal.GetDriverByName("GPKG").Create(str(draft), 0, 0, 0, gdal.GDT_Unknown, ["VERSION=1.3"])
        except RuntimeError as error:  # its folder has just been made; GDAL 3.8 gives no reason
            raise DiskFullError(path.name) from error
        try:
            dataset.StartTransaction()
            result = Result(dataset, draft, space)
            yield result
            about = {"version": FORMAT_VERSION, "role": role, "metres_per_unit": space.metres_per_unit}
            result.ensure(FORMAT).insert([about])
            dataset.CommitTransaction()
        except BaseException:
            with suppress(RuntimeError):  # it would hide the cause
                dataset.Close()
            raise
        dataset.Close()


@contextmanager
def extending(path: Path, space: Space, patient: bool = False) -> Iterator[Result]:
    """Edit the result at `path`, making an empty one in `space` first if there is none.

    If `patient`, wait for as long as another run may take to save.
    """
    if is_new(path):
        with scratch_beside(path) as draft:
            with creating(draft, space, RESULT) as result:
                result.ensure(COVERAGE, coverage_style())
                for layout in (RUNS, OBSERVATIONS, UNFINISHED, UNFINISHED_BLOCKS):
                    result.ensure(layout)
            put_unless_present(draft, path)
    deadline = time.monotonic() + _PATIENCE_S * patient
    with ExitStack() as stack:
        while True:
            try:
                result = stack.enter_context(editing(path))
                break
            except LockedError:
                if time.monotonic() > deadline or not _journal(path).exists():
                    raise
                stop_if_cancelled()
        yield result


def _journal(path: Path) -> Path:
    """SQLite's, which exists while a change is under way."""
    return Path(f"{path}-journal")


@contextmanager
def _opened(path: Path, role: str, mode: int, verb: str) -> Iterator[Result]:
    with strict_gdal():
        dataset = None
        try:
            if not path.is_file():
                raise RuntimeError(tr("there is no such file"))
            dataset = gdal.OpenEx(str(path), gdal.OF_VECTOR | gdal.OF_VERBOSE_ERROR | mode, ["GPKG"])
            result = Result(dataset, path, Space(""))
            about = _checked_format(result, role)
            if not result.has(COVERAGE.name):
                raise ResultError(tr("{name} has lost its coverage layer; restore it from a copy.", name=path.name))
            result.space = Space.of(dataset.GetLayerByName(COVERAGE.name).GetSpatialRef(), about["metres_per_unit"])
            yield result
        except RuntimeError as error:
            if is_disk_full(error):
                raise DiskFullError(path.name) from error
            if "locked" in str(error):
                raise LockedError(
                    tr("{name} is locked; save or close it in the other program and retry.", name=path.name)
                ) from error
            raise ResultError(
                tr(
                    "{path} cannot be {verb} ({reason}); choose another file.",
                    path=path,
                    verb=verb,
                    reason=reason(error),
                )
            ) from error
        finally:
            if dataset is not None:
                with suppress(RuntimeError):  # nothing is left to save, and a full disk has been reported
                    dataset.Close()


def _checked_format(result: Result, role: str) -> Row:
    about = next(iter(result.rows(FORMAT)), {})
    if about.get("role") != role:
        what = f"a {about['role']}, not" if about else "not"
        raise ResultError(
            tr("{name} is {what} a Vestigia {role}; choose another file.", name=result.path.name, what=what, role=role)
        )
    if about["version"] > FORMAT_VERSION:
        raise ResultError(tr("{name} was written by a newer Vestigia; update the plugin.", name=result.path.name))
    return about
