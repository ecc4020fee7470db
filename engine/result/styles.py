"""Default QGIS styles and forms, written as QML so that making a result needs no QGIS."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any
from xml.etree.ElementTree import Element, tostring  # nosec B405 (nothing is parsed)

from osgeo import gdal

from ..values import OPERATING_CONFIDENCE, STATUSES, spoken
from .schema import VISIT, Layout, class_choices, drawn_as, usual_class
from .table import Table

THRESHOLD_VARIABLE = "vestigia_min_confidence"

# Okabe and Ito's colours, each with a shape and a dash of its own, over a dark edge that shows on any grey.
STATUS_LOOKS = {
    "pending": ("#F0E442", "circle", "solid"),
    "accepted": ("#56B4E9", "square", "solid"),
    "unsure": ("#FFFFFF", "diamond", "dash"),
    "rejected": ("#D55E00", "cross2", "dot"),
}
# The edge tells the status, and a thin wash the class.
CLASS_FILLS = {
    "burial_mound": "213,94,0,40",
    "field_bank": "230,159,0,90",
    "field_plot": "0,158,115,55",
    "road": "0,0,0,90",
    "forest_path": "140,90,40,90",
    "modern": "204,121,167,50",
    "waterway": "0,114,178,110",
    "dune": "240,228,66,60",
    "mine": "230,159,0,70",
    "channel": "0,114,178,70",
    "crossroads": "204,121,167,60",
}
# A marker grows with the zoom, so that it rings its feature and does not hide it.
_AROUND_FEATURE_MM = "clamp(2.2, 1150 * coalesce(attribute('diameter_m'), 15) / @map_scale, 30)"
_COVERAGE_LOOKS = {
    "searched": ("Searched", "#56B4E9", "no"),
    "no_data": ("No data", "#999999", "b_diagonal"),
    "failed": ("Could not be read", "#D55E00", "diagonal_x"),
    "not_reached": ("Not reached", "#E69F00", "f_diagonal"),
}
CHOICES = {
    "status": STATUSES,
    "survives": ("yes", "no", "unclear"),
    "confirmed": ("yes", "no", "unclear"),
    "condition": ("intact", "eroded", "damaged", "destroyed", "not found"),
}
_STYLE_FIELDS = "f_table_catalog f_table_schema f_table_name f_geometry_column styleName styleQML styleSLD"
_STYLES = Layout(
    "layer_styles",
    None,
    {
        **dict.fromkeys(_STYLE_FIELDS.split(), str),
        "useAsDefault": bool,
        **dict.fromkeys(("description", "owner", "ui", "update_time"), str),
    },
)


def node(tag: str, *children: Element, text: str | None = None, **attributes: Any) -> Element:
    element = Element(tag, {name: str(value) for name, value in attributes.items()})
    element.extend(children)
    element.text = text
    return element


def qml(parts: Iterable[Element]) -> str:
    return tostring(node("qgis", *parts, version="3.34.0", labelsEnabled=1), encoding="unicode")


def store_style(dataset: gdal.Dataset, layer: str, style: str) -> None:
    if dataset.GetLayerByName(_STYLES.name) is None:
        Table.create(dataset, _STYLES, None)
    row = {
        "f_table_catalog": "",
        "f_table_schema": "",
        "f_table_name": layer,
        "f_geometry_column": dataset.GetLayerByName(layer).GetGeometryColumn(),
        "styleName": "Vestigia",
        "styleQML": style,
        "useAsDefault": True,
    }
    Table(dataset, _STYLES.name).insert([row])


def feature_style(run: Mapping[str, Any], kind: str) -> str:
    confident = f'"confidence" >= coalesce(@{THRESHOLD_VARIABLE}, {OPERATING_CONFIDENCE})'
    is_photos = (run["gives"], kind) == ("tiles", "points")
    renderer = status_renderer(kind, 'NOT coalesce("superseded", false)', confident, is_photos)
    return qml([renderer, *form(new_feature_defaults(usual_class(run, kind)), classes=class_choices(run, kind))])


def coverage_style() -> str:
    return qml([coverage_renderer()])


def missed_style() -> str:
    return qml([_renderer("marker", [("Known, not detected", "true", _marker("#CC79A7", "triangle"))])])


def new_feature_defaults(feature_class: str) -> dict[str, str]:
    """Expressions that make a feature drawn with QGIS's own tools complete."""
    quoted = feature_class.replace("\\", "\\\\").replace("'", "''")
    return {
        "uuid": "uuid('WithoutBraces')",
        "class": f"'{quoted}'",
        "confidence": "1",
        "status": "'accepted'",
        "origin": "'manual'",
    }


def status_renderer(kind: str, shown: str = "true", pending_shown: str = "true", photos: bool = False) -> Element:
    rules, drawn = [], drawn_as(kind)
    for status, (colour, shape, dash) in STATUS_LOOKS.items():
        condition = f"\"status\" = '{status}' AND {shown}" + (f" AND {pending_shown}" if status == "pending" else "")
        width = 0.8 if status == "accepted" and kind == "lines" else 0.35
        stroke = [
            _symbol_layer("SimpleLine", line_color="0,0,0,150", line_width=width + 0.4),
            _symbol_layer("SimpleLine", line_color=colour, line_width=width, line_style=dash),
        ]
        if kind == "polygons" and status != "rejected":
            stroke.insert(0, _class_fill())
        if kind == "gaps" and status == "pending":
            shape = "triangle"
        size_mm = _AROUND_FEATURE_MM if kind == "points" and not photos else "4"
        symbol = _marker(colour, shape, size_mm) if drawn == "points" else stroke
        rules.append((status.capitalize(), condition, symbol))
    if photos:
        rules.append(
            ("Nothing seen", f"\"status\" = 'pending' AND NOT {pending_shown}", _marker("#BBBBBB", "circle", "1.2"))
        )
    return _renderer({"points": "marker", "lines": "line", "polygons": "fill"}[drawn], rules)


