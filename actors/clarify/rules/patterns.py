"""Tool names and globs."""

from fnmatch import fnmatchcase
from functools import lru_cache


@lru_cache(maxsize=8192)
def best_match(patterns: tuple[str, ...], tool: str) -> str | None:
    """The name or glob that fits ``tool`` best: itself, or else the longest. Their order does not matter."""
    if tool in patterns:
        return tool
    return max(sorted(pattern for pattern in patterns if fnmatchcase(tool, pattern)), key=len, default=None)


def covers(patterns: tuple[str, ...] | None, tool: str) -> bool:
    """Whether the ``tools`` of a rule or a limit take in ``tool``. None takes in all."""
    return patterns is None or best_match(patterns, tool) is not None
