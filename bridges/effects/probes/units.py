"""From what a probe read to evidence."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias, TypeVar

from turnkeel.actors.bench.frames import MAX_SLOT_LENGTH, ObservationUnitRef
from turnkeel.actors.digest import digest
from turnkeel.runtime.errors import KeelError

T = TypeVar("T")
Declaration: TypeAlias = Callable[[Mapping[str, Any]], T]
"""A function of a call's arguments. It runs once, before the tool."""


class ProbeError(KeelError):
    """A probe could not read the world, so evidence is missing. The message holds no credential and no payload."""


def comparable(value: Any) -> Any:
    """``value`` with each whole float as an int, since neither JSON nor SQL tells 10 from 10.0."""
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, (list, tuple)):
        return [comparable(item) for item in value]
    if isinstance(value, dict):
        return {key: comparable(item) for key, item in value.items()}
    return value


def unit(slot: str, value: Any) -> ObservationUnitRef:
    """Evidence that ``slot`` holds ``value``. The slot is journaled as it stands; of the value, only a digest.

    A slot that is too long or not printable is shortened and escaped, and stays distinct from every other.

    Raises:
        TypeError: unless ``value`` is None, a bool, a number, text, bytes, or a list or dict of these.
    """
    if isinstance(slot, str) and (len(slot) > MAX_SLOT_LENGTH or not slot.isprintable()):
        slot = f"{ascii(slot)[1:-1][: MAX_SLOT_LENGTH - 33]}#{digest(slot)[:32]}"
    return ObservationUnitRef(slot, digest(comparable(value)))


def declared(name: str, declaration: Declaration[T], arguments: Mapping[str, Any]) -> T:
    """Call a user's declaration. Its own error may quote an argument, so only the error's type is passed on."""
    try:
        return declaration(arguments)
    except Exception as error:
        names = ", ".join(arguments) or "none"
        raise ProbeError(f"the `{name}` function raised {type(error).__name__}; the arguments are {names}") from error


def require_function(name: str, declaration: object, example: str) -> None:
    if not callable(declaration):
        raise TypeError(f"`{name}` must be a function of the call's arguments, such as {example}")
