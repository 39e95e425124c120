"""Joining the pieces of a field, whether or not we know the field."""

from collections.abc import Iterable, Sequence
from itertools import chain, groupby
from typing import Any

from turnkeel.bridges.formats.providers.fields import Object, name_in

_SENT_WHOLE = frozenset(("role", "type", "id", "name", "format", "signature", "thought_signature"))
"""Servers repeat these in every piece, where they go on with any other text."""


def given(source: Object, *left_out: str) -> Object:
    """The fields that say something. A null in a later piece takes nothing back."""
    return {key: value for key, value in source.items() if value is not None and key not in left_out}


def joined(pieces: Sequence[Object]) -> Object:
    """One object from its pieces: texts and lists go on, and of anything else the last value stands."""
    values: dict[str, list[Any]] = {}
    for piece in pieces:
        for key, value in piece.items():
            values.setdefault(key, []).extend([] if value is None else [value])
    return {key: _joined_field(key, each) for key, each in values.items()}


def _joined_field(key: str, values: list[Any]) -> Any:
    if not values:
        return None
    if all(isinstance(value, str) for value in values):
        return next(filter(None, reversed(values)), "") if key in _SENT_WHOLE else "".join(values)
    if all(isinstance(value, dict) for value in values):
        return joined(values)
    if key == "content":
        return _joined_parts(values)
    if all(isinstance(value, list) for value in values):
        return _joined_entries(chain.from_iterable(values))
    return values[-1]


def _joined_entries(entries: Iterable[Any]) -> list[Any]:
    """Entries of one index and type are pieces of one, unless each has an id of its own."""
    groups: dict[object, list[Any]] = {}
    for place, entry in enumerate(entries):
        indexed = isinstance(entry, dict) and type(entry.get("index")) is int
        key = (entry["index"], name_in(entry, "type"), name_in(entry, "id")) if indexed else place
        groups.setdefault(key, []).append(entry)
    return [joined(group) if len(group) > 1 else group[0] for group in groups.values()]


def _joined_parts(values: list[Any]) -> list[Any]:
    """Content that came as typed parts, perhaps between pieces of plain text."""
    listed = chain.from_iterable(value if isinstance(value, list) else [value] for value in values)
    parts = [{"type": "text", "text": part} if isinstance(part, str) else part for part in listed if part]
    whole: list[Any] = []
    for kind, group in groupby(parts, lambda part: name_in(part, "type")):
        run = list(group)
        whole += [joined(run)] if kind in ("text", "thinking") else run
    return whole
