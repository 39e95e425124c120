"""A host's Python values as JSON, copied at the moment of the call."""

import dataclasses
import math
import os
from collections.abc import Callable, Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from types import ModuleType
from typing import Any, TypeAlias
from uuid import UUID

import attrs

from turnkeel.runtime.journal.codec import dumps
from turnkeel.runtime.turn.secrets import unkeyed
from turnkeel.runtime.turn.transcript import MAX_ARGUMENT_DEPTH, Call

Other: TypeAlias = Callable[[Any], Any]
"""Makes something simpler of an object of no known kind."""

MAX_RESULT_CHARACTERS = 1_000_000
_SHOWN_CELLS = 1_000


def _mapping(value: Mapping[Any, Any], depth: int, other: Other) -> dict[str, Any]:
    result = {}
    for key, item in value.items():
        name = key if type(key) is str else str(key)
        result[name] = _as_json(item, depth, other)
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
    if isinstance(value, (list, tuple)):
        return [_as_json(item, depth + 1, other) for item in value]
    if isinstance(value, (set, frozenset)):
        return sorted((_as_json(item, depth + 1, other) for item in value), key=dumps)
    return _as_json(_simpler(value, other), depth + 1, other)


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


def result_text(result: Any) -> str:
    """What a tool returned or raised, as the text that an agent would read. Never raises."""
    try:
        if isinstance(result, BaseException):
            text = f"{type(result).__name__}: {result}"
        else:
            value = _as_json(result, 0, _glance)
            text = value if isinstance(value, str) else dumps(value)
    except Exception:
        return f"<{type(result).__name__}>"
    cut = len(text) - MAX_RESULT_CHARACTERS
    return text if cut <= 0 else f"{text[:MAX_RESULT_CHARACTERS]}\n<{cut} more characters>"
