"""The `boxes` decoder: candidates from every location, then one box for each feature."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from .matching import take_in_order
from .points import Points, on_data
from .values import SAME_BOX_IOU, Array

FAINTEST_SCORE = 0.15


@dataclass(frozen=True)
class Boxes:
    """Each row of `bounds` is the least x and y, then the greatest."""

    bounds: Array
    score: Array
    class_number: Array

    def __len__(self) -> int:
        return len(self.score)

    def __getitem__(self, which: Array) -> Boxes:
        return Boxes(self.bounds[which], self.score[which], self.class_number[which])

    @classmethod
    def joined(cls, parts: Sequence[Boxes]) -> Boxes:
        """All of `parts`, north to south whatever order they came in."""
        boxes = cls(
            np.concatenate([np.empty((0, 4)), *(part.bounds for part in parts)]),
            np.concatenate([np.empty(0), *(part.score for part in parts)]),
            np.concatenate([np.empty(0, int), *(part.class_number for part in parts)]),
        )
        return boxes[np.lexsort((boxes.centres[:, 0], -boxes.centres[:, 1]))]

    @property
    def centres(self) -> Array:
        return (self.bounds[:, :2] + self.bounds[:, 2:]) / 2

    @property
    def shapes(self) -> Array:
        return shapely.box(*self.bounds.T)

    def points(self) -> Points:
        """A box's diameter is the side of a square of its area."""
        return Points(self.centres, self.score, np.sqrt(_areas(self.bounds)))

    def with_corners(self, xy: Array) -> Boxes:
        """`xy` holds two opposite corners of each box."""
        corners = xy.reshape(-1, 2, 2)
        return replace(self, bounds=np.hstack((corners.min(axis=1), corners.max(axis=1))))


def decode_boxes(rows: Array, image: Array) -> Boxes:
    """Candidates in pixels, from rows of left, top, right, bottom and a score for each class."""
    rows = rows[:, rows[4:].max(axis=0) >= FAINTEST_SCORE].astype(float)
    boxes = Boxes(rows[:4].T, rows[4:].max(axis=0), rows[4:].argmax(axis=0))
    return boxes[on_data(image, boxes.centres) & (_areas(boxes.bounds) > 0)]


def iou(first: Array, second: Array) -> Array:
    """Intersection over union of bounds, which broadcast."""
    low, high = np.maximum(first[..., :2], second[..., :2]), np.minimum(first[..., 2:], second[..., 2:])
    shared = (high - low).clip(0).prod(axis=-1)
    return shared / (_areas(first) + _areas(second) - shared)


def overlaps(first: Array, second: Array) -> tuple[Array, Array, Array]:
    """The indices and IoU of every pair of bounds that meet."""
    one, other = shapely.STRtree(shapely.box(*second.T)).query(shapely.box(*first.T))
    return one, other, iou(first[one], second[other])


def suppress_boxes(boxes: Boxes, soft_sigma: float = 0, most_iou: float = SAME_BOX_IOU) -> Boxes:
    """Non-maximum suppression across classes; with `soft_sigma`, Gaussian Soft-NMS (Bodla et al. 2017).

    Every box that no open neighbour outscores is settled in the same round, which equals taking them one by one.
    """
    one, other, overlap = overlaps(boxes.bounds, boxes.bounds)
    decay = np.exp(-(overlap**2) / soft_sigma) if soft_sigma else (overlap <= most_iou).astype(float)
    score, is_open, live = boxes.score.copy(), np.ones(len(boxes), bool), (one != other) & (decay < 1)
    while is_open.any():
        one, other, decay = one[live], other[live], decay[live]
        settled = is_open.copy()
        settled[other[(score[one] > score[other]) | ((score[one] == score[other]) & (one < other))]] = False
        np.multiply.at(score, other[settled[one]], decay[settled[one]])
        is_open &= ~settled & (score >= FAINTEST_SCORE)
        live = is_open[one] & is_open[other]
    return replace(boxes, score=score)[score >= FAINTEST_SCORE]


def settle_inside(boxes: Boxes, bounds: Sequence[float], most_iou: float) -> Boxes:
    """Suppress now the clusters that no box centred outside `bounds` can overlap enough, so that a run holds few."""
    one, other, overlap = overlaps(boxes.bounds, boxes.bounds)
    linked = overlap > most_iou
    graph = sparse.coo_matrix((overlap[linked], (one[linked], other[linked])), (len(boxes),) * 2)
    cluster = connected_components(graph, directed=False)[1]
    reach = (boxes.bounds[:, 2:] - boxes.bounds[:, :2]) / max(most_iou, 0.01)
    is_outer = ((boxes.centres - reach < bounds[:2]) | (boxes.centres + reach > bounds[2:])).any(axis=1)
    is_open = np.isin(cluster, cluster[is_outer])
    return Boxes.joined([boxes[is_open], suppress_boxes(Boxes.joined([boxes[~is_open]]), 0, most_iou)])


def average_views(views: Sequence[Boxes]) -> Boxes:
    """One box for each feature, with its mean score and place over several views of an image."""
    every = Boxes.joined([suppress_boxes(view) for view in views])
    leaders = suppress_boxes(every)
    member, leader, overlap = overlaps(every.bounds, leaders.bounds)
    member, leader = member[overlap > SAME_BOX_IOU], leader[overlap > SAME_BOX_IOU]
    totals = np.zeros((len(leaders), 5))
    np.add.at(totals, leader, np.column_stack((every.bounds, np.ones(len(every))))[member] * every.score[member, None])
    return replace(leaders, bounds=totals[:, :4] / totals[:, 4:], score=(totals[:, 4] / len(views)).clip(max=1))


def match_boxes(found: Boxes, labels: Array, least_iou: float = 0.5) -> Array:
    """Each box's label or -1, as COCO matches them: the best scored choose first. Label rows end in their class."""
    box, label, overlap = overlaps(found.bounds, labels[:, :4])
    fits = (overlap >= least_iou) & (found.class_number[box] == labels[label, 4])
    order = np.lexsort((-overlap[fits], box[fits], -found.score[box[fits]]))
    pairs = take_in_order(box[fits][order], label[fits][order])
    return np.array([pairs.get(index, -1) for index in range(len(found))], int)


def _areas(bounds: Array) -> Array:
    return (bounds[..., 2:4] - bounds[..., :2]).clip(0).prod(axis=-1)
