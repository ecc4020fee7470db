"""A block's finds as text, exactly, without pickle."""

from __future__ import annotations

import base64
import json
import zlib
from dataclasses import astuple
from typing import Any

import numpy as np
import shapely

from .boxes import Boxes
from .decode import Block
from .grid import Window
from .points import Points
from .regions import Piece
from .values import Array


def packed(block: Block) -> str:
    values = {
        "window": [int(edge) for edge in astuple(block.window)],
        "searched": block.searched.wkb_hex,
        "points": [column.tolist() for column in vars(block.points).values()],
        "boxes": [column.tolist() for column in vars(block.boxes).values()],
        "pieces": [(p.class_number, _hex(p.whole), _hex(p.cut), p.tallies.tolist()) for p in block.pieces],
    }
    return base64.b64encode(zlib.compress(json.dumps(values).encode(), 1)).decode()


def unpacked(text: str) -> Block:
    values = json.loads(zlib.decompress(base64.b64decode(text)))
    (xy_m, score, diameter_m), (bounds, box_score, class_number) = values["points"], values["boxes"]
    return Block(
        Window(*values["window"]),
        shapely.from_wkb(values["searched"]),
        points=Points(np.reshape(xy_m, (-1, 2)), np.array(score), np.array(diameter_m)),
        boxes=Boxes(np.reshape(bounds, (-1, 4)), np.array(box_score), np.array(class_number, int)),
        pieces=[
            Piece(number, _shapes(whole), _shapes(cut), np.reshape(tallies, (-1, 4)))
            for number, whole, cut, tallies in values["pieces"]
        ],
    )


def _hex(shapes: Array) -> Any:
    return shapely.to_wkb(shapes, hex=True).tolist()


def _shapes(texts: list[str]) -> Array:
    return shapely.from_wkb(np.array(texts, object))
