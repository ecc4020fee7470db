"""Bringing a visited file back: three ways, against the values it was exported with.

Every change is recorded under an id made from its content, so merging it again does nothing.
"""

from __future__ import annotations

import json
import uuid
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import ResultError
from ..language import tr
from ..result.file import Result, editing
from ..result.schema import FIELD_CHANGES, OBSERVATIONS, VISIT, VISITS
from ..result.table import Row
from ..result.tidy import tidy
from ..values import counted
from .conflicts import ADDED, DELETED, RESTORED, take
from .field_file import FieldFile, plain, read_field_file
from .photos import keep_photo
from .selection import ADDED_FIELDS

_NOT_MERGED = {
    "fid",
    "uuid",
    "site_code",
    "origin",
    "run_id",
    "reviewer",
    "reviewed_at",
    "bulk",
    "picture",
    *ADDED_FIELDS,
}


@dataclass(frozen=True)
class Merged:
    changes: int
    added: int
    visits: int
    conflicts: int
    missing_photos: list[str]
    other_layers: list[str]

    def __str__(self) -> str:
        text = tr(
            "Merged {count}, {count2} and {count3}; {count4} to settle.",
            count=counted(self.changes, "change"),
            count2=counted(self.added, "new site"),
            count3=counted(self.visits, "visit"),
            count4=counted(self.conflicts, "conflict"),
        )
        if self.missing_photos:
            text += tr(" Not found beside the field file: {names}", names=", ".join(self.missing_photos[:5]))
            text += tr(" ({count}); copy them there and merge again.", count=counted(len(self.missing_photos), "photo"))
        if self.other_layers:
            text += tr(
                " Layers that were not exported stay in the field file: {names}.", names=", ".join(self.other_layers)
            )
        return text


def merge_field_file(path: Path, field_path: Path) -> Merged:
    file = read_field_file(field_path)
    with editing(path) as result:
        merge = _Merge(result, file)
        for layer in dict.fromkeys((*file.layers, *file.exported)):
            merge.layer(layer)
        merge.further_visits()
        tidy(result)
        conflicts = len(result.rows(FIELD_CHANGES, state="conflict"))
    counts = merge.counts
    return Merged(
        counts["changes"], counts[ADDED], counts["visits"], conflicts, sorted(merge.missing), file.other_layers
    )


def _identifier(*parts: Any) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, json.dumps(parts, sort_keys=True)))


