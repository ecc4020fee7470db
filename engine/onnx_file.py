"""The little that the plugin needs to know of an ONNX file, read from its protobuf without the onnx package.

Protobuf merges messages that are written one after another, so adding to a model is appending to it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

# Field numbers, from onnx.proto.
_GRAPH, _METADATA = 7, 14
_NODE, _INITIALIZER, _INPUT, _OUTPUT = 1, 5, 11, 12
_NODE_OUTPUT, _OPERATOR, _DOMAIN = 2, 4, 7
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
                raise ValueError("it keeps its weights in another file")
            if (kind, number) == ("node", _DOMAIN) and value not in _STANDARD_DOMAINS:
                raise ValueError("it uses operators beyond standard ONNX")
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
        raise ValueError("it is damaged or not ONNX")

    while position < len(message):
        number, wire_type = divmod(varint(), 8)
        if number >= 1 << 29:  # other readers would drop the high bits, and see another field
            raise ValueError("it is damaged or not ONNX")
        if wire_type == 0:
            yield number, varint()
            continue
        size = varint() if wire_type == 2 else {1: 8, 5: 4}.get(wire_type, len(message))
        if position + size > len(message):
            raise ValueError("it is damaged or not ONNX")
        yield number, message[position : position + size]
        position += size


def _field(number: int, content: bytes) -> bytes:
    return _varint(number << 3 | 2) + _varint(len(content)) + content


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)
