"""The little that the plugin needs to know of an ONNX file, read from its protobuf without the onnx package.

Protobuf merges messages that are written one after another, so adding to a model is appending to it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from .language import tr

# Field numbers, from onnx.proto.
_GRAPH, _METADATA = 7, 14
_NODE, _INITIALIZER, _INPUT, _OUTPUT = 1, 5, 11, 12
_VALUE_INFO = 13
_NODE_INPUT, _NODE_OUTPUT, _OPERATOR, _ATTRIBUTE, _DOMAIN = 1, 2, 4, 5, 7
_FLOAT, _HALF = 1, 10
_EXTERNAL_DATA, _DATA_LOCATION = 13, 14
# For each kind of message, the fields through which a tensor or a node can be reached.
_PARTS = {
    "model": {_GRAPH: "graph", 25: "function"},
    "function": {7: "node", 11: "attribute"},
    "graph": {_NODE: "node", _INITIALIZER: "tensor", 15: "sparse"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph", 10: "tensor", 11: "graph", 22: "sparse", 23: "sparse"},
    "sparse": {1: "tensor", 2: "tensor"},
    "tensor": {},
}
_STANDARD_DOMAINS = (b"", b"ai.onnx")


def metadata(model: bytes) -> dict[str, str]:
    entries = (dict(_fields(entry)) for entry in _each(model, _METADATA))
    return {bytes(entry.get(1, b"")).decode(): bytes(entry.get(2, b"")).decode() for entry in entries}


def with_metadata(model: bytes, key: str, value: str) -> bytes:
    return model + _field(_METADATA, _field(1, key.encode()) + _field(2, value.encode()))


def with_outputs(model: bytes, names: Sequence[str]) -> bytes:
    """A model that also gives these values from inside it."""
    return model + _field(_GRAPH, b"".join(_field(_OUTPUT, _field(1, name.encode())) for name in names))


def in_half_precision(model: bytes) -> bytes:
    """One of Vestigia's own networks with its body in float16. Contrast, head and decoding stay as they are."""
    (graph,) = _each(model, _GRAPH)
    nodes, halved, cast = [], set[bytes](), set[bytes]()

    def as_type(name: bytes, half: bool) -> bytes:
        if (name in halved) != half and name not in cast:
            cast.add(name)
            to = _field(1, b"to") + _varint(3 << 3) + _varint(_HALF if half else _FLOAT) + _varint(20 << 3) + _varint(2)
            ends = (name + b".half" * (not half), name + b".half" * half)
            nodes.append(_field(_NODE_INPUT, ends[0]) + _field(_NODE_OUTPUT, ends[1]))
            nodes[-1] += _field(_OPERATOR, b"Cast") + _field(_ATTRIBUTE, to)
        return name + b".half" * half

    for node in _each(graph, _NODE):
        inputs, outputs = ([bytes(name) for name in _each(node, number)] for number in (_NODE_INPUT, _NODE_OUTPUT))
        operator = bytes(next(_each(node, _OPERATOR)))
        count = 1 if operator == b"Resize" else len(inputs)  # its other inputs are sizes
        if operator == b"Conv":
            half = inputs[1].startswith(b"network.") and not inputs[1].startswith((b"network.prepare", b"network.head"))
        else:
            half = operator in (b"Relu", b"Add", b"Resize") and halved.issuperset(inputs[:count])
        names = [as_type(name, half and index < count) if name else name for index, name in enumerate(inputs)]
        halved.update(outputs * half)
        ends = [
            *(_field(_NODE_INPUT, name) for name in names),
            *(_field(_NODE_OUTPUT, n + b".half" * half) for n in outputs),
        ]
        nodes.append(b"".join(ends) + _without(node, _NODE_INPUT, _NODE_OUTPUT))
    rewired = b"".join(_field(_NODE, node) for node in nodes) + _without(graph, _NODE, _VALUE_INFO)
    return _without(model, _GRAPH) + _field(_GRAPH, rewired)


def outputs_of(model: bytes, operators: Sequence[str]) -> list[str]:
    """The names of what such operators give, in the graph's order."""
    nodes = (dict(_fields(node)) for node in _each(model, _GRAPH, _NODE))
    return [bytes(node[_NODE_OUTPUT]).decode() for node in nodes if bytes(node[_OPERATOR]).decode() in operators]


def shapes(model: bytes) -> tuple[list[int], list[int]]:
    """Of the first input and the first output; 0 stands for any size."""

    def first(number: int) -> list[int]:
        value = next(_each(model, _GRAPH, number), b"")
        return [dict(_fields(size)).get(1, 0) for size in _each(value, 2, 1, 2, 1)]

    return first(_INPUT), first(_OUTPUT)


def refuse_unless_self_contained(model: bytes) -> None:
    """Weights kept outside, and operators beyond the standard, are the ways in which a model can name a file."""
    waiting: list[tuple[str, Any]] = [("model", model)]
    while waiting:
        kind, message = waiting.pop()
        for number, value in _fields(message):
            if kind == "tensor" and (number == _EXTERNAL_DATA or (number == _DATA_LOCATION and value)):
                raise ValueError(tr("it keeps its weights in another file"))
            if (kind, number) == ("node", _DOMAIN) and value not in _STANDARD_DOMAINS:
                raise ValueError(tr("it uses operators beyond standard ONNX"))
            if number in _PARTS[kind] and not isinstance(value, int):
                waiting.append((_PARTS[kind][number], value))


def _each(message: Any, number: int, *deeper: int) -> Iterator[Any]:
    for value in (value for own, value in _fields(message) if own == number and not isinstance(value, int)):
        yield from _each(value, *deeper) if deeper else [value]


def _fields(message: Any) -> Iterator[tuple[int, Any]]:
    """The number of each field of a message, and its integer or its bytes."""
    message, position = memoryview(message), 0

    def varint() -> int:
        nonlocal position
        value = 0
        for shift, byte in enumerate(message[position : position + 10]):
            value |= (byte & 0x7F) << 7 * shift
            if byte < 0x80:
                position += shift + 1
                return value
        raise ValueError(tr("it is damaged or not ONNX"))

    while position < len(message):
        number, wire_type = divmod(varint(), 8)
        if number >= 1 << 29:  # other readers would drop the high bits, and see another field
            raise ValueError(tr("it is damaged or not ONNX"))
        if wire_type == 0:
            yield number, varint()
            continue
        size = varint() if wire_type == 2 else {1: 8, 5: 4}.get(wire_type, len(message))
        if position + size > len(message):
            raise ValueError(tr("it is damaged or not ONNX"))
        yield number, message[position : position + size]
        position += size


def _without(message: Any, *numbers: int) -> bytes:
    """For messages of integers and bytes only."""
    return b"".join(
        _varint(number << 3) + _varint(value) if isinstance(value, int) else _field(number, bytes(value))
        for number, value in _fields(message)
        if number not in numbers
    )


def _field(number: int, content: bytes) -> bytes:
    return _varint(number << 3 | 2) + _varint(len(content)) + content


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)
