"""No QGIS 4 can be run here, so each name that the plugin takes from Qt and QGIS is checked without one."""

import ast
import importlib
import os
import subprocess
import sys

import pytest

from vestigia.engine.resources import ROOT

# Gone from Qt 6.
REMOVED = {"exec_", "print_", "toTime_t", "setMargin", "byteCount", "qApp", "QRegExp"}
MOVED = ("QAction", "QShortcut")  # to QtGui; qgis.PyQt offers them in their old place too
RESOLVE = """
import functools, importlib, sys
for line in sys.stdin:
    module, *names = line.split()
    try:
        functools.reduce(getattr, names, importlib.import_module("PyQt6." + module))
    except AttributeError:
        print(line.strip())
"""


def sources():
    return [ast.parse(path.read_text("utf-8")) for path in [*ROOT.glob("ui/**/*.py"), *ROOT.glob("*.py")]]


def chains(trees):
    """Such as ("qgis.PyQt.QtCore", "Qt", "AlignmentFlag", "AlignLeft")."""
    for tree in trees:
        imports = (node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) and not node.level)
        modules = {alias.name: node.module for node in imports if "qgis" in node.module for alias in node.names}
        for node in ast.walk(tree):
            first, *others = (ast.unparse(node) if isinstance(node, ast.Attribute | ast.Name) else "").split(".")
            if first in modules and all(name.isidentifier() for name in others):
                yield modules[first], first, *others


def unscoped(found):
    for module, *names in found:
        values = [importlib.import_module(module)]
        for name in names:
            values.append(getattr(values[-1], name))
        is_member = isinstance(values[-1], int) and type(values[-1]) not in (int, bool)
        if is_member and not (isinstance(values[-2], type) and isinstance(values[-1], values[-2])):
            yield ".".join(names)


def test_enums_are_spelt_in_full():
    assert [*unscoped(chains([ast.parse("from qgis.core import QgsTask\nQgsTask.CanCancel")]))] == ["QgsTask.CanCancel"]
    assert [*unscoped(chains(sources()))] == []


def test_nothing_ties_it_to_qt5():
    nodes = [node for tree in sources() for node in ast.walk(tree)]
    assert not REMOVED & {getattr(node, "attr", None) or getattr(node, "id", None) for node in nodes}
    assert not [
        node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom) and "PyQt5" in ast.unparse(node)
    ]


@pytest.mark.skipif("VESTIGIA_QT6" not in os.environ, reason="set VESTIGIA_QT6 to a folder with PyQt6")
def test_every_qt_name_is_in_pyqt6():
    found = {(module.rpartition(".")[2], *names) for module, *names in chains(sources()) if "PyQt" in module}
    found = {("QtGui", *chain[1:]) if chain[1] in MOVED else chain for chain in found}
    lines = "\n".join(map(" ".join, [*found, ("QtCore", "Qt", "AlignLeft")]))
    environment = os.environ | {"PYTHONPATH": os.environ["VESTIGIA_QT6"]}
    done = subprocess.run([sys.executable, "-c", RESOLVE], input=lines, env=environment, capture_output=True, text=True)
    assert len(found) > 80 and done.stdout.splitlines() == ["QtCore Qt AlignLeft"], done.stderr
