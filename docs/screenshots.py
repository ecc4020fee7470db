"""Remakes the manual's pictures from a generated scene. From the repository's root:

xvfb-run -s "-screen 0 1366x768x24" ./run qgis --code docs/screenshots.py
"""

from __future__ import annotations

import os
import runpy
import tempfile
from pathlib import Path
from typing import Any

from qgis.core import QgsProject
from qgis.PyQt.QtCore import QTimer
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QDockWidget
from qgis.utils import iface, plugins

from vestigia.engine.resources import ROOT
from vestigia.engine.sample import Sample, generate_sample, write_sample


def pause(dock: Any) -> None:
    while dock.workspace.jobs.running:
        QTest.qWait(50)
    QTest.qWait(1200)


def save(dock: Any, name: str, widget: Any) -> None:
    pause(dock)
    iface.messageBar().clearWidgets()
    pause(dock)
    widget.grab().save(str(ROOT / "docs" / "images" / f"{name}.png"), "PNG", 0)


def take_pictures(folder: Path) -> None:
    window, sample = iface.mainWindow(), generate_sample()
    window.setGeometry(0, 0, 1366, 768)
    window.findChild(QDockWidget, "Browser").hide()
    layers = []
    for name, grey in (("generated_later", generate_sample(seed=1).grey), ("generated", sample.grey)):
        write_sample(Sample(grey, []), folder / f"{name}.tif")
        layers.append(iface.addRasterLayer(str(folder / f"{name}.tif"), name))
    plugins["vestigia"].action.trigger()
    dock = plugins["vestigia"].dock
    dock.detect.run_button.click()
    iface.mapCanvas().zoomToFullExtent()
    save(dock, "detect", window)

    dock.tabs.setCurrentIndex(1)
    review = dock.review
    review.card.modern.setLayer(layers[0])
    review.start("line")
    for name in ("accepted", "accepted", "accepted", "rejected", "accepted", "unsure"):
        review.buttons[name].click()
    save(dock, "review", window)
    review.card.modern.setLayer(None)
    review.gallery.show()
    save(dock, "gallery", review.gallery)
    review.gallery.close()
    for index, name in ((2, "check"), (3, "field")):
        dock.tabs.setCurrentIndex(index)
        save(dock, name, dock)

    earthworks = runpy.run_path(str(ROOT / "tests" / "earthworks.py"))
    terrain = earthworks["write_terrain"](folder / "generated_terrain.tif", earthworks["generate_heights"]())
    QgsProject.instance().clear()
    dock.tabs.setCurrentIndex(0)
    dock.detect.detector.setCurrentIndex(1)
    QgsProject.instance().setCrs(iface.addRasterLayer(str(terrain), terrain.stem).crs())
    dock.detect.run_button.click()
    pause(dock)
    iface.mapCanvas().zoomToFullExtent()
    save(dock, "terrain", window)


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="survey") as folder:
        take_pictures(Path(folder))
    os._exit(0)  # QGIS would ask whether to save the project


QTimer.singleShot(1000, main)
