"""The one encoding that every digest is taken over.

Each value is a tag byte and a payload. Lengths and counts are unsigned 64-bit little-endian.

    None ``n``    True ``t``    False ``f``
    int    ``i`` length, decimal digits     float  ``d`` IEEE 754 binary64, little-endian
    str    ``s`` length, UTF-8              bytes  ``b`` length, the bytes
    list   ``l`` count, the items           dict   ``m`` count, key and value in turn, keys in code point order

Floats go in as bytes because JSON encoders disagree on how to print them, and some print NaN as null.
"""

import hashlib
import re
import struct
from collections.abc import Iterable

PLACEHOLDER = re.compile(r"<secret [0-9a-f]{32}>")
"""Stands for a secret in all that a check hears. It is one value, whose digits are a keyed digest and mean nothing."""
STAND_IN = re.compile(r"<(?!secret )[^<>]{1,200} [0-9a-f]{32}>")
"""Stands for bytes, or for an object that could not be read as data."""

sized = struct.Struct("<cQ").pack
_float = struct.Struct("<cd").pack
_CONSTANTS = {None: b"n", True: b"t", False: b"f"}


def _encode(values: Iterable[object], out: list[bytes]) -> None:
    for value in values:
        if isinstance(value, str):
            data = value.encode() if value.isascii() else value.encode("utf-8", "surrogatepass")
            out.append(sized(b"s", len(data)) + data)
        elif isinstance(value, bytes):
            out.append(sized(b"b", len(value)) + value)
        elif value is None or value is True or value is False:
            out.append(_CONSTANTS[value])
        elif isinstance(value, int):
            data = b"%d" % value
            out.append(sized(b"i", len(data)) + data)
        elif isinstance(value, float):
            out.append(_float(b"d", value))
        elif isinstance(value, (list, tuple)):
            out.append(sized(b"l", len(value)))
            _encode(value, out)
        elif isinstance(value, dict):
            out.append(sized(b"m", len(value)))
            for key in sorted(value):
                _encode((key, value[key]), out)
        else:
            raise TypeError(f"a {type(value).__name__} has no digest encoding; convert it to plain data first")


def encoded(*values: object) -> bytes:
    """The encodings of ``values``, one after another.

    Raises:
        TypeError: for anything but plain data. Nothing is coerced, so different values never share a digest.
    """
    out: list[bytes] = []
    _encode(values, out)
    return b"".join(out)


def digest(*values: object) -> str:
    """The SHA-256, in hex, of what ``encoded`` gives."""
    return hashlib.sha256(encoded(*values)).hexdigest()


def _canonical(value: object) -> object:
    if isinstance(value, dict):
        return {key: _canonical(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_canonical(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def fingerprint(*values: object) -> str:
    """A digest of JSON values in which 10 is 10.0, as it is in JSON. Nothing else is taken for equal."""
    return digest(_canonical(values))
