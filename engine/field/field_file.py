"""The GeoPackage that goes to the field. It remembers what it was exported with."""

from __future__ import annotations

import json
import shutil
import tempfile
import uuid
from dataclasses import dataclass
from pathlib import Path

import shapely

from ..errors import ResultError, reason
from ..language import tr
from ..raster import Raster
from ..result.file import FIELD_FILE, creating, is_new, reading
from ..result.schema import COVERAGE, FORMAT, KINDS, VISIT, VISITS, Layout, split_name
from ..result.styles import coverage_renderer, form, new_feature_defaults, qml, site_labels, status_renderer
from ..result.table import Row
from .basemap import add_basemap
from .project import MapLayer, store_project, visits_relation
from .selection import ADDED_FIELDS, Selection

_EXPORTED = Layout("vestigia_exported", None, {"export_id": str, "layer": str, "feature": str})
_FORM = ("site_code", "class", *VISIT, "status", "note", "confidence", "position_error_m", "imagery_date")


@dataclass(frozen=True)
class FieldFile:
    """Rows are in their `plain` form."""

    path: Path
    export_id: str
    exported: dict[str, dict[str, Row]]  # by layer and uuid
    layers: dict[str, list[Row]]
    fields: dict[str, dict[str, type]]
    visits: list[Row]
    other_layers: list[str]

    @property
    def is_edited(self) -> bool:
        now = {
            name: [{k: v for k, v in row.items() if k != "fid"} for row in rows] for name, rows in self.layers.items()
        }
        then = {name: list(rows.values()) for name, rows in self.exported.items()}
        return bool(self.visits or self.other_layers) or any(
            now.get(name, []) != then.get(name, []) for name in now | then
        )


def plain(row: Row) -> Row:
    """Ready for JSON and for comparing: geometry as hexadecimal WKB, and no empty text."""
    values = {name: None if value == "" else value for name, value in row.items()}
    if values.get("geometry") is not None:
        values["geometry"] = shapely.force_2d(values["geometry"]).wkb_hex
    return values


def write_field_file(selection: Selection, path: Path, basemap: Raster | None) -> None:
    layers = []
    with creating(path, selection.space, FIELD_FILE) as file:
        export_id = str(uuid.uuid4())
        exported = file.ensure(_EXPORTED)
        for layer in selection.layers:
            style = [
                status_renderer(layer.kind),
                *([site_labels()] if layer.kind != "polygons" else []),
                *form(new_feature_defaults(layer.feature_class), _FORM, visits_relation(layer.name)),
            ]
            table = file.ensure(layer.layout, qml(style))
            table.insert(layer.rows)
            stored = ({name: value for name, value in plain(row).items() if name != "fid"} for row in table.rows())
            exported.insert({"export_id": export_id, "layer": layer.name, "feature": json.dumps(row)} for row in stored)
            layers.append(MapLayer(layer.layout, style, has_visits=True))
        defaults = {
            "uuid": "uuid('WithoutBraces')",
            "visited": "true",
            "visit_date": "format_date(now(), 'yyyy-MM-dd')",
        }
        for layout, style in ((COVERAGE, [coverage_renderer()]), (VISITS, form(defaults, list(VISIT)))):
            file.ensure(layout, qml(style))
            layers.append(MapLayer(layout, style))
        file.table(COVERAGE.name).insert(row | {"note": None} for row in selection.coverage)  # notes name paths
        shapes = [row["geometry"] for layer in selection.layers for row in layer.rows]
        bounds = tuple(shapely.total_bounds(shapes or [row["geometry"] for row in selection.coverage]))
        store_project(file, layers, bounds, bool(basemap))
    if basemap:
        add_basemap(selection, basemap, bounds, path)


def read_field_file(path: Path) -> FieldFile:
    """Reads a copy, with any -wal file, so that what came back from the field is never touched."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / path.name
        try:
            shutil.copyfile(path, copy)
            for suffix in ("-wal", "-journal"):
                if Path(f"{path}{suffix}").exists():
                    shutil.copyfile(f"{path}{suffix}", f"{copy}{suffix}")
        except OSError as error:
            raise ResultError(
                tr("{path} cannot be read ({reason}); choose another file.", path=path, reason=reason(error))
            ) from error
        with reading(copy, FIELD_FILE) as file:
            records = file.table(_EXPORTED.name).rows()
            exported: dict[str, dict[str, Row]] = {}
            for record in records:
                feature = json.loads(record["feature"])
                exported.setdefault(record["layer"], {})[feature["uuid"]] = feature
            names = [file.dataset.GetLayer(index).GetName() for index in range(file.dataset.GetLayerCount())]
            tables = [file.table(name) for name in names if split_name(name)[1] in KINDS]
            tables = [table for table in tables if ADDED_FIELDS.keys() <= table.fields.keys()]
            ours = {_EXPORTED.name, FORMAT.name, COVERAGE.name, VISITS.name, "layer_styles", "qgis_projects"}
            return FieldFile(
                path,
                records[0]["export_id"] if records else "",
                exported,
                {table.name: [plain(row) for row in table.rows()] for table in tables},
                {table.name: table.fields for table in tables},
                [plain(row) for row in file.rows(VISITS)],
                sorted(set(names) - ours - {table.name for table in tables}),
            )


def refuse_unless_replaceable(path: Path) -> None:
    """Only an export that nobody has edited, and nothing has open, may be replaced."""
    if is_new(path):
        return
    try:
        edited = read_field_file(path).is_edited
    except ResultError as error:
        raise ResultError(
            tr("{path} is not an earlier export and is not overwritten; choose another name.", path=path)
        ) from error
    if edited:
        raise ResultError(
            tr("{path} holds field edits and is not overwritten; merge it, and export under another name.", path=path)
        )
    if Path(f"{path}-wal").exists():
        raise ResultError(tr("{path} is open in another program; close it there or choose another name.", path=path))
