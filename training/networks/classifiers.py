"""Networks that give one class for a whole window."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from .contrast import Contrast, WindowExposure, local_contrast
from .parts import Network, downs, stem


class Classifier(Network):
    """A logit for each class."""

    body_bytes_per_px = 40  # it sees only a few windows at a time

    def __init__(self, prepare: Contrast, window_px: int) -> None:
        super().__init__(prepare)
        self.window_px = window_px
        self.alignment_px = self.halo_px = window_px // 2

    def decodable(self, output: Tensor) -> Tensor:
        return output.softmax(1)


class CompactClassifier(Classifier):
    """The compact encoder, pooled by its maximum as well, so that one small feature can decide."""

    def __init__(self, reads: str, classes: int, widths: Sequence[int], window_px: int) -> None:
        super().__init__(local_contrast(reads), window_px)
        self.stem = stem(self.prepare, widths[0])
        self.downs = nn.Sequential(*downs(widths))
        self.head = nn.Linear(2 * widths[-1], classes)

    def body(self, prepared: Tensor) -> Tensor:
        features = self.downs(self.stem(prepared).relu_()).flatten(2)
        return self.head(torch.cat((features.mean(2), 0.3 * features.amax(2)), 1))


class ThreeLayerCnn(Classifier):
    """The mining paper's: three 3 x 3 convolutions, each pooled 2 x 2, then dropout and dense layers."""

    def __init__(self, reads: str, classes: int, widths: Sequence[int], window_px: int) -> None:
        super().__init__(_exposure(reads), window_px)
        *filters, dense = widths
        self.layers, side = nn.Sequential(), window_px
        for inputs, outputs in zip((self.prepare.outputs, *filters), filters, strict=False):
            self.layers.extend((nn.Conv2d(inputs, outputs, 3), nn.MaxPool2d(2), nn.ReLU()))
            side = (side - 2) // 2
        self.layers.extend((nn.Flatten(), nn.Dropout(0.5), nn.Linear(filters[-1] * side**2, dense), nn.ReLU()))
        self.head = nn.Linear(dense, classes)

    def body(self, prepared: Tensor) -> Tensor:
        return self.head(self.layers(prepared))


class PretrainedClassifier(Classifier):
    """One of timm's backbones under a new head."""

    def __init__(self, reads: str, classes: int, backbone: str, pretrained: bool, window_px: int) -> None:
        import timm

        super().__init__(_exposure(reads), window_px)
        self.backbone = timm.create_model(backbone, pretrained, in_chans=self.prepare.outputs, num_classes=0)
        self.head = nn.Linear(self.backbone.head_hidden_size, classes)  # type: ignore[arg-type]

    def body(self, prepared: Tensor) -> Tensor:
        return self.head(self.backbone(prepared))


def _exposure(reads: str) -> Contrast:
    return local_contrast(reads) if reads == "elevation" else WindowExposure(3 if reads == "rgb" else 1)