class _Merge:
    def __init__(self, result: Result, file: FieldFile) -> None:
        self.result, self.file = result, file
        self.counts: Counter[str] = Counter()
        self.missing: set[str] = set()
        tidy(result)
        self._office = {t.name: {row["uuid"]: plain(row) for row in t.rows()} for t in result.feature_tables()}
        known = {row["feature_uuid"] for row in result.rows(OBSERVATIONS)}.union(*self._office.values())
        exported = {key for rows in file.exported.values() for key in rows}
        if exported and not exported & known:
            raise ResultError(
                tr(
                    "{name} was not exported from {path}; open the result it came from.",
                    name=file.path.name,
                    path=result.path.name,
                )
            )
        self._log, self._visits = result.ensure(FIELD_CHANGES), result.ensure(VISITS)
        changes = self._log.rows()
        self._seen = {row["change_id"] for row in changes}
        self._first_merged = {row["feature_uuid"]: row["field_value"] for row in changes if row["field"] == ADDED}
        self._known_visits = {row["uuid"]: row for row in self._visits.rows()}

    def layer(self, name: str) -> None:
        table, exported = self.result.table(name), self.file.exported.get(name, {})
        fields = self.file.fields.get(name, {})
        table.add_fields({f: kind for f, kind in fields.items() if f not in table.fields and f not in _NOT_MERGED})
        present = set()
        for row in self.file.layers.get(name, []):
            key = row["uuid"]
            if not key or key in present:  # added without the form, or copied from another feature
                key = _identifier(self.file.export_id, name, row["fid"], row["geometry"])
            present.add(key)
            theirs = {field: value for field, value in row.items() if field not in _NOT_MERGED}
            if key in exported or key in self._first_merged:
                base = exported.get(key) or json.loads(self._first_merged[key])
            else:
                base = self._add(name, key, theirs)
            self._edit(name, key, base, theirs)
        for key in exported.keys() - present:
            if self._office[name].get(key, {}).get("status", "rejected") != "rejected":
                self._record(name, key, DELETED, None, "conflict")

    def further_visits(self) -> None:
        for visit in sorted(self.file.visits, key=lambda visit: visit["visit_date"] or ""):
            key = visit["feature_uuid"]
            values = self._keep_visit(key, visit, visit["uuid"])
            layer = next((name for name, rows in self._office.items() if key in rows), None)
            if layer is not None:
                given = {field: value for field, value in values.items() if value is not None}
                self._offer(layer, key, self.file.exported.get(layer, {}).get(key, {}), given, values["visit_date"])

    def _add(self, layer: str, key: str, theirs: Row) -> Row:
        """The visit is left out here, and comes in as an edit like any other."""
        values = {field: value for field, value in theirs.items() if field not in VISIT}
        values |= {"uuid": key, "origin": "manual"}
        self._record(layer, key, ADDED, values, "taken")
        self._office[layer][key] = dict(values)
        return values

    def _edit(self, layer: str, key: str, base: Row, theirs: Row) -> None:
        # Saving a form turns an untouched tick box from empty to false.
        changed = {f: v for f, v in theirs.items() if v != base.get(f) and (f != "visited" or v or base.get(f))}
        if changed.keys() & VISIT.keys():
            visit = self._keep_visit(key, theirs, None)
            changed |= {field: visit[field] for field in changed.keys() & VISIT.keys()}
        if key in self._office[layer]:
            self._offer(layer, key, base, changed, theirs.get("visit_date"))
        elif changed:
            whole = {field: base.get(field) for field in ("site_code", "origin", "run_id")} | theirs | changed
            self._record(layer, key, RESTORED, whole | {"uuid": key}, "conflict")

    def _offer(self, layer: str, key: str, base: Row, changed: Row, date: str | None) -> None:
        ours = self._office[layer][key]
        our_date = ours.get("visit_date")
        for field, value in changed.items():
            current = ours.get(field)
            if current == value:
                state = "agreed"
            elif field in VISIT and current is not None and date and our_date and date != our_date:
                state = "taken" if date > our_date else "declined"  # a repeat visit; both are in `visits`
            elif current == base.get(field) or field == "photo":
                state = "taken"
            else:
                state = "conflict"
            if self._record(layer, key, field, value, state, date if field in VISIT else None) and state == "taken":
                ours[field] = value

    def _record(self, layer: str, key: str, field: str, value: Any, state: str, date: str | None = None) -> bool:
        """False if this change has been merged before."""
        change_id = _identifier(self.file.export_id, layer, key, field, value, date)
        if change_id in self._seen:
            return False
        self._seen.add(change_id)
        ours = self._office[layer].get(key) or self.file.exported.get(layer, {}).get(key, {})
        change = {
            "change_id": change_id,
            "file": self.file.path.name,
            "layer": layer,
            "feature_uuid": key,
            "site_code": ours.get("site_code"),
            "field": field,
            "office_value": json.dumps(ours.get(field), ensure_ascii=False),
            "field_value": json.dumps(value, ensure_ascii=False),
            "state": state,
        }
        self._log.insert([change])
        if state == "taken":
            take(self.result, change)
            self.counts[ADDED if field == ADDED else "changes"] += 1
        return True

    def _keep_visit(self, key: str, row: Row, visit_id: str | None) -> Row:
        """Returns the visit's values, with its photo where it is now kept."""
        values = {field: row.get(field) for field in VISIT}
        visit_id = visit_id or _identifier(self.file.export_id, key, values)
        earlier = self._known_visits.get(visit_id)
        if values["photo"]:
            kept = keep_photo(values["photo"], self.file.path, self.result.path)
            if kept is None:
                self.missing.add(values["photo"])
            values["photo"] = kept or (earlier or values)["photo"] or values["photo"]
        if earlier is None:
            self._known_visits[visit_id] = values | {"fid": self._visits.next_fid()}
            self._visits.insert([values | {"uuid": visit_id, "feature_uuid": key}])
            self.counts["visits"] += 1
        version = _identifier(visit_id, values)
        if version not in self._seen:  # so that an older copy of the file does not undo a newer one
            self._seen.add(version)
            self._log.insert(
                [
                    {
                        "change_id": version,
                        "file": self.file.path.name,
                        "feature_uuid": key,
                        "field": "(visit)",
                        "state": "taken",
                    }
                ]
            )
            self._visits.update([values | {"fid": self._known_visits[visit_id]["fid"]}])
        return values
