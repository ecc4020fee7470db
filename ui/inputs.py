"""QGIS's layers and extents as values that the engine can take to another thread."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsFeature,
    QgsGeometry,
    QgsRasterLayer,
    QgsVectorFileWriter,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QVariant

from ..engine.errors import RasterError, VectorError
from ..engine.geo import Space
from ..engine.language import tr
from ..engine.raster import Raster, open_raster
from ..engine.result.gaps import Terrain
from ..engine.vectors import Shapes


def space_of(crs: QgsCoordinateReferenceSystem) -> Space:
    return Space.named(crs.toWkt(QgsCoordinateReferenceSystem.WktVariant.WKT_PREFERRED)) if crs.isValid() else Space("")


def raster_input(layer: QgsRasterLayer | None) -> tuple[str, str]:
    """What GDAL should open, and the CRS if the user has set another on the layer."""
    if layer is None:
        raise RasterError(tr("There is no raster to work on; add a raster layer to the project, or try a sample."))
    if layer.providerType() != "gdal":
        raise RasterError(
            tr("{name} is not a file; save the part you need with Export > Save As, and use that.", name=layer.name())
        )
    overridden = layer.crs().isValid() and layer.crs() != layer.dataProvider().crs()
    return layer.source(), space_of(layer.crs()).wkt if overridden else ""


def terrain_input(layer: QgsRasterLayer | None, height_unit_m: float | None) -> Terrain | None:
    return None if layer is None else Terrain(*raster_input(layer), height_unit_m)


def basemap_input(layer: QgsRasterLayer | None) -> Raster | None:
    if layer is None:
        return None
    uri, crs = raster_input(layer)
    return open_raster(uri, crs=crs)


def shapes_of(name: str, crs: QgsCoordinateReferenceSystem, features: Iterable[Any]) -> Shapes:
    features = [feature for feature in features if not feature.geometry().isEmpty()]
    attributes = [
        {key: None if isinstance(value, QVariant) else value for key, value in feature.attributeMap().items()}
        for feature in features
    ]
    return Shapes(
        name, space_of(crs), np.array([_shape(feature.geometry()) for feature in features], object), attributes
    )


def visible_extent(canvas: Any) -> Shapes:
    settings = canvas.mapSettings()
    view = shapely.Polygon([(corner.x(), corner.y()) for corner in settings.visiblePolygon()])
    return Shapes(tr("The visible extent"), space_of(settings.destinationCrs()), np.array([view]), [{}])


def visible_extent_layer(canvas: Any) -> QgsVectorLayer:
    layer, feature = QgsVectorLayer("Polygon", tr("The visible extent"), "memory"), QgsFeature()
    layer.setCrs(canvas.mapSettings().destinationCrs())
    feature.setGeometry(qgis_geometry(visible_extent(canvas).geometries[0]))
    layer.dataProvider().addFeature(feature)
    return layer


def saved_copy(layer: QgsVectorLayer | None, path: Path) -> str:
    """The layer as it stands, with its filter and unsaved edits, in a file that another process can read."""
    if layer is None:
        raise VectorError(tr("The project has no such vector layer; add one."))
    options = QgsVectorFileWriter.SaveVectorOptions()
    options.driverName, options.layerOptions = "GPKG", ["FID=vestigia_fid"]
    error, text, *_ = QgsVectorFileWriter.writeAsVectorFormatV3(layer, str(path), layer.transformContext(), options)
    if error != QgsVectorFileWriter.WriterError.NoError:
        raise VectorError(
            tr("{name} cannot be copied ({text}); save it as a GeoPackage first.", name=layer.name(), text=text)
        )
    return str(path)


def qgis_geometry(shape: Any) -> QgsGeometry:
    geometry = QgsGeometry()
    geometry.fromWkb(shape.wkb)
    return geometry


def _shape(geometry: QgsGeometry) -> Any:
    straight = QgsGeometry(geometry)
    straight.convertToStraightSegment()
    return shapely.force_2d(shapely.from_wkb(bytes(straight.asWkb())))
