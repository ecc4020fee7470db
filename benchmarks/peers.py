"""The same network and file through Vestigia, SAHI and geoai-py, each from file to GeoPackage. It needs both installed.

./run exec python -m vestigia.benchmarks.peers ../shared/data
"""

from __future__ import annotations

import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import onnx
import onnxruntime
import rasterio
import shapely
from geoai.onnx import onnx_semantic_segmentation
from onnx import compose, parser
from sahi.models.base import DetectionModel
from sahi.predict import get_sliced_prediction
from sahi.prediction import ObjectPrediction

from ..engine.boxes import decode_boxes, suppress_boxes
from ..engine.detect import detect
from ..engine.detector import Detector, load_detector
from ..engine.points import decode_points
from ..engine.request import Request
from ..engine.values import Array
from .scenes import picture_for, write_mirrored
from .tables import print_table, seconds

_SIDE_PX = 10_240
_TILE_PX = 1024
# geoai-py feeds three equal bands, and takes the likeliest of two planes.
_HEADER = '<ir_version: 9, opset_import: ["" : 18]>'
_FIRST_BAND = """first (float[n,3,h,w] rgb) => (float[n,1,h,w] grey) <int64[1] only = {0}> {
    grey = Gather <axis = 1> (rgb, only) }"""
_TWO_PLANES = """two (float[n,2,y,x] given) => (float[n,2,y,x] both) <int64[1] top = {0}, float one = {1}> {
    heat = Gather <axis = 1> (given, top)  rest = Sub (one, heat)  both = Concat <axis = 1> (rest, heat) }"""


class _SahiModel(DetectionModel):
    """SAHI leaves running and decoding a network to its user, so Vestigia's decoders serve."""

    def __init__(self, detector: Detector) -> None:
        self.detector = detector
        super().__init__(category_mapping={"0": detector.classes[0]}, confidence_threshold=0.2, device="cpu")

    def load_model(self) -> None:
        self.model = onnxruntime.InferenceSession(self.detector.model())

    def perform_inference(self, image: Array) -> None:
        grey = image[..., 0].astype(np.float32)
        output = self.model.run(None, {"image": grey[None, None]})[0][0]
        if self.detector.gives == "boxes":
            boxes = suppress_boxes(decode_boxes(output, grey))
            self._original_predictions = boxes.bounds, boxes.score
        else:
            points = decode_points(output, grey, 1)
            radius = points.diameter_m[:, None] / 2
            self._original_predictions = np.hstack((points.xy_m - radius, points.xy_m + radius)), points.score

    def _create_object_prediction_list_from_original_predictions(
        self, shift_amount_list: Any, full_shape_list: Any
    ) -> None:
        place = {"shift_amount": np.ravel(shift_amount_list).tolist(), "full_shape": np.ravel(full_shape_list).tolist()}
        self._object_prediction_list_per_image = [
            [
                ObjectPrediction(bounds.clip(0).tolist(), 0, self.detector.classes[0], score=score, **place)
                for bounds, score in zip(*self._original_predictions, strict=True)
                if score >= self.confidence_threshold
            ]
        ]


def by_sahi(detector: Detector, raster: Path, output: Path) -> None:
    """With its default overlap, and without its extra pass over the whole picture."""
    with rasterio.open(raster) as file:
        image, transform, crs = np.repeat(file.read(1)[..., None], 3, axis=2), file.transform, file.crs
    tile = {"slice_height": _TILE_PX, "slice_width": _TILE_PX}
    found = get_sliced_prediction(image, _SahiModel(detector), perform_standard_pred=False, verbose=0, **tile)
    corners = [each.bbox.to_xyxy() for each in found.object_prediction_list]
    shapes = [shapely.box(*transform * box[:2], *transform * box[2:]) for box in corners]
    geopandas.GeoDataFrame(geometry=shapes, crs=crs).to_file(output)


def by_geoai(model: Path, raster: Path, output: Path) -> None:
    """With its default tile and overlap."""
    onnx_semantic_segmentation(str(raster), "", str(model), str(output), min_object_area=1)


def adapted_for_geoai(detector: Detector, path: Path) -> Path:
    first, last = (parser.parse_model(_HEADER + text) for text in (_FIRST_BAND, _TWO_PLANES))
    network = onnx.load(detector.path)
    del network.metadata_props[:]
    onnx.save(
        compose.merge_models(compose.merge_models(first, network, [("grey", "image")]), last, [("planes", "given")]),
        path,
    )
    return path


def main(data: Path) -> None:
    rows = []
    for name in ("qanat", "beacon"):
        detector = load_detector(name)
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            raster = write_mirrored(picture_for(name, data), folder / "scene.tif", _SIDE_PX, detector.resolution_m)
            own_s = seconds(partial(detect, Request([str(raster)], detector, folder / "own.gpkg")))
            peers = [partial(by_sahi, detector)]
            if detector.gives == "points":  # geoai-py tiles no boxes
                peers.append(partial(by_geoai, adapted_for_geoai(detector, folder / "geoai.onnx")))
            times = [seconds(partial(peer, raster, folder / f"{n}.gpkg")) for n, peer in enumerate(peers)]
        cells = [f"{each:.1f} s ({each / own_s:.1f} times as long)" for each in times]
        rows.append([f"`{name}`", f"{own_s:.1f} s", *cells, "cannot"][:4])
    print_table([f"{_SIDE_PX**2 / 1e6:.0f} Mpx", "Vestigia", "SAHI", "geoai-py"], rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
