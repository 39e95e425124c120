"""Names and values from a transcript, as TOML can hold them."""

import json
import math
import re
from typing import Any

from turnkeel.actors.printing import printable

_DECIMAL = re.compile(r"[0-9]{1,15}(\.[0-9]{1,15})?")
_SURROGATE = re.compile("[\ud800-\udfff]")


def spellable(text: str) -> bool:
    """Whether a config can have ``text`` as a name."""
    return bool(text.strip()) and not _SURROGATE.search(text)


def quoted(text: str) -> str:
    """A TOML string, with all but printable characters escaped so that it is safe on a terminal too."""
    escaped = json.dumps(text, ensure_ascii=False)
    return "".join(
        c if c.isprintable() else f"\\u{ord(c):04x}" if ord(c) < 0x10000 else f"\\U{ord(c):08x}" for c in escaped
    )


def written(label: bool | tuple[str, ...]) -> str:
    return f"[{', '.join(map(quoted, label))}]" if isinstance(label, tuple) else json.dumps(label)


def key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else quoted(name)


def remark(text: str) -> str:
    return printable(text).replace("\n", "\\n")


def amount_in(value: Any) -> float | None:
    if isinstance(value, str):
        return float(value) if _DECIMAL.fullmatch(value) else None
    return float(value) if type(value) in (int, float) and 0 <= value < 1e15 else None


def rounded_up(amount: float) -> int:
    """To one of 1, 2, 5, 10, 20, 50 and so on."""
    power: int = 10 ** math.floor(math.log10(max(amount, 1)))
    return next(step * power for step in (1, 2, 5, 10) if step * power >= amount)
