"""From a recipe's `network` table to the network."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from ...engine.errors import TrainingError, reason
from .classifiers import CompactClassifier, PretrainedClassifier, ThreeLayerCnn
from .compact import Compact
from .fcos import Fcos
from .parts import Network
from .unets import ResNetUNet, UNet

_KINDS: dict[str, Callable[..., Network]] = {
    "compact": Compact,
    "unet": UNet,
    "resnet_unet": ResNetUNet,
    "fcos": Fcos,
    "compact_classifier": CompactClassifier,
    "three_layer_cnn": ThreeLayerCnn,
    "pretrained_classifier": PretrainedClassifier,
}


def new_network(detector: Mapping[str, Any], table: Mapping[str, Any]) -> Network:
    """Untrained. Regions, and tiles that may show nothing, have a last class for the background."""
    count = len(detector["classes"])
    classes = {"points": 0, "regions": count + 1, "boxes": count, "tiles": count + bool(detector.get("background"))}
    options = dict(table)
    try:
        return _KINDS[options.pop("kind")](detector["reads"], classes[detector["gives"]], **options)
    except (KeyError, TypeError) as error:
        raise TrainingError(
            f"The network is not one that Vestigia builds ({reason(error)}); check the recipe."
        ) from error
    except (OSError, RuntimeError) as error:
        raise TrainingError(
            f"The pretrained backbone cannot be fetched ({reason(error)}); check its name and the network."
        ) from error
