"""A result's signal routes: the terrain that they are checked against, and their gaps."""

from __future__ import annotations

import json
import uuid
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import shapely

from ..errors import RasterError
from ..geo import Space
from ..language import tr
from ..mosaic import absolute
from ..routes import Gap
from ..source import Source
from .features import changes, has_linked_shape, holds_work, linked, located, site_code
from .file import Result
from .schema import EXPECTED_TOWER, OBSERVATIONS
from .table import Row


@dataclass(frozen=True)
class Terrain:
    uri: str
    crs: str = ""
    height_unit_m: float | None = None

    def open(self) -> Source:
        return Source([self.uri], None, self.crs, "elevation", self.height_unit_m)

    def record(self, ground: shapely.Geometry, space: Space) -> str:
        """For the column `terrain` of a run. Refuses a terrain model that would tell nothing about `ground`."""
        source = self.open()
        if not source.footprint.intersects(space.shapes_to(source.metric, ground)):
            raise RasterError(
                tr("{name} does not overlap the imagery; choose another terrain model.", name=source.coarsest.name)
            )
        return json.dumps(asdict(self) | {"uri": absolute(self.uri)})


def mark_gaps(result: Result, run: Row, gaps: Sequence[Gap], towers: Sequence[Row], metric: Space) -> int:
    """A gap is named after its towers. It stays once the user has worked on it, and stays away once deleted."""
    table, observations = result.ensure_features(run, "gaps"), result.table(OBSERVATIONS.name)
    old = {row["uuid"]: row for row in located(table)}
    seen = {row["feature_uuid"]: row["fid"] for row in observations.rows(detector=table.name)}
    stale = {
        key for key, row in old.items() if row["origin"] == "model" and has_linked_shape(row) and not holds_work(row)
    }
    added: list[Row] = []
    updated, first_fid = [], table.next_fid()
    for gap in gaps:
        start, end = (towers[index] for index in gap.towers)
        key = str(uuid.uuid5(uuid.NAMESPACE_OID, f"{start['uuid']} {end['uuid']} {gap.number}"))
        values = linked(shapely.Point(metric.to(result.space, gap.xy_m[None])[0])) | {
            "reason": gap.reason,
            "confidence": min(1 if row["status"] == "accepted" else row["confidence"] or 0 for row in (start, end)),
        }
        if key in stale:
            stale.remove(key)
            updated.append(changes(old[key], values))
        elif key not in seen:
            fid = first_fid + len(added)
            state = {"class": EXPECTED_TOWER, "status": "pending", "origin": "model", "superseded": False}
            names = {"fid": fid, "uuid": key, "site_code": site_code(table, fid), "run_id": start["run_id"]}
            added.append(names | state | values | {"from_uuid": start["uuid"], "to_uuid": end["uuid"]})
    table.update(updated)
    table.delete(old[key]["fid"] for key in stale)
    observations.delete(seen[key] for key in stale & seen.keys())
    table.insert(added)
    observations.insert({"feature_uuid": row["uuid"], "detector": table.name} for row in added)
    return len(old) - len(stale) + len(added)
