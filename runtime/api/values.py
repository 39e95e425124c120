"""A host's Python values as JSON, copied at the moment of the call."""

import dataclasses
import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from functools import partial, reduce
from itertools import islice
from sqlite3 import Row
from types import ModuleType, SimpleNamespace
from typing import Any, TypeAlias
from uuid import UUID

import attrs
import orjson

from turnkeel.runtime.journal.codec import dumps
from turnkeel.runtime.secrets.data import unkeyed
from turnkeel.runtime.turn.conversation import MAX_ARGUMENT_DEPTH, Call, head_of

Other: TypeAlias = Callable[[Any], Any]
"""Makes something simpler of an object of no known kind."""

MAX_RESULT_CHARACTERS = 1_000_000
_SHOWN_CELLS = 1_000
_MANY = 200
_ENVELOPES = 3
"""So many levels of a result are searched for a long list."""
_SCALARS = frozenset({str, int, float, bool, type(None)})
_MARGIN = 255 - MAX_ARGUMENT_DEPTH
_ONLY_JSON = orjson.OPT_PASSTHROUGH_DATACLASS | orjson.OPT_PASSTHROUGH_DATETIME | orjson.OPT_PASSTHROUGH_SUBCLASS


def _mapping(value: Mapping[Any, Any], depth: int, other: Other) -> dict[str, Any]:
    result = {}
    for key, item in value.items():
        name = key if type(key) is str else str(key)
        result[name] = item if type(item) is str else _as_json(item, depth, other)
    if len(result) < len(value):
        raise ValueError("a key is repeated")
    return result


def _as_json(value: Any, depth: int, other: Other) -> Any:
    kind = type(value)
    if kind is str or kind is int or kind is bool or value is None:
        return value
    if isinstance(value, float):
        if math.isnan(value) and other is not _glance:
            raise ValueError("a number is NaN")
        return float(value) if math.isfinite(value) else str(value)
    if depth >= MAX_ARGUMENT_DEPTH:
        raise ValueError(f"they nest more than {MAX_ARGUMENT_DEPTH} deep")
    if kind is dict or isinstance(value, Mapping):
        return _mapping(value, depth + 1, other)
    if other is _glance and kind is not list and (fields := _named_fields(value)) is not None:
        return _mapping(fields, depth + 1, other)
    if isinstance(value, (list, tuple)):
        if len(value) >= _MANY and (copy := _plain_copy(value, depth)) is not None:
            return copy
        return [_as_json(item, depth + 1, other) for item in value]
    if isinstance(value, (set, frozenset)):
        return sorted((_as_json(item, depth + 1, other) for item in value), key=dumps)
    return _as_json(_simpler(value, other), depth + 1, other)


def _named_fields(value: Any) -> dict[str, Any] | None:
    """Of a result's named tuple, database row or namespace, whose fields' names the labels go by."""
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return dict(zip(value._fields, value, strict=True))
    return dict(value) if isinstance(value, Row) else vars(value) if isinstance(value, SimpleNamespace) else None


def _plain_copy(items: Sequence[Any], depth: int) -> list[Any] | None:
    """Many rows that are JSON already, copied natively. None if any would come out as something else."""
    try:
        # The writer refuses more than 255 levels, so this margin leaves the rows only the depth that they may have.
        data = orjson.dumps(reduce(lambda inner, _: [inner], range(_MARGIN + depth), items), option=_ONLY_JSON)
    except TypeError:
        return None
    copy: list[Any] = orjson.loads(data[_MARGIN + depth : -_MARGIN - depth])
    return copy if copy == list(items) else None


def _simpler(value: Any, other: Other) -> Any:
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, Decimal):
        return float(value) if value.is_nan() or Decimal(repr(float(value))) == value else str(value)
    if isinstance(value, (date, time)):
        return value.isoformat()
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, (str, UUID, timedelta)):
        return str.__str__(value) if isinstance(value, str) else str(value)
    if isinstance(value, int):
        return int(value)
    if isinstance(value, (bytes, bytearray, memoryview)):
        return unkeyed(f"{len(value)} bytes", bytes(value))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if attrs.has(type(value)):
        return attrs.asdict(value, recurse=False)
    if hasattr(type(value), "model_dump"):
        return value.model_dump()
    if hasattr(type(value), "get_secret_value"):
        return unkeyed("credential", repr(value.get_secret_value()))
    return other(value)


