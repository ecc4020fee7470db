"""The confidence slider, with a histogram of the candidates above its track."""

from __future__ import annotations

from typing import Any

import numpy as np
from qgis.PyQt.QtCore import QRectF, Qt
from qgis.PyQt.QtGui import QPainter
from qgis.PyQt.QtWidgets import QSlider, QStyle, QVBoxLayout, QWidget

from ..engine.values import OPERATING_CONFIDENCE, STORED_CONFIDENCE, Array

_HISTOGRAM_PX = 26


class ConfidenceSlider(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setRange(round(100 * STORED_CONFIDENCE), 100)
        self.slider.setValue(round(100 * OPERATING_CONFIDENCE))
        self.slider.valueChanged.connect(lambda: self.update())
        self._counts: Array = np.zeros(1)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, _HISTOGRAM_PX, 0, 0)
        layout.addWidget(self.slider)

    def show_confidences(self, confidence: Array) -> None:
        self.slider.setMinimum(2 * int(50 * confidence.min(initial=STORED_CONFIDENCE) + 1e-9))
        self._counts = np.histogram(100 * confidence, np.arange(self.slider.minimum(), 101, 2))[0]
        self.update()

    def paintEvent(self, event: Any) -> None:
        inset = self.style().pixelMetric(QStyle.PixelMetric.PM_SliderLength) / 2
        width = (self.width() - 2 * inset) / len(self._counts)
        painter = QPainter(self)
        # Square roots, so that a few doubtful candidates show beside thousands of clear ones.
        for index, share in enumerate(np.sqrt(self._counts / max(self._counts.max(), 1)).tolist()):
            shown = self.slider.minimum() + 2 * index >= self.slider.value()
            height = share * (_HISTOGRAM_PX - 2)
            bar = QRectF(inset + index * width, _HISTOGRAM_PX - height, width - 1, height)
            painter.fillRect(bar, self.palette().highlight() if shown else self.palette().mid())
