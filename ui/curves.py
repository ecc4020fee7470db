"""Live curves of a training run."""

from __future__ import annotations

from typing import Any

from qgis.PyQt.QtCore import QPointF, QRectF, Qt
from qgis.PyQt.QtGui import QColor, QPainter, QPen, QPolygonF
from qgis.PyQt.QtWidgets import QWidget

from ..engine.language import tr

_LOOKS = {"loss": (tr("Loss"), "#D55E00"), "score": (tr("Held-out score"), "#0090D0")}


class Curves(QWidget):
    """The loss against its first value, and the held-out score, both from 0 to 1."""

    def __init__(self) -> None:
        super().__init__()
        self.epochs: list[dict[str, Any]] = []
        self.setFixedHeight(96)

    def add(self, epoch: dict[str, Any]) -> None:
        self.epochs = [each for each in self.epochs if each["number"] < epoch["number"]] + [epoch]
        self.update()

    def paintEvent(self, event: Any) -> None:
        painter = QPainter(self)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.fillRect(self.rect(), self.palette().base())
        frame = QRectF(self.rect()).adjusted(6, 6, -6, -self.fontMetrics().height() - 4)
        for side, (key, (title, colour)) in zip(
            (Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight), _LOOKS.items(), strict=True
        ):
            known = [epoch for epoch in self.epochs if epoch[key] is not None]
            if not known:
                continue
            top, most = max(epoch[key] for epoch in known) if key == "loss" else 1, known[-1]["most"]
            points = QPolygonF(
                QPointF(
                    frame.left() + frame.width() * e["number"] / most,
                    frame.bottom() - frame.height() * e[key] / (top or 1),
                )
                for e in known
            )
            painter.setPen(QPen(QColor(colour), 2))
            painter.drawPolyline(points)
            painter.drawEllipse(points.last(), 2, 2)
            painter.drawText(
                self.rect().adjusted(6, 0, -6, -2), side | Qt.AlignmentFlag.AlignBottom, f"{title} {known[-1][key]:.2f}"
            )
        painter.end()
