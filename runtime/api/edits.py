"""A person's changes to a held call."""

from collections.abc import Mapping
from typing import Any

from turnkeel.actors.messages import Arguments
from turnkeel.runtime.api.signatures import coerced
from turnkeel.runtime.api.values import snapshot
from turnkeel.runtime.errors import KeelError
from turnkeel.runtime.secrets.data import has_placeholder

_SCALARS = {bool: ("bool",), int: ("int", "float"), float: ("float",)}
_KINDS = {bool: "true or false", int: "a number", float: "a number", str: "text", list: "a list", dict: "an object"}


def edit_of(held: Arguments, changes: Mapping[str, Any]) -> Arguments:
    """The held arguments with ``changes`` laid over them.

    Raises:
        KeelError: for an argument that the call lacks, or a value of another type than the one that it replaces.
    """
    edited = snapshot("", changes)
    if edited.malformed:
        raise KeelError(f"the edit cannot be used: {edited.malformed}")
    if unknown := sorted(edited.arguments.keys() - held.keys()):
        raise KeelError(f"the call has no argument {unknown[0]!r}; edit one of {', '.join(held) or 'none'}")
    typed = typed_like(held, edited.arguments)
    for name, value in typed.items():
        wanted = _KINDS.get(type(held[name]))
        hidden = isinstance(held[name], str) and has_placeholder(held[name])
        if wanted and not hidden and _KINDS.get(type(value)) != wanted:
            raise KeelError(f"the edit cannot be used: write {wanted} for {name!r}, not {repr(value)[:80]}")
    return held | typed


def typed_like(held: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A number that a person typed as text becomes the number that the call would be judged on."""
    typed = dict(changes)
    for name, value in changes.items():
        for scalar in _SCALARS.get(type(held.get(name)), ()):
            typed[name] = coerced(value, scalar) if isinstance(typed[name], str) else typed[name]
    return typed
