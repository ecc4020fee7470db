"""The layers and fields of a result. docs/formats.md says what each means."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..values import BANK, PLOT

FORMAT_VERSION = 1
KINDS = ("points", "lines", "polygons")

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
# By what the detector gives, and the kind of layer.
_LAYERS: dict[tuple[str, str], tuple[str, Fields]] = {
    ("points", "points"): ("Point", {"diameter_m": float, "network_score": float, "line_uuid": str, "line_order": int}),
    ("points", "lines"): (
        "LineString",
        {"shaft_count": int, "length_m": float, "median_spacing_m": float, "joins_uuid": str, "linked_shape": str},
    ),
    ("points", "polygons"): ("MultiPolygon", {"area_m2": float, **_TWIN}),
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
        "line_class": str,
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
    return Layout(f"{run['detector']}_{kind}", geometry, {**FEATURE, **measurements}, "uuid")


def usual_class(run: Mapping[str, Any], kind: str) -> str:
    """The class of a feature that is drawn by hand."""
    if run["gives"] == "regions":
        return {"lines": BANK, "polygons": PLOT}.get(kind) or run["detector_class"]
    return run["line_class" if kind == "lines" else "detector_class"]


def split_name(layer: str) -> tuple[str, str]:
    """The detector and the kind of a feature layer."""
    detector, _, kind = layer.rpartition("_")
    return detector, kind
