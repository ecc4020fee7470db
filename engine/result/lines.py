"""Rebuilding a result's lines from its shafts, keeping the user's work."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median

import numpy as np
import shapely

from ..linking import Chain, link, shafts_along
from ..points import Points
from ..values import Array
from .features import STANDING, centres, changes, geometries, has_linked_shape, linked, located, new_identities, stands
from .file import Result, editing
from .schema import DECISION, VISIT
from .table import Row
from .tidy import tidy

_USUAL_DIAMETER_M = 15.0  # stands in where a shaft was added by hand without one


@dataclass(frozen=True)
class _Shafts:
    rows: list[Row]
    xy: Array
    points: Points


def relink_file(path: Path) -> int:
    """Returns the number of lines."""
    with editing(path) as result:
        tidy(result)
        return sum(relink(result, run) for run in result.detectors().values() if run["line_class"])


def is_as_linked(row: Row) -> bool:
    return bool(row["origin"] == "model" and has_linked_shape(row))


def relink(result: Result, run: Row) -> int:
    points = result.table(f"{run['detector']}_points")
    lines = result.ensure_features(run, "lines")
    every_shaft = located(points, [*STANDING, "diameter_m", "line_uuid", "line_order", "run_id"])
    old = {row["uuid"]: row for row in located(lines)}
    drawn = [row for row in old.values() if not is_as_linked(row) and row["status"] != "rejected"]

    rows = [row for row in every_shaft if stands(row)]
    xy = centres(geometries(rows))
    metric = result.space.metric_near(xy)
    score = np.array([1.0 if row["status"] == "accepted" else row["confidence"] or 0.5 for row in rows])
    diameter_m = np.array([max(row["diameter_m"] or _USUAL_DIAMETER_M, 1) for row in rows])
    shafts = _Shafts(rows, xy, Points(result.space.to(metric, xy), score, diameter_m))

    drawn_m = result.space.shapes_to(metric, geometries(drawn))
    on_drawn = shafts_along(drawn_m, shafts.points, np.maximum(diameter_m / 2, 8))
    free = np.setdiff1d(np.arange(len(rows)), [shaft for members in on_drawn for shaft in members])
    chains = [
        Chain(free[chain.shafts].tolist(), None if chain.junction is None else int(free[chain.junction]))
        for chain in link(shafts.points[free])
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
    kept = {row["uuid"] for row in left_over if _holds_work(row)}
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
    return len(added) + sum(key in old for key in members)


def _heirs(chains: list[Chain], rows: list[Row], redrawn: set[str]) -> dict[int, str]:
    """Each earlier line's uuid goes to the chain that has most of its shafts."""
    shared = Counter((number, rows[s]["line_uuid"]) for number, chain in enumerate(chains) for s in chain.shafts)
    heirs: dict[int, str] = {}
    taken = {None, *redrawn}
    for (number, key), count in shared.most_common():
        if count > 1 and number not in heirs and key not in taken:
            heirs[number] = key
            taken.add(key)
    return heirs


def _inherited(chain: Chain, rows: list[Row], old: dict[str, Row]) -> Row:
    """A part that split off a line keeps that line's decision."""
    key = Counter(rows[shaft]["line_uuid"] for shaft in chain.shafts).most_common(1)[0][0]
    return {name: old[key][name] for name in DECISION} if key in old else {}


def _holds_work(row: Row) -> bool:
    return row["status"] != "pending" or any(row[name] for name in ("note", "survives", *VISIT))


def _spacing(shafts: _Shafts, along: list[int]) -> Row:
    steps_m = np.linalg.norm(np.diff(shafts.points.xy_m[along], axis=0), axis=1).tolist()
    return {"shaft_count": len(along), "median_spacing_m": round(median(steps_m), 1) if steps_m else None}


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
