"""The globs that a call gives."""

import re
from fnmatch import translate

from turnkeel.bridges.effects.commands.budget import STEP, Budget

_WILDCARD = re.compile(r"[*?\[]")
_CLASSED = re.compile(r"\[[^\[\]]{0,60}(?:\[[:=.][^\[\]]{1,12}[:=.]\][^\[\]]{0,60}){1,8}\]")
_WIDE_RANGE = re.compile(r"-[^\0-\xff]")


def is_glob(path: str) -> bool:
    return _WILDCARD.search(path) is not None


def _as_fnmatch(glob: str) -> str:
    """Bash has a second way to negate a bracket. One with a named class, as ``[[:digit:]]``, is taken for any sign."""
    return _CLASSED.sub("?", glob).replace("[^", "[!")


def fits(name: str, glob: str, budget: Budget) -> bool:
    """``fnmatchcase``, paid for."""
    if not is_glob(glob):
        return name == glob
    if glob not in budget.globs:
        # Each bracket is followed to its end, and a range is compiled character by character.
        budget.spend(4 * STEP + len(glob) * (200 + 2 * glob.count("[")) + 100_000 * len(_WIDE_RANGE.findall(glob)))
        budget.globs[glob] = re.compile(translate(_as_fnmatch(glob)))
    budget.spend(20 + len(name) * len(glob) // 16)
    return budget.globs[glob].match(name) is not None
