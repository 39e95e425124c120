"""How much work one call may take, whichever parsers it passes through.

Work is counted and not timed, so a call has the same verdict live, in an audit and on a busy machine. The unit is about
what it takes to look at one character, 50 ns. Whatever can grow faster than the text is paid for before it is done:
Python can stop neither a regular expression nor a thread.
"""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager

UNITS = 11_000_000
STEP = 400
"""For one part of a command, such as a statement, a word or a path."""
MAX_SECONDS = 3.0
"""Of CPU time. It is the last resort, for work that is counted too low."""

_PIECE = re.compile(r"\w+|\S")


def pieces_in(text: str) -> int:
    """About the most tokens that a grammar can find in it."""
    return len(_PIECE.findall(text))


class Unreadable(Exception):
    """The rest of the call cannot be worked out. Its text completes "it ..."."""


class Budget:
    def __init__(self) -> None:
        self.spent, self._most = 0, UNITS
        self.globs: dict[str, re.Pattern[str]] = {}
        """Those that are paid for. A cache that outlived the call would make its cost depend on earlier ones."""
        self._watched_from = time.monotonic() + MAX_SECONDS
        self._deadline = time.thread_time() + MAX_SECONDS

    def allows(self, units: int) -> bool:
        """``spend``, for a callback that must not raise."""
        self.spent += units
        # The thread's clock is the slower to read, and is never ahead of the other.
        if time.monotonic() > self._watched_from and time.thread_time() > self._deadline:
            self.spent += UNITS
        return self.spent <= self._most

    def spend(self, units: int = STEP) -> None:
        if not self.allows(units):
            raise Unreadable("has too many parts to follow")

    def pay_for_path(self, path: str, passes: int = 1) -> None:
        """For going through each folder above ``path``."""
        self.spend(passes * (100 + len(path) + path.count("/") * (50 + len(path) // 32)))

    @contextmanager
    def at_most(self, units: int) -> Iterator[None]:
        outer, self._most = self._most, min(self._most, self.spent + units)
        try:
            yield
        finally:
            self._most = outer