def _glance(value: Any) -> str:
    """Stands for an object by its ``repr``, and so runs as little of the host's code as it can."""
    return unkeyed(type(value).__name__, repr(value))


def _pin(value: Any) -> Any:
    """Stands for an argument by what it holds. A ``repr`` may be cut short, or miss a change to the object."""
    if hasattr(type(value), "__array__"):
        array = value.__array__()
        if array.size <= _SHOWN_CELLS or array.dtype.hasobject:
            return array.tolist()
        return unkeyed(f"{array.dtype} array {array.shape}", array.tobytes())
    state: Any = {} if callable(value) or isinstance(value, ModuleType) else object.__getstate__(value)
    # With slots it is a pair of mappings. Objects within this one are not followed: a client reaches half the process.
    fields = {k: v for part in (state if isinstance(state, tuple) else [state]) for k, v in (part or {}).items()}
    if not fields:
        return _glance(value)
    plain = _mapping(fields, 1, _glance)
    shown = {name: item for name, item in plain.items() if not name.startswith("_")}
    return {"<object>": unkeyed(type(value).__name__, plain), **shown}


def snapshot(tool: str, arguments: Mapping[str, Any], ref: str = "") -> Call:
    """The call as the checks see it. Arguments that cannot be pinned down make it malformed."""
    try:
        return Call(ref=ref, tool=tool, arguments=_mapping(arguments, 1, _pin))
    except Exception as error:
        return Call(ref=ref, tool=tool, arguments={}, malformed=str(error) or repr(error))


def _pieces(value: Any, depth: int) -> Iterator[str]:
    """The JSON of a result a little at a time, so that what lies past the cut is never looked at."""
    is_mapping = isinstance(value, Mapping)
    if not (is_mapping or isinstance(value, (list, tuple))) or not value or depth >= _ENVELOPES:
        yield dumps(_as_json(value, depth, _glance))
        return
    items, (separator, closing) = iter(value.items() if is_mapping else value), "{}" if is_mapping else "[]"
    while part := list(islice(items, _MANY)):
        if len(value) > _MANY:
            yield separator + _rows(dict(part) if is_mapping else part, depth)[1:-1]
        elif all(type(each[1] if is_mapping else each) in _SCALARS for each in part):
            yield separator + dumps(_as_json(dict(part) if is_mapping else part, depth, _glance))[1:-1]
        else:
            for each in part:
                yield f"{separator}{dumps(str(each[0]))}:" if is_mapping else separator
                yield from _pieces(_opened(each[1] if is_mapping else each), depth + 1)
                separator = ","
        separator = ","
    yield closing


def _rows(rows: Any, depth: int) -> str:
    """Written natively as far as they can be. A number that is not finite then comes out as null."""
    try:
        return orjson.dumps(rows, partial(_as_json, depth=depth, other=_glance), _ONLY_JSON).decode()
    except TypeError:
        return dumps(_as_json(rows, depth, _glance))


def _opened(value: Any) -> Any:
    """An object as the text or the container that stands for it, with what is inside left as it is."""
    if type(value) not in _SCALARS and (fields := _named_fields(value)) is not None:
        return fields
    is_open = type(value) in _SCALARS or isinstance(value, (float, Mapping, list, tuple, set, frozenset))
    return value if is_open else _simpler(value, _glance)


def result_text(result: Any) -> str:
    """What a tool returned or raised, as the text that an agent would read. Never raises."""
    if type(result) is str and len(result) <= MAX_RESULT_CHARACTERS:
        return result
    try:
        value = f"{type(result).__name__}: {result}" if isinstance(result, BaseException) else _opened(result)
        pieces, size = [], 0
        for piece in [value] if type(value) is str else _pieces(value, 0):
            pieces.append(piece)
            if (size := size + len(piece)) > MAX_RESULT_CHARACTERS:
                return f"{head_of(''.join(pieces), MAX_RESULT_CHARACTERS)}\n<the rest is cut>"
    except Exception:
        return f"<{type(result).__name__}>"
    return "".join(pieces)
