"""Adding a run's polygons to a result without losing work or making duplicates.

Ground that holds the user's work, or another source's feature, is claimed: what is found there again
leaves only an observation. Observations outlive their features, so that deleted ones stay deleted.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely

from ..geo import Space, polygons_of
from ..matching import take_in_order
from ..values import Array
from .features import changes, geometries, has_linked_shape, located, new_identities, renewal
from .file import Result
from .merge import Merged
from .schema import OBSERVATIONS, OBSERVED_REGIONS
from .table import Row
from .twins import twin_of

# Another survey draws the same edge up to this far away.
_SLIVER_M = 3


@dataclass(frozen=True)
class FoundRegions:
    """Of one class, in the result's space. They were looked for in `searched`, and followed through `seen`."""

    feature_class: str
    shapes: Array
    confidence: Array
    smallest_m2: float
    searched: Any
    seen: Any


def merge_regions(result: Result, run: Row, found: FoundRegions, min_confidence: float) -> int:
    """Returns how many features are new."""
    table, observations = result.ensure_features(run, "polygons"), result.ensure(OBSERVED_REGIONS)
    of_class = {"class": found.feature_class}
    features = {row["uuid"]: row for row in located(table, **of_class)}
    seen = located(observations, detector=run["detector"], **of_class)
    own = {row["feature_uuid"]: row for row in seen if row["source_id"] == run["source_id"]}
    unedited = {key: row for key, row in features.items() if key in own and _is_as_seen(row, own[key])}
    claims = [(key, row["geometry"]) for key, row in features.items() if key not in unedited]
    claims += [(row["feature_uuid"], row["geometry"]) for row in seen if row["feature_uuid"] not in unedited]

    def observation(key: str, index: int, shape: Any) -> Row:
        values = {"confidence": round(float(found.confidence[index]), 4), "run_id": run["run_id"], "geometry": shape}
        return values | of_class | {"feature_uuid": key, "detector": run["detector"], "source_id": run["source_id"]}

    claimed = np.array([shape for _, shape in claims], object)
    repeats = {claims[claim][0]: index for index, claim in _overlapping(found.shapes, claimed).items()}
    first_seen = [observation(key, i, polygons_of(found.shapes[i])) for key, i in repeats.items() if key not in own]
    shapes = _unclaimed(result.space, found, claimed)
    keys = list(unedited)
    matches = {index: keys[old] for index, old in _overlapping(shapes, geometries(list(unedited.values()))).items()}
    updated, seen_again = [], []

    def renew(key: str, values: Row) -> None:
        kept = {name: values[name] for name in values.keys() & {"geometry", "confidence", "run_id"}}
        updated.append(renewal(unedited[key], kept | {"superseded": False}))
        seen_again.append(changes(own[key], kept))

    for index, key in matches.items():
        beyond = unedited[key]["geometry"].difference(found.seen)
        renew(key, observation(key, index, polygons_of(shapes[index].union(beyond) if beyond.area else shapes[index])))
    elsewhere = {row["feature_uuid"] for row in seen if row["source_id"] != run["source_id"]}
    for key in unedited.keys() - elsewhere - set(matches.values()):
        row = unedited[key]
        if row["superseded"] or not found.searched.intersects(row["geometry"]):
            continue
        beyond = polygons_of(row["geometry"].difference(found.seen))
        if result.space.areas_m2(np.array([beyond]))[0] > found.smallest_m2:
            renew(key, {"geometry": beyond})
        else:
            updated.append(changes(row, {"superseded": True}))

    new = [i for i, shape in enumerate(shapes) if shape and i not in matches and found.confidence[i] >= min_confidence]
    added = []
    for index, identity in zip(new, new_identities(table, len(new)), strict=True):
        first_seen.append(observation(identity["uuid"], index, polygons_of(shapes[index])))
        values = {name: first_seen[-1][name] for name in ("geometry", "class", "confidence", "run_id")}
        added.append(identity | values | {"status": "pending", "origin": "model", "superseded": False})
    table.update(updated)
    table.insert(added)
    observations.update(seen_again)
    observations.insert(first_seen)
    return len(added)


def merge_outlines(result: Result, run: Row, merged: Merged, outlines: Array) -> None:
    """Give the points that were added or renewed their outlines, unless the user has deleted them."""
    table = result.ensure_features(run, "polygons")
    points = {row["uuid"]: row for row in result.table(f"{run['detector']}_points").rows(run_id=run["run_id"])}
    present = {row["uuid"]: row for row in located(table, uuid=list(merged.renewed.values()))}
    table.insert(twin_of(points[key]) | {"geometry": polygons_of(outlines[i])} for i, key in merged.added.items())
    table.update(
        changes(present[key], {"geometry": polygons_of(outlines[index]), "linked_shape": None})
        for index, key in merged.renewed.items()
        if key in present and has_linked_shape(present[key])
    )


def observe_sizes(result: Result, run: Row, merged: Merged) -> None:
    """The diameters that outlines gave are the model's too, and must not pass for the user's edits."""
    keys = [*merged.added.values(), *merged.renewed.values()]
    points = result.table(f"{run['detector']}_points").rows(["uuid", "diameter_m"], uuid=keys)
    sizes = {row["uuid"]: {"diameter_m": row["diameter_m"]} for row in points}
    table = result.table(OBSERVATIONS.name)
    seen = table.rows(["feature_uuid", "diameter_m"], source_id=run["source_id"], feature_uuid=list(sizes))
    table.update(changes(row, sizes[row["feature_uuid"]]) for row in seen)


def _is_as_seen(feature: Row, observation: Row) -> bool:
    untouched = (feature["status"], feature["origin"], feature["run_id"]) == ("pending", "model", observation["run_id"])
    return untouched and bool(feature["geometry"] == observation["geometry"])


def _overlapping(shapes: Array, others: Array) -> dict[int, int]:
    """One to one, the largest overlaps first."""
    one, other = shapely.STRtree(others).query(shapes, "intersects")
    overlap = shapely.area(shapely.intersection(shapes[one], shapely.make_valid(others[other])))
    order = np.argsort(-overlap, kind="stable")[: np.count_nonzero(overlap)]
    return take_in_order(one[order], other[order])


def _unclaimed(space: Space, found: FoundRegions, claimed: Array) -> Array:
    """What is left of each shape; None if that is too little."""
    shapes = found.shapes.copy()
    metric = space.metric_near(shapely.get_coordinates(shapes[:1]))
    one, other = shapely.STRtree(claimed).query(shapes, "intersects")
    for index in np.unique(one):
        taken = shapely.union_all(
            shapely.buffer(shapely.make_valid(space.shapes_to(metric, claimed[other[one == index]])), _SLIVER_M)
        )
        parts = shapely.get_parts(space.shapes_to(metric, shapes[index]).difference(taken))
        parts = parts[shapely.area(parts) > found.smallest_m2]
        shapes[index] = metric.shapes_to(space, shapely.multipolygons(parts)) if len(parts) else None
    return shapes
