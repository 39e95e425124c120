"""Output that fails with a clear error, and never at the cost of a file that was already there."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from turnkeel.runtime.errors import InputError


def unwritable(where: object, error: OSError) -> InputError:
    return InputError(str(where), f"cannot write there ({error.strerror}); name a file in a folder that you can write")


def same_file(first: str, second: str) -> bool:
    """Whether two names lead to one file, which need not exist yet. ``second`` may be "-", for standard input."""
    try:
        return os.path.samestat(os.stat(first), os.fstat(0) if second == "-" else os.stat(second))
    except OSError:
        return os.path.realpath(first) == os.path.realpath(second)


def store_files(store: str | None) -> list[str]:
    """A SQLite store in use is three files."""
    return [] if store is None else [store, f"{store}-wal", f"{store}-shm"]


def refuse_overlap(option: str, target: str, others: Iterable[str | None]) -> None:
    """Raise an InputError if writing to ``target`` would change one of ``others``."""
    if target in ("", "-"):
        raise InputError(option, "name a file to write")
    if any(other and same_file(target, other) for other in others):
        raise InputError(target, f"this command already uses that file; give {option} another path")


@contextmanager
def replacing(target: str) -> Iterator[TextIO]:
    """A private file that takes the place of ``target`` once it is whole. A pipe or a device is written directly."""
    import tempfile

    try:
        if os.path.exists(target) and not os.path.isfile(target):
            with open(target, "w", encoding="utf-8") as stream:
                yield stream
            return
        path = Path(os.path.realpath(target))
        if path.exists():
            # A rename would go through even where the owner has made the file read-only.
            path.open("a").close()
        descriptor, draft = tempfile.mkstemp(prefix=".turnkeel-", suffix=".tmp", dir=path.parent)
        try:
            with open(descriptor, "w", encoding="utf-8", newline="\n") as stream:
                yield stream
            os.replace(draft, path)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(draft)
    except OSError as error:
        raise unwritable(target, error) from None


class Stdout:
    """Standard output, whose reader may leave early, as ``head`` does."""

    def __init__(self) -> None:
        self.gone = sys.stdout is None

    def write(self, text: str) -> None:
        if self.gone:
            return
        try:
            encoding = sys.stdout.encoding or "utf-8"
            sys.stdout.write(text.encode(encoding, "backslashreplace").decode(encoding))
            sys.stdout.flush()
        except OSError as error:
            # Python flushes again on exit, and would report the same failure.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            self.gone = True
            if not isinstance(error, BrokenPipeError):
                raise unwritable("standard output", error) from None
