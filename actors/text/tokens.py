"""The tokeniser. It cuts a text at one of three grains, all in lower case:

    words_of("Pay ACC-44, it's due")                pay acc 44 it s due
    words_of("Pay ACC-44, it's due", whole=True)    pay acc-44 it s due
    pieces_of("Pay ACC-44, it's due")               pay acc-44 , it's due

Every byte of every result passes through ``words_of``, so it works on bytes, where the loops are in C.
"""

import re

from turnkeel.actors.digest import PLACEHOLDER

_SHORT = 64
"""Below this many characters, a text is often plain words."""
_JOINTS = b"@._-"
_APART = bytes(byte if byte > 127 else ord(chr(byte).lower()) if chr(byte).isalnum() else 32 for byte in range(256))
_JOINED = bytes(byte if byte in _JOINTS else _APART[byte] for byte in range(256))
_KINDS = bytes(46 if byte in _JOINTS else 48 if 48 <= byte < 58 else 32 if byte == 32 else 97 for byte in range(256))
"""Makes each joint a stop, each digit a 0 and each letter an a."""
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u2060\ufeff]")
_WIDE_MARKS = re.compile(r"[^\w\x00-\x7f]")
_WIDE = re.compile(r"[^\x00-\x7f]+")
_LOOSE_ENDS = re.compile(rb" [._@-]+")
_RUNS = re.compile(r"[^\W\d_]+|\d+").findall
_PIECES = re.compile(
    r"(?:[#@$€£+]|[~.]*/)?[\w\u0900-\u09ff]+(?:(?:[-./@:']|(?<=\d),(?=\d))\w+)*/?|(?<= )'s\b|\.\.+|[^\s\ufe0f]|\n"
).findall
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b(?:Mr|Ms|Dr|St)\.)(?<!\bMrs\.)(?<!\.[a-z]\.)\s+|\n\s*")


def words_of(text: str, *, whole: bool = False) -> list[str]:
    """The runs of letters and the runs of digits. With ``whole``, an address, a file name or a code is one word."""
    if len(text) < _SHORT:
        if (bare := text.replace(" ", "")).isalpha() or (whole and bare.isalnum()):
            return text.lower().split()
        if not whole and text.isascii():
            return _RUNS(text.lower())
    if whole and "<secret " in text:
        text = PLACEHOLDER.sub(lambda found: f" {found[0][1:-1].replace(' ', '-')} ", text)
    if not text.isascii():
        text = _WIDE.sub(_narrowed, text).lower()
        if not whole:
            return _RUNS(text)
    if whole:
        data = b" %b " % text.encode().translate(_JOINED)
        if "." in text:
            data = data.replace(b"..", b"  ").replace(b". ", b" ").replace(b" www.", b" ")
        return (_LOOSE_ENDS.sub(b" ", data) if b" ." in data.translate(_KINDS) else data).decode().split()
    data = text.encode().translate(_APART)
    for turn in (b"a0", b"0a"):
        kinds, parts, done = data.translate(_KINDS), [], 0
        while at := kinds.find(turn, done) + 1:
            parts.append(data[done:at])
            done = at
        if parts:
            data = b" ".join([*parts, data[done:]])
    return data.decode().split()


def _narrowed(run: re.Match[str]) -> str:
    return _WIDE_MARKS.sub(" ", visible(run[0]))


def visible(text: str) -> str:
    """``text`` without the characters that have no width."""
    return _INVISIBLE.sub("", text)


def flattened(text: str) -> bytes:
    """The ASCII words in their places, with a space for every other character."""
    return text.encode("ascii", "replace").translate(_APART)


def pieces_of(text: str, *, keep_case: bool = False) -> list[str]:
    """The whole words and the marks between them, for a grammar. A word keeps its apostrophe, slashes and sign."""
    return _PIECES(text if keep_case else text.lower().replace("’", "'"))


def sentences(text: str) -> list[str]:
    """The sentences and lines of ``text``, each with its closing mark."""
    return [sentence for sentence in _SENTENCE_END.split(text.strip()) if sentence]
