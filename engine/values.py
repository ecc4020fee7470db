"""The few names and numbers that every part agrees on."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Array = NDArray[Any]
else:
    Array = Any  # numpy stays unloaded while QGIS starts

OPERATING_CONFIDENCE = 0.5
STORED_CONFIDENCE = 0.2
STATUSES = ("pending", "accepted", "rejected", "unsure")
EXPORTED_STATUSES = ("accepted", "unsure", "pending")
BANK, PLOT, MOUND = "field_bank", "field_plot", "burial_mound"
MATCH_RADIUS_M = 25.0
READS = ("grey", "rgb", "elevation")
GIVES = ("points", "regions", "boxes", "tiles")
DEVICES = ("auto", "cpu", "cuda")
CELL_PX = 2  # of a network's output
DEFAULT_BLOCK_PX = 1792
HEIGHT_UNITS = {"m": 1.0, "dm": 0.1, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "us-ft": 1200 / 3937}
RELIEF_VIEWS = {
    "fusion": "Fusion of local relief, hillshade and local dominance",
    "local_relief": "Simple local relief model",
    "hillshade": "Hillshade",
    "multi_hillshade": "Hillshades from 16 directions",
    "local_dominance": "Local dominance",
    "slope": "Slope",
    "sky_view": "Sky-view factor",
}


@dataclass(frozen=True)
class Progress:
    share: float
    seconds_left: float | None


def marks_points(gives: str, first_class: str) -> bool:
    """Whether a detector finds single features on a raster. Of regions, only mounds are."""
    return gives in ("points", "boxes") or (gives, first_class) == ("regions", MOUND)


def first_band(image: Array) -> Array:
    """An image is rows and columns, or for colour three such planes."""
    return image[0] if image.ndim == 3 else image


def counted(count: int, noun: str) -> str:
    return f"{count:,} {spoken(noun) if count == 1 else plural(noun)}"


def plural(noun: str) -> str:
    return spoken(noun).removesuffix("s") + "s"


def spoken(feature_class: str) -> str:
    return "modern area" if feature_class == "modern" else feature_class.replace("_", " ")
