"""Lengths of time and sizes, as people write them in a config."""

import math
import re

from turnkeel.actors.clarify.rules.settings import seconds_in

_SIZE = re.compile(r"\s*(\d{1,15}(?:\.\d{1,15})?)\s*(?:([kmgt])(i?)b?|b)\s*", re.IGNORECASE)


def seconds_kept(keep: str) -> float:
    """Raises ValueError with the fix."""
    try:
        return math.inf if keep.strip().lower() == "forever" else seconds_in(keep)
    except ValueError as error:
        raise ValueError(f'{error}, or "forever"') from None


def bytes_in(size: str) -> int:
    """Raises ValueError with the fix."""
    if found := _SIZE.fullmatch(size):
        power = "kmgt".index(found[2].lower()) + 1 if found[2] else 0
        if count := int(float(found[1]) * (1024 if found[3] else 1000) ** power):
            return count
    raise ValueError(f'{size!r} is no size; write one above zero with its unit, such as "100MB" or "1.5GiB"')
