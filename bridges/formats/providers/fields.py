"""Checked access to parsed JSON. A value of the wrong type raises an InputError that holds the path to it."""

import json
import math
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias, TypeVar

from turnkeel.runtime.errors import InputError
from turnkeel.runtime.turn.conversation import Call, read_call

Object: TypeAlias = dict[str, Any]
T = TypeVar("T")

MAX_DEPTH = 128
TOO_DEEP = f"it nests more than {MAX_DEPTH} levels deep; flatten or remove that value"

EMPTY_ARGUMENTS = "they are empty, and the tool is not declared to take none"

_KINDS = {dict: "an object", list: "a list", str: "text", bool: "true or false", type(None): "null"}


class RepeatedKeyObject(Object):
    """An object whose text gave a key twice. Parsers disagree on which value wins, so it proves nothing."""

    key: str


_NESTED = frozenset((dict, list, RepeatedKeyObject))


def _object(pairs: list[tuple[str, Any]]) -> Object:
    result = dict(pairs)
    if len(result) == len(pairs):
        return result
    repeated = RepeatedKeyObject(result)
    repeated.key = next(
        (key for (key, _), unique in zip(pairs, result, strict=False) if key != unique), pairs[len(result)][0]
    )
    return repeated


DECODER = json.JSONDecoder(object_pairs_hook=_object)


def _inside(level: Iterable[Any]) -> list[Any]:
    return [
        value
        for container in level
        for value in (container if type(container) is list else container.values())
        if type(value) in _NESTED
    ]


def too_deep(value: Any) -> bool:
    level, depth = _inside([[value]]), 1
    while level and depth <= MAX_DEPTH:
        level, depth = _inside(level), depth + 1
    return bool(level)


def parse_json(text: str) -> Any:
    """Parse one document, so that a key repeated inside a call's arguments later marks the call as malformed.

    Raises:
        InputError: if it is not JSON, or nests too deep.
    """
    try:
        value = DECODER.decode(text)
    except RecursionError:
        raise InputError("", TOO_DEEP) from None
    except ValueError as error:
        raise InputError("", f"this text is not whole JSON ({error}); record it without cutting it short") from None
    if too_deep(value):
        raise InputError("", TOO_DEEP)
    return value


def unquoted(value: Any) -> Any:
    """Logs often hold a JSON document as text. Other text, and any other value, is returned as it is."""
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        try:
            return parse_json(value)
        except InputError:
            return value
    return value


def step(key: str | int) -> str:
    return f"[{key}]" if isinstance(key, int) else f".{key[:60]}"


def under(key: str | int, error: InputError) -> InputError:
    """``error``, with its path one step longer."""
    return InputError(step(key) + error.where, error.problem)


def wrong(value: Any, wanted: str) -> InputError:
    found = next((name for kind, name in _KINDS.items() if isinstance(value, kind)), "a number")
    return InputError("", f"this is {found}; it must be {wanted}")


def as_object(value: Any) -> Object:
    if type(value) is dict:
        return value
    if isinstance(value, RepeatedKeyObject):
        raise InputError(step(value.key), "this key is given twice; keep one")
    raise wrong(value, "an object")


def fields_of(value: Any) -> Object:
    """For optional details, where anything but an object is as good as absent."""
    return value if isinstance(value, dict) else {}


def at(source: Object, key: str, read: Callable[[Any], T]) -> T:
    """``read`` of a field's value, or of None where it is absent."""
    try:
        return read(source.get(key))
    except InputError as error:
        raise under(key, error) from None


def each(values: Any, read: Callable[[Any], T]) -> list[T]:
    """``read`` of every member of a list. Null is an empty list."""
    if values is None:
        return []
    if not isinstance(values, list):
        raise wrong(values, "a list")
    results: list[T] = []
    try:
        for value in values:
            results.append(read(value))
    except InputError as error:
        raise under(len(results), error) from None
    return results


def each_at(source: Object, key: str, read: Callable[[Any], T]) -> list[T]:
    return at(source, key, lambda values: each(values, read))


def first(source: Object, *keys: str) -> Any:
    """The first of these fields that is not null."""
    for key in keys:
        if (value := source.get(key)) is not None:
            return value
    return None


def name_in(source: Any, *keys: str) -> str:
    """The first of these fields that holds a name or an id. Ids are sometimes numbers."""
    if isinstance(source, dict):
        for key in keys:
            value = source.get(key)
            if type(value) is int or (isinstance(value, str) and value):
                return str(value)
    return ""


def word_in(source: Any, *keys: str) -> str:
    """A keyword, such as a role or a type, in whatever letter case it was written."""
    return name_in(source, *keys).strip().lower()


def as_text(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def scalars(record: Object) -> Object:
    return {
        key: None if isinstance(value, float) and not math.isfinite(value) else value
        for key, value in record.items()
        if type(value) not in _NESTED
    }


def make_call(ref: str, tool: str, arguments: Any) -> Call:
    if not tool:
        raise InputError("", 'this tool call has no name; give it one under "name"')
    if arguments == "":
        return Call(ref=ref, tool=tool, arguments={}, malformed=EMPTY_ARGUMENTS)
    if isinstance(arguments, dict):
        level = [arguments]
        while level:
            if any(isinstance(value, RepeatedKeyObject) for value in level):
                return Call(ref=ref, tool=tool, arguments={}, malformed="a key is repeated")
            level = _inside(level)
    return read_call(ref, tool, arguments)
