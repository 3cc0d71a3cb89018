"""Counts the parts of an ONNX file from its bytes, since parsing a great many takes gigabytes."""

from collections.abc import Iterator
from typing import Any

from tinyrl_gen.importers.sizes import check_size

MOST_NODES = 2000
MOST_FIELDS = 500_000
VARINT, DELIMITED, FIXED_BYTES = 0, 2, {1: 8, 5: 4}  # Protocol Buffers' wire types


def check_parts(content: bytes, descriptor: Any) -> None:
    """`descriptor` is that of ModelProto."""
    messages, fields, counts = [(memoryview(content), descriptor)], 0, {"NodeProto": 0, "TensorProto": 0}
    for message, kind in messages:
        for number, payload in _fields(message):
            fields = check_size(fields + 1, MOST_FIELDS, "fields")
            if payload is not None and (field := kind.fields_by_number.get(number)) and field.message_type:
                messages.append((payload, field.message_type))
                if (name := field.message_type.name) in counts:
                    counts[name] = check_size(counts[name] + 1, MOST_NODES, "nodes or tensors")


def _fields(message: memoryview) -> Iterator[tuple[int, memoryview | None]]:
    """The number of each, and its bytes if it has a length."""
    at = 0
    while at < len(message):
        tag, at = _varint(message, at)
        value, at = _varint(message, at) if tag & 7 in (VARINT, DELIMITED) else (0, at + FIXED_BYTES[tag & 7])
        yield tag >> 3, message[at : (at := at + value)] if tag & 7 == DELIMITED else None


def _varint(message: memoryview, at: int) -> tuple[int, int]:
    value = 0
    for length, byte in enumerate(message[at : at + 10]):
        value |= (byte & 127) << 7 * length
        if byte < 128:
            return value, at + length + 1
    raise ValueError("a number does not end")
