"""What follows from banks and plots: centre lines, and which system each belongs to."""

from __future__ import annotations

from typing import Any

import numpy as np
import shapely
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..geo import polygons_of
from ..relief.centre_lines import centre_line
from ..values import BANK, PLOT
from .features import STANDING, centres, changes, geometries, has_linked_shape, linked, located, shape_digest, stands
from .file import Result
from .table import Row
from .twins import twin_of

ADJOINING_M = 20  # the widest bank, with its feet

_FROM_BANK = ("confidence", "run_id", "superseded")


def draw_centre_lines(result: Result, run: Row, only: dict[str, Any]) -> None:
    """For each bank that is new or reshaped. A line that the user has redrawn or deleted stays so."""
    polygon_table, line_table = (result.ensure_features(run, kind) for kind in ("polygons", "lines"))
    banks = {row["uuid"]: row for row in located(polygon_table, **only, **{"class": BANK})}
    lines = {row["uuid"]: row for row in located(line_table, **only)}
    line_table.delete(row["fid"] for key, row in lines.items() if key not in banks and has_linked_shape(row))
    line_table.update(
        changes(row, {name: banks[key][name] for name in _FROM_BANK}) for key, row in lines.items() if key in banks
    )
    changed = [row for row in banks.values() if not has_linked_shape(row)]
    metric = result.space.metric_near(centres(geometries(changed)))
    shapes_m = map(polygons_of, result.space.shapes_to(metric, geometries(changed)))
    middles = np.array([None if shape.is_empty else centre_line(shape) for shape in shapes_m], object)
    for bank, middle in zip(changed, metric.shapes_to(result.space, middles), strict=True):
        line = lines.get(bank["uuid"])
        if middle is not None and line is None and not bank["linked_shape"]:
            line_table.insert([twin_of(bank) | linked(middle)])
        elif middle is not None and line is not None and has_linked_shape(line):
            line_table.update([changes(line, linked(middle))])
    polygon_table.update(changes(row, {"linked_shape": shape_digest(row["geometry"])}) for row in changed)


def number_field_systems(result: Result, run: Row) -> None:
    """Adjoining plots that stand share the lowest fid among them. Banks and other plots take an adjoining one's."""
    polygon_table, line_table = (result.ensure_features(run, kind) for kind in ("polygons", "lines"))
    rows = located(polygon_table, ["uuid", "class", "field_system_id", *STANDING], **{"class": [BANK, PLOT]})
    shapes = geometries(rows)
    shapes = result.space.shapes_to(result.space.metric_near(shapely.get_coordinates(shapes[:1])), shapes)
    numbers = np.array([row["fid"] for row in rows], int)
    joins = np.array([row["class"] == PLOT and stands(row) for row in rows], bool)
    if joins.any():
        tree = shapely.STRtree(shapes[joins])
        pairs = tree.query(shapes[joins], "dwithin", ADJOINING_M)
        graph = sparse.coo_matrix((np.ones(pairs.shape[1]), tuple(pairs)), (joins.sum(),) * 2)
        system = connected_components(graph, directed=False)[1]
        numbers[joins] = numbers[joins][np.unique(system, return_index=True)[1]][system]
        other, plot = tree.query(shapes[~joins], "dwithin", ADJOINING_M)[:, ::-1]
        numbers[np.flatnonzero(~joins)[other]] = numbers[joins][plot]
    by_uuid = {row["uuid"]: {"field_system_id": number} for row, number in zip(rows, numbers.tolist(), strict=True)}
    polygon_table.update(changes(row, by_uuid[row["uuid"]]) for row in rows)
    line_table.update(
        changes(row, by_uuid.get(row["uuid"], {})) for row in line_table.rows(["uuid", "field_system_id"])
    )
