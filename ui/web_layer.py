"""A raster layer that is not a file, as the engine reads it: through QGIS, with its proxy and its credentials."""

from __future__ import annotations

import hashlib
from queue import SimpleQueue
from typing import Any

import numpy as np
from qgis.core import Qgis, QgsRasterBlockFeedback, QgsRasterLayer, QgsRectangle
from qgis.PyQt.QtGui import QImage

from ..engine.errors import RasterError
from ..engine.grid import Bounds
from ..engine.language import tr
from ..engine.service import CONNECTIONS, Service
from ..engine.values import Array
from .inputs import raster_input, space_of

_PICTURES = (Qgis.DataType.ARGB32, Qgis.DataType.ARGB32_Premultiplied)
_NUMBERS = {Qgis.DataType.Byte: "uint8"} | {
    getattr(Qgis.DataType, name): name.lower()
    for name in ("Int8", "Int16", "UInt16", "Int32", "UInt32", "Float32", "Float64")
}


def layer_source(layer: QgsRasterLayer | None) -> dict[str, Any]:
    """Any raster layer, as the fields of a `Request`."""
    if layer is not None and layer.providerType() != "gdal":
        return {"inputs": [], "service": _service_of(layer), "crs": ""}
    uri, crs = raster_input(layer)
    return {"inputs": [uri], "crs": crs}


def _service_of(layer: QgsRasterLayer) -> Service:
    """It holds copies of the layer's provider, so the layer may be removed meanwhile."""
    if not layer.isValid():
        raise RasterError(
            tr("QGIS could not open {name}; check the connection, or repair the layer.", name=layer.name())
        )
    reader, extent = _Reader(layer.dataProvider()), layer.extent()
    levels = layer.dataProvider().nativeResolutions()
    return Service(
        layer.name(),
        hashlib.sha256(f"{layer.source()} {layer.crs().authid()}".encode()).hexdigest()[:8],
        space_of(layer.crs()),
        (extent.xMinimum(), extent.yMinimum(), extent.xMaximum(), extent.yMaximum()),
        [extent.width() / layer.width()] if layer.width() and not levels else levels,
        bool(levels),
        reader.read,
        reader.stop,
    )


class _Reader:
    def __init__(self, provider: Any) -> None:
        self._idle: SimpleQueue[Any] = SimpleQueue()
        for _ in range(CONNECTIONS):  # each serves one request at a time; a clone's own clone may read nothing
            self._idle.put(provider.clone())
        self._feedback = QgsRasterBlockFeedback()

    def read(self, bounds: Bounds, shape: tuple[int, int]) -> Array:
        provider = self._idle.get()
        try:
            return self._read(provider, bounds, shape)
        finally:
            self._idle.put(provider)

    def _read(self, provider: Any, bounds: Bounds, shape: tuple[int, int]) -> Array:
        count = 3 if provider.bandCount() >= 3 else 1
        blocks = [provider.block(n + 1, QgsRectangle(*bounds), *shape[::-1], self._feedback) for n in range(count)]
        if provider.dataType(1) not in _PICTURES:
            return np.stack([_numbers(block, shape) for block in blocks])
        image = blocks[0].image().convertToFormat(QImage.Format.Format_RGBA8888)
        if image.isNull():
            return np.zeros((4, *shape), np.uint8)
        rgba = np.frombuffer(image.constBits().asstring(image.sizeInBytes()), np.uint8)
        return rgba.reshape(*shape, 4).transpose(2, 0, 1).copy()

    def stop(self) -> None:
        self._feedback.cancel()


def _numbers(block: Any, shape: tuple[int, int]) -> Array:
    if block.isEmpty() or block.dataType() not in _NUMBERS:
        return np.full(shape, np.nan, np.float32)
    values = np.frombuffer(bytes(block.data()), _NUMBERS[block.dataType()]).reshape(shape)
    void = block.noDataValue() if block.hasNoDataValue() else np.nan
    return np.where(values == void, np.nan, values).astype(np.float32)
