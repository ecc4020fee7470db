"""The few names and numbers that every part agrees on."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .language import tr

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
BACKGROUNDS = ("none", "background", "empty", "nothing", "negative", "other")
SAME_BOX_IOU = 0.3
MOST_CLASSES = 50
MATCH_RADIUS_M = 25.0
READS = ("grey", "rgb", "elevation")
GIVES = ("points", "regions", "boxes", "tiles")
DEVICES = ("auto", "cpu", "cuda")
CELL_PX = 2  # of a network's output
HEIGHT_UNITS = {"m": 1.0, "dm": 0.1, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "us-ft": 1200 / 3937}
RELIEF_VIEWS = {
    "fusion": tr("Fusion of local relief, hillshade and local dominance"),
    "local_relief": tr("Simple local relief model"),
    "hillshade": tr("Hillshade"),
    "multi_hillshade": tr("Hillshades from 16 directions"),
    "local_dominance": tr("Local dominance"),
    "slope": tr("Slope"),
    "sky_view": tr("Sky-view factor"),
}


@dataclass(frozen=True)
class Progress:
    share: float
    seconds_left: float | None
    stage: str = "searching"  # or fetching


def marks_points(gives: str, first_class: str, reads: str) -> bool:
    """Whether a detector finds single features on a raster. Of regions, only mounds on terrain are."""
    return gives in ("points", "boxes") or (gives, first_class, reads) == ("regions", MOUND, "elevation")


def detector_name(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    return "_".join(re.findall("[a-z0-9]+", re.sub("^[^a-z]+", "", plain))) or "detector"


def class_name(text: object) -> str:
    """Spelling differs more in case, spacing and form than people mean it to."""
    return "_".join(unicodedata.normalize("NFKC", str("" if text is None else text)).casefold().rstrip(". ").split())


def first_band(image: Array) -> Array:
    """An image is rows and columns, or for colour three such planes."""
    return image[0] if image.ndim == 3 else image


def counted(count: int, noun: str) -> str:
    return f"{count:,} {spoken(noun) if count == 1 else plural(noun)}"


def plural(noun: str) -> str:
    return spoken(noun).removesuffix("s") + "s"


def spoken(feature_class: str) -> str:
    return "modern area" if feature_class == "modern" else feature_class.replace("_", " ")
