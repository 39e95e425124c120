"""Undoing ``Content-Encoding``, a piece at a time and with a bound on what comes out."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any

import brotli  # type: ignore[import-untyped]

from turnkeel.bridges.formats.providers.events import UnreadableBody
from turnkeel.bridges.zstd import ZstdDecompressor, ZstdError

_SLICE = 256
"""zlib and Zstandard are fed this much at a time, from which they can make a few megabytes at most."""


class TooLarge(UnreadableBody):
    pass


def _members(begin: Callable[[bytes], Any]) -> Callable[[bytes], Iterator[bytes]]:
    """For the formats in which another compressed member may follow the first."""
    state: Any = None

    def expand(data: bytes) -> Iterator[bytes]:
        nonlocal state
        for start in range(0, len(data), _SLICE):
            piece = data[start : start + _SLICE]
            while piece:
                if state is None or state.eof:
                    state = begin(piece)
                yield state.decompress(piece)
                piece = state.unused_data if state.eof else b""

    return expand


def _brotli() -> Callable[[bytes], Iterator[bytes]]:
    state = brotli.Decompressor()

    def expand(data: bytes) -> Iterator[bytes]:
        while output := state.process(data, output_buffer_limit=1 << 20):
            yield output
            data = b""

    return expand


def _expander(coding: str) -> Callable[[bytes], Iterator[bytes]]:
    if coding in ("gzip", "x-gzip"):
        return _members(lambda _: zlib.decompressobj(31))
    if coding == "deflate":
        # Some servers leave out the zlib header that the standard asks for.
        return _members(lambda piece: zlib.decompressobj(15 if piece[0] & 0x0F == 8 else -15))
    if coding == "zstd":
        return _members(lambda _: ZstdDecompressor())
    if coding == "br":
        return _brotli()
    raise UnreadableBody("its content encoding is none of gzip, deflate, br and zstd")


class Decoder:
    """Every method raises ``UnreadableBody``."""

    def __init__(self, content_encoding: str, limit: int) -> None:
        codings = [coding for coding in content_encoding.lower().replace(",", " ").split() if coding != "identity"]
        self._stages = [_expander(coding) for coding in reversed(codings)]
        self._limit = limit
        self._size = 0

    def pieces(self, data: bytes) -> Iterator[bytes]:
        """What ``data`` expands to, a little at a time and with no limit on the whole."""
        pieces: Iterable[bytes] = [data]
        for expand in self._stages:
            pieces = chain.from_iterable(map(expand, pieces))
        try:
            yield from pieces
        except (zlib.error, brotli.error, ZstdError):
            raise UnreadableBody("it is not compressed in the way that its Content-Encoding says") from None

    def feed(self, data: bytes) -> bytes:
        """Raises: TooLarge: once more than the limit has come out."""
        kept = []
        for piece in self.pieces(data):
            self._size += len(piece)
            if self._size > self._limit:
                raise TooLarge(f"it is over the limit of {self._limit} bytes")
            kept.append(piece)
        return b"".join(kept)
