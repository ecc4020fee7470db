"""How FCOS learns boxes: its loss, Mosaic and MixUp.

An example's boxes are rows of left, top, right, bottom and class. Its `known` plane says, for each cell of
`KNOWN_PX`, whether ground without a box is known to be empty.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from .networks.fcos import Fcos
from .networks.parts import Network
from .noise import Image
from .task import Task

KNOWN_PX = 4
IGNORED = -1  # the class of a box that is neither to be found nor to be passed over

_MOST_BOXES = 64
_CENTRE_STRIDES = 1.5
_LEAST_SHOWN = 0.45


def box_targets(boxes: Image, size_px: int, known: Image | None = None) -> tuple[Image, Image]:
    """Of one size, so that examples can be batched."""
    rows = cut_to(torch.tensor(np.reshape(boxes, (-1, 5)), dtype=torch.float32), (0, 0, size_px, size_px)).numpy()
    rows = rows[(rows[:, 2:4] > rows[:, :2]).all(axis=1)]
    known = np.ones((size_px // KNOWN_PX,) * 2, np.float32) if known is None else known.astype(np.float32)
    for left, top, right, bottom in np.ceil(rows[_MOST_BOXES:, :4] / KNOWN_PX - 0.5).astype(int):
        known[top:bottom, left:right] = 0
    return np.pad(rows[:_MOST_BOXES], ((0, max(_MOST_BOXES - len(rows), 0)), (0, 0))), known[None]


def cut_to(boxes: Tensor, frame: Sequence[float]) -> Tensor:
    """A box that loses too much is ignored."""
    low, high = (boxes.new_tensor(corner).repeat(2) for corner in (frame[:2], frame[2:]))
    cut = boxes[..., :4].clamp(low, high)
    return torch.cat(
        (cut, torch.where(_area(cut) < _LEAST_SHOWN * _area(boxes), IGNORED, boxes[..., 4])[..., None]), -1
    )


class BoxTask(Task):
    def varied(self, batch: Sequence[Tensor]) -> Sequence[Tensor]:
        """Mirrored about the diagonal; at times also a Mosaic of four examples, or a MixUp of two."""
        images, boxes, known = batch[0].transpose(2, 3), batch[1][..., [1, 0, 3, 2, 4]], batch[2].transpose(2, 3)
        chance = torch.rand(()).item() / 2  # half of all batches come here
        if chance < self.recipe.mosaic_share:
            return _mosaic(images, boxes, known)
        if chance < self.recipe.mosaic_share + self.recipe.mixup_share:
            share = torch.empty(len(images), 1, 1, 1).uniform_(0.4, 0.6)
            mixed = share * images + (1 - share) * images.roll(1, 0)
            shown = known * known.roll(1, 0) * mixed[:, :1, ::KNOWN_PX, ::KNOWN_PX].isfinite()
            return mixed, torch.cat((boxes, boxes.roll(1, 0)), 1), shown
        return images, boxes, known

    def loss(self, network: Network, output: Tensor, wanted: Sequence[Tensor]) -> Tensor:
        """Focal loss on classes; generalised IoU and centre-ness where there is a box."""
        fcos, (boxes, known) = cast(Fcos, network), wanted
        order = _area(boxes).argsort(dim=1, descending=True)[:, : max(int((_area(boxes) > 0).sum(1).max()), 1)]
        boxes = boxes.take_along_dim(order[..., None], 1)
        output = output.transpose(1, 2)
        place, level = output[0, :, :2].detach(), output[0, :, 2].detach().long()
        sides = torch.cat((place[:, None] - boxes[:, None, :, :2], boxes[:, None, :, 2:4] - place[:, None]), 3)
        inside, furthest = sides.amin(3) > 0, sides.amax(3)
        low, high = output.new_tensor([*fcos.ranges.values()])[level - min(fcos.ranges)].T[..., None]
        central = (sides[..., :2] - sides[..., 2:]).abs().amax(3) / 2 <= _CENTRE_STRIDES * 2.0 ** level[:, None]
        ignored = boxes[:, None, :, 4] == IGNORED
        takes = inside & central & (furthest > low) & (furthest <= high) & ~ignored
        smallest, box = torch.where(takes, _area(boxes)[:, None], torch.inf).min(2)
        image, location = smallest.isfinite().nonzero(as_tuple=True)
        box = box[image, location]

        column, row = (place / KNOWN_PX).long().T
        counts = known[:, 0, row, column] * ~(inside & ignored).any(2)
        counts[image, location] = 1
        logits = output[..., 8:]
        truth = torch.zeros_like(logits)
        truth[image, location, boxes[image, box, 4].long()] = 1
        entropy = functional.binary_cross_entropy_with_logits(logits, truth, reduction="none")
        total = (entropy * (logits.sigmoid() - truth) ** 2 * (0.75 - 0.5 * truth) * counts[..., None]).sum()

        true, given = sides[image, location, box], output[image, location, 3:7]
        centreness = (torch.minimum(true[:, :2], true[:, 2:]) / torch.maximum(true[:, :2], true[:, 2:])).prod(1).sqrt()
        shared, hull = _spanned(torch.minimum(true, given)), _spanned(torch.maximum(true, given))
        union = _spanned(true) + _spanned(given) - shared
        total = total + (2 * centreness * (2 - shared / union - union / hull)).sum()
        if fcos.centreness:
            total = total + functional.binary_cross_entropy_with_logits(
                output[image, location, 7], centreness, reduction="sum"
            )
        return total / max(len(image), 2 * len(output))


def _mosaic(images: Tensor, boxes: Tensor, known: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    size = images.shape[2]
    x, y = (KNOWN_PX * (torch.empty(2).uniform_(0.3, 0.7) * size / KNOWN_PX).long()).tolist()
    joined, joined_known, kept = images.clone(), known.clone(), []
    for shift, frame in enumerate(((0, 0, x, y), (x, 0, size, y), (0, y, x, size), (x, y, size, size))):
        for target, source, cell in ((joined, images, 1), (joined_known, known, KNOWN_PX)):
            left, top, right, bottom = (side // cell for side in frame)
            target[..., top:bottom, left:right] = source.roll(shift, 0)[..., top:bottom, left:right]
        kept.append(cut_to(boxes.roll(shift, 0), frame))
    return joined, torch.cat(kept, 1), joined_known


def _area(boxes: Tensor) -> Tensor:
    return (boxes[..., 2:4] - boxes[..., :2]).prod(-1)


def _spanned(sides: Tensor) -> Tensor:
    return (sides[:, :2] + sides[:, 2:]).prod(1)
