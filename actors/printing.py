"""Text for a person to read. Nothing from a transcript can hide, reorder or restyle what they see."""

import json
import re
from collections.abc import Callable

_BEYOND_PLAIN = re.compile(r"[^\t\n -~]")
_BLANK = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]")
"""The letters and marks that Python calls printable, and that draw nothing."""


def _spelled(text: str, spell: Callable[[str], str]) -> str:
    def shown(found: re.Match[str]) -> str:
        character = found[0]
        return character if character.isprintable() and not _BLANK.match(character) else spell(character)[1:-1]

    return _BEYOND_PLAIN.sub(shown, text)


def printable(text: str) -> str:
    """``text`` with every character that draws nothing of its own spelled out. Spaces, tabs and newlines stay."""
    return _spelled(text, ascii)


def printable_json(text: str) -> str:
    """As ``printable``, for JSON text. It stays JSON, with the same value."""
    return _spelled(text, json.dumps)


def quoted(value: object) -> str:
    """``value`` whole and on one line, so that it cannot pose as anything else."""
    return printable_json(json.dumps(value, ensure_ascii=False))
