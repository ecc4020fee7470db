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
from vestigia.engine.samples.qanats import Sample, generate_sample, write_sample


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
    for index, name in ((2, "check"), (4, "field")):
        dock.tabs.setCurrentIndex(index)
        save(dock, name, dock)

    dock.tabs.setCurrentIndex(3)
    train = dock.teach.train
    dock.workspace.decide(dock.workspace.catalogue.pending_from(0.5), "accepted", True)
    train.complete.setCurrentIndex(train.complete.findData("everywhere"))
    train.name.setText("my qanats")
    train.train_button.click()
    while train.process is not None and len(train.curves.epochs) < 5:
        QTest.qWait(100)
    save(dock, "teach", dock)
    train.cancel()

    earthworks, landmarks = (runpy.run_path(str(ROOT / "tests" / name)) for name in ("earthworks.py", "landmarks.py"))
    terrain = earthworks["write_terrain"](folder / "generated_terrain.tif", earthworks["generate_heights"]())
    detect_anew(dock, "relief", terrain)
    save(dock, "terrain", window)
    detect_anew(
        dock, "beacon", landmarks["write_raster"](folder / "generated_film.tif", landmarks["draw_towers"](), 0.5)
    )
    save(dock, "beacons", window)
    detect_anew(dock, "mining", landmarks["write_flight"](folder / "flight", landmarks["draw_works"]()))
    dock.tabs.setCurrentIndex(1)
    review.start("confident")
    iface.mapCanvas().zoomToFullExtent()
    save(dock, "photos", window)


def detect_anew(dock: Any, detector: str, source: Path) -> None:
    QgsProject.instance().clear()
    dock.tabs.setCurrentIndex(0)
    panel = dock.detect
    panel.detector.setCurrentIndex(panel.detector.findData(detector))
    if source.is_dir():
        panel.source.from_folder.setChecked(True)
        panel.source.folder.setFilePath(str(source))
    else:
        QgsProject.instance().setCrs(iface.addRasterLayer(str(source), source.stem).crs())
    panel.run_button.click()
    pause(dock)
    iface.mapCanvas().zoomToFullExtent()


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="survey") as folder:
        take_pictures(Path(folder))
    os._exit(0)  # QGIS would ask whether to save the project


QTimer.singleShot(1000, main)
