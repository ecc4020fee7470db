"""The layers and fields of a result. docs/formats.md says what each means."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..values import BANK, PLOT, marks_points

FORMAT_VERSION = 1
KINDS = ("points", "lines", "polygons", "gaps")
EXPECTED_TOWER = "expected_tower"

Fields = Mapping[str, type]


@dataclass(frozen=True)
class Layout:
    name: str
    geometry: str | None
    fields: Fields
    indexed: str = ""


DECISION: Fields = {"status": str, "reviewer": str, "reviewed_at": str, "bulk": bool}
VISIT: Fields = {
    "visited": bool,
    "confirmed": str,
    "condition": str,
    "visit_date": str,
    "photo": str,
    "field_notes": str,
}
FEATURE: Fields = {
    "uuid": str,
    "site_code": str,
    "class": str,
    "confidence": float,
    "original_confidence": float,
    **DECISION,
    "origin": str,
    "note": str,
    "run_id": int,
    "superseded": bool,
    "known": str,
    "register_id": str,
    "survives": str,
    **VISIT,
}
_MOUND: Fields = {"diameter_m": float, "height_m": float, "volume_m3": float}
_TWIN: Fields = {"linked_shape": str, "linked_values": str}
_ON_A_LINE: Fields = {"diameter_m": float, "network_score": float, "line_uuid": str, "line_order": int}
_LINE: Fields = {"length_m": float, "median_spacing_m": float, "joins_uuid": str, "linked_shape": str}
_PHOTO: Fields = {"picture": str, "taken_at": str}
# By what the detector gives, and the kind of layer.
_LAYERS: dict[tuple[str, str], tuple[str, Fields]] = {
    ("points", "points"): ("Point", _ON_A_LINE),
    ("points", "lines"): ("LineString", {"shaft_count": int, **_LINE}),
    ("points", "polygons"): ("MultiPolygon", {"area_m2": float, **_TWIN}),
    ("boxes", "points"): ("Point", _ON_A_LINE),
    ("boxes", "lines"): ("LineString", {"tower_count": int, **_LINE}),
    ("boxes", "polygons"): ("MultiPolygon", {"area_m2": float, "diameter_m": float, **_TWIN}),
    ("boxes", "gaps"): ("Point", {"reason": str, "from_uuid": str, "to_uuid": str, "linked_shape": str}),
    ("tiles", "points"): ("Point", _PHOTO),
    ("tiles", "polygons"): ("MultiPolygon", {"area_m2": float}),
    ("regions", "points"): ("Point", {**_MOUND, "network_score": float}),
    ("regions", "lines"): ("MultiLineString", {"length_m": float, "field_system_id": int, "linked_shape": str}),
    ("regions", "polygons"): ("MultiPolygon", {"area_m2": float, **_MOUND, "field_system_id": int, **_TWIN}),
}

# Not GeoPackage metadata, which makes GDAL leave an .aux.xml file beside every copy.
FORMAT = Layout("vestigia_format", None, {"version": int, "role": str, "metres_per_unit": float})
RUNS = Layout(
    "runs",
    None,
    {
        "run_id": int,
        "source": str,
        "source_id": int,
        "source_hash": str,
        "pixel_m": float,
        "imagery_date": str,
        "position_error_m": float,
        "detector": str,
        "detector_title": str,
        "detector_version": str,
        "detector_hash": str,
        "reads": str,
        "gives": str,
        "detector_class": str,
        "classes": str,
        "background": str,
        "line_class": str,
        "terrain": str,
        "evidence": str,
        "settings": str,
        "device": str,
        "device_note": str,
        "vestigia_version": str,
        "started_at": str,
        "duration_s": float,
        "outcome": str,
    },
)
COVERAGE = Layout("coverage", "MultiPolygon", {"run_id": int, "state": str, "area_m2": float, "note": str})
OBSERVATIONS = Layout(
    "observations",
    None,
    {
        "feature_uuid": str,
        "detector": str,
        "source_id": int,
        "run_id": int,
        "x": float,
        "y": float,
        "confidence": float,
        "diameter_m": float,
    },
)
OBSERVED_REGIONS = Layout(
    "observed_regions",
    "MultiPolygon",
    {"feature_uuid": str, "detector": str, "class": str, "source_id": int, "run_id": int, "confidence": float},
)
UNFINISHED = Layout("unfinished_runs", None, {"run_id": int, "key": str, "request": str})
UNFINISHED_BLOCKS = Layout("unfinished_blocks", None, {"run_id": int, "block": str})
CORRECTIONS = Layout("corrections", None, {"source_id": int, "control_points": str, "made_at": str})
SAMPLE = Layout("accuracy_sample", None, {"layer": str, "feature_uuid": str, "stratum": int, "population": int})
MISSED = Layout("missed_sites", "Point", {"register": str, "register_id": str})
VISITS = Layout("visits", None, {"uuid": str, "feature_uuid": str, **VISIT})
FIELD_CHANGES = Layout(
    "field_changes",
    None,
    {
        "change_id": str,
        "file": str,
        "layer": str,
        "feature_uuid": str,
        "site_code": str,
        "field": str,
        "office_value": str,
        "field_value": str,
        "state": str,
    },
)


def feature_layout(run: Mapping[str, Any], kind: str) -> Layout:
    geometry, measurements = _LAYERS[run["gives"], kind]
    shares = _share_fields(run) if (run["gives"], kind) == ("tiles", "points") else {}
    return Layout(f"{run['detector']}_{kind}", geometry, {**FEATURE, **measurements, **shares}, "uuid")


def unplaced_photos_layout(run: Mapping[str, Any]) -> Layout:
    fields = {"uuid": str, "class": str, "confidence": float, "run_id": int, **_PHOTO, **_share_fields(run)}
    return Layout(f"{run['detector']}_photos", None, fields)


def share_names(run: Mapping[str, Any]) -> dict[str, str]:
    """For each class of a photo, the field that holds its probability."""
    return {name: f"p_{name}" for name in (*classes_of(run), run["background"]) if name}


def classes_of(run: Mapping[str, Any]) -> list[str]:
    return json.loads(run["classes"])


def has_twins(run: Mapping[str, Any]) -> bool:
    """Whether features of the first class, or all boxes, are both a point and an outline."""
    return marks_points(run["gives"], run["detector_class"], run["reads"])


def usual_class(run: Mapping[str, Any], kind: str) -> str:
    """The class of a feature that is drawn by hand."""
    if run["gives"] == "regions" and has_twins(run):
        return {"lines": BANK, "polygons": PLOT}.get(kind) or run["detector_class"]
    return {"lines": run["line_class"], "gaps": EXPECTED_TOWER}.get(kind) or run["detector_class"]


def class_choices(run: Mapping[str, Any], kind: str) -> list[str]:
    """The classes that a feature of this layer may be given, if there is a choice."""
    is_fixed = kind in ("lines", "gaps") or (kind, run["gives"]) == ("points", "regions")
    return [] if is_fixed or len(classes_of(run)) == 1 else classes_of(run)


def drawn_as(kind: str) -> str:
    return "points" if kind == "gaps" else kind


def _share_fields(run: Mapping[str, Any]) -> Fields:
    return dict.fromkeys(share_names(run).values(), float)


def split_name(layer: str) -> tuple[str, str]:
    """The detector and the kind of a feature layer."""
    detector, _, kind = layer.rpartition("_")
    return detector, kind
