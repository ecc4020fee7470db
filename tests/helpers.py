"""Small readers and writers that the tests share. They use GDAL directly, not the engine's tables."""

import numpy as np
import shapely
from osgeo import gdal, ogr
from scipy.spatial import KDTree

from vestigia.engine.detect import detect
from vestigia.engine.detector import load_detector
from vestigia.engine.geo import Space
from vestigia.engine.request import Request
from vestigia.engine.samples.qanats import CRS

NOTES = ["قناة مهجورة", "چاه قنات", "坎儿井", "=1+1", "<script>alert(1)</script>", "it's; DROP TABLE runs; --"]


def run(raster, output, **settings):
    inputs = raster if isinstance(raster, list) else [raster]
    return detect(Request([str(path) for path in inputs], load_detector("qanat"), output, **settings))


def read(path, layer="qanat_points", where=""):
    with gdal.OpenEx(str(path), gdal.OF_VECTOR) as dataset:
        table = dataset.GetLayerByName(layer)
        table.SetAttributeFilter(where)
        return [
            feature.items()
            | {"fid": feature.GetFID(), "geometry": (g := feature.geometry()) and shapely.from_wkt(g.ExportToWkt())}
            for feature in table
        ]


def by_uuid(path, layer="qanat_points"):
    return {row["uuid"]: row for row in read(path, layer)}


def xy_of(rows):
    return shapely.get_coordinates([row["geometry"] for row in rows])


def found(path):
    """The shafts at the operating point, in the sample's CRS."""
    with gdal.OpenEx(str(path), gdal.OF_VECTOR) as dataset:
        space = Space.of(dataset.GetLayerByName("qanat_points").GetSpatialRef())
    xy = xy_of(read(path, where="confidence >= 0.5 AND NOT superseded"))
    return space.to(Space.named(CRS), xy) if space.wkt else xy


def assert_same_places(actual, expected, within_m):
    assert len(actual) == len(expected) > 0
    distance, nearest = KDTree(actual).query(expected)
    assert distance.max() < within_m
    assert len(np.unique(nearest)) == len(expected)


def edit(path, key, layer="qanat_points", **values):
    """Change one feature as another program would; with a `key` of None, add one."""
    with gdal.OpenEx(str(path), gdal.OF_VECTOR | gdal.OF_UPDATE) as dataset:
        table = dataset.GetLayerByName(layer)
        table.SetAttributeFilter(f"uuid = '{key}'")
        feature = table.GetNextFeature() if key else ogr.Feature(table.GetLayerDefn())
        for name, value in values.items():
            if name == "geometry":
                feature.SetGeometry(ogr.CreateGeometryFromWkb(value.wkb))
            else:
                feature[name] = value
        (table.SetFeature if key else table.CreateFeature)(feature)


def delete(path, key, layer="qanat_points"):
    fid = by_uuid(path, layer)[key]["fid"]
    with gdal.OpenEx(str(path), gdal.OF_VECTOR | gdal.OF_UPDATE) as dataset:
        dataset.GetLayerByName(layer).DeleteFeature(fid)


def coverage(path):
    return {row["state"]: row["area_m2"] for row in read(path, "coverage")}
