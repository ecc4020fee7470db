"""Rebuilding a result's lines from its shafts or towers, keeping the user's work."""

from __future__ import annotations

import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median

import numpy as np
import shapely

from ..errors import RasterError, ResultError
from ..geo import Space
from ..language import tr
from ..linking import Chain, link, shafts_along
from ..points import Points
from ..routes import Gap, plan_routes
from ..sight import Sight
from ..values import Array, counted
from .features import (
    STANDING,
    centres,
    changes,
    geometries,
    has_linked_shape,
    holds_work,
    linked,
    located,
    new_identities,
    stands,
)
from .file import Result, editing
from .gaps import Terrain, mark_gaps
from .runs import searched_ground
from .schema import DECISION, RUNS
from .table import Row
from .tidy import tidy

_USUAL_DIAMETER_M = 15.0  # stands in where a shaft was added by hand without one


@dataclass(frozen=True)
class _Shafts:
    rows: list[Row]
    xy: Array
    points: Points
    count_field: str


@dataclass(frozen=True)
class Linked:
    line_class: str
    lines: int
    gaps: int | None = None
    note: str = ""

    def __str__(self) -> str:
        held = counted(
            self.lines, tr("{line_class} line", line_class=self.line_class) if self.gaps is None else self.line_class
        )
        held += (
            "" if self.gaps is None else tr(" and {count} where a tower may be lost", count=counted(self.gaps, "gap"))
        )
        return tr("The result has {held}. {note}", held=held, note=self.note).strip()


def relink_file(path: Path, terrain: Terrain | None = None) -> str:
    """Returns what the result now has. Its signal routes keep `terrain` for later."""
    with editing(path) as result:
        tidy(result)
        if terrain is not None:
            names = [name for name, run in result.detectors().items() if run["gives"] == "boxes" and run["line_class"]]
            if not names:
                raise ResultError(tr("{name} has no signal routes; leave the terrain model out.", name=path.name))
            ground = shapely.union_all([searched_ground(result, name) for name in names])
            record = terrain.record(ground, result.space)
            result.table(RUNS.name).assign({"terrain": record}, detector=names)
        runs = [run for run in result.detectors().values() if run["line_class"]]
        return " ".join(str(relink(result, run)) for run in runs) or tr("No detector in this result gives lines.")


def is_as_linked(row: Row) -> bool:
    return bool(row["origin"] == "model" and has_linked_shape(row))


def relink(result: Result, run: Row) -> Linked:
    points = result.table(f"{run['detector']}_points")
    lines = result.ensure_features(run, "lines")
    every_shaft = located(points, [*STANDING, "uuid", "diameter_m", "line_uuid", "line_order", "run_id"])
    old = {row["uuid"]: row for row in located(lines)}
    drawn = [row for row in old.values() if not is_as_linked(row) and row["status"] != "rejected"]

    rows = [row for row in every_shaft if stands(row)]
    xy = centres(geometries(rows))
    metric = result.space.metric_near(xy)
    score = np.array([1.0 if row["status"] == "accepted" else row["confidence"] or 0.5 for row in rows])
    diameter_m = np.array([max(row["diameter_m"] or _USUAL_DIAMETER_M, 1) for row in rows])
    is_route = run["gives"] == "boxes"
    count_field = "tower_count" if is_route else "shaft_count"
    shafts = _Shafts(rows, xy, Points(result.space.to(metric, xy), score, diameter_m), count_field)

    drawn_m = result.space.shapes_to(metric, geometries(drawn))
    on_drawn = shafts_along(drawn_m, shafts.points, np.maximum(diameter_m / 2, 8))
    free = np.setdiff1d(np.arange(len(rows)), [shaft for members in on_drawn for shaft in members])
    chains, gaps, note = (
        _routes(result, run, shafts.points[free], metric) if is_route else (link(shafts.points[free]), [], "")
    )
    chains = [
        Chain(free[chain.shafts].tolist(), None if chain.junction is None else int(free[chain.junction]))
        for chain in chains
    ]
    heirs = _heirs(chains, rows, {key for key, row in old.items() if not is_as_linked(row)})
    identities = iter(new_identities(lines, len(chains) - len(heirs)))
    made = {number: next(identities) for number in range(len(chains)) if number not in heirs}
    keys = [heirs.get(number) or made[number]["uuid"] for number in range(len(chains))]
    members = dict(zip(keys, (chain.shafts for chain in chains), strict=True))
    members |= {row["uuid"]: along for row, along in zip(drawn, on_drawn, strict=True)}
    place = {rows[s]["fid"]: (key, order) for key, along in members.items() for order, s in enumerate(along, 1)}

    added, updated = [], [changes(row, _spacing(shafts, members[row["uuid"]])) for row in drawn]
    for number, (key, values) in enumerate(zip(keys, _describe(result, shafts, chains, place), strict=True)):
        if key in old:
            updated.append(changes(old[key], values))
        elif number in made:
            state = {"class": run["line_class"], "origin": "model", "status": "pending"}
            added.append(made[number] | values | state | _inherited(chains[number], rows, old))
        # Otherwise the user deleted this line: its shafts go on naming it, so that it stays deleted.

    left_over = [row for key, row in old.items() if key not in members and is_as_linked(row)]
    absorbed = {row["line_uuid"] for row in every_shaft if row["fid"] in place}
    kept = {row["uuid"] for row in left_over if holds_work(row)}
    updated += [changes(old[key], {"superseded": key in absorbed}) for key in kept]
    lines.update(updated)
    lines.delete(row["fid"] for row in left_over if row["uuid"] not in kept)
    lines.insert(added)
    for row in every_shaft:
        if row["line_uuid"] in kept:
            place.setdefault(row["fid"], (row["line_uuid"], row["line_order"]))
    points.update(
        changes(row, dict(zip(("line_uuid", "line_order"), place.get(row["fid"], (None, None)), strict=True)))
        for row in every_shaft
    )
    marked = mark_gaps(result, run, gaps, [rows[index] for index in free], metric) if is_route else None
    return Linked(run["line_class"], len(added) + sum(key in old for key in members), marked, note)


