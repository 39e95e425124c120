"""A bounded map in a state. A snapshot holds it as plain data, so it is a dict and not one of cachetools' caches."""

from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")


def keep(recent: dict[K, V], key: K, value: V, most: int) -> K | None:
    """Put ``key`` in ``recent``. If there are then more than ``most``, the oldest goes, and is returned."""
    recent[key], oldest = value, None
    # A new config may have lowered ``most``.
    while len(recent) > most:
        recent.pop(oldest := next(iter(recent)), None)
    return oldest
