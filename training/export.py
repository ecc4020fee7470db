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
from .networks.parts import Network
from .weights import folded

_TOLERANCE = 1e-3
_IR_VERSION = 9  # onnxruntime 1.16 and later


class _Decodable(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> Tensor:
        return self.network.decodable(self.network(image))


def export(network: Network, description: dict[str, Any], path: Path) -> Detector:
    """Write `path`, not yet calibrated."""
    decodable = _Decodable(folded(network)).eval()
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    step = network.alignment_px
    shape = (network.window_px,) * 2 if network.window_px else (4 * step, 6 * step)
    axes = () if network.window_px else ((2, "rows"), (3, "columns"))
    free = {axis: step * torch.export.Dim(name, min=2) for axis, name in axes}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            decodable,
            (torch.rand(2, network.prepare.inputs, *shape),),
            input_names=["image"],
            output_names=["planes"],
            dynamic_shapes=({0: torch.export.Dim("batch"), **free},),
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
    detector = describe(path, {"calibration": []} | description | network.geometry)
    check_against_torch(network, detector)
    return detector


def describe(path: Path, values: dict[str, Any]) -> Detector:
    """Add `values` to the file's metadata."""
    model = onnx.load(path)
    known = json.loads(next((entry.value for entry in model.metadata_props if entry.key == METADATA_KEY), "{}"))
    onnx.helper.set_model_props(model, {METADATA_KEY: json.dumps({"format": FORMAT_VERSION} | known | values)})
    onnx.save(model, path)
    return load_detector(path)


def check_against_torch(network: Network, detector: Detector) -> None:
    step = detector.alignment_px
    shape = (detector.window_px,) * 2 if detector.window_px else (3 * step, (400 // step + 1) * step)
    image = np.random.default_rng(0).uniform(0, 2, detector.bands + shape).astype(np.float32)
    third = shape[1] // 3
    image[..., :third], image[..., -third:] = np.nan, 0  # wide enough to leave no contrast to measure
    with torch.no_grad():
        expected = _Decodable(network).eval()(torch.from_numpy(prepare(image, detector))[None])[0].numpy()
    slack = np.full_like(expected, 2e-5)
    if detector.gives == "boxes":
        slack[:4] = 1e-2  # a corner may be any small number of pixels
    if not (np.abs(Session(detector, "cpu").run(image) - expected) <= slack + _TOLERANCE * np.abs(expected)).all():
        raise TrainingError(f"{detector.path} does not give what torch gives; do not use it.")
