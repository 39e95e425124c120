"""Text for a person's terminal. Nothing from a transcript can hide, reorder or restyle what they read."""

import json
import os
import re
import sys
from collections.abc import Callable, Mapping

SHORT_ID = 10
"""How much of an id is shown."""

_TELLING = ("command", "cmd", "file_path", "path", "filePath", "notebook_path", "url", "sql", "query")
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


def brief(text: str, most: int = 80) -> str:
    """``text`` on one line, for a detail."""
    line = " ".join(text[: most * 4].split())
    return line if len(line) <= most else f"{line[: most - 1]}…"


def one_line(text: str, most: int) -> str:
    return printable(brief(text, most))


def label(tool: str, arguments: Mapping[str, object], shown: Callable[[str], str]) -> str:
    """The tool, with its command or its path as it is to be ``shown``."""
    text = next((str(arguments[name]) for name in _TELLING if arguments.get(name)), "")
    return one_line(f"{tool} {shown(text)}", 100)


def own_command() -> list[str]:
    """How to run this very turnkeel, which may be on nobody's PATH."""
    script = os.path.join(os.path.dirname(sys.executable), "turnkeel")
    return [script] if os.path.isfile(script) else [sys.executable, "-m", "turnkeel"]
