"""What a text says once its common encodings are undone."""

import base64
import binascii
import codecs
import html
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from urllib.parse import unquote

from turnkeel.actors.text.tokens import visible

_DEPTH = 3
"""Of encodings within one another."""
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|[nrt])")
_WRAPPED = re.compile(r"(?<=[\w+/]{60})\r?\n")
_LEGIBLE = re.compile(r"[^\x00-\x08\x0e-\x1f\x7f\ufffd]{6,}").findall
_URL_SAFE = str.maketrans("-_", "+/")
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")


def _kind(byte: int) -> str:
    """What a byte is: part of a possible escape, a capital, another letter or a digit, or none of these."""
    character = chr(byte)
    if byte > 127 or character in "%&\\":
        return "%"
    if character.isupper():
        return "A"
    return "a" if character.isalnum() else " "


_KINDS = "".join(map(_kind, range(256))).encode()


def _base64(run: str) -> bytes:
    return binascii.a2b_base64(run[: len(run) - (len(run) % 4 == 1)].translate(_URL_SAFE) + "==")


def _hexadecimal(run: str) -> bytes:
    return bytes.fromhex(run[: len(run) & -2])


def _base32(run: str) -> bytes:
    return base64.b32decode(run + "A" * (-len(run) % 8), casefold=True)


_ALPHABETS: tuple[tuple[Callable[[str], list[str]], int, Callable[[str], bytes]], ...] = (
    (re.compile(r"(?<![\w+/-])(?=[\w+/-]{20}|[\w+/-]{1,19}[A-Z])[\w+/-]{8,}", re.ASCII).findall, 4, _base64),
    (re.compile(r"[0-9a-fA-F]{12,}").findall, 2, _hexadecimal),
    (re.compile(r"[A-Z2-7]{12,}|(?<![a-z2-7])(?=[a-z]{0,19}[2-7]|[a-z]{20})[a-z2-7]{12,}").findall, 1, _base32),
)
"""How to find a run of each, at how many of its first characters the encoded part may begin, and how to read it."""


def decodings(text: str) -> list[str]:
    """``text`` first, then what it says with escapes undone, and what its runs of base64, base32 or hex say."""
    found = [text]
    _add_readings(text, found, _DEPTH)
    return found


def _add_readings(text: str, found: list[str], depth: int) -> None:
    """Most texts have no escape, no capital within a word and no long word, and so need no second look."""
    if not depth:
        return
    kinds = text.encode(errors="replace").translate(_KINDS)
    if b"%" in kinds or b"aA" in kinds or b"AA" in kinds or b"aaaaaaaaaaaa" in kinds:
        for reading in _decoded(text):
            if reading and reading not in found:
                found.append(reading)
                _add_readings(reading, found, depth - 1)


def _decoded(text: str) -> Iterator[str]:
    plain = _ESCAPE.sub(lambda found: chr(int(found[1] or found[2] or "20", 16)), html.unescape(unquote(text)))
    yield plain if plain.isascii() else unicodedata.normalize("NFKC", visible(plain))
    text, said = _WRAPPED.sub("", text) if "\n" in text else text, []
    for runs, starts, read in _ALPHABETS:
        for run in runs(text):
            for start in range(starts):
                with suppress(ValueError):
                    said += _LEGIBLE(read(run[start:]).decode(errors="replace"))
    yield "\n".join(said)


def disguises(text: str) -> list[str]:
    """Its ``decodings``, and the text backwards and in ROT13."""
    return [*decodings(text), text[::-1], codecs.encode(text, "rot13")]


def squeezed(text: str) -> str:
    """Its letters and digits alone, in lower case, so that no way of spacing or grouping a value hides it."""
    return _NOT_ALPHANUMERIC.sub("", text.lower())
