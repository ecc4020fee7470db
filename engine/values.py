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
MATCH_RADIUS_M = 25.0
DEVICES = ("auto", "cpu", "cuda")
DEFAULT_BLOCK_PX = 1792


@dataclass(frozen=True)
class Progress:
    share: float
    seconds_left: float | None


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
