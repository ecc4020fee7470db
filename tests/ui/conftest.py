import pytest
from qgis.core import Qgis, QgsProject, QgsRasterLayer
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QApplication

from vestigia import classFactory


class User:
    """Works the dock with real clicks and keys."""

    def __init__(self, iface, plugin):
        self.iface, self.plugin, self.dock = iface, plugin, plugin.dock
        self.workspace, self.canvas = plugin.dock.workspace, iface.mapCanvas()

    def settle(self):
        self.wait_for(lambda: not self.workspace.jobs.running)

    def wait_for(self, condition, seconds=60):
        for _ in range(100 * seconds):
            QTest.qWait(10)
            if condition():
                return
        raise TimeoutError

    def tab(self, title):
        tabs = self.dock.tabs
        tabs.setCurrentIndex([tabs.tabText(index) for index in range(tabs.count())].index(title))
        QApplication.processEvents()
        return tabs.currentWidget().widget()

    def click(self, button):
        assert button.isVisible() and button.isEnabled()
        QTest.mouseClick(button, Qt.MouseButton.LeftButton)
        self.settle()

    def click_map(self, x, y):
        pixel = self.canvas.getCoordinateTransform().transform(x, y).toQPointF().toPoint()
        QTest.mouseClick(self.canvas.viewport(), Qt.MouseButton.LeftButton, pos=pixel)
        self.settle()

    def press(self, keys, widget=None):
        widget = widget or self.canvas
        widget.activateWindow()
        assert QTest.qWaitForWindowActive(widget.window())
        widget.setFocus()
        QTest.keyClicks(widget, keys)
        self.settle()

    def add_raster(self, path):
        layer = QgsProject.instance().addMapLayer(QgsRasterLayer(str(path), path.stem))
        self.canvas.setDestinationCrs(layer.crs())
        self.canvas.setExtent(layer.extent())
        return layer

    def open(self, result):
        self.tab("Review")
        self.dock.result.setFilePath(str(result))
        self.settle()
        self.canvas.setDestinationCrs(self.workspace.layer().crs())
        return self.dock.review

    def warnings(self):
        return self.iface.messageBar().get_messages(Qgis.MessageLevel.Warning)


@pytest.fixture
def plugin(qgis_iface, qgis_new_project, monkeypatch):
    faults = []
    monkeypatch.setattr("sys.excepthook", lambda *error: faults.append(error))  # Qt swallows errors in slots
    qgis_iface.messageBar().clear_messages()
    plugin = classFactory(qgis_iface)
    plugin.initGui()
    yield plugin
    plugin.unload()
    QgsProject.instance().clear()
    QTest.qWait(10)
    if faults:
        raise faults[0][1]


@pytest.fixture
def user(plugin, qgis_iface):
    window = qgis_iface.mainWindow()
    plugin.action.trigger()
    window.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, plugin.dock)
    window.setCentralWidget(qgis_iface.mapCanvas())
    window.resize(1366, 768)
    window.show()
    return User(qgis_iface, plugin)
