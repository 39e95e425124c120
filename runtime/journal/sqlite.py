"""The store in one SQLite file."""

import os
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from turnkeel.runtime.errors import InputError, KeelError, StoreDamaged, StoreError
from turnkeel.runtime.journal.sql import Connection, Database, Sql

_BUSY_SECONDS = 2.0


class _Connection(Connection):
    def __init__(self, uri: str, *, writes: bool) -> None:
        super().__init__()
        self._uri = uri
        self._writes = writes
        self._raw: sqlite3.Connection | None = None

    def __call__(self, statement: str, parameters: Sequence[Any] = (), /) -> list[Any]:
        if self._raw is None:
            self._raw = self._connect()
        return self._raw.execute(statement, parameters).fetchall()

    def _connect(self) -> sqlite3.Connection:
        raw = sqlite3.connect(self._uri, _BUSY_SECONDS, isolation_level=None, check_same_thread=False, uri=True)
        # A tampered record need not be UTF-8, and `verify` must still be able to name it.
        raw.text_factory = lambda data: data.decode("utf-8", "surrogateescape")
        if self._writes:
            # A copy made by VACUUM INTO is not in this mode. Two processes that switch together get "busy" at once.
            _persist(lambda: raw.execute("PRAGMA journal_mode = WAL").fetchall(), _BUSY_SECONDS)
            # On macOS, only fullfsync reaches the disk.
            for pragma in ("synchronous = FULL", "fullfsync = ON", "checkpoint_fullfsync = ON", "secure_delete = ON"):
                raw.execute(f"PRAGMA {pragma}")
            # Syncing a log that grows costs more than syncing one that is written over, so it is kept short.
            raw.execute("PRAGMA wal_autocheckpoint = 200")
        return raw

    def roll_back(self) -> None:
        if self._raw is not None:
            with suppress(sqlite3.OperationalError):
                self._raw.rollback()

    def close(self) -> None:
        if self._raw is not None:
            self._raw.close()
        self._raw = None


def _persist(attempt: Callable[[], object], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while True:
        try:
            attempt()
            return
        except sqlite3.OperationalError as error:
            if "locked" not in str(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


class SqliteDatabase(Database):
    row_id = "INTEGER"
    _writer: _Connection

    def __init__(self, path: str, *, create: bool) -> None:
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
        file = Path(path).resolve()
        uri = f"{file.as_uri()}?mode=rw"
        # Even a reader makes files beside the store. Where it may not, and nobody is writing, it does without.
        writable = os.access(file, os.W_OK) and os.access(file.parent, os.W_OK)
        frozen = not (create or writable or os.path.exists(f"{file}-wal"))
        reader = _Connection(f"{file.as_uri()}?immutable=1" if frozen else uri, writes=False)
        super().__init__(path, reader, _Connection(uri, writes=True))

    def read(self, statement: str, parameters: Sequence[Any] = (), /) -> list[Any]:
        with self._reader.lock:
            try:
                return self._reader(statement, parameters)
            except sqlite3.Error as error:
                raise self._translated(error) from None

    @contextmanager
    def writing(self) -> Iterator[Sql]:
        sql = self._writer
        with sql.lock:
            try:
                sql("BEGIN IMMEDIATE")
                yield sql
                sql("COMMIT")
            except BaseException as error:
                sql.roll_back()
                if isinstance(error, sqlite3.Error):
                    raise self._translated(error) from None
                raise

    def tables(self, sql: Sql) -> list[str]:
        return [row[0] for row in sql("SELECT name FROM sqlite_master WHERE type = 'table'")]

    def scrub(self, *, rewrite: bool, patience: float = 30.0) -> None:
        def empty_the_log() -> None:
            if self._writer("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]:
                raise sqlite3.OperationalError("its write-ahead log is locked and still holds erased text; prune again")

        with self._writer.lock:
            try:
                if rewrite:
                    _persist(lambda: self._writer("VACUUM"), patience)
                _persist(empty_the_log, patience)
            except sqlite3.Error as error:
                raise self._translated(error) from None

    def _translated(self, error: sqlite3.Error) -> KeelError:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code == sqlite3.SQLITE_NOTADB:
            return InputError(self.name, "this is not a turnkeel journal; name another store")
        return (StoreDamaged if code == sqlite3.SQLITE_CORRUPT else StoreError)(f"{self.name}: {error}")
