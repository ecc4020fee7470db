"""One layer of a GeoPackage, as plain rows with shapely geometry."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from operator import itemgetter
from typing import Any

import numpy as np
import shapely
from osgeo import gdal, ogr, osr

from ..cancel import stop_if_cancelled
from .schema import Layout

Row = dict[str, Any]

_ROWS_AT_ONCE = 50_000
_FIELD_TYPES = {str: ogr.OFTString, float: ogr.OFTReal, int: ogr.OFTInteger64, bool: ogr.OFTInteger}
_GEOMETRY_TYPES = {
    None: ogr.wkbNone,
    "Point": ogr.wkbPoint,
    "LineString": ogr.wkbLineString,
    "MultiLineString": ogr.wkbMultiLineString,
    "MultiPolygon": ogr.wkbMultiPolygon,
}


class Table:
    """Rows carry `fid`, and `geometry` where there is one. Fields that users add are left alone."""

    def __init__(self, dataset: gdal.Dataset, name: str) -> None:
        self.name = name
        self._dataset = dataset
        self._layer = dataset.GetLayerByName(name)

    @classmethod
    def create(cls, dataset: gdal.Dataset, layout: Layout, srs: osr.SpatialReference | None) -> Table:
        layer = dataset.CreateLayer(layout.name, srs if layout.geometry else None, _GEOMETRY_TYPES[layout.geometry])
        table = cls(dataset, layout.name)
        table.add_fields(layout.fields)
        layer.SyncToDisk()
        if layout.indexed:
            index = _identifier(f"{layout.name}_{layout.indexed}")
            dataset.ExecuteSQL(f"CREATE INDEX {index} ON {_identifier(layout.name)} ({layout.indexed})")
        return table

    @property
    def fields(self) -> dict[str, type]:
        """Dates and other types that only users' own fields have count as text."""
        types = {ogr.OFTReal: float, ogr.OFTInteger64: int, ogr.OFTInteger: int}
        return {
            field.name: bool if field.GetSubType() == ogr.OFSTBoolean else types.get(field.type, str)
            for field in self._layer.schema
            if field.type != ogr.OFTBinary
        }

    def add_fields(self, fields: Mapping[str, type]) -> None:
        for name, kind in fields.items():
            field = ogr.FieldDefn(name, _FIELD_TYPES[kind])
            if kind is bool:
                field.SetSubType(ogr.OFSTBoolean)
            self._layer.CreateField(field)

    def rows(self, names: Sequence[str] = (), **equal: Any) -> list[Row]:
        """The named fields (by default all, with geometry) of rows whose fields equal, or are in, `equal`.

        SQLite packs the rows as JSON, which is many times faster than OGR's features one by one.
        """
        stop_if_cancelled()
        shape = self._layer.GetGeometryColumn()
        names = ["fid", *(names or [*self.fields, *["geometry"] * bool(shape)])]
        values = ", ".join(f"hex({_identifier(shape)})" if name == "geometry" else _identifier(name) for name in names)
        query = (
            f"SELECT json_group_array(json_array({values})) FROM {_identifier(self.name)} "  # nosec B608
            f"WHERE {_where(equal)} GROUP BY fid / {_ROWS_AT_ONCE}"
        )
        with self._dataset.ExecuteSQL(query) as answer:
            packed = [row for group in answer for row in json.loads(group.GetField(0))]
        packed.sort(key=itemgetter(0))
        rows = [dict(zip(names, row, strict=True)) for row in packed]
        if "geometry" in names:
            shapes = shapely.from_wkb(np.array([_wkb(row["geometry"]) for row in rows], object))
            for row, shape in zip(rows, np.where(shapely.is_empty(shapes), None, shapes), strict=True):
                row["geometry"] = shape
        return rows

    def next_fid(self) -> int:
        """Never one that a deleted row had."""
        query = f"SELECT max(seq) FROM sqlite_sequence WHERE name = {literal(self.name)}"  # nosec B608
        with self._dataset.ExecuteSQL(query) as answer:
            return int(next(iter(answer)).GetField(0) or 0) + 1

    def insert(self, rows: Iterable[Mapping[str, Any]]) -> None:
        for feature, _, _ in self._features(rows):
            self._layer.CreateFeature(feature)

    def update(self, rows: Iterable[Mapping[str, Any]]) -> None:
        """Write the fields that each row names, to the feature with its `fid`."""
        for feature, fields, geometries in self._features(rows):
            if fields or geometries:
                self._layer.UpdateFeature(feature, fields, geometries, False)

    def assign(self, values: Mapping[str, Any], **equal: Any) -> None:
        """Give every matching row the same `values`, in one statement."""
        changes = ", ".join(f"{_identifier(name)} = {literal(value)}" for name, value in values.items())
        self._dataset.ExecuteSQL(f"UPDATE {_identifier(self.name)} SET {changes} WHERE {_where(equal)}")  # nosec B608

    def delete(self, fids: Iterable[int]) -> None:
        for fid in fids:
            self._layer.DeleteFeature(fid)

    def delete_where(self, **equal: Any) -> None:
        self.delete(row["fid"] for row in self.rows([next(iter(equal))], **equal))

    def _features(self, rows: Iterable[Mapping[str, Any]]) -> Iterable[tuple[ogr.Feature, list[int], list[int]]]:
        definition = self._layer.GetLayerDefn()
        setters = {str: ogr.Feature.SetFieldString, int: ogr.Feature.SetFieldInteger64}
        slots = {
            name: (
                definition.GetFieldIndex(name),
                setters.get(kind, ogr.Feature.SetField),
                int if kind is bool else kind,
            )
            for name, kind in self.fields.items()
        }
        for row in rows:
            stop_if_cancelled()
            feature, fields, geometries = ogr.Feature(definition), [], []
            for name, value in row.items():
                if name == "fid":
                    feature.SetFID(int(value))
                elif name == "geometry":
                    feature.SetGeometryDirectly(None if value is None else ogr.CreateGeometryFromWkb(value.wkb))
                    geometries.append(0)
                else:
                    index, setter, cast = slots[name]
                    fields.append(index)
                    if value is None:
                        feature.SetFieldNull(index)
                    else:
                        setter(feature, index, cast(value))
            yield feature, fields, geometries


def literal(value: Any) -> str:
    """A value as SQL. OGR has no bound parameters, so this is the one place that quotes."""
    if value is None:
        return "NULL"
    if isinstance(value, str):
        return "'" + value.replace("\0", "").replace("'", "''") + "'"
    return repr(float(value) if isinstance(value, float) else int(value))


def _identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _where(equal: Mapping[str, Any]) -> str:
    conditions = (
        f"{_identifier(name)} IN ({', '.join(map(literal, value))})"
        if isinstance(value, list | tuple | set)
        else f"{_identifier(name)} IS {literal(value)}"
        for name, value in equal.items()
    )
    return " AND ".join(conditions) or "1"


def _wkb(hexadecimal: str) -> bytes | None:
    """A GeoPackage geometry without its header, whose flags give the size of its envelope."""
    blob = bytes.fromhex(hexadecimal)
    return blob[8 + (0, 32, 48, 48, 64)[blob[3] >> 1 & 7] :] if blob else None
