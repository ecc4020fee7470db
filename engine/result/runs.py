"""The record of each run, and of the ground it covered."""

from __future__ import annotations

import json
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from ..detector import Detector
from ..errors import RasterError, ResultError
from ..files import scratch_beside
from ..geo import Space, polygons_of
from ..language import tr
from ..source import Source
from .features import geometries
from .file import Result, editing, is_new
from .schema import COVERAGE, RUNS, has_twins
from .table import Row

READING = ("pixel_size_m", "crs", "height_unit_m", "bands")
IMAGERY = ("imagery_date", "position_error_m")


def check_extendable(path: Path, space: Space, source: Row, detector: Detector) -> None:
    """Refuse before a run what could not be saved after it."""
    if path.suffix.lower() != ".gpkg":
        raise ResultError(tr("{name} is not a GeoPackage name; end it in .gpkg.", name=path.name))
    with scratch_beside(path):
        pass
    if is_new(path):
        return
    with editing(path) as result:
        if bool(result.space.wkt) != bool(space.wkt):
            raise ResultError(
                tr("{name} cannot mix georeferenced imagery with bare scans; choose another output.", name=path.name)
            )
        earlier = result.detectors().get(detector.name)
        if earlier and (earlier["gives"], has_twins(earlier)) != (detector.gives, detector.marks_points):
            raise ResultError(
                tr(
                    "{name} holds another kind of detector called {detector}; choose another output.",
                    name=path.name,
                    detector=detector.name,
                )
            )
        # Bare scans all lie at the same coordinates, so their features would be taken for one another's.
        runs = result.rows(RUNS)
        if runs and not space.wkt and not (result.space == space and _same(runs, source)):
            raise ResultError(
                tr("{name} holds another bare scan or pixel size; choose another output.", name=path.name)
            )


def identity(source: Source) -> Row:
    return {"source": "\n".join(source.uris), "source_hash": source.fingerprint}


def _same(runs: list[Row], run: Row) -> list[Row]:
    """Imagery at the same path, or with the same content, is the same source."""
    return [row for row in runs if any(row[name] == run[name] for name in ("source", "source_hash"))]


def add_run(result: Result, run: Row, run_id: int | None = None) -> Row:
    """With a `run_id`, it takes the place of that run."""
    table = result.ensure(RUNS)
    write, run_id = (table.insert, table.next_fid()) if run_id is None else (table.update, run_id)
    same = _same(table.rows(), run)
    run = run | {"run_id": run_id, "source_id": same[-1]["source_id"] if same else run_id}
    run |= {name: same[-1][name] for name in IMAGERY if same and run[name] is None}
    write([run | {"fid": run_id}])
    table.assign({name: run[name] for name in IMAGERY}, source_id=run["source_id"])
    return run


def add_coverage(result: Result, run: Row, ground: Mapping[str, Any], notes: Mapping[str, str]) -> None:
    """`ground` maps each state to its area in the result's space."""
    shapes = {state: polygons_of(shape) for state, shape in ground.items()}
    result.table(COVERAGE.name).insert(
        {
            "run_id": run["run_id"],
            "state": state,
            "area_m2": round(result.space.areas_m2(np.array([shape]))[0]),
            "note": notes.get(state),
            "geometry": shape,
        }
        for state, shape in shapes.items()
        if not shape.is_empty
    )


def searched_ground(result: Result, detector: str) -> shapely.MultiPolygon:
    runs = [run["run_id"] for run in result.rows(RUNS, detector=detector)]
    shapes = geometries(result.rows(COVERAGE, run_id=runs, state="searched"))
    return polygons_of(shapely.union_all(shapely.make_valid(shapes)))


def searched_km2(result: Result, detector: str) -> float:
    return float(result.space.areas_m2(np.array([searched_ground(result, detector)]))[0]) / 1e6


def source_name(run: Row) -> str:
    """The imagery's file name, without its folder."""
    first, *others = run["source"].splitlines()
    return first.replace("\\", "/").rpartition("/")[2] + (tr(" and {count} more", count=len(others)) if others else "")


def sources(result: Result) -> dict[int, Row]:
    """The latest run on each source."""
    return {run["source_id"]: run for run in result.rows(RUNS)}


def is_on_photos(run: Row) -> bool:
    return run["pixel_m"] is None


def open_source(run: Row) -> Source:
    """Colour is opened as grey, to be looked at."""
    if is_on_photos(run):
        raise RasterError(tr("Photos are not a map."))
    return open_as_read(run, "elevation" if run["reads"] == "elevation" else "grey")


def open_as_read(run: Row, reads: str) -> Source:
    return Source(run["source"].splitlines(), reads=reads, **reading_of(run))


def reading_of(run: Row) -> dict[str, Any]:
    """How its source was opened."""
    settings = json.loads(run["settings"])
    return {name: settings[name] for name in (*READING, "within")}


def checked_date(text: str | None) -> str | None:
    """Film is often dated to the year or month only."""
    text = (text or "").strip()
    try:
        if text:
            datetime.strptime(text, "-".join(("%Y", "%m", "%d")[: text.count("-") + 1]))
    except ValueError as error:
        raise ResultError(tr("'{text}' is not a date; write it as 1968, 1968-02 or 1968-02-28.", text=text)) from error
    return text or None


def describe_imagery(path: Path, source_id: int, date: str | None, position_error_m: float | None) -> None:
    values = {"imagery_date": checked_date(date), "position_error_m": position_error_m}
    with editing(path) as result:
        result.table(RUNS.name).assign(values, source_id=source_id)
