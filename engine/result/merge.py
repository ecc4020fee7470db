"""Adding a run's detections to a result without losing work or making duplicates.

Each detection leaves an observation that outlives its feature. That is how a shaft
the user deleted or moved is recognised, and not added again.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely

from ..geo import Space
from ..matching import near_pairs, take_in_order
from ..values import Array
from .features import centres, changes, geometries, located, new_identities, renewal
from .file import Result
from .schema import OBSERVATIONS, classes_of
from .table import Row

# Two detections are the same shaft within half its diameter, kept between these bounds.
_SAME_SHAFT_M = (5, 12)
_UNMOVED_M = 0.01
_FIELDS = ("uuid", "class", "status", "origin", "superseded", "confidence", "network_score", "diameter_m", "run_id")


@dataclass(frozen=True)
class Detections:
    """In the result's space."""

    xy: Array
    confidence: Array
    network_score: Array
    diameter_m: Array
    classes: Array
    searched: Any


@dataclass(frozen=True)
class Merged:
    """The uuid of each detection that made a new feature, and of each that renewed one."""

    added: dict[int, str]
    renewed: dict[int, str]


def merge_points(result: Result, run: Row, found: Detections, min_confidence: float) -> Merged:
    table = result.ensure_features(run, "points")
    observations = result.table(OBSERVATIONS.name)
    features = {row["uuid"]: row for row in located(table, (*_FIELDS, "original_confidence"))}
    seen = observations.rows(detector=run["detector"])
    own = {row["feature_uuid"]: row for row in seen if row["source_id"] == run["source_id"]}
    # Only the imagery that a feature came from may change it, and only while the user has not.
    unedited = _unedited(result.space, features, own)
    matches = _match(result.space, found, run, features, seen)

    columns = found.xy.tolist(), found.confidence.round(4).tolist(), found.diameter_m.round(2).tolist()
    added: list[Row] = []
    updated, first_seen, seen_again = [], [], []
    is_new = [index not in matches and value >= min_confidence for index, value in enumerate(found.confidence)]
    identities = iter(new_identities(table, sum(is_new)))
    places = shapely.points(found.xy)
    for index, ((x, y), confidence, diameter_m) in enumerate(zip(*columns, strict=True)):
        measured = {"confidence": confidence, "diameter_m": diameter_m, "run_id": run["run_id"]}
        values = measured | {"network_score": round(float(found.network_score[index]), 4), "geometry": places[index]}
        key = matches.get(index)
        if is_new[index]:
            state = {"class": found.classes[index], "status": "pending", "origin": "model", "superseded": False}
            added.append(next(identities) | values | state)
            key = added[-1]["uuid"]
        elif key in features:
            renewed = values if key in unedited else {}
            updated.append(renewal(features[key], renewed | {"superseded": False}))
        if key in own:
            if key in unedited or key not in features:
                seen_again.append(changes(own[key], measured | {"x": x, "y": y}))
        elif key is not None:
            names = {"feature_uuid": key, "detector": run["detector"], "source_id": run["source_id"]}
            first_seen.append(names | measured | {"x": x, "y": y})

    elsewhere = {row["feature_uuid"] for row in seen if row["source_id"] != run["source_id"]}
    gone = [features[key] for key in unedited - elsewhere - set(matches.values())]
    shapely.prepare(found.searched)
    inside = shapely.intersects(found.searched, geometries(gone))
    updated += [changes(row, {"superseded": True}) for row, hit in zip(gone, inside, strict=True) if hit]
    table.update(updated)
    table.insert(added)
    observations.update(seen_again)
    observations.insert(first_seen)
    new = dict(zip(np.flatnonzero(is_new).tolist(), (row["uuid"] for row in added), strict=True))
    return Merged(new, {index: key for index, key in matches.items() if key in unedited})


def observed_xy(rows: list[Row]) -> Array:
    return np.array([(row["x"], row["y"]) for row in rows]).reshape(-1, 2)


def _unedited(space: Space, features: dict[str, Row], own: dict[str, Row]) -> set[str]:
    """Pending features that are exactly as this source gave them."""
    keys = [
        key
        for key, row in features.items()
        if key in own
        and (row["status"], row["origin"]) == ("pending", "model")
        and (row["run_id"], row["diameter_m"]) == (own[key]["run_id"], own[key]["diameter_m"])
    ]
    now = centres([features[key]["geometry"] for key in keys])
    moved_m = space.distances_m(now, observed_xy([own[key] for key in keys]))
    return {key for key, distance_m in zip(keys, moved_m, strict=True) if distance_m < _UNMOVED_M}


def _match(space: Space, found: Detections, run: Row, features: dict[str, Row], seen: list[Row]) -> dict[int, str]:
    """The uuid that each detection repeats, judged by where features are and where they were seen."""
    classes = classes_of(run)
    placed = [row for row in features.values() if row["class"] in classes]
    keys = [row["feature_uuid"] for row in seen] + [row["uuid"] for row in placed]
    if not keys or not len(found.xy):
        return {}
    metric = space.metric_near(found.xy)
    anchors = np.concatenate((observed_xy(seen), centres(geometries(placed))))
    detection, anchor, distance_m = near_pairs(space.to(metric, found.xy), space.to(metric, anchors), _SAME_SHAFT_M[1])
    close = distance_m <= np.clip(found.diameter_m[detection] / 2, *_SAME_SHAFT_M)
    names, feature = np.unique(keys, return_inverse=True)
    pairs = take_in_order(detection[close], feature[anchor[close]])
    return {index: str(names[number]) for index, number in pairs.items()}
