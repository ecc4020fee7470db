"""Opening, creating and changing a result. Every change is one transaction."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from osgeo import gdal

from ..errors import ResultError, reason
from ..files import scratch_beside, written_whole
from ..geo import Space, strict_gdal
from .schema import COVERAGE, FORMAT, FORMAT_VERSION, KINDS, OBSERVATIONS, RUNS, Layout, feature_layout
from .styles import coverage_style, feature_style, store_style
from .table import Row, Table

RESULT, FIELD_FILE, PUBLIC_FILE = "result", "field file", "file for publication"


class Result:
    def __init__(self, dataset: gdal.Dataset, path: Path, space: Space) -> None:
        self.dataset, self.path, self.space = dataset, path, space

    def has(self, name: str) -> bool:
        return any(self.dataset.GetLayer(index).GetName() == name for index in range(self.dataset.GetLayerCount()))

    def table(self, name: str) -> Table:
        if not self.has(name):
            raise ResultError(f"{self.path.name} has no layer {name}; detect into it first.")
        return Table(self.dataset, name)

    def ensure(self, layout: Layout, style: str = "") -> Table:
        """The table with all of its fields, made now if the file lacks them."""
        if not self.has(layout.name):
            Table.create(self.dataset, layout, self.space.srs())
            if style:
                store_style(self.dataset, layout.name, style)
        table = self.table(layout.name)
        present = table.fields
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
            raise ResultError(f"{self.path.name} holds {', '.join(runs) or 'no detector'}; name one of them.")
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
    with _opened(path, role, gdal.OF_READONLY, "read") as result:
        yield result


@contextmanager
def editing(path: Path) -> Iterator[Result]:
    """All that is done inside is saved on leaving, or none of it."""
    with _opened(path, RESULT, gdal.OF_UPDATE, "written") as result:
        dataset = result.dataset
        dataset.StartTransaction()
        try:
            # Taking the write lock before any reading makes a second writer wait rather than fail.
            dataset.ExecuteSQL("UPDATE gpkg_contents SET identifier = identifier WHERE 0")
            yield result
            dataset.CommitTransaction()
        except BaseException:
            with suppress(RuntimeError):
                dataset.RollbackTransaction()
            raise


@contextmanager
def creating(path: Path, space: Space, role: str) -> Iterator[Result]:
    """A new GeoPackage, which appears at `path` only when complete."""
    with written_whole(path) as draft, strict_gdal():
        dataset = gdal.GetDriverByName("GPKG").Create(str(draft), 0, 0, 0, gdal.GDT_Unknown, ["VERSION=1.3"])
        try:
            dataset.StartTransaction()
            result = Result(dataset, draft, space)
            yield result
            about = {"version": FORMAT_VERSION, "role": role, "metres_per_unit": space.metres_per_unit}
            result.ensure(FORMAT).insert([about])
            dataset.CommitTransaction()
        finally:
            dataset.Close()


@contextmanager
def extending(path: Path, space: Space) -> Iterator[Result]:
    """Edit the result at `path`, making an empty one in `space` first if there is none."""
    if is_new(path):
        with scratch_beside(path) as draft:
            with creating(draft, space, RESULT) as result:
                result.ensure(RUNS)
                result.ensure(COVERAGE, coverage_style())
                result.ensure(OBSERVATIONS)
            if is_new(path):  # another run may have made it meanwhile
                draft.replace(path)
    with editing(path) as result:
        yield result


@contextmanager
def _opened(path: Path, role: str, mode: int, verb: str) -> Iterator[Result]:
    with strict_gdal():
        dataset = None
        try:
            if not path.is_file():
                raise RuntimeError("there is no such file")
            dataset = gdal.OpenEx(str(path), gdal.OF_VECTOR | gdal.OF_VERBOSE_ERROR | mode, ["GPKG"])
            result = Result(dataset, path, Space(""))
            about = _checked_format(result, role)
            if not result.has(COVERAGE.name):
                raise ResultError(f"{path.name} has lost its coverage layer; restore it from a copy.")
            result.space = Space.of(dataset.GetLayerByName(COVERAGE.name).GetSpatialRef(), about["metres_per_unit"])
            yield result
        except RuntimeError as error:
            if "locked" in str(error):
                raise ResultError(f"{path.name} is locked; save or close it in the other program and retry.") from error
            raise ResultError(f"{path} cannot be {verb} ({reason(error)}); choose another file.") from error
        finally:
            if dataset is not None:
                dataset.Close()


def _checked_format(result: Result, role: str) -> Row:
    about = next(iter(result.rows(FORMAT)), {})
    if about.get("role") != role:
        what = f"a {about['role']}, not" if about else "not"
        raise ResultError(f"{result.path.name} is {what} a Vestigia {role}; choose another file.")
    if about["version"] > FORMAT_VERSION:
        raise ResultError(f"{result.path.name} was written by a newer Vestigia; update the plugin.")
    return about
