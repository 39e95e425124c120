"""From a file's bytes to its text, whatever the compression, the encoding and the line ends."""

import codecs
import gzip
import io
import json
import zlib
from collections.abc import Callable
from typing import IO, Any

UNDECODABLE = "\0"
"""Stands for bytes that are not text. JSON allows it nowhere, so only the record that holds them is lost."""

_GZIP = b"\x1f\x8b"
_MAX_GZIP_LAYERS = 3
_HOLE = bytes(4)
"""What a log opens with when it was truncated under its writer. It says nothing of the encoding."""
_BLOCK = 1 << 16

codecs.register_error("turnkeel.undecodable", lambda error: (UNDECODABLE, getattr(error, "end", 0)))


class _Counted(io.RawIOBase):
    def __init__(self, stream: IO[bytes], advance: Callable[[int], None]) -> None:
        self._stream = stream
        self._advance = advance

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(len(buffer))
        buffer[: len(data)] = data
        self._advance(len(data))
        return len(data)


class Text:
    """A stream of text with ``\\n`` line ends. If reading fails, the text ends there and ``fault`` says why."""

    def __init__(self, stream: IO[bytes], advance: Callable[[int], None]) -> None:
        self.fault = ""
        self._bytes: io.BufferedReader | gzip.GzipFile = io.BufferedReader(_Counted(stream, advance), _BLOCK)
        self._decoder: io.IncrementalNewlineDecoder | None = None
        self._ended = False

    def _open(self) -> io.IncrementalNewlineDecoder:
        for _ in range(_MAX_GZIP_LAYERS):
            if self._bytes.peek(4)[:2] == _GZIP:
                self._bytes = gzip.GzipFile(fileobj=self._bytes)
        encoding = json.detect_encoding(self._bytes.peek(4)[:4].removeprefix(_HOLE))
        return io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)("turnkeel.undecodable"), True)

    def read(self, size: int) -> str:
        """At least ``size`` characters, or all that is left."""
        pieces: list[str] = []
        try:
            self._decoder = self._decoder or self._open()
            while size > 0 and not self._ended:
                data = self._bytes.read1(_BLOCK)
                self._ended = not data
                pieces.append(self._decoder.decode(data, self._ended))
                size -= len(pieces[-1])
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            self.fault = self.fault or f"the gzip data is cut short or damaged ({error}); copy or compress it again"
            self._ended = True
        except Exception as error:  # Each decompressor that an archive may use has an error class of its own.
            reason = getattr(error, "strerror", None) or error
            self.fault = self.fault or f"reading failed ({reason}); check the file and try again"
            self._ended = True
        return "".join(pieces)
