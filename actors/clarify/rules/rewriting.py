"""Gives a parsed expression the numbers of ``numbers``: its literals in their one form, and that module's functions.

The evaluator shows its syntax tree only as the bytes of a ``cel.expr.ParsedExpr``, a protocol buffer whose field
numbers CEL's specification fixes.
"""

import struct
from collections.abc import Iterator
from typing import Any

from turnkeel.actors.clarify.rules.numbers import carried, overloads

PREFIX = "@"
"""Begins the name of a function that replaces CEL's. No expression can spell it."""

_PARTS = {
    "any": {2: "parsed"},
    "parsed": {2: "expr"},
    "expr": {3: "constant", 5: "select", 6: "call", 7: "list", 8: "struct", 9: "comprehension"},
    "select": {1: "expr"},
    "call": {1: "expr", 3: "expr"},
    "list": {1: "expr"},
    "struct": {2: "entry"},
    "entry": {3: "expr", 4: "expr"},
    "comprehension": dict.fromkeys((2, 4, 5, 6, 7), "expr"),
}
"""The messages in each kind of message, by their fields."""
_CONSTANT, _CALL, _LIST = 3, 6, 7
_FUNCTION, _ARGUMENT = 2, 3
_INT, _UINT, _DOUBLE, _BYTES = 3, 4, 5, 7
_VARINT, _FIXED, _SIZED = 0, 1, 2
_REPLACED = frozenset(name.encode() for name, _, _ in overloads())

_Field = tuple[int, int, Any]
"""Its number, how it is written, and its value."""


def rewritten(message: bytes, kind: str = "any") -> bytes:
    """``message``, as ``Expression.serialize`` gave it, for ``Env.deserialize``."""
    parts, fields = _PARTS.get(kind, {}), list(_fields(message))
    if kind == "constant":
        fields = [_constant(field) for field in fields]
    elif kind == "call":
        name, arguments = _call(message)
        if name in _REPLACED and not any(map(_stays_in_cel, arguments)):
            fields = [(key, form, PREFIX.encode() + name if key == _FUNCTION else value) for key, form, value in fields]
    return b"".join(
        _written(key, form, rewritten(value, parts[key]) if key in parts else value) for key, form, value in fields
    )


def _constant(field: _Field) -> _Field:
    key, _, value = field
    if key not in (_UINT, _DOUBLE):
        return field
    number = carried(value if key == _UINT else struct.unpack("<d", value)[0])
    if isinstance(number, float):
        return field
    return (_BYTES, _SIZED, number) if isinstance(number, bytes) else (_INT, _VARINT, number % 2**64)


def _call(message: bytes) -> tuple[bytes, list[bytes]]:
    fields = list(_fields(message))
    name = b"".join(value for key, _, value in fields if key == _FUNCTION)
    return name, [value for key, _, value in fields if key == _ARGUMENT]


def _stays_in_cel(expression: bytes) -> bool:
    """Whether it is plainly a time, which Python cannot hand back, real bytes, or a list, which a macro adds to."""
    fields = {key: value for key, _, value in _fields(expression)}
    if _CALL not in fields:
        return _LIST in fields or any(key == _BYTES for key, _, _ in _fields(fields.get(_CONSTANT, b"")))
    name, arguments = _call(fields[_CALL])
    if name in (b"_+_", b"_-_", b"_?_:_"):
        return any(map(_stays_in_cel, arguments))
    return name in (b"timestamp", b"duration", b"bytes")


def _fields(message: bytes) -> Iterator[_Field]:
    position = 0
    while position < len(message):
        tag, position = _varint(message, position)
        key, form = divmod(tag, 8)
        number, position = (8, position) if form == _FIXED else _varint(message, position)
        if form == _VARINT:
            yield key, form, number
        else:
            yield key, form, message[position : position + number]
            position += number


def _varint(message: bytes, start: int) -> tuple[int, int]:
    end = next(index for index in range(start, len(message)) if message[index] < 128) + 1
    return sum(byte % 128 << 7 * place for place, byte in enumerate(message[start:end])), end


def _written(key: int, form: int, value: Any) -> bytes:
    body = _as_varint(value) if form == _VARINT else value if form == _FIXED else _as_varint(len(value)) + value
    return _as_varint(key * 8 + form) + body


def _as_varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + _as_varint(number >> 7)
