"""The reviewer's changes: each is saved at once, and can be undone as one step."""

from __future__ import annotations

import uuid
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..result.file import editing, now
from ..result.table import Row
from ..result.tidy import tidy
from ..result.twins import share_values


@dataclass(frozen=True)
class Step:
    """One saved change: by layer and uuid, the values written, or None for a feature removed."""

    values: Mapping[str, Mapping[str, Row | None]]
    adds_or_removes: bool = False


class Decisions:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._undo: list[Step] = []

    @property
    def undoable(self) -> int:
        """How many features the next undo would change."""
        return sum(map(len, self._undo[-1].values.values())) if self._undo else 0

    def decide(self, uuids: Collection[str], status: str, reviewer: str, bulk: bool) -> Step:
        """A point and its outline share a uuid, so one decision covers both."""
        return self.change(uuids, _decision(status, reviewer, bulk))

    def change(self, uuids: Collection[str], values: Row) -> Step:
        before = {}
        with editing(self.path) as result:
            for table in result.feature_tables():
                rows = table.rows(["uuid", *values], uuid=list(uuids))
                if rows:
                    table.assign(values, fid=[row["fid"] for row in rows])
                    before[table.name] = {row["uuid"]: {name: row[name] for name in values} for row in rows}
            share_values(result, uuids)
        if before:
            self._undo.append(Step(before))
        return Step({layer: dict.fromkeys(rows, values) for layer, rows in before.items()})

    def add(self, layer: str, geometry: Any, reviewer: str) -> Step:
        with editing(self.path) as result:
            table = result.table(layer)
            fid = table.next_fid()
            key = str(uuid.uuid4())
            table.insert([{"fid": fid, "uuid": key, "geometry": geometry} | _decision("accepted", reviewer, False)])
            tidy(result, [key])
            (row,) = table.rows(fid=fid)
        self._undo.append(Step({layer: {row["uuid"]: None}}, True))
        return Step({layer: {row["uuid"]: row}}, True)

    def undo(self) -> Step:
        with editing(self.path) as result:
            for layer, earlier in self._undo[-1].values.items():
                table = result.table(layer)
                alike: dict[tuple[tuple[str, Any], ...], list[str]] = defaultdict(list)
                for key, values in earlier.items():
                    alike[tuple((values or {}).items())].append(key)
                for items, keys in alike.items():
                    if items:
                        table.assign(dict(items), uuid=keys)
                    else:
                        table.delete(row["fid"] for row in table.rows(["uuid"], uuid=keys))
            keys = list({key for earlier in self._undo[-1].values.values() for key in earlier})
            (tidy if self._undo[-1].adds_or_removes else share_values)(result, keys)
        return self._undo.pop()


def _decision(status: str, reviewer: str, bulk: bool) -> Row:
    return {"status": status, "reviewer": reviewer, "reviewed_at": now(), "bulk": bulk}
