"""Under a catalogue that marks every message, no unmarked text is left in the dock or in Processing."""

import ast
import json
import struct
import subprocess
import sys

from vestigia.engine.detector import bundled_detectors
from vestigia.engine.resources import ROOT
from vestigia.engine.values import DEVICES, HEIGHT_UNITS

SCRIPT = """
import functools, json, pathlib, sys
from qgis.core import QgsApplication
from qgis.gui import QgsFileWidget, QgsProjectionSelectionWidget
from qgis.PyQt.QtWidgets import *
from qgis.testing import start_app
from qgis.testing.mocked import get_iface
start_app()
import vestigia
from vestigia.engine import language
QgsApplication.locale = lambda: "xx_YY"
language.use_language = functools.partial(language.use_language, folder=pathlib.Path(sys.argv[1]))
iface = get_iface()
iface.activeLayer.return_value = None
plugin = vestigia.classFactory(iface)
plugin.initGui()
plugin.show_dock()
plugin.dock.help_button.click()
theirs = {w for kind in (QgsFileWidget, QgsProjectionSelectionWidget) for each in plugin.dock.findChildren(kind)
          for w in each.findChildren(QWidget)}
texts = []
for widget in set(plugin.dock.findChildren(QWidget)) - theirs:
    texts += [widget.property(name) for name in ("toolTip", "title", "placeholderText", "specialValueText")]
    texts += [widget.text()] if isinstance(widget, (QLabel, QAbstractButton)) else []
    texts += [widget.itemText(n) for n in range(widget.count())] if isinstance(widget, QComboBox) else []
    texts += [widget.tabText(n) for n in range(widget.count())] if isinstance(widget, QTabBar) else []
    texts += [action.text() for action in widget.actions()]
for algorithm in plugin.provider.algorithms():
    texts += [algorithm.displayName(), algorithm.shortHelpString()]
    texts += [each.description() for each in (*algorithm.parameterDefinitions(), *algorithm.outputDefinitions())]
print(json.dumps([text for text in texts if text]), flush=True)
"""


def messages():
    trees = (ast.parse(path.read_text("utf-8")) for path in [*ROOT.glob("[eu]*/**/*.py"), ROOT / "plugin.py"])
    calls = (
        n for tree in trees for n in ast.walk(tree) if isinstance(n, ast.Call) and getattr(n.func, "id", "") == "tr"
    )
    return {call.args[0].value for call in calls}


def write_catalogue(path, pairs):
    strings = [text.encode() for column in zip(*sorted(pairs.items()), strict=True) for text in column]
    start, table = 28 + 8 * len(strings), b""
    for text in strings:
        table += struct.pack("<2I", len(text), start)
        start += len(text) + 1
    path.parent.mkdir(parents=True)
    header = struct.pack("<7I", 0x950412DE, 0, len(pairs), 28, 28 + 8 * len(pairs), 0, 0)
    path.write_bytes(header + table + b"".join(text + b"\0" for text in strings))


def test_all_text_is_translatable(tmp_path):
    pairs = {text: f"«{text}»" for text in messages()} | {"": "Content-Type: text/plain; charset=UTF-8\n"}
    write_catalogue(tmp_path / "xx" / "LC_MESSAGES" / "vestigia.mo", pairs)
    done = subprocess.run([sys.executable, "-P", "-c", SCRIPT, tmp_path], capture_output=True, text=True)
    assert done.stdout, done.stderr
    texts = json.loads(done.stdout.splitlines()[-1])
    from_files = {text for detector in bundled_detectors() for text in (detector.title, detector.action)}
    plain = (
        {text for text in texts if "«" not in text and any(map(str.isalpha, text))}
        - from_files
        - {*HEIGHT_UNITS, *DEVICES}
    )
    assert len(texts) > 250 and plain == set()