def coverage_renderer() -> Element:
    rules = [
        (label, f"\"state\" = '{state}'", [_symbol_layer("SimpleFill", color=colour, style=fill, outline_color=colour)])
        for state, (label, colour, fill) in _COVERAGE_LOOKS.items()
    ]
    return _renderer("fill", rules)


def site_labels() -> Element:
    text = node("text-style", node("text-buffer", bufferDraw=1, bufferSize=0.8), fieldName="site_code", fontSize=9)
    text.set("textColor", "0,0,0,255")
    rendering = node("rendering", drawLabels=1, scaleVisibility=1, scaleMin=0, scaleMax=10000)
    return node("labeling", node("settings", text, node("placement", placement=0, dist=2.5), rendering), type="simple")


def form(
    defaults: Mapping[str, str], shown: Sequence[str] = (), relation: str = "", classes: Sequence[str] = ()
) -> list[Element]:
    """Widgets and defaults; with `shown`, a form of just those fields and the related visits."""
    date = {"field_format": "yyyy-MM-dd", "display_format": "yyyy-MM-dd", "calendar_popup": True, "allow_null": True}
    widgets: dict[str, tuple[str, dict[str, Any]]] = {
        **{name: ("ValueMap", {"map": [{value: value} for value in values]}) for name, values in CHOICES.items()},
        **({"class": ("ValueMap", {"map": [{spoken(name): name} for name in classes]})} if classes else {}),
        "linked_shape": ("Hidden", {}),
        "linked_values": ("Hidden", {}),
        "visited": ("CheckBox", {}),
        "visit_date": ("DateTime", date),
        "photo": (
            "ExternalResource",
            {"DocumentViewer": 1, "RelativeStorage": 1, "FileWidget": True, "FileWidgetButton": True},
        ),
        "field_notes": ("TextEdit", {"IsMultiline": True}),
    }
    setups = (
        node("field", node("editWidget", node("config", _option(config)), type=widget), name=name)
        for name, (widget, config) in widgets.items()
    )
    fixed = ("uuid", "site_code", "origin", "latitude", "longitude")
    parts = [
        node("fieldConfiguration", *setups),
        node("defaults", *(node("default", field=name, expression=value) for name, value in defaults.items())),
        node("editable", *(node("field", name=name, editable=0) for name in fixed)),
        node("aliases", *(node("alias", field=name, name=name.replace("_", " ").capitalize()) for name in VISIT)),
        node("previewExpression", text='"site_code"' if "class" in defaults else '"visit_date"'),
    ]
    if shown:
        items = [node("attributeEditorField", name=name, showLabel=1) for name in shown]
        if relation:
            editor = {"relationWidgetTypeId": "relation_editor", "label": "Further visits", "showLabel": "1"}
            items.append(node("attributeEditorRelation", name=relation, relation=relation, **editor))
        parts += [node("editorlayout", text="tablayout"), node("attributeEditorForm", *items)]
    return parts


def _option(value: Any, **name: str) -> Element:
    if isinstance(value, dict):
        return node("Option", *(_option(item, name=key) for key, item in value.items()), type="Map", **name)
    if isinstance(value, list):
        return node("Option", *map(_option, value), type="List", **name)
    if isinstance(value, bool):
        return node("Option", type="bool", value=str(value).lower(), **name)
    return node("Option", type="QString", value=value, **name)


def _symbol_layer(kind: str, **properties: Any) -> Element:
    return node("layer", _option(properties), **{"class": kind, "enabled": "1"})


def _with_expression(layer: Element, name: str, expression: str) -> Element:
    properties = {name: {"active": True, "type": 3, "expression": expression}}
    layer.append(node("data_defined_properties", _option({"type": "collection", "properties": properties})))
    return layer


def _class_fill() -> Element:
    cases = " ".join(f"WHEN \"class\" = '{name}' THEN '{colour}'" for name, colour in CLASS_FILLS.items())
    clear = _symbol_layer("SimpleFill", color="0,0,0,0", outline_style="no")
    return _with_expression(clear, "fillColor", f"CASE {cases} END")


def _marker(colour: str, shape: str, size_mm: str = "3.5") -> list[Element]:
    """`size_mm` is an expression."""
    growth = {"diamond": 1.35, "cross2": 0.7}.get(shape, 1)
    layers = []
    for edge, width in (("0,0,0,190", 0.8), (colour, 0.4)):
        look = {"name": shape, "size": 3.5 * growth, "color": "0,0,0,0", "outline_color": edge, "outline_width": width}
        layers.append(_with_expression(_symbol_layer("SimpleMarker", **look), "size", f"{growth} * {size_mm}"))
    return layers


def _renderer(symbol_type: str, rules: Sequence[tuple[str, str, list[Element]]]) -> Element:
    return node(
        "renderer-v2",
        node(
            "rules",
            *(node("rule", key=f"rule{i}", label=rule[0], filter=rule[1], symbol=i) for i, rule in enumerate(rules)),
            key="root",
        ),
        node("symbols", *(node("symbol", *rule[2], name=i, type=symbol_type, alpha=1) for i, rule in enumerate(rules))),
        type="RuleRenderer",
    )
