"""Keeping points and their outlines together."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import shapely

from ..errors import RasterError
from ..geo import polygons_of
from ..relief.mounds import guess_diameters, measure_mounds
from ..source import Source
from ..values import Array
from .features import centres, changes, geometries, has_linked_shape, linked, located
from .file import Result
from .runs import open_source
from .schema import RUNS
from .table import Row
from .twins import twin_of
from .warp import correction

_FROM_POINT = ("site_code", "confidence", "run_id", "superseded")


def draw_circles(result: Result, run: Row, only: dict[str, Any]) -> None:
    """Give each point a circle of its diameter. An outline that the user has reshaped stays as it is."""
    table = result.ensure_features(run, "polygons")
    outlines = {row["uuid"]: row for row in located(table, **only)}
    points = located(result.table(f"{run['detector']}_points"), **only)
    sized = [row for row in points if row["diameter_m"]]
    added, changed = [], []
    for point, circle in zip(sized, _circles(result, sized), strict=True):
        if (outline := outlines.get(point["uuid"])) is None:
            added.append(twin_of(point) | linked(circle))
        else:
            shape = linked(circle) if has_linked_shape(outline) else {}
            changed.append(changes(outline, {name: point[name] for name in _FROM_POINT} | shape))
    table.update(changed)
    table.insert(added)
    alive = {row["uuid"] for row in points}
    table.delete(row["fid"] for key, row in outlines.items() if key not in alive and has_linked_shape(row))


def follow_outlines(result: Result, run: Row, only: dict[str, Any]) -> None:
    """A mound or box is added, moved or deleted by either half, and is measured again when its outline changes."""
    is_box = run["gives"] == "boxes"
    point_table, outline_table = (result.ensure_features(run, kind) for kind in ("points", "polygons"))
    points = {row["uuid"]: row for row in located(point_table, **only)}
    of_class = {} if is_box else {"class": run["detector_class"]}
    outlines = {row["uuid"]: row for row in located(outline_table, **only, **of_class)}
    lone = [row for key, row in outlines.items() if key not in points]
    outline_table.delete(row["fid"] for row in lone if row["linked_shape"])
    drawn = [twin_of(row) | {"geometry": row["geometry"].centroid} for row in lone if not row["linked_shape"]]
    point_table.insert(drawn)

    # A point that has been measured and has no outline lost it to the user.
    measure = "diameter_m" if is_box else "height_m"
    clicked = [row for key, row in points.items() if key not in outlines and row[measure] is None]
    outline_table.insert((_usual_boxes if is_box else _guessed_circles)(result, run, clicked))

    if drawn or clicked:
        points = {row["uuid"]: row for row in located(point_table, **only)}
        outlines = {row["uuid"]: row for row in located(outline_table, **only)}
    pairs = [(point, outlines[key]) for key, point in points.items() if key in outlines]
    outline_table.update(changes(outline, {name: point[name] for name in _FROM_POINT}) for point, outline in pairs)
    changed = [moved for pair in pairs if (moved := _brought_together(*pair))]
    shapes = [outline for _, outline in changed]
    sides_m = np.sqrt(result.space.areas_m2(geometries(shapes)))
    sizes: list[Row] = [{"diameter_m": round(side_m * (1 if is_box else 2 / np.sqrt(np.pi)), 2)} for side_m in sides_m]
    if not is_box:
        for size, measures in zip(sizes, _on_terrain(result, shapes, measure_mounds, 2), strict=True):
            size.update(zip(("height_m", "volume_m3"), measures, strict=True))
    rows = list(zip(changed, sizes, strict=True))
    point_table.update({"fid": point["fid"], "geometry": point["geometry"]} | size for (point, _), size in rows)
    outline_table.update({"fid": row["fid"]} | linked(row["geometry"]) | size for (_, row), size in rows)


def _usual_boxes(result: Result, run: Row, points: list[Row]) -> list[Row]:
    side_m = json.loads(run["settings"])["feature_size_m"]
    circles = _circles(result, [row | {"diameter_m": side_m} for row in points])
    return [twin_of(row) | {"geometry": polygons_of(c.envelope)} for row, c in zip(points, circles, strict=True)]


def _guessed_circles(result: Result, run: Row, points: list[Row]) -> list[Row]:
    guesses = _on_terrain(result, points, lambda source, shapes: guess_diameters(source, centres(shapes))[:, None])
    sized = [row | {"diameter_m": row["diameter_m"] or guess[0]} for row, guess in zip(points, guesses, strict=True)]
    sized = [row for row in sized if row["diameter_m"]]
    return [twin_of(row) | {"geometry": circle} for row, circle in zip(sized, _circles(result, sized), strict=True)]


def _brought_together(point: Row, outline: Row) -> tuple[Row, Row] | None:
    """None if neither has changed. If one has left the other, the other follows."""
    place, shape = point["geometry"], outline["geometry"]
    together = shape.convex_hull.intersects(place)
    if not has_linked_shape(outline):
        return point | {"geometry": place if together else shape.centroid}, outline
    if together:
        return None
    shift = shapely.get_coordinates(place) - shapely.get_coordinates(shape.centroid)
    return point, outline | {"geometry": shapely.transform(shape, lambda xy: xy + shift)}


def _circles(result: Result, points: Sequence[Row]) -> list[Any]:
    xy = centres(geometries(points))
    metric = result.space.metric_near(xy)
    radii_m = np.array([row["diameter_m"] for row in points]) / 2
    circles = shapely.buffer(shapely.points(result.space.to(metric, xy)), radii_m, quad_segs=6)
    return [polygons_of(circle) for circle in metric.shapes_to(result.space, circles)]


def _on_terrain(
    result: Result, rows: Sequence[Row], measure: Callable[[Source, Array], Array], count: int = 1
) -> list[list[float | None]]:
    """`count` measures of each row, on the terrain that it came from; None where that cannot be read."""
    runs, by_run = {run["run_id"]: run for run in result.rows(RUNS)}, defaultdict(list)
    for index, row in enumerate(rows):
        by_run[row["run_id"]].append(index)
    values = np.full((len(rows), count), np.nan)
    for run_id in by_run.keys() & runs.keys():
        try:
            source = open_source(runs[run_id])
        except RasterError:
            continue
        on_terrain = correction(result, runs[run_id]["source_id"], inverse=True)
        shapes = shapely.transform(geometries(rows)[by_run[run_id]], on_terrain)
        values[by_run[run_id]] = measure(source, result.space.shapes_to(source.metric, shapes))
    return [[None if np.isnan(value) else value for value in row] for row in values.round(2).tolist()]
