"""A trained network as a self-describing ONNX file, checked against torch."""

from __future__ import annotations

import json
import logging
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from ..engine.detector import FORMAT_VERSION, METADATA_KEY, Detector, load_detector
from ..engine.errors import TrainingError
from ..engine.session import Session, prepare
from .network import ALIGNMENT_PX, HALO_PX, Network

_TOLERANCE = 1e-3
_IR_VERSION = 9  # onnxruntime 1.16 and later


class _Decodable(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> Tensor:
        output = self.network(image)
        planes = [output[:, :1].sigmoid(), output[:, 1:2].clamp(0, 4).exp()]
        if self.network.head.out_channels > 2:
            odds = output[:, 2:].clamp(-60, 60).exp()  # onnxruntime's softmax across planes is far slower
            planes.append(odds / odds.sum(1, keepdim=True))
        return torch.cat(planes, 1)


def export(network: Network, description: dict[str, Any], path: Path) -> Detector:
    """Write `path`, not yet calibrated."""
    decodable = _Decodable(network).eval()
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    rows, columns = (ALIGNMENT_PX * torch.export.Dim(name, min=2) for name in ("rows", "columns"))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            decodable,
            (torch.rand(2, network.prepare.inputs, 64, 96),),
            input_names=["image"],
            output_names=["planes"],
            dynamic_shapes=({0: torch.export.Dim("batch"), 2: rows, 3: columns},),
            opset_version=18,
            verbose=False,
        )
    if program is None:
        raise TrainingError("torch exported nothing; update torch and onnxscript.")
    model = program.model_proto
    model.ir_version = _IR_VERSION
    graph = model.graph
    # The exporter records source paths and stack traces, which have no place in a shared file.
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        del part.metadata_props[:]
    onnx.save(model, path)
    geometry = {"halo_px": HALO_PX, "alignment_px": ALIGNMENT_PX, "calibration": []}
    detector = describe(path, geometry | description)
    _check_against_torch(decodable, detector)
    return detector


def describe(path: Path, values: dict[str, Any]) -> Detector:
    """Add `values` to the file's metadata."""
    model = onnx.load(path)
    known = json.loads(next((entry.value for entry in model.metadata_props if entry.key == METADATA_KEY), "{}"))
    onnx.helper.set_model_props(model, {METADATA_KEY: json.dumps({"format": FORMAT_VERSION} | known | values)})
    onnx.save(model, path)
    return load_detector(path)


def _check_against_torch(network: nn.Module, detector: Detector) -> None:
    image = np.random.default_rng(0).uniform(0, 2, (112, 400)).astype(np.float32)
    image[:, :120], image[:, -120:] = np.nan, 0  # wide enough to leave no contrast to measure
    with torch.no_grad():
        expected = network(torch.from_numpy(prepare(image, detector))[None])[0].numpy()
    if not np.allclose(Session(detector, "cpu").run(image), expected, rtol=_TOLERANCE, atol=1e-5):
        raise TrainingError(f"{detector.path} does not give what torch gives; do not use it.")
