"""The feature under review: its picture, its facts and what the reviewer adds."""

from __future__ import annotations

from pathlib import Path, PureWindowsPath

from qgis.core import Qgis
from qgis.PyQt.QtCore import Qt, QUrl, pyqtSignal
from qgis.PyQt.QtGui import QColor, QDesktopServices, QPalette
from qgis.PyQt.QtWidgets import QLabel, QLineEdit, QWidget

from ..engine.language import tr
from ..engine.photos import PICTURE_SUFFIXES
from ..engine.result.schema import class_choices
from ..engine.result.table import Row
from ..engine.values import MOUND, spoken
from .chips import CHIP_PX, Chips
from .widgets import ANSWERS, STATUS_NAMES, button, choice, form, label, layer_choice, refill, row
from .workspace import Workspace

_MEASURES = {
    "diameter_m": tr("{:.0f} m wide"),
    "height_m": tr("{:.1f} m high"),
    "length_m": tr("{:,.0f} m long"),
    "area_m2": "{:,.0f} m²",
    "line_order": tr("no. {} on its line"),
    "reason": tr("expected from the {}"),
}


class FeatureCard(QWidget):
    modern_layer_changed = pyqtSignal()

    def __init__(self, workspace: Workspace, chips: Chips) -> None:
        super().__init__()
        self._workspace, self._chips = workspace, chips
        self._place: int | None = None
        self._uuid = self._photo = ""
        self.picture = QLabel(alignment=Qt.AlignmentFlag.AlignCenter)
        self.picture.setFixedHeight(CHIP_PX)
        self.facts = label()
        self.note = QLineEdit(placeholderText=tr("Note (Enter returns to the keys)"), maxLength=1_000_000)
        palette = self.note.palette()  # Qt's own grey all but vanishes once the box has been disabled
        palette.setColor(QPalette.ColorRole.PlaceholderText, QColor("#888"))
        self.note.setPalette(palette)
        self.note.editingFinished.connect(self.save_note)
        self.note.returnPressed.connect(self.note.clearFocus)
        self.modern = layer_choice(Qgis.LayerFilter.RasterLayer, tr("No modern imagery"))
        self.modern.setToolTip(tr("Show a second layer beside each chip"))
        self.modern.layerChanged.connect(self._follow_modern_layer)
        self.survives = choice(
            {None: tr("Survives?")}
            | {value: tr("Survives: {answer}", answer=answer) for value, answer in ANSWERS.items()}
        )
        self.survives.activated.connect(lambda: workspace.annotate([self._uuid], survives=self.survives.currentData()))
        self.feature_class = choice({})
        self.feature_class.setToolTip(tr("Correct the class"))
        self.feature_class.activated.connect(
            lambda: workspace.annotate([self._uuid], **{"class": self.feature_class.currentData()})
        )
        self.open_photo = button(tr("Open the photo"), self._open_photo)
        layout = form(
            self,
            self.picture,
            self.facts,
            row(self.feature_class, self.open_photo),
            self.note,
            row(self.modern, self.survives),
        )
        layout.setContentsMargins(0, 0, 0, 0)
        chips.ready.connect(self._show_picture)

    def show_feature(self, place: int | None) -> None:
        catalogue = self._workspace.catalogue
        feature = catalogue.rows[place] if catalogue is not None and place is not None else None
        key = feature["uuid"] if feature else ""
        if key != self._uuid:
            self._place = None
            self.save_note()
        self._place, self._uuid = place, key
        for widget in (self.note, self.survives):
            widget.setEnabled(feature is not None)
        self.facts.setText(_facts(feature, catalogue.shares) if catalogue and feature else "")
        classes = class_choices(catalogue.run, catalogue.kind) if catalogue and feature else []
        own = feature["class"] if feature else ""
        refill(self.feature_class, {name: spoken(name).capitalize() for name in (*classes, own) if name}, own)
        # On terrain a class also decides whether a polygon has a point or a centre line.
        self.feature_class.setVisible(bool(classes) and MOUND not in classes)
        self._photo = feature.get("picture") or "" if feature else ""
        self.open_photo.setVisible(bool(self._photo))
        if not self.note.isModified():
            self.note.setText(feature and feature["note"] or "")
        self.survives.setCurrentIndex(max(self.survives.findData(feature and feature["survives"]), 0))
        self.picture.clear()
        self._show_picture(place)

    def save_note(self) -> None:
        if self.note.isModified() and self._uuid:
            self.note.setModified(False)
            self._workspace.annotate([self._uuid], note=self.note.text() or None)

    def _open_photo(self) -> None:
        """Only a picture is handed to the desktop: a result from elsewhere could name a program."""
        path = Path(self._photo)
        if path.suffix.lower() in PICTURE_SUFFIXES and path.is_file():
            QDesktopServices.openUrl(QUrl.fromLocalFile(self._photo))
        else:
            self._workspace.warn(tr("{name} has moved; detect on its new folder into this result.", name=path.name))

    def _show_picture(self, place: int | None) -> None:
        if place is not None and place == self._place:
            self.picture.setPixmap(self._chips.picture(place))

    def _follow_modern_layer(self) -> None:
        layer = self.modern.currentLayer()
        self._chips.modern_layer_id = layer.id() if layer else ""
        self._show_picture(self._place)
        self.modern_layer_changed.emit()


def _facts(feature: Row, shares: dict[str, str]) -> str:
    source = (
        tr("added by hand")
        if feature["origin"] == "manual"
        else tr("confidence {feature:.2f}", feature=feature["confidence"] or 0)
    )
    measures = [text.format(feature[name]) for name, text in _MEASURES.items() if feature.get(name)]
    if feature.get("picture"):
        likely = (f"{spoken(name)} {feature[field] or 0:.0%}" for name, field in shares.items())
        source = f"{PureWindowsPath(feature['picture']).name} ({', '.join(likely)})"
    known = tr("known as {feature}", feature=feature["register_id"]) if feature["register_id"] else feature["known"]
    return f"{feature['site_code']}, {spoken(feature['class'] or 'feature')}: " + ", ".join(
        filter(None, (STATUS_NAMES.get(feature["status"]), source, *measures, known))
    )
