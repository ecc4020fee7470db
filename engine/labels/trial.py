"""Running a detector on labelled sheets. It needs no GDAL."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import shapely

from ..confidence import confidence, region_confidence
from ..decode import Block, Wishes, decode_block, stitched
from ..detector import Detector
from ..metrics import Case
from ..session import Session
from ..tiles import classify_picture
from ..values import CELL_PX
from .marks import Marks, Sheet


def usual_reach_m(detector: Detector) -> float:
    """How far off a point or an edge may be, if the user does not say."""
    return CELL_PX * detector.resolution_m if detector.gives == "regions" else 0.8 * detector.feature_size_m


def try_on(session: Session, sheets: Sequence[Sheet]) -> list[Case]:
    return [Case(_found(session, sheet), sheet.labels, sheet.ground) for sheet in sheets]


def _found(session: Session, sheet: Sheet) -> Marks:
    detector = session.detector
    names = np.array(detector.outputs, object)
    if detector.gives == "tiles":
        return Marks.of([None] * len(names), names, classify_picture(session, sheet.image))
    # Features are followed to the sheet's edge, and judged only on its own ground.
    whole = sheet.context.grown(-CELL_PX)
    block = decode_block(Block(whole), session, sheet.image, sheet.context, Wishes(False, range(len(detector.classes))))
    points, boxes, regions = stitched([block], detector)
    if detector.gives == "boxes":
        return Marks.of(boxes.shapes, names[boxes.class_number], confidence(points, detector))
    discs = shapely.buffer(shapely.points(points.xy_m), points.diameter_m / 2, quad_segs=4)
    areas = Marks.of(regions.shapes, names[regions.class_number], region_confidence(regions, detector))
    singles = Marks.of(discs, names[0], confidence(points, detector) if len(points) else 0)
    return Marks.joined([singles, areas[regions.class_number >= detector.marks_points]])
