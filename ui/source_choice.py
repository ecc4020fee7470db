"""The rows of the Detect tab that say what to search, and how to read it."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from qgis.core import Qgis, QgsMultiBandColorRenderer, QgsProject, QgsRasterLayer
from qgis.gui import QgsFileWidget
from qgis.PyQt.QtCore import QObject, pyqtSignal
from qgis.PyQt.QtWidgets import QCheckBox, QFormLayout, QWidget

from ..engine.detector import Detector
from ..engine.errors import RasterError
from ..engine.language import tr
from ..engine.mosaic import is_local
from .inputs import space_of
from .web_layer import layer_source
from .widgets import choice, crs_choice, file_choice, layer_choice, metres, refill, row, show_row


class SourceChoice(QObject):
    changed = pyqtSignal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.raster = layer_choice(Qgis.LayerFilter.RasterLayer)
        self.bands = choice({})
        self.from_folder = QCheckBox()
        self.folder = file_choice("", save=False)
        self.folder.setStorageMode(QgsFileWidget.StorageMode.GetDirectory)
        self.crs = crs_choice(tr("As the tiles say"))
        self.pixel_size = metres(unset=tr("Enter the scan's pixel size"))
        self._needs_scale = False
        for signal in (self.raster.layerChanged, self.folder.fileChanged, self.from_folder.toggled):
            signal.connect(self.follow)

    def rows(self, sample_button: QWidget) -> list[Any]:
        return [
            (tr("Imagery"), self.raster),
            (tr("Folder"), self.folder),
            row(self.from_folder, sample_button),
            (tr("Bands"), self.bands),
            (tr("CRS"), self.crs),
            (tr("Pixel size"), self.pixel_size),
        ]

    def layer(self) -> QgsRasterLayer | None:
        return None if self.from_folder.isChecked() else self.raster.currentLayer()

    def location(self) -> str:
        layer = self.layer()
        return layer.source() if layer else self.folder.filePath() * self.from_folder.isChecked()

    def usual_output(self) -> Path:
        """Beside the source if that can be written to, or else beside the project."""
        source, is_file = Path(self.location()), is_local(self.location())
        folders = [source.parent] * is_file + [Path(QgsProject.instance().homePath() or Path.home())]
        folder = next((folder for folder in folders if os.access(folder, os.W_OK)), Path.home())
        return folder / f"{source.stem if is_file else 'survey'}_vestigia.gpkg"

    def follow(self) -> None:
        layer = self.layer()
        self.pixel_size.setValue(0)
        self._needs_scale = layer is not None and not layer.crs().isValid()
        options = {"": tr("Natural colour, or the first three")}
        if layer is not None and layer.providerType() == "gdal" and layer.bandCount() > 1:
            options |= {"shown": tr("As the map shows them")} if layer.bandCount() > 3 else {}
            options |= {str(number): layer.bandName(number) for number in range(1, layer.bandCount() + 1)}
        refill(self.bands, options, "")
        self.changed.emit()

    def ask_for_scale(self) -> None:
        self._needs_scale = True

    def show_for(self, detector: Detector, form: QFormLayout) -> None:
        form.labelForField(self.raster).setText(detector.input_name.capitalize())
        for widget in (self.raster, self.folder, self.crs):
            show_row(form, widget, self.from_folder.isChecked() != (widget is self.raster))
        show_row(form, self.bands, self.bands.count() > 1)
        show_row(form, self.pixel_size, self._needs_scale)
        self.from_folder.setText(
            tr("A folder of photos or tiles instead") if detector.gives == "tiles" else tr("A folder of tiles instead")
        )

    def values(self) -> dict[str, Any]:
        """For a `Request`."""
        values: dict[str, Any] = {"pixel_size_m": self.pixel_size.value() or None}
        if not self.from_folder.isChecked():
            return values | layer_source(self.layer()) | {"bands": self._band_numbers()}
        if not self.folder.filePath():
            raise RasterError(tr("There is no folder; choose one."))
        return values | {"inputs": [self.folder.filePath()], "crs": space_of(self.crs.crs()).wkt}

    def _band_numbers(self) -> list[int]:
        chosen = self.bands.currentData()
        if chosen != "shown":
            return [int(chosen)] if chosen else []
        renderer = self.raster.currentLayer().renderer()
        if isinstance(renderer, QgsMultiBandColorRenderer):
            return [renderer.redBand(), renderer.greenBand(), renderer.blueBand()]
        return renderer.usesBands()[:1]
