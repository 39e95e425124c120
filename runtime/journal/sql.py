"""What the store asks of a database."""

import os
import re
import threading
import weakref
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from functools import cache
from itertools import chain
from typing import Any, ClassVar, Protocol

from turnkeel.actors.digest import digest

PAGE = 512
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class Sql(Protocol):
    def __call__(self, statement: str, parameters: Sequence[Any] = (), /) -> list[Any]:
        """Run a statement with ``?`` placeholders, and return its rows."""


class Connection(ABC):
    """Connects when it is first used, and again after it was closed. Hold ``lock`` to use it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        _CONNECTIONS.add(self)

    @abstractmethod
    def __call__(self, statement: str, parameters: Sequence[Any] = (), /) -> list[Any]: ...

    @abstractmethod
    def close(self) -> None: ...


_CONNECTIONS: "weakref.WeakSet[Connection]" = weakref.WeakSet()
_FORKING: list[Connection] = []
_ONE_FORK = threading.Lock()


def _before_fork() -> None:
    """A child that inherits an open SQLite file believes that it holds its parent's locks, and can corrupt it."""
    _ONE_FORK.acquire()
    for connection in list(_CONNECTIONS):
        connection.lock.acquire()
        _FORKING.append(connection)
        connection.close()


def _after_fork() -> None:
    while _FORKING:
        _FORKING.pop().lock.release()
    _ONE_FORK.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork)


class Database(ABC):
    """Safe to use from several threads, and across a fork. Every failure is a ``StoreError`` with no credentials."""

    row_id: ClassVar[str]
    """Its type for a record's number."""

    def __init__(self, name: str, reader: Connection, writer: Connection) -> None:
        self.name = name
        self._reader = reader
        self._writer = writer

    @abstractmethod
    def read(self, statement: str, parameters: Sequence[Any] = (), /) -> list[Any]:
        """An ``Sql`` for reading, which never waits for a writer. Each statement sees the store at one moment."""

    @abstractmethod
    def writing(self) -> AbstractContextManager[Sql]:
        """A transaction that excludes every other writer, and is durable when the block ends."""

    @abstractmethod
    def tables(self, sql: Sql) -> list[str]:
        """The tables that stand in the way of a new journal."""

    @abstractmethod
    def scrub(self, *, rewrite: bool, patience: float = 30.0) -> None:
        """Remove the copies that are left of what was deleted, waiting ``patience`` seconds for other processes.

        To ``rewrite`` is thorough and gives the space back, and it blocks the writers.
        """

    def close(self) -> None:
        for connection in (self._reader, self._writer):
            with connection.lock:
                connection.close()


def like(text: str) -> str:
    """``text`` as part of a pattern for ``LIKE ? ESCAPE '!'``."""
    return re.sub("[!%_]", r"!\g<0>", text)


def storable(name: str) -> str:
    """``name`` as a key that every store can index: no NUL, no lone surrogate, and not too long."""
    if len(name) <= 400 and not _UNSTORABLE.search(name):
        return name
    return f"{_UNSTORABLE.sub('?', name[:100])}#{digest(name)}"


def _pages(items: Sequence[Any]) -> Iterator[Sequence[Any]]:
    """Their sizes are powers of two, so that there are few statements and each is compiled once."""
    start = 0
    while left := len(items) - start:
        size = min(PAGE, 1 << left.bit_length() - 1)
        yield items[start : start + size]
        start += size


def insert(sql: Sql, table: str, rows: Sequence[Sequence[Any]], suffix: str = "") -> None:
    """Many rows a statement: each statement gives up the GIL, and may wait milliseconds to get it back."""
    for page in _pages(rows):
        sql(_insertion(table, len(page[0]), len(page), suffix), list(chain.from_iterable(page)))


@cache
def _insertion(table: str, columns: int, rows: int, suffix: str) -> str:
    row = f"({','.join('?' * columns)})"
    return f"INSERT INTO {table} VALUES {','.join([row] * rows)} {suffix}"


def select_in(sql: Sql, columns: str, table: str, keys: Sequence[Any]) -> Iterator[Any]:
    """The rows whose first column is among ``keys``."""
    for page in _pages(keys):
        yield from sql(
            f"SELECT {columns} FROM {table} WHERE {columns.partition(',')[0]} IN ({','.join('?' * len(page))})", page
        )
