"""How each kind of detector makes its examples from sheets."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import shapely
from numpy.random import Generator
from torch import Tensor

from ...engine.labels.marks import FALSE, REAL, Marks
from ...engine.values import CELL_PX, marks_points
from ..boxes import IGNORED, KNOWN_PX, BoxTask, box_targets
from ..ground import Spot
from ..heat import SPREAD, heat_loss, heat_targets
from ..networks.parts import Network
from ..noise import Image
from ..regions import region_loss
from ..tiles import TileTask
from .task import SheetTask
from .views import Plate, View, painted

_CLICK_SPREAD = 0.28  # people click less exactly than a simulator draws


class _OnPlates(SheetTask):
    def look(self, spot: Spot, rng: Generator, upright_share: float = 0.3) -> tuple[Plate, View, Image]:
        plate = self.plates[spot.sheet]
        view = View.random(np.array((spot.x_px, spot.y_px)), self.recipe.scene_px, rng, upright_share)
        return plate, view, view.inputs(plate.image, self.reads, self.recipe.resolution_m, rng)


class PointSheets(_OnPlates):
    def example(self, spot: Spot, rng: Generator) -> tuple[Image, ...]:
        plate, view, image = self.look(spot, rng)
        return image, self.heat(plate, view)

    def heat(self, plate: Plate, view: View) -> Image:
        real = plate.labels.real
        real = real[real.classes == self.classes[0]]
        xy_px, diameter_px = view.places(real.centres), 2 * view.scale * np.sqrt(shapely.area(real.shapes) / np.pi)
        near = (np.abs(xy_px - view.size_px / 2) < view.size_px / 2 + 8).all(axis=1)
        spread = SPREAD if self.is_fine_tuning else _CLICK_SPREAD
        planes = heat_targets(view.size_px, xy_px[near], diameter_px[near].clip(1), np.ones(near.sum()), spread)
        planes[1] *= view.plane(plate.known)[::CELL_PX, ::CELL_PX]
        return planes

    def varied(self, batch: Sequence[Tensor]) -> Sequence[Tensor]:
        return [planes.transpose(2, 3) for planes in batch]

    def loss(self, network: Network, output: Tensor, wanted: Sequence[Tensor]) -> Tensor:
        return heat_loss(output[:, :2], wanted[0])


class RegionSheets(PointSheets):
    """Known ground without a label may be the background, or any class that was not labelled at all."""

    @cached_property
    def _labelled(self) -> list[bool]:
        names = {name for plate in self.plates for name in plate.labels.classes[plate.labels.confidence >= FALSE]}
        return [name in names for name in self.classes]

    @cached_property
    def _class_planes(self) -> list[Image]:
        """0 is unknown, a class is its number plus 1, and known empty ground comes after the last."""
        planes = []
        for plate in self.plates:
            plane, real = plate.known * np.uint8(len(self.classes) + 1), plate.labels.real
            for number, name in reversed(list(enumerate(self.classes, 1))):
                plane[painted(real.shapes[real.classes == name], plane.shape) & (plane > 0)] = number
            planes.append(plane)
        return planes

    def label_places(self, decided: Marks, plate: Plate, rng: Generator) -> Image:
        """Along the outlines, so that a long wall comes up more often than a short one."""
        xy_px = shapely.get_coordinates(shapely.segmentize(decided.shapes, 8))
        column, row = np.clip(xy_px, 0, np.array(plate.known.shape[::-1]) - 1).astype(int).T
        near = np.concatenate((xy_px[plate.known[row, column] > 0], decided.centres))
        return rng.permutation(near)[: len(decided) + int(shapely.length(decided.shapes).sum() / 64)]

    def example(self, spot: Spot, rng: Generator) -> tuple[Image, ...]:
        plate, view, image = self.look(spot, rng)
        cells, numbers = view.size_px // CELL_PX, np.arange(1, len(self.classes) + 2)[:, None, None]
        pixels = view.plane(self._class_planes[spot.sheet]) == numbers
        corners = [pixels[:, row::CELL_PX, column::CELL_PX] for row, column in np.ndindex(CELL_PX, CELL_PX)]
        shares = np.mean(corners, axis=0, dtype=np.float32)
        has_heat = marks_points("regions", self.classes[0], self.reads) and self._labelled[0]
        return image, self.heat(plate, view) if has_heat else np.zeros((3, cells, cells), np.float32), shares

    def loss(self, network: Network, output: Tensor, wanted: Sequence[Tensor]) -> Tensor:
        return super().loss(network, output, wanted) + region_loss(
            self.recipe.loss, output[:, 2:], wanted[1], self._labelled
        )


class BoxSheets(BoxTask, _OnPlates):
    def example(self, spot: Spot, rng: Generator) -> tuple[Image, ...]:
        plate, view, image = self.look(spot, rng, upright_share=0.75)
        labels = plate.labels[plate.labels.confidence != FALSE]
        numbers = [
            self.classes.index(name) if state == REAL else IGNORED
            for name, state in zip(labels.classes, labels.confidence, strict=True)
        ]
        boxes = np.column_stack((view.boxes(labels.bounds), numbers))
        known = view.plane(plate.known)[KNOWN_PX // 2 :: KNOWN_PX, KNOWN_PX // 2 :: KNOWN_PX]
        return image, *box_targets(boxes, view.size_px, known)


class TileSheets(TileTask, SheetTask):
    def label_places(self, decided: Marks, plate: Plate, rng: Generator) -> Image:
        return np.array([plate.known.shape[::-1]]) / 2

    def random_spot(self, rng: Generator) -> Spot:
        """Each class comes up equally often."""
        spots = self._by_class[rng.integers(len(self._by_class))]
        return spots[rng.integers(len(spots))]

    @cached_property
    def _by_class(self) -> list[list[Spot]]:
        names = np.array([plate.labels.classes[0] for plate in self.plates])
        return [[self._at_labels[index] for index in np.flatnonzero(names == name)] for name in np.unique(names)]

    def example(self, spot: Spot, rng: Generator) -> tuple[Image, ...]:
        plate, size_px = self.plates[spot.sheet], self.recipe.network["window_px"]
        slack = np.array((spot.x_px, spot.y_px)) - size_px / 2
        view = View.random(size_px / 2 + slack * rng.uniform(0, 2), size_px, rng, stray=0.1)
        outputs = [*self.classes, *filter(None, [self.recipe.detector.get("background")])]
        right = np.array([name == plate.labels.classes[0] for name in outputs], np.float32)
        return view.inputs(plate.image, self.reads, self.recipe.resolution_m, rng, mirrored=True), right


TASKS: dict[str, type[SheetTask]] = {
    "points": PointSheets,
    "regions": RegionSheets,
    "boxes": BoxSheets,
    "tiles": TileSheets,
}
