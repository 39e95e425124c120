"""What keeps a state bounded. A snapshot holds it as plain data, so none of it is one of cachetools' caches."""

import struct
from hashlib import blake2s
from typing import TypeVar

from attrs import Factory, define

K = TypeVar("K")
V = TypeVar("V")

_PLACES = struct.Struct("<8I").unpack


def keep(recent: dict[K, V], key: K, value: V, most: int) -> K | None:
    """Put ``key`` in ``recent``. If there are then more than ``most``, the oldest goes, and is returned."""
    recent[key], oldest = value, None
    # A new config may have lowered ``most``.
    while len(recent) > most:
        recent.pop(oldest := next(iter(recent)), None)
    return oldest


@define
class BloomFilter:
    """A set that never forgets and never grows. With 100,000 texts in it, it also claims 1 other in a million."""

    size: int = 2**19
    bits: bytearray = Factory(bytearray)
    """Empty until something is added."""

    def __contains__(self, text: str) -> bool:
        if not (bits := self.bits):
            return False
        for bit in _places(text):  # noqa: SIM110
            if not bits[(bit >> 3) % self.size] >> (bit & 7) & 1:
                return False
        return True

    def add(self, text: str) -> None:
        bits = self.bits = self.bits or bytearray(self.size)
        for bit in _places(text):
            bits[(bit >> 3) % self.size] |= 1 << (bit & 7)


def _places(text: str) -> tuple[int, ...]:
    return _PLACES(blake2s(text.encode("utf-8", "surrogatepass")).digest())
