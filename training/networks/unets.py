"""The papers' own segmentation networks."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...engine.values import CELL_PX
from .compact import PlaneNetwork
from .contrast import local_contrast
from .parts import convolution


def _pair(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(convolution(inputs, outputs), nn.ReLU(), convolution(outputs, outputs), nn.ReLU())


class _Decoding(PlaneNetwork):
    """A U-Net's way up, to full resolution. Each cell then gets the mean of its pixels' logits."""

    def add_decoder(self, skips: Sequence[int], widths: Sequence[int], classes: int) -> None:
        """`skips` are the encoder's widths from the finest; `widths` are the decoder's from the coarsest."""
        inputs = zip((skips[-1], *widths), skips[-2::-1], widths, strict=False)
        self.ups = nn.ModuleList(_pair(coarse + fine, width) for coarse, fine, width in inputs)
        self.add_head(widths[-1], classes)

    def decode(self, levels: list[Tensor]) -> Tensor:
        features = levels.pop()
        for up in self.ups:
            features = up(torch.cat((functional.interpolate(features, scale_factor=2.0), levels.pop()), 1))
        return functional.avg_pool2d(self.head(features), CELL_PX)


class UNet(_Decoding):
    """The qanat paper's: 22 convolutions around five poolings, with batch normalisation and dropout."""

    alignment_px, halo_px = 32, 288

    def __init__(self, reads: str, classes: int, widths: Sequence[int], dropout: float = 0.3) -> None:
        super().__init__(local_contrast(reads))
        self.downs = nn.ModuleList(map(_pair, (self.prepare.outputs, *widths), widths))
        self.dropout = nn.Dropout(dropout)
        self.add_decoder(widths, widths[-2::-1], classes)

    def body(self, prepared: Tensor) -> Tensor:
        levels: list[Tensor] = []
        for down in self.downs:
            levels.append(down(functional.max_pool2d(levels[-1], 2) if levels else prepared))
        return self.decode([*levels[:-1], self.dropout(levels[-1])])


class ResNetUNet(_Decoding):
    """The field-system paper's: a ResNet-34 encoder from timm under a decoder with batch normalisation."""

    alignment_px, halo_px = 32, 576

    def __init__(self, reads: str, classes: int, backbone: str, pretrained: bool, widths: Sequence[int]) -> None:
        import timm

        super().__init__(local_contrast(reads))
        self.encoder = timm.create_model(backbone, pretrained, in_chans=self.prepare.outputs, features_only=True)
        self.add_decoder((self.prepare.outputs, *self.encoder.feature_info.channels()), widths, classes)  # type: ignore[union-attr,operator]

    def body(self, prepared: Tensor) -> Tensor:
        return self.decode([prepared, *self.encoder(prepared)])
