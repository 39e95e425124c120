"""Text for a person's terminal."""

import os
import sys
from collections.abc import Callable, Mapping

from turnkeel.actors.printing import printable

SHORT_ID = 10
"""How much of an id is shown."""

_TELLING = ("command", "cmd", "file_path", "path", "filePath", "notebook_path", "url", "sql", "query")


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
