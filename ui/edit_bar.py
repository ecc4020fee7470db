"""Deciding many features at once, adding missed ones, and relinking."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import shapely
from qgis.core import QgsFeatureRequest
from qgis.PyQt.QtWidgets import QLineEdit, QMenu, QPushButton, QWidget

from ..engine.language import tr
from ..engine.result.lines import relink_file
from ..engine.values import counted
from .layers import result_layers
from .map_tools import ClickButton
from .widgets import STATUS_NAMES, VERBS, button, form, label, row
from .workspace import Workspace

_SCOPES = {
    "line": tr("This whole line"),
    "selection": tr("The map selection"),
    "above": tr("All pending from the slider up"),
}


class EditBar(QWidget):
    def __init__(self, workspace: Workspace, current: Callable[[], int | None], decided: Callable[[], None]) -> None:
        super().__init__()
        self._workspace, self._current, self._decided = workspace, current, decided
        menu = QMenu(self)
        for scope, title in _SCOPES.items():
            submenu = menu.addMenu(title)
            for status, verb in VERBS.items():
                submenu.addAction(verb, partial(self.decide_many, scope, status))
        self.many_button = QPushButton(tr("Decide many"))
        self.many_button.setMenu(menu)
        self.add_button = ClickButton(
            tr("Add missed"),
            tr("Click each missed feature on the map"),
            workspace,
            lambda xy: workspace.add(shapely.Point(xy)),
        )
        self.draw_button = button(tr("Draw a line"), self._draw, tr("Draw with QGIS's own tool, then save the layer"))
        self.relink_button = button(tr("Relink"), self._relink, tr("Rebuild the lines from the points as they are now"))
        self.reviewer = QLineEdit(workspace.reviewer, toolTip=tr("Saved with each decision"))
        self.reviewer.textChanged.connect(partial(setattr, workspace, "reviewer"))
        rows = (
            row(self.many_button, self.add_button, self.draw_button),
            row(self.relink_button, label(tr("Reviewer")), self.reviewer),
        )
        form(self, *rows).setContentsMargins(0, 4, 0, 0)
        workspace.loaded.connect(self._follow_layer)

    def decide_many(self, scope: str, status: str) -> None:
        workspace, current = self._workspace, self._current()
        catalogue = workspace.catalogue
        if catalogue is None:
            return
        if scope == "line":
            uuids = [] if current is None else catalogue.whole_line(current)
        elif scope == "above":
            uuids = catalogue.pending_from(workspace.threshold)
        else:
            uuids = []
            for layer in map(result_layers(workspace.path).get, catalogue.feature_layers):
                if layer is not None:
                    request = QgsFeatureRequest().setFlags(QgsFeatureRequest.Flag.NoGeometry)
                    request.setSubsetOfAttributes(["uuid"], layer.fields())
                    uuids += [f["uuid"] for f in layer.getSelectedFeatures(request) if f["uuid"] and f.id() > 0]
        if not uuids:
            hints = {
                "line": tr("go to a feature on a line"),
                "selection": tr("select saved features"),
                "above": tr("lower the slider"),
            }
            workspace.warn(tr("There is nothing to decide; {hints} first.", hints=hints[scope]))
            return

        def done() -> None:
            workspace.say(
                tr(
                    "Marked {count} {status_names}; Undo takes it back.",
                    count=counted(len(set(uuids)), "feature"),
                    status_names=STATUS_NAMES[status],
                )
            )
            self._decided()

        workspace.decide(uuids, status, True, done)

    def _drawn_kind(self) -> str:
        catalogue = self._workspace.catalogue
        return "polygons" if catalogue and catalogue.kind == "polygons" else "lines"

    def _follow_layer(self) -> None:
        catalogue = self._workspace.catalogue
        self.draw_button.setText(tr("Draw a line") if self._drawn_kind() == "lines" else tr("Draw an area"))
        layers, detector = (catalogue.feature_layers, catalogue.detector) if catalogue else ([], "")
        self.draw_button.setVisible(f"{detector}_{self._drawn_kind()}" in layers)
        self.add_button.setVisible(f"{detector}_points" in layers)
        self.relink_button.setVisible(bool(catalogue and catalogue.run["line_class"]))

    def _draw(self) -> None:
        workspace = self._workspace
        catalogue = workspace.catalogue
        layer = result_layers(workspace.path).get(f"{catalogue.detector}_{self._drawn_kind()}") if catalogue else None
        if layer is None:
            workspace.warn(tr("The project lacks that layer of this result; open the result again."))
            return
        workspace.iface.setActiveLayer(layer)
        layer.startEditing()
        workspace.iface.actionAddFeature().trigger()

    def _relink(self) -> None:
        self._workspace.rework(tr("Relinking"), relink_file, self._workspace.say)
