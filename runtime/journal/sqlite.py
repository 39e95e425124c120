"""The store in one SQLite file."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from turnkeel.runtime.errors import InputError, StoreDamaged, StoreError
from turnkeel.runtime.journal.sql import Sql

_BUSY_SECONDS = 2.0


class _Connection:
    def __init__(self, uri: str) -> None:
        self.lock = threading.Lock()
        self.raw = sqlite3.connect(uri, _BUSY_SECONDS, isolation_level=None, check_same_thread=False, uri=True)
        # A tampered record need not be UTF-8, and `verify` must still be able to name it.
        self.raw.text_factory = lambda data: data.decode("utf-8", "surrogateescape")

    def __call__(self, statement: str, parameters: Sequence[Any] = (), /) -> list[Any]:
        return self.raw.execute(statement, parameters).fetchall()


class SqliteDatabase:
    def __init__(self, path: str, *, create: bool) -> None:
        self.name = path
        try:
            # SQLite gives the write-ahead log the mode of the main file. That file is opened only to create it:
            # closing any descriptor of it would drop the locks that other connections in this process hold.
            if create and not os.path.lexists(path):
                os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        except FileExistsError:
            pass
        except (FileNotFoundError, NotADirectoryError):
            raise InputError(path, "the store's folder does not exist; create it, or name another path") from None
        except OSError as error:
            raise StoreError(f"{path}: cannot create the store ({error.strerror})") from None
        if not os.path.isfile(path):
            raise InputError(path, "there is no such file; name a store that turnkeel wrote")
        uri = f"{Path(path).absolute().as_uri()}?mode=rw"
        with self._translating():
            self._reader = _Connection(uri)
            self._writer = _Connection(uri)
        self._tuned = False

    @contextmanager
    def reading(self) -> Iterator[Sql]:
        with self._reader.lock, self._translating():
            yield self._reader

    @contextmanager
    def writing(self) -> Iterator[Sql]:
        sql = self._writer
        with sql.lock, self._translating():
            if not self._tuned:
                self._tune(sql)
            sql("BEGIN IMMEDIATE")
            try:
                yield sql
                sql("COMMIT")
            finally:
                if sql.raw.in_transaction:
                    sql("ROLLBACK")

    def has_tables(self, sql: Sql) -> list[str]:
        return [row[0] for row in sql("SELECT name FROM sqlite_master WHERE type = 'table'")]

    def close(self) -> None:
        for connection in (self._reader, self._writer):
            with connection.lock:
                connection.raw.close()

    def _tune(self, sql: Sql) -> None:
        if not self.has_tables(sql):
            deadline = time.monotonic() + _BUSY_SECONDS
            while True:
                try:
                    sql("PRAGMA journal_mode = WAL")
                    break
                except sqlite3.OperationalError:
                    # Two processes that create the store together get "busy" here at once, without the usual wait.
                    if time.monotonic() > deadline:
                        raise
                    time.sleep(0.01)
        sql("PRAGMA synchronous = FULL")
        sql("PRAGMA secure_delete = ON")
        self._tuned = True

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code == sqlite3.SQLITE_NOTADB:
                raise InputError(self.name, "this is not a turnkeel journal; name another store") from None
            kind = StoreDamaged if code == sqlite3.SQLITE_CORRUPT else StoreError
            raise kind(f"{self.name}: {error}") from None
