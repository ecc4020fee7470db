"""Vestigia finds archaeological features in rasters, from inside QGIS."""

from __future__ import annotations

from typing import Any


def classFactory(iface: Any) -> Any:  # noqa: N802 (QGIS calls it by this name)
    from qgis.core import QgsApplication

    from .engine.language import use_language

    use_language(QgsApplication.locale())

    from .plugin import VestigiaPlugin

    return VestigiaPlugin(iface)
