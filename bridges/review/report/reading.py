"""Reading transcripts for a command: problems go to standard error, and so does a progress bar on a terminal."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from turnkeel.actors.printing import printable
from turnkeel.bridges.formats.readers import read_conversations
from turnkeel.bridges.review.report.summary import counted
from turnkeel.runtime.errors import InputError
from turnkeel.runtime.turn.conversation import Conversation

if TYPE_CHECKING:
    from rich.progress import Progress

_SECONDS_BEFORE_BAR = 0.3
_SECONDS_BETWEEN_DRAWS = 0.1


class ReportInput:
    def __init__(self, paths: Sequence[str], *, bar: bool) -> None:
        self._paths = paths
        self._wanted = bar and sys.stderr.isatty()
        self._due = time.monotonic() + _SECONDS_BEFORE_BAR
        self._bar: Progress | None = None
        self._done = 0
        self._total: int | None = None

    def conversations(self) -> Iterator[Conversation | InputError]:
        read = 0
        for conversation in read_conversations(self._paths, self._note):
            read += isinstance(conversation, Conversation)
            yield conversation
            if self._wanted and time.monotonic() >= self._due:
                self._draw(read)

    def complain(self, error: InputError) -> None:
        # While the bar is up, sys.stderr is its stand-in, which prints above it.
        print(f"error: {printable(str(error))}", file=sys.stderr, flush=True)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.stop()

    def _note(self, done: int, total: int | None) -> None:
        self._done, self._total = done, total

    def _draw(self, read: int) -> None:
        if self._bar is None:
            self._bar = _start_bar()
        label = counted(read, "conversation")
        self._bar.update(self._bar.task_ids[0], completed=self._done, total=self._total, description=label)
        self._bar.refresh()
        self._due = time.monotonic() + _SECONDS_BETWEEN_DRAWS


def _start_bar() -> "Progress":
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True, markup=False, emoji=False, highlight=False)
    bar = Progress(console=console, auto_refresh=False, transient=True, redirect_stdout=False)
    bar.add_task("", total=None)
    bar.start()
    return bar


@contextmanager
def reading(paths: Sequence[str], *, bar: bool = True) -> Iterator[ReportInput]:
    source = ReportInput(paths, bar=bar)
    try:
        yield source
    finally:
        source.close()
