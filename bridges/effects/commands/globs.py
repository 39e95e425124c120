"""The globs that a call gives."""

import re
from fnmatch import translate

from turnkeel.bridges.effects.commands.budget import STEP, Budget

_WILDCARD = re.compile(r"[*?\[]")
_WIDE_RANGE = re.compile(r"-[^\0-\xff]")


def is_glob(path: str) -> bool:
    return _WILDCARD.search(path) is not None


def fits(name: str, glob: str, budget: Budget) -> bool:
    """``fnmatchcase``, paid for."""
    if not is_glob(glob):
        return name == glob
    if glob not in budget.globs:
        # Each bracket is followed to its end, and a range is compiled character by character.
        budget.spend(4 * STEP + len(glob) * (200 + 2 * glob.count("[")) + 100_000 * len(_WIDE_RANGE.findall(glob)))
        budget.globs[glob] = re.compile(translate(glob))
    budget.spend(20 + len(name) * len(glob) // 16)
    return budget.globs[glob].match(name) is not None
