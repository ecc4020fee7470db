"""Comparing a result with a register of known sites."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely

from ..errors import VectorError
from ..geo import Space
from ..language import tr
from ..result.features import STANDING, centres, geometries, located, stands
from ..result.file import editing, reading
from ..result.runs import searched_ground
from ..result.schema import MISSED
from ..result.styles import missed_style
from ..values import MATCH_RADIUS_M, counted
from ..vectors import Shapes, read_shapes
from .coordinate_table import read_coordinate_table

_NAME_FIELDS = ("sitecode", "siteid", "site", "id", "code", "sitename", "name")
_NEAR_M = 50_000


@dataclass(frozen=True)
class Agreement:
    known: int
    new: int
    missed: list[str]
    outside: int

    def __str__(self) -> str:
        return tr(
            "Known: {known:,}. New: {new:,}. Missed on searched ground: {count}. Outside it: {outside:,}.",
            known=self.known,
            new=self.new,
            count=counted(len(self.missed), "known site"),
            outside=self.outside,
        )


def read_register(source: str, result: Path, crs: str = "") -> Shapes:
    """A table's x and y are in `crs`, by default the result's."""
    if Path(source).suffix.lower() not in (".csv", ".tsv", ".txt"):
        return read_shapes(source)
    with reading(result) as opened:
        return read_coordinate_table(Path(source), Space.named(crs) if crs else opened.space)


def compare_with_register(path: Path, register: Shapes, radius_m: float = MATCH_RADIUS_M) -> Agreement:
    """Marks every feature known or new, and replaces the list of missed sites."""
    names = np.array([_name(row, number) for number, row in enumerate(register.attributes, 1)], object)
    with editing(path) as result:
        ground = shapely.union_all([searched_ground(result, detector) for detector in result.detectors()])
        if ground.is_empty:
            raise VectorError(
                tr("Nothing in {name} has a position to compare; detect on imagery that has one.", name=path.name)
            )
        metric = result.space.metric_near(shapely.get_coordinates(ground))
        ground_m = result.space.shapes_to(metric, ground)
        # A national register reaches far beyond where this metric space holds.
        own = register.taken_as(result.space)
        frame = metric.shapes_to(own, ground_m.envelope.buffer(_NEAR_M).segmentize(_NEAR_M))
        near = shapely.intersects(frame, register.geometries)
        if not near.any():
            raise VectorError(
                tr(
                    "No site in {name} is within {near_m} km of the searched ground; check its CRS and the order "
                    "of its coordinates.",
                    name=register.name,
                    near_m=_NEAR_M // 1000,
                )
            )
        names, sites_m = names[near], own.shapes_to(metric, register.geometries[near])
        tree, found, known, new = shapely.STRtree(sites_m), np.zeros(len(sites_m), bool), 0, 0
        counted_keys: set[str] = set()
        for table in result.feature_tables():
            rows = located(table, ["uuid", *STANDING])
            shapes_m = result.space.shapes_to(metric, geometries(rows))
            feature, site = tree.query_nearest(shapes_m, radius_m, all_matches=False)
            by_site = defaultdict(list)
            for index, name in zip(feature, names[site], strict=True):
                by_site[name].append(rows[index]["fid"])
            table.assign({"known": "new", "register_id": None})
            for name, fids in by_site.items():
                table.assign({"known": "known", "register_id": name}, fid=fids)
            # A line is its shafts or towers, an outline is its point, and a gap is only a guess, so none counts.
            if not table.fields.keys() & {"joins_uuid", "from_uuid"}:
                standing = np.array([stands(row) for row in rows], bool)
                found[tree.query(shapes_m[standing], "dwithin", radius_m)[1]] = True
                standing &= np.array([row["uuid"] not in counted_keys for row in rows], bool)
                counted_keys.update(row["uuid"] for row in rows)
                known += int(standing[feature].sum())
                new += int(np.delete(standing, feature).sum())
        searched = shapely.intersects(ground_m, sites_m)
        missed = searched & ~found
        table = result.ensure(MISSED, missed_style())
        table.delete(row["fid"] for row in table.rows(["register"]))
        places = shapely.points(metric.to(result.space, centres(sites_m[missed])))
        table.insert(
            {"register": register.name, "register_id": name, "geometry": place}
            for name, place in zip(names[missed], places, strict=True)
        )
    return Agreement(known, new, names[missed].tolist(), len(near) - int(searched.sum()))


def _name(attributes: dict[str, object], number: int) -> str:
    plain = {"".join(filter(str.isalpha, key.lower())): value for key, value in attributes.items()}
    return next((str(plain[key]) for key in _NAME_FIELDS if plain.get(key) not in (None, "")), f"site {number}")
