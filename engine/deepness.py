"""Describing a segmenter or a YOLO detector that follows Deepness's convention, as a Vestigia detector."""

from __future__ import annotations

import ast
import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from .errors import IncompleteModelError
from .language import tr
from .values import BACKGROUNDS, class_name, detector_name

MODEL_TYPES = ("Segmentor", "Detector")
LAYOUTS = ("YOLO_Ultralytics", "YOLO_v9", "YOLO_v5_or_v7_default", "YOLO_v6")
# What a user may have to say, by its key in the convention.
QUESTIONS = {
    "model_type": tr("whether it segments or detects"),
    "det_type": tr("which YOLO it is"),
    "resolution": tr("its resolution"),
    "class_names": tr("its classes"),
    "tile_size": tr("its tile size"),
}

_LONGEST_VALUE = 100_000


def describe_foreign(
    stem: str, metadata: Mapping[str, str], shapes: tuple[list[int], list[int]], answers: Mapping[str, Any]
) -> dict[str, Any]:
    """`answers` go before the metadata, in its own keys and units."""
    said = {key: _value(text) for key, text in metadata.items() if len(text) < _LONGEST_VALUE}
    said |= {key: value for key, value in answers.items() if value}
    (_, channels, *sides), output = _checked(*shapes)
    names = said.get("class_names") or said.get("names")
    if isinstance(names, dict):
        by_number = {int(number): name for number, name in names.items()}
        names = [by_number.get(number) or f"class {number}" for number in range(min(max(by_number) + 1, 10_000))]
    is_detector = said.get("det_type") or said.get("task") == "detect"
    kind = said.get("model_type") or ("Detector" if is_detector else "Segmentor" if len(output) == 4 else None)
    layout = said.get("det_type") or (LAYOUTS[0] if names and output[1] == 4 + len(names) else None)
    tile_px = sides[0] or said.get("tile_size") or said.get("tiles_size")
    known = {"model_type": kind, "resolution": said.get("resolution"), "class_names": names, "tile_size": tile_px}
    known |= {} if kind == "Segmentor" else {"det_type": layout}
    if missing := [key for key in QUESTIONS if key in known and not known[key]]:
        raise IncompleteModelError(
            tr("{stem} does not say {names}", stem=stem, names=", ".join(map(QUESTIONS.__getitem__, missing))), missing
        )
    if kind not in MODEL_TYPES or (kind == "Detector" and layout not in LAYOUTS) or not isinstance(names, list):
        raise ValueError(
            tr(
                "it is a {kind}, and only segmenters and YOLO boxes are run",
                kind=layout if kind == "Detector" else kind,
            )
        )

    names, tile_px, resolution_m = [*map(class_name, names)], int(tile_px or 0), float(said["resolution"]) / 100
    planes = _class_planes(kind == "Detector", names, output)
    unseen_px = tile_px - output[-1] if kind == "Segmentor" and output[-1] else 0
    overlap = float(said.get("tiles_overlap") or 0) / 100
    # A box is taken from the tile that holds its centre, so boxes need more overlap than pixels do.
    lapped_px = max(tile_px * min(max(overlap, 0.25 if kind == "Detector" else 0.125), 0.66), unseen_px)
    step_px = int(tile_px - lapped_px) // 2 * 2
    margin_px = (tile_px - step_px + 3) // 4 * 2
    return {
        "name": detector_name(stem),
        "version": "",
        "title": stem,
        "action": f"Detect with {stem}",
        "reads": "rgb" if channels == 3 else "grey",
        "gives": "boxes" if kind == "Detector" else "regions",
        "classes": [*planes],
        "evidence": dict.fromkeys(planes, tr("Made elsewhere: Vestigia has neither checked nor calibrated it.")),
        "resolution_m": resolution_m,
        "feature_size_m": 16 * resolution_m,
        "best_pixel_m": [round(resolution_m / 4, 4), 2 * resolution_m],
        "halo_px": margin_px + step_px * (kind == "Segmentor"),
        "alignment_px": step_px,
        "calibration": [],
        "smallest_m2": [4 * resolution_m**2] * len(planes),
        "overlap_iou": float(said.get("det_iou_thresh") or 0.45),
        "foreign": {
            "layout": layout if kind == "Detector" else "",
            "tile_px": tile_px,
            "planes": [*planes.values()],
            "mean": [*map(float, said.get("standardization_mean") or [0])][:channels],
            "std": [*map(float, said.get("standardization_std") or [1])][:channels],
            "threshold": float(said.get("det_conf" if kind == "Detector" else "seg_thresh") or 0.5),
        },
    }


def _value(text: str) -> Any:
    """JSON, or a Python literal, which is only parsed. Either may be wrapped in the other as text."""
    value: Any = text
    for _ in range(2):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
                value = parse(value) if isinstance(value, str) else value
    return value


def _checked(image: list[int], output: list[int]) -> tuple[list[int], list[int]]:
    if len(image) != 4 or image[0] > 1 or image[1] not in (1, 3) or image[2] != image[3] or len(output) not in (3, 4):
        raise ValueError(tr("it takes no square tile of 1 or 3 bands, or gives neither planes nor boxes"))
    return image, output


def _class_planes(is_detector: bool, names: list[str], output: list[int]) -> dict[str, int]:
    """Where in the output each class is. A segmenter's background is left out."""
    count = len(names) if is_detector else 1 if len(output) == 3 else output[1] or len(names)
    if count == 1 and len(names) == 2:
        names = names[1:]
    if count == len(names) + 1:
        names = ["background", *names]
    if count != len(names) or len(set(names)) < count:
        raise ValueError(tr("it gives {count} classes and has {count2} names", count=count, count2=len(set(names))))
    return {name: number for number, name in enumerate(names) if is_detector or name.strip("_") not in BACKGROUNDS}
