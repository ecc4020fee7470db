"""The report's text and tables. Every value from the file goes through `escape`."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from html import escape
from pathlib import Path

import shapely

from ..errors import RasterError
from ..field.public import GRID_DEGREES, public_class, public_rows
from ..field.selection import Layer, Selection, select
from ..files import refuse_existing
from ..result.features import STANDING, centres, geometries, is_shown
from ..result.file import Result, now, reading
from ..result.runs import is_on_photos, open_source, searched_ground, searched_km2, source_name, sources
from ..result.schema import CORRECTIONS, RUNS, SAMPLE, split_name
from ..result.styles import STATUS_LOOKS
from ..result.table import Row
from ..result.warp import correction
from ..review.accuracy import estimate
from ..source import Source
from ..values import OPERATING_CONFIDENCE, STATUSES, counted, plural
from .pictures import CHIP_M, chip, grid_map, overview, photo_chip
from .shell import opening, write_page

_KIND = "Vestigia"
_CHIPS = 36
_LINKING = {
    "points": "Detections were linked into lines by spacing, direction and size, which informs their confidence",
    "boxes": "Towers were joined into routes by spacing",
}


def write_report(path: Path, output: Path, public: bool = False) -> None:
    """Replaces an earlier report, but no other file."""
    if output.is_file():
        with output.open("rb") as existing:
            if existing.read(len(opening(_KIND))) != opening(_KIND).encode():
                refuse_existing(output)
    selection = select(path)
    if public:
        selection.require_georeferencing("publication")
    title = "Survey report" if public else f"Survey report: {path.stem}"
    with reading(path) as result:
        sections = [_section(result, run, selection, public) for run in result.detectors().values()]
    caution = (
        f"Positions are snapped to a grid of {GRID_DEGREES}° to protect the sites."
        if public
        else "This page shows where sites are. For publication, write the public version."
    )
    write_page(output, _KIND, title, f"<p>{now()[:10]}. {caution}</p>{''.join(sections)}")


def _section(result: Result, run: Row, selection: Selection, public: bool) -> str:
    detector = run["detector"]
    layers = [replace(layer, rows=rows) for layer, rows in selection.sites() if split_name(layer.name)[0] == detector]
    parts = [f"<h2>{escape(run['detector_title'])}</h2><p>Searched: {searched_km2(result, detector):,.2f} km².</p>"]
    imagery = {} if public else _imagery(result)
    parts.append(grid_map(public_rows(layers)) if public else _overview(result, run, layers, imagery))
    parts.append(_counts(result, layers, public) + _accuracy(result, layers))
    if not public:
        parts.append(_chips(result, [row for layer in layers if layer.kind != "lines" for row in layer.rows], imagery))
    methods = tuple(_method(result, each, public) for each in result.rows(RUNS, detector=detector))
    if any(row.get("original_confidence") is not None for layer in layers for row in layer.rows):
        methods = (*methods, "Confidences were then corrected by a classifier fitted to the reviewer's decisions.")
    parts.append("<h3>Methods</h3>" + "".join(f"<p>{escape(text)}</p>" for text in dict.fromkeys(methods)))
    return "".join(parts)


def _counts(result: Result, layers: list[Layer], public: bool) -> str:
    features = {}
    for layer in layers:
        for row in result.table(layer.name).rows([*STANDING, "uuid", "class", "origin", "bulk"]):
            features[row["uuid"]] = row | ({"class": public_class(layer, row)} if public else {})
    rows = [row for row in features.values() if is_shown(row)]
    by_status = Counter((row["class"], row["status"]) for row in rows)
    manual = Counter(row["class"] for row in rows if row["origin"] == "manual")
    counts = [
        [plural(name).capitalize(), *(by_status[name, status] for status in STATUSES), manual[name]]
        for name in dict.fromkeys((layers[0].feature_class, *(row["class"] for row in rows)))
    ]
    return (
        f"<h3>Counts</h3>{_table(['', *map(str.capitalize, STATUSES), 'Of these, added by hand'], counts)}"
        f"<p>Pending counts from confidence {OPERATING_CONFIDENCE} up. "
        f"Decided in bulk: {sum(bool(row['bulk']) for row in rows):,}.</p>"
    )


def _accuracy(result: Result, layers: list[Layer]) -> str:
    sentences = []
    for layer in layers:
        if sample := result.rows(SAMPLE, layer=layer.name):
            features = {row["uuid"]: row for row in result.table(layer.name).rows(["uuid", "status", "bulk"])}
            sentences.append(f"{layer.kind.capitalize()}: {estimate(sample, features)}")
    text = " ".join(sentences) or "No random sample has been judged, so precision is unknown."
    return f"<h3>Accuracy</h3><p>{escape(text)} Missed features are not measured.</p>"


def _imagery(result: Result) -> dict[int, Source]:
    """The sources that can still be opened."""
    opened = {}
    for source_id, run in sources(result).items():
        try:
            opened[source_id] = open_source(run)
        except RasterError:
            continue
    return opened


def _overview(result: Result, run: Row, layers: list[Layer], imagery: dict[int, Source]) -> str:
    ground = searched_ground(result, run["detector"])
    if ground.is_empty:
        return ""
    # Film whose features have been corrected no longer lies under them.
    backdrop = None if result.rows(CORRECTIONS, source_id=run["source_id"]) else imagery.get(run["source_id"])
    metric = backdrop.metric if backdrop else result.space.metric_near(shapely.get_coordinates(ground))
    rows = [row for layer in layers for row in layer.rows]
    features = list(zip((row["status"] for row in rows), result.space.shapes_to(metric, geometries(rows)), strict=True))
    key = " ".join(
        f'<span class="key {status}" style="background:{colour}"></span>{status}'
        for status, (colour, _, _) in STATUS_LOOKS.items()
        if status != "rejected"
    )
    return f"{overview(result.space.shapes_to(metric, ground), features, backdrop)}<p>{key}</p>"


def _chips(result: Result, features: list[Row], imagery: dict[int, Source]) -> str:
    source_of = {run["run_id"]: run["source_id"] for run in result.rows(RUNS)}
    tables = [table for table in result.feature_tables() if "picture" in table.fields]
    photos = {row["uuid"]: Path(row["picture"] or "") for table in tables for row in table.rows(["uuid", "picture"])}
    photos = {key: path for key, path in photos.items() if path.is_file()}
    rows = [row for row in features if source_of.get(row["run_id"]) in imagery or row["uuid"] in photos]
    if not rows:
        return "<p>There are no chips: the imagery has moved, or nothing was found.</p>"
    rows.sort(key=lambda row: (not row["note"], row["status"] != "accepted", -(row["confidence"] or 0)))
    figures = []
    for row in rows[:_CHIPS]:
        source_id = source_of[row["run_id"]]
        if row["uuid"] in photos:
            picture = photo_chip(photos[row["uuid"]])
        else:
            on_film = correction(result, source_id, inverse=True)(centres([row["geometry"]]))
            picture = chip(imagery[source_id], result.space.to(imagery[source_id].metric, on_film)[0])
        caption = escape(f"{row['site_code']}, {row['status']}, {row['confidence'] or 0:.2f}")
        note = f'<div dir="auto">{escape(row["note"] or "")}</div>'
        figures.append(f'<figure><img alt="" src="{picture}"><figcaption>{caption}{note}</figcaption></figure>')
    return (
        f"<h3>Examples</h3><p>{len(figures)} of {len(features):,}: those with notes first, then the accepted and "
        f'the most confident. Each chip of a raster is {CHIP_M} m wide.</p><div class="chips">{"".join(figures)}</div>'
    )


def _method(result: Result, run: Row, public: bool) -> str:
    settings = json.loads(run["settings"])
    details = ["photos, each placed where it was taken" if is_on_photos(run) else f"{run['pixel_m']:.3g} m a pixel"]
    if run["imagery_date"]:
        details.append(f"dated {run['imagery_date']}")
    if run["position_error_m"] is not None:
        details.append(f"position error {run['position_error_m']:g} m")
    corrections = result.rows(CORRECTIONS, source_id=run["source_id"])
    control_points = sum(len(json.loads(row["control_points"])) for row in corrections)
    sentences = [
        f"{run['detector_title']}: searched for on {run['started_at'][:10]} in "
        f"{'imagery' if public else source_name(run)} ({', '.join(details)}) with Vestigia {run['vestigia_version']} "
        f"and its neural network '{run['detector']}', version {run['detector_version']} "
        f"(SHA-256 {run['detector_hash'][:12]}).",
        (
            "Each was scaled to one window"
            if is_on_photos(run)
            else f"It was resampled to {settings['resolution_m']:g} m"
        )
        + (" and shown to the network as local relief, hillshade and local dominance" * (run["reads"] == "elevation"))
        + (", and the network's output was averaged over eight flips and rotations." if settings["thorough"] else "."),
        run["line_class"] and _LINKING[run["gives"]] + " and line of sight" * bool(run.get("terrain")) + ".",
        f"Candidates were stored from confidence {settings['min_confidence']:g} "
        f"and are counted from {OPERATING_CONFIDENCE}.",
        f"Positions were corrected from {counted(control_points, 'control point')}." if control_points else "",
        run["outcome"] != "complete" and f"This run was {run['outcome']}, so part of its area was not searched.",
        f"Evidence for the detector: {run['evidence']}",
    ]
    return " ".join(filter(None, sentences))


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(tag: str, cells: Sequence[object]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"

    return f"<table>{line('th', header)}{''.join(line('td', row) for row in rows)}</table>"
