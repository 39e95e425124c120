"""Text as lower-case tokens. Addresses, hosts, file names, codes and hidden secrets stay in one piece."""

import re

from turnkeel.actors.digest import PLACEHOLDER

_KEPT = b"@._-"
_SHORT = 64
"""Below this many characters, a text is often plain words."""
_TABLE = bytes(
    byte if byte > 127 or byte in _KEPT else ord(chr(byte).lower()) if chr(byte).isalnum() else 32
    for byte in range(256)
)
_AS_STOPS = bytes.maketrans(_KEPT, b"." * len(_KEPT))
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u2060\ufeff]")
_WIDE_MARKS = re.compile(r"[^\w\x00-\x7f]")
_WIDE = re.compile(r"[^\x00-\x7f]+")
_LOOSE_ENDS = re.compile(rb" [._@-]+")
_IDENTIFIER = re.compile(r".+@.+\.|.*\w\.[a-z]{2}|(?=.*[a-z])(?=.*\d.*\d).{6}|\d{6}").match
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d").match


def tokens(text: str) -> list[str]:
    """The tokens of ``text``, in order. Every byte of every result passes through here, so it stays in C."""
    if "<secret " in text:
        text = PLACEHOLDER.sub(lambda found: f" {found[0][1:-1].replace(' ', '-')} ", text)
    if not text.isascii():
        text = _WIDE.sub(_narrowed, text).lower()
    elif len(text) < _SHORT and text.replace(" ", "").isalnum():
        return text.lower().split()
    data = b" %b " % text.encode().translate(_TABLE)
    if "." in text:
        data = data.replace(b"..", b"  ").replace(b". ", b" ").replace(b" www.", b" ")
    if b" ." in data.translate(_AS_STOPS):
        data = _LOOSE_ENDS.sub(b" ", data)
    return data.decode().split()


def _narrowed(run: re.Match[str]) -> str:
    return _WIDE_MARKS.sub(" ", _INVISIBLE.sub("", run[0]))


def is_identifier(token: str) -> bool:
    """An address, a host, a file name or a long code: something that nobody arrives at by chance."""
    return not token.isalpha() and _IDENTIFIER(token, 0, 256) is not None and _MOMENT(token) is None
