"""The reviewer's changes: each is saved at once, and can be undone as one step."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..result.features import new_identities, tidy
from ..result.file import editing, now
from ..result.schema import split_name
from ..result.table import Row


@dataclass(frozen=True)
class Step:
    """What one change replaced: by layer and uuid, the earlier values, or None for an added feature."""

    before: dict[str, dict[str, Row | None]]
    after: Row


class Decisions:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._steps: list[Step] = []

    @property
    def can_undo(self) -> bool:
        return bool(self._steps)

    def decide(self, uuids: Collection[str], status: str, reviewer: str, bulk: bool) -> Step:
        """A point and its outline share a uuid, so one decision covers both."""
        return self.change(uuids, _decision(status, reviewer, bulk))

    def change(self, uuids: Collection[str], values: Row) -> Step:
        before: dict[str, dict[str, Row | None]] = {}
        with editing(self.path) as result:
            for table in result.feature_tables():
                rows = table.rows(["uuid", *values], uuid=list(uuids))
                if rows:
                    table.assign(values, fid=[row["fid"] for row in rows])
                    before[table.name] = {row["uuid"]: {name: row[name] for name in values} for row in rows}
        return self._remember(Step(before, values))

    def add(self, layer: str, geometry: Any, reviewer: str) -> Step:
        with editing(self.path) as result:
            table = result.table(layer)
            (row,) = new_identities(table, 1)
            table.insert([row | {"geometry": geometry, "site_code": None} | _decision("accepted", reviewer, False)])
            tidy(result, split_name(layer)[0], [row["fid"]])
        return self._remember(Step({layer: {row["uuid"]: None}}, {}))

    def undo(self) -> Step:
        step = self._steps[-1]
        with editing(self.path) as result:
            for layer, earlier in step.before.items():
                table = result.table(layer)
                alike: dict[tuple[tuple[str, Any], ...], list[str]] = defaultdict(list)
                for key, values in earlier.items():
                    alike[tuple((values or {}).items())].append(key)
                for items, keys in alike.items():
                    if items:
                        table.assign(dict(items), uuid=keys)
                    else:
                        table.delete(row["fid"] for row in table.rows(["uuid"], uuid=keys))
        return self._steps.pop()

    def _remember(self, step: Step) -> Step:
        if step.before:
            self._steps.append(step)
        return step


def _decision(status: str, reviewer: str, bulk: bool) -> Row:
    return {"status": status, "reviewer": reviewer, "reviewed_at": now(), "bulk": bulk}
