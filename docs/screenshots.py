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
from vestigia.engine.samples.landmarks import draw_works
from vestigia.engine.samples.qanats import Sample, generate_sample, write_sample
from vestigia.engine.samples.scenes import write_scene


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
    dock.detect.install.show()
    save(dock, "install", dock.detect.install)
    dock.detect.install.hide()
    dock.detect.run.start_button.click()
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

    for detector, name in (("relief", "terrain"), ("beacon", "beacons")):
        detect_anew(dock, detector, write_scene(detector, folder))
        save(dock, name, window)
    write_flight = runpy.run_path(str(ROOT / "tests" / "landmarks.py"))["write_flight"]
    detect_anew(dock, "mining", write_flight(folder / "flight", draw_works()))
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
    panel.run.start_button.click()
    pause(dock)
    iface.mapCanvas().zoomToFullExtent()


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="survey") as folder:
        take_pictures(Path(folder))
    os._exit(0)  # QGIS would ask whether to save the project


QTimer.singleShot(1000, main)
