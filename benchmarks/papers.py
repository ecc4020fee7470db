"""Ground covered each second, against one pass of each paper's network with nothing around it.

./run exec python -m vestigia.benchmarks.papers ../shared/data

The papers' networks have random weights, which changes no time, and run in onnxruntime on all cores.
"""

from __future__ import annotations

import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import torch
from torch import Tensor, nn
from torchvision.models.detection import fcos_resnet50_fpn

from ..engine.detect import detect
from ..engine.detector import load_detector
from ..engine.request import Request
from ..training.networks.kinds import new_network
from ..training.recipe import load_recipe
from .bare import bare_px_per_s
from .rvt_views import RVT_VIEWS
from .scenes import picture_for, write_mirrored
from .tables import print_table, seconds

_SIDE_PX = 10_000


class _Fcos(nn.Module):
    """Without its decoding."""

    def __init__(self) -> None:
        super().__init__()
        self.whole = fcos_resnet50_fpn(weights=None, weights_backbone=None, num_classes=1)

    def forward(self, image: Tensor) -> list[Tensor]:
        return [*self.whole.head([*self.whole.backbone(image).values()]).values()]


def paper_network(recipe: str, reads: str) -> nn.Module:
    table = load_recipe(recipe).network
    return new_network(
        {"reads": reads, "gives": "regions", "classes": ["any"]},
        table | {"pretrained": False} if "pretrained" in table else table,
    )


def rate(network: nn.Module, bands: int) -> float:
    shape = (1, bands, 512, 512)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(network.eval(), (torch.rand(shape),), verbose=False)
    return bare_px_per_s(program.model_proto.SerializeToString(), shape, 9) if program else 0


def main(data: Path) -> None:
    heights, rows = picture_for("relief", data), []
    views_s = min(seconds(partial(RVT_VIEWS["fusion"], heights, 0.5)) for _ in range(2)) / heights.size
    for name, pixel_m, title, px_per_s in (
        ("qanat", 2.75, "U-Net", rate(paper_network("paper_unet", "grey"), 1)),
        (
            "relief",
            0.5,
            "rvt-py, ResNet-34 U-Net",
            1 / (views_s + 1 / rate(paper_network("paper_resnet_unet", "rgb"), 3)),
        ),
        ("beacon", 0.75, "ResNet-50 FCOS", rate(_Fcos(), 3)),
    ):
        with tempfile.TemporaryDirectory() as folder:
            raster = write_mirrored(picture_for(name, data), Path(folder) / "scene.tif", _SIDE_PX, pixel_m)
            own = _SIDE_PX**2 / seconds(
                partial(detect, Request([str(raster)], load_detector(name), raster.with_suffix(".gpkg")))
            )
        km2 = pixel_m**2 / 1e6
        rows.append(
            [f"`{name}` at {pixel_m} m", title, f"{px_per_s * km2:.3g}", f"{own * km2:.3g}", f"{own / px_per_s:.0f}"]
        )
    print_table(["100 Mpx", "The paper's", "Its km²/s", "Vestigia's", "Times as fast"], rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
