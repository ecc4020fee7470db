"""Adding classified photos to a result without losing work or making duplicates."""

from __future__ import annotations

import uuid
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely

from ..geo import wgs84
from ..values import Array
from .features import centres, changes, geometries, renewal, site_code
from .file import Result
from .schema import OBSERVATIONS, classes_of, share_names, unplaced_photos_layout
from .table import Row


@dataclass(frozen=True)
class Classified:
    path: Path
    digest: str
    position: tuple[float, float] | None
    taken_at: str | None
    shares: Array


def merge_photos(result: Result, run: Row, photos: Sequence[Classified]) -> int:
    """Returns how many points are new. A photo is known by its pixels and its position."""
    table, observations = result.ensure_features(run, "points"), result.table(OBSERVATIONS.name)
    features = {row["uuid"]: row for row in table.rows()}
    seen = {row["feature_uuid"] for row in observations.rows(["feature_uuid"], detector=run["detector"])}
    placed = [photo for photo in photos if photo.position]
    places = wgs84().to(result.space, np.array([photo.position for photo in placed]).reshape(-1, 2))
    added: list[Row] = []
    updated, first_fid = [], table.next_fid()
    for key, photo, place in zip(_keys(placed), placed, shapely.points(places), strict=True):
        values = _values(run, photo)
        if key in features:
            row = features[key]
            is_unedited = row["status"] == "pending" and row["class"] == _likeliest(run, row)
            updated.append(renewal(row, values if is_unedited else {"picture": values["picture"]}))
        elif key not in seen:
            fid = first_fid + len(added)
            state = {"status": "pending", "origin": "model", "superseded": False, "geometry": place}
            added.append({"fid": fid, "uuid": key, "site_code": site_code(table, fid)} | values | state)
    table.update(updated)
    table.insert(added)
    source = {name: run[name] for name in ("detector", "source_id", "run_id")}
    observations.insert(
        source | {"feature_uuid": row["uuid"], "confidence": row["confidence"], "x": x, "y": y}
        for row, (x, y) in zip(added, centres(geometries(added)), strict=True)
    )
    _list_unplaced(result, run, photos)
    return len(added)


def _list_unplaced(result: Result, run: Row, photos: Sequence[Classified]) -> None:
    """A photo that has since been given a position leaves the list."""
    layout, unplaced = unplaced_photos_layout(run), [photo for photo in photos if not photo.position]
    if not unplaced and not result.has(layout.name):
        return
    table = result.ensure(layout)
    old = {row["uuid"]: row for row in table.rows()}
    new = {key: _values(run, photo) for key, photo in zip(_keys(unplaced), unplaced, strict=True)}
    paths = {str(photo.path) for photo in photos}
    table.delete(row["fid"] for key, row in old.items() if key not in new and row["picture"] in paths)
    table.update(changes(old[key], values) for key, values in new.items() if key in old)
    table.insert(values | {"uuid": key} for key, values in new.items() if key not in old)


def _keys(photos: Sequence[Classified]) -> list[str]:
    copies, keys = Counter[str](), []
    for photo in photos:
        name = f"{photo.digest} {photo.position and np.round(photo.position, 6).tolist()}"
        copies[name] += 1
        keys.append(str(uuid.uuid5(uuid.NAMESPACE_OID, f"{name} {copies[name]}")))
    return keys


def _values(run: Row, photo: Classified) -> Row:
    """Confidence is that of the likeliest feature, so a photo of nothing falls below every filter."""
    shares = dict(zip(share_names(run).values(), photo.shares.round(4).tolist(), strict=True))
    return shares | {
        "class": _likeliest(run, shares),
        "confidence": max([*shares.values()][: len(classes_of(run))]),
        "picture": str(photo.path),
        "taken_at": photo.taken_at,
        "run_id": run["run_id"],
    }


def _likeliest(run: Row, row: Row) -> str:
    fields = share_names(run)
    return max(fields, key=lambda name: row[fields[name]] or 0)
