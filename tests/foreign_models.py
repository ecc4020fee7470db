"""Tiny real ONNX models in Deepness's convention. Each finds what is bright."""

import json

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

TILE_PX = 64


def save(path, nodes, weights, output, metadata, side=TILE_PX):
    graph = helper.make_graph(
        nodes,
        "bright",
        [helper.make_tensor_value_info("images", TensorProto.FLOAT, [1, 3, side, side])],
        [helper.make_tensor_value_info("out", TensorProto.FLOAT, output)],
        [
            numpy_helper.from_array(np.asarray(values, np.int64 if name.startswith("int") else np.float32), name)
            for name, values in weights.items()
        ],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(
        model, {key: value if key == "names" else json.dumps(value) for key, value in metadata.items()}
    )
    onnx.save(model, path)
    return path


def segmenter(path, planes=2, shrink=0, **metadata):
    """Bright is above 0.6 of white. With `shrink`, the output is that much smaller on each side."""
    size = 2 * shrink + 1
    kernel = np.zeros((2, 3, size, size))
    kernel[1, :, shrink, shrink] = 20
    weights = {"kernel": kernel[-planes:], "bias": [0, -36][-planes:]}
    last = (
        helper.make_node("Softmax", ["odds"], ["out"], axis=1)
        if planes == 2
        else helper.make_node("Sigmoid", ["odds"], ["out"])
    )
    nodes = [helper.make_node("Conv", ["images", "kernel", "bias"], ["odds"]), last]
    return save(path, nodes, weights, [1, planes, TILE_PX - 2 * shrink, TILE_PX - 2 * shrink], metadata)


def yolo(path, layout="YOLO_Ultralytics", **metadata):
    """At every pixel a box of 8 px, scored by how bright that box is."""
    y, x = np.mgrid[4 : TILE_PX - 3, 4 : TILE_PX - 3].reshape(2, -1)
    boxes, ones = np.stack((x, y, 0 * x + 8, 0 * x + 8))[None], np.ones((1, 1, len(x)))
    weights = {
        "kernel": np.full((1, 3, 8, 8), 0.2),
        "bias": [-28],
        "boxes": boxes,
        "ones": ones,
        "int_shape": [1, 1, -1],
    }
    rows = {"YOLO_v5_or_v7_default": ["score", "ones"], "YOLO_v6": ["ones", "score"]}.get(layout, ["score"])
    nodes = [
        helper.make_node("Conv", ["images", "kernel", "bias"], ["odds"]),
        helper.make_node("Sigmoid", ["odds"], ["plane"]),
        helper.make_node("Reshape", ["plane", "int_shape"], ["score"]),
        helper.make_node("Concat", ["boxes", *rows], ["rows"], axis=1),
        helper.make_node("Transpose", ["rows"], ["out"], perm=[0, 2, 1] if len(rows) == 2 else [0, 1, 2]),
    ]
    return save(path, nodes, weights, [1, len(x), 6] if len(rows) == 2 else [1, 5, len(x)], metadata)