def _routes(result: Result, run: Row, towers: Points, metric: Space) -> tuple[list[Chain], list[Gap], str]:
    """Checked against the terrain model that this detector was last given."""
    records = [row["terrain"] for row in result.rows(RUNS, detector=run["detector"]) if row["terrain"]]
    if not records:
        return *plan_routes(towers.xy_m), ""
    try:
        sight = Sight(Terrain(**json.loads(records[-1])).open(), metric)
        unknown = int(np.isnan(sight.heights(towers.xy_m)).sum())
        note = tr(
            "Line of sight was not checked for {count} off the terrain model.", count=counted(unknown, "tower")
        ) * bool(unknown)
        return *plan_routes(towers.xy_m, sight), note
    except RasterError as error:
        return *plan_routes(towers.xy_m), tr("Line of sight was not checked: {error}", error=error)


def _heirs(chains: list[Chain], rows: list[Row], redrawn: set[str]) -> dict[int, str]:
    """Each earlier line's uuid goes to the chain that has most of its shafts."""
    shared = Counter((number, rows[s]["line_uuid"]) for number, chain in enumerate(chains) for s in chain.shafts)
    heirs: dict[int, str] = {}
    taken = {None, *redrawn}
    for (number, key), count in shared.most_common():
        if count >= min(len(chains[number].shafts), 2) and number not in heirs and key not in taken:
            heirs[number] = key
            taken.add(key)
    return heirs


def _inherited(chain: Chain, rows: list[Row], old: dict[str, Row]) -> Row:
    """A part that split off a line keeps that line's decision."""
    key = Counter(rows[shaft]["line_uuid"] for shaft in chain.shafts).most_common(1)[0][0]
    return {name: old[key][name] for name in DECISION} if key in old else {}


def _spacing(shafts: _Shafts, along: list[int]) -> Row:
    steps_m = np.linalg.norm(np.diff(shafts.points.xy_m[along], axis=0), axis=1).tolist()
    return {shafts.count_field: len(along), "median_spacing_m": round(median(steps_m), 1) if steps_m else None}


def _describe(result: Result, shafts: _Shafts, chains: list[Chain], place: dict[int, tuple[str, int]]) -> list[Row]:
    paths = [chain.shafts + ([] if chain.junction is None else [chain.junction]) for chain in chains]
    shapes = np.array([shapely.linestrings(shafts.xy[path]) for path in paths], object)
    return [
        _spacing(shafts, chain.shafts)
        | linked(shape)
        | {
            "length_m": round(length_m, 2),
            "confidence": round(fmean(shafts.points.score[chain.shafts]), 4),
            "joins_uuid": None if chain.junction is None else place[shafts.rows[chain.junction]["fid"]][0],
            "run_id": shafts.rows[chain.shafts[0]]["run_id"],
            "superseded": False,
        }
        for chain, shape, length_m in zip(chains, shapes, result.space.lengths_m(shapes).tolist(), strict=True)
    ]
