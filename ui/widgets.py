"""Small builders that keep the panels about their own logic."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from qgis.core import QgsProject
from qgis.gui import (
    QgsCollapsibleGroupBox,
    QgsDoubleSpinBox,
    QgsFileWidget,
    QgsMapLayerComboBox,
    QgsProjectionSelectionWidget,
)
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QKeySequence
from qgis.PyQt.QtWidgets import (
    QComboBox,
    QFormLayout,
    QHBoxLayout,
    QLabel,
    QMessageBox,
    QPushButton,
    QShortcut,
    QWidget,
)

from ..engine.errors import ResultError
from ..engine.language import tr

# Digits, because QGIS binds none and they are the same keys on Arabic and Persian keyboards.
KEYS = {"accepted": "1", "rejected": "2", "unsure": "3", "back": "4", "next": "5", "undo": "0"}
STATUS_NAMES = {
    "pending": tr("pending"),
    "accepted": tr("accepted"),
    "rejected": tr("rejected"),
    "unsure": tr("unsure"),
}
ANSWERS = {"yes": tr("yes"), "no": tr("no"), "unclear": tr("unclear")}
VERBS = {"accepted": tr("Accept"), "rejected": tr("Reject"), "unsure": tr("Unsure")}


def label(text: str = "") -> QLabel:
    """Plain text only, since it may show file names and notes."""
    widget = QLabel(text, wordWrap=True)
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return widget


def button(text: str, action: Callable[[], Any], tip: str = "") -> QPushButton:
    widget = QPushButton(text, toolTip=tip, autoDefault=False)
    widget.clicked.connect(lambda: action())
    return widget


def ask(parent: QWidget, question: str, then: Callable[[], Any]) -> QMessageBox:
    """`then` follows a yes."""
    answers = QMessageBox.StandardButton
    box = QMessageBox(QMessageBox.Icon.Question, "Vestigia", question, answers.Yes | answers.No, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setDefaultButton(answers.No)
    box.button(answers.Yes).clicked.connect(lambda: then())
    box.open()
    return box


def shortcut(key: str, parent: QWidget, action: Callable[[], Any]) -> QShortcut:
    """Text boxes keep their digits, so these are quiet while the user types."""
    binding = QShortcut(QKeySequence(key), parent)
    binding.setAutoRepeat(False)
    binding.activated.connect(action)
    return binding


def _narrow(combo: QComboBox) -> Any:
    combo.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    combo.setMinimumContentsLength(8)
    return combo


def choice(options: Mapping[Any, str]) -> QComboBox:
    combo = _narrow(QComboBox())
    refill(combo, options)
    return combo


def refill(combo: QComboBox, options: Mapping[Any, str], current: Any = None) -> None:
    """Keeps the choice if it is still on offer."""
    current = combo.currentData() if current is None else current
    combo.blockSignals(True)
    combo.clear()
    for value, text in options.items():
        combo.addItem(text, value)
    combo.setCurrentIndex(max(combo.findData(current), 0))
    combo.blockSignals(False)


def layer_choice(filters: Any, none: str = "") -> QgsMapLayerComboBox:
    combo = _narrow(QgsMapLayerComboBox())
    combo.setFilters(filters)
    if none:
        combo.setAllowEmptyLayer(True, none)
        combo.setCurrentIndex(0)
    return combo


def crs_choice(unset: str) -> QgsProjectionSelectionWidget:
    widget = QgsProjectionSelectionWidget()
    widget.setOptionVisible(QgsProjectionSelectionWidget.CrsOption.CrsNotSet, True)
    widget.setNotSetText(unset)
    return widget


def file_choice(file_filter: str, save: bool) -> QgsFileWidget:
    widget = QgsFileWidget()
    widget.setFilter(file_filter)
    widget.setStorageMode(QgsFileWidget.StorageMode.SaveFile if save else QgsFileWidget.StorageMode.GetFile)
    widget.setConfirmOverwrite(False)  # the engine never overwrites work
    return widget


def chosen_path(widget: QgsFileWidget, suffix: str) -> Path:
    """A bare name goes beside the project, not wherever QGIS was started."""
    if not widget.filePath().strip():
        raise ResultError(tr("There is no file to save to; choose one."))
    path = Path(QgsProject.instance().homePath() or Path.home()) / Path(widget.filePath()).expanduser()
    return path if path.suffix else path.with_suffix(suffix)


def metres(value: float = 0, unset: str = "") -> QgsDoubleSpinBox:
    """With `unset`, zero shows as that text."""
    box = QgsDoubleSpinBox()
    box.setRange(0 if unset else 0.01, 100_000)
    box.setSuffix(" m")
    box.setSpecialValueText(unset)
    box.setShowClearButton(False)
    box.setValue(value)
    return box


def row(*widgets: QWidget) -> QHBoxLayout:
    layout = QHBoxLayout()
    layout.setSpacing(4)
    for widget in widgets:
        layout.addWidget(widget)
    return layout


def form(parent: QWidget, *rows: Any) -> QFormLayout:
    """Each row is a widget, a layout, or a (title, widget or layout) pair."""
    layout = QFormLayout(parent)
    layout.setContentsMargins(6, 6, 6, 6)
    layout.setVerticalSpacing(4)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    for item in rows:
        layout.addRow(*(item if isinstance(item, tuple) else (item,)))
    return layout


def show_row(layout: QFormLayout, field: QWidget, visible: bool) -> None:
    for widget in (field, layout.labelForField(field)):
        if widget is not None:
            widget.setVisible(visible)


def group(title: str, *rows: Any, collapsed: bool = False) -> QgsCollapsibleGroupBox:
    box = QgsCollapsibleGroupBox(title)
    box.setSaveCollapsedState(False)
    form(box, *rows)
    box.setCollapsed(collapsed)
    return box
