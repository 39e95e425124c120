"""What the store asks of a database."""

import re
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from turnkeel.actors.digest import digest

PAGE = 500
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class Sql(Protocol):
    def __call__(self, statement: str, parameters: Sequence[Any] = (), /) -> list[Any]:
        """Run a statement with ``?`` placeholders, and return its rows."""


class Database(Protocol):
    """Safe to use from several threads. Every failure is a ``StoreError`` that holds no credentials."""

    name: str

    def reading(self) -> AbstractContextManager[Sql]:
        """Reads, which never wait for a writer."""

    def writing(self) -> AbstractContextManager[Sql]:
        """A transaction that excludes every other writer, and is durable when the block ends."""

    def has_tables(self, sql: Sql) -> list[str]: ...

    def close(self) -> None: ...


def storable(name: str) -> str:
    """``name`` as a key that every store can index: no NUL, no lone surrogate, and not too long."""
    if len(name) <= 400 and not _UNSTORABLE.search(name):
        return name
    return f"{_UNSTORABLE.sub('?', name[:100])}#{digest(name)}"


def insert(sql: Sql, table: str, rows: Sequence[Sequence[Any]], suffix: str = "") -> None:
    """Many rows a statement: each statement gives up the GIL, and may wait milliseconds to get it back."""
    for start in range(0, len(rows), PAGE):
        page = rows[start : start + PAGE]
        marks = ",".join([f"({','.join('?' * len(page[0]))})"] * len(page))
        sql(f"INSERT INTO {table} VALUES {marks} {suffix}", [value for row in page for value in row])
