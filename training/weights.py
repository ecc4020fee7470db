"""Weights as an ONNX file holds them, and back into a network that can be trained."""

from __future__ import annotations

import copy

import onnx
import torch
from onnx import numpy_helper
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

from ..engine.detector import Detector
from ..engine.errors import TrainingError
from .networks.kinds import new_network
from .networks.parts import Network


def folded(network: Network) -> Network:
    """A copy with each batch normalisation folded into its convolution, under names that the export keeps."""
    network = copy.deepcopy(network).eval()
    for layers in network.modules():
        if isinstance(layers, nn.Sequential) and [*map(type, layers)][:2] == [nn.Conv2d, nn.BatchNorm2d]:
            layers[0], layers[1] = fuse_conv_bn_eval(layers[0], layers[1]), nn.Identity()  # type: ignore[arg-type,type-var]
    return network.requires_grad_()


def restored(detector: Detector) -> Network:
    """Only numbers are taken from the file."""
    refusal = TrainingError(f"{detector.path.name} cannot be fine-tuned; make a new detector instead.")
    table = detector.network
    if table.get("kind") not in _RESTORABLE:
        raise refusal
    stored = {tensor.name: tensor for tensor in onnx.load_from_string(detector.path.read_bytes()).graph.initializer}
    with torch.device("meta"):  # so that made-up widths take no memory
        shapes = folded(new_network(vars(detector), table)).named_parameters()
    for name, values in shapes:
        tensor = stored.get(f"network.{name}")
        if tensor is None or tuple(tensor.dims) != values.shape or tensor.external_data:
            raise refusal
    network = folded(new_network(vars(detector), table))
    with torch.no_grad():
        for name, values in network.named_parameters():
            values.copy_(torch.tensor(numpy_helper.to_array(stored[f"network.{name}"])))
    return network


_RESTORABLE = ("compact", "fcos", "compact_classifier", "three_layer_cnn", "unet")
