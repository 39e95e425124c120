"""Reads JSON Lines of ``{"session", "versor"}``, a line at a time, so that a host can wait for each answer."""

import io
import json
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from typing import IO, cast

from attrs import frozen

from turnkeel.bridges.formats.readers.files.text import UNDECODABLE, Text
from turnkeel.runtime.errors import InputError
from turnkeel.runtime.turn.conversation import unique_keys

MAX_LINE = 1 << 20
_SHAPE = 'write one object a line, as in {"session": "chat-1", "versor": [1, 0, ...]}'


@frozen
class VersorLine:
    where: str
    session: str
    versor: object
    """As it was written. Whether it is a versor is for the gate to say."""
    violations: tuple[str, ...]


class _Eager:
    """A stream whose ``read`` returns what has arrived, and does not wait for more."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.read = cast(io.BufferedIOBase, stream).read1


def _integer(digits: str) -> int | float:
    """Python refuses to convert very many digits to an int, but they are still a number."""
    return int(digits) if len(digits) < 400 else float(digits)


_decode = json.JSONDecoder(object_pairs_hook=unique_keys, parse_int=_integer).decode


def _lines(text: Text) -> Iterator[str]:
    """An overlong line is cut just past the limit."""
    rest = ""
    while piece := text.read(1):
        *whole, rest = (rest + piece).split("\n")
        yield from whole
        rest = rest[: MAX_LINE + 1]
    yield rest


def _parse(line: str, where: str) -> VersorLine | InputError:
    if len(line) > MAX_LINE:
        return InputError(where, f"the line is over {MAX_LINE:,} characters; {_SHAPE}")
    if UNDECODABLE in line:
        return InputError(where, "the line is not UTF-8 or UTF-16 text; save the file as UTF-8")
    try:
        data = _decode(line.lstrip("\ufeff"))
    except (ValueError, RecursionError) as error:
        return InputError(where, f"the line is not valid JSON ({getattr(error, 'msg', error)}); {_SHAPE}")
    if not isinstance(data, dict):
        return InputError(where, f"the line is not a JSON object; {_SHAPE}")
    for key in ("session", "versor"):
        if key not in data:
            return InputError(where, f'the line has no "{key}"; {_SHAPE}')
    if type(data["session"]) not in (str, int):
        return InputError(where, '"session" is neither a string nor a whole number; put the id in quotes')
    violations = [] if data.get("violations") is None else data["violations"]
    if not isinstance(violations, list) or not all(isinstance(item, str) for item in violations):
        return InputError(where, '"violations" is not a list of strings; write it as ["an_id"], or leave it out')
    return VersorLine(where, str(data["session"]), data["versor"], tuple(violations))


def read_versor_lines(path: str) -> Iterator[VersorLine | InputError]:
    """The lines of a file, or of standard input for ``-``. A problem is yielded, and the rest is still read."""
    shown = "<stdin>" if path == "-" else path
    try:
        opened = nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb")  # noqa: SIM115
    except OSError as error:
        yield InputError(shown, f"it cannot be opened ({error.strerror}); check the path and its permissions")
        return
    with opened as stream:
        text = Text(cast(IO[bytes], _Eager(stream)), lambda _: None)
        for number, line in enumerate(_lines(text), 1):
            if line.strip() or len(line) > MAX_LINE:
                yield _parse(line, f"{shown}:{number}")
        if text.fault:
            yield InputError(shown, text.fault)
