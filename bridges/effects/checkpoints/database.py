"""The checkpoints' tables, in a folder that only its owner can read, and the lock round them."""

import fcntl
import os
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from turnkeel.runtime.errors import KeelError

FORMAT = 1
LOG_BYTES = 256 * 1024
"""About the most that SQLite's own log takes at rest."""
_TURN_SECONDS = 0.5

_SCHEMA = f"""
BEGIN;
CREATE TABLE generation (number INTEGER NOT NULL);
INSERT INTO generation VALUES (0);
CREATE TABLE copies (content TEXT PRIMARY KEY, base TEXT, stored INTEGER NOT NULL, spent INTEGER NOT NULL, data BLOB);
CREATE TABLE loose (content TEXT PRIMARY KEY, stored INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE roots (path BLOB PRIMARY KEY, at REAL NOT NULL) WITHOUT ROWID;
CREATE TABLE folders (path BLOB PRIMARY KEY, size INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE entries (
    folder BLOB, name BLOB, stamp TEXT NOT NULL, state TEXT NOT NULL, content TEXT, PRIMARY KEY (folder, name)
) WITHOUT ROWID;
CREATE TABLE sheets (path BLOB, area TEXT, data BLOB NOT NULL, PRIMARY KEY (path, area));
CREATE TABLE changes (
    id INTEGER PRIMARY KEY AUTOINCREMENT, area TEXT NOT NULL, path BLOB NOT NULL, name BLOB NOT NULL,
    before TEXT, after TEXT, old TEXT, new TEXT, unsaved INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX unsaved_changes ON changes (old) WHERE unsaved;
CREATE TABLE calls (
    id TEXT PRIMARY KEY, session TEXT NOT NULL, ref TEXT NOT NULL, label TEXT NOT NULL, roots TEXT NOT NULL,
    git_folders TEXT NOT NULL, kinds TEXT NOT NULL, stage TEXT NOT NULL, began REAL NOT NULL, since INTEGER NOT NULL,
    until INTEGER
);
CREATE INDEX calls_by_stage ON calls (stage, until);
CREATE TABLE claims (
    call TEXT, change INTEGER, sure INTEGER NOT NULL, lost INTEGER NOT NULL DEFAULT 0, PRIMARY KEY (call, change)
) WITHOUT ROWID;
CREATE INDEX claims_by_change ON claims (change);
CREATE TABLE named (call TEXT, path BLOB, state TEXT, content TEXT, PRIMARY KEY (call, path)) WITHOUT ROWID;
CREATE TABLE sessions (id TEXT PRIMARY KEY, directory BLOB NOT NULL, at REAL NOT NULL) WITHOUT ROWID;
CREATE TABLE authored (content BLOB, path BLOB, session TEXT, PRIMARY KEY (content, path, session)) WITHOUT ROWID;
CREATE TABLE told (path BLOB, lack TEXT, at REAL NOT NULL, PRIMARY KEY (path, lack)) WITHOUT ROWID;
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class CheckpointFailed(KeelError):
    """The copies cannot be made or read. Its text is the cause."""


def beneath(folder: str) -> tuple[bytes, bytes, bytes]:
    """The values for ``path = ? OR (path >= ? AND path < ?)``, which finds ``folder`` and all that is in it."""
    path = os.fsencode(folder)
    return path, path.rstrip(b"/") + b"/", path.rstrip(b"/") + b"0"


class UndoStore:
    """Use it only inside ``locked``, which is one transaction, and which keeps out other threads and processes."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.epoch = 0
        """Goes up whenever what was read from the tables before can no longer be relied on."""
        self.must_sync = False
        """The transaction holds a new copy, which has to outlast a power cut."""
        self.closing = False
        self._path = os.path.join(folder, "undo.db")
        self._threads = threading.Lock()
        self._connection: sqlite3.Connection | None = None
        self._lock = -1
        self._opened_as: tuple[int, int] | None = None
        self._generation = -1
        self._has_altered = False
        self._turn_ends = 0.0

    def __call__(self, statement: str, *values: Any) -> list[Any]:
        assert self._connection is not None
        return self._connection.execute(statement, values).fetchall()

    def many(self, statement: str, rows: Sequence[Sequence[Any]]) -> None:
        assert self._connection is not None
        self._connection.executemany(statement, rows)

    @property
    def exists(self) -> bool:
        return os.path.exists(self._path)

    @property
    def size(self) -> int:
        """Of the tables on the disk, once they are committed."""
        pages = self("PRAGMA page_count")[0][0] - self("PRAGMA freelist_count")[0][0]
        return int(pages * 4096 + LOG_BYTES)

    def altered(self) -> None:
        """Tell other processes that their memory of the files' states is out of date."""
        if not self._has_altered:
            self._has_altered = True
            self._generation += 1
            self("UPDATE generation SET number = ?", self._generation)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Raises CheckpointFailed for any fault of the disk or the store, after taking back what is not committed."""
        with self._threads:
            try:
                self._enter()
                yield
                self._commit()
            except BaseException as error:
                self._disconnect()
                if isinstance(error, (OSError, sqlite3.Error)):
                    cause = getattr(error, "strerror", None) or error
                    raise CheckpointFailed(f"{self.folder}: {cause}") from error
                raise
            finally:
                if self._lock >= 0:
                    fcntl.flock(self._lock, fcntl.LOCK_UN)

    def commit(self) -> None:
        """Keep what is done so far, and go on."""
        self._commit()
        self("BEGIN IMMEDIATE")

    def give_way(self) -> None:
        """Let others have the lock for a moment, if it has been held for long."""
        if time.monotonic() > self._turn_ends:
            self._commit()
            fcntl.flock(self._lock, fcntl.LOCK_UN)
            self._threads.release()
            time.sleep(0.002)
            self._threads.acquire()
            self._enter()

    def close(self) -> None:
        self.closing = True
        with self._threads:
            self._disconnect()

    def _enter(self) -> None:
        if self.closing:
            raise CheckpointFailed("turnkeel is closing")
        # The folder may have been removed, and a copy in a file that has no name is no copy.
        if self._connection is None or self._opened_as != (os.getpid(), self.exists and os.stat(self._path).st_ino):
            self._connect()
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        self("BEGIN IMMEDIATE")
        if (generation := self("SELECT number FROM generation")[0][0]) != self._generation:
            self._generation, self.epoch = generation, self.epoch + 1
        self._turn_ends = time.monotonic() + _TURN_SECONDS

    def _commit(self) -> None:
        self("COMMIT")
        if self.must_sync:
            self("PRAGMA wal_checkpoint(TRUNCATE)")
        self._has_altered = self.must_sync = False

    def _connect(self) -> None:
        self._disconnect()
        os.makedirs(os.path.dirname(self.folder), 0o700, exist_ok=True)
        os.makedirs(self.folder, 0o700, exist_ok=True)
        self._lock = os.open(self.folder, os.O_RDONLY | os.O_DIRECTORY)
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        if not self.exists:
            os.close(os.open(self._path, os.O_CREAT | os.O_WRONLY, 0o600))
        self._connection = sqlite3.connect(self._path, isolation_level=None, check_same_thread=False)
        self._opened_as = os.getpid(), os.stat(self._path).st_ino
        if not (version := self("PRAGMA user_version")[0][0]):
            self._connection.executescript("PRAGMA page_size = 4096; PRAGMA auto_vacuum = FULL")
        self._connection.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 40;"
            "PRAGMA cache_size = -32000;"
            f"PRAGMA journal_size_limit = {LOG_BYTES * 3 // 4}; {'' if version else _SCHEMA}"
        )
        if version > FORMAT:
            raise CheckpointFailed(f"{self.folder} was written by a later turnkeel; upgrade this one")

    def _disconnect(self) -> None:
        if self._connection is not None:
            with suppress(sqlite3.Error):
                self._connection.close()
        if self._lock >= 0:
            # A forked child may have the descriptor too, so that closing it would not be enough.
            fcntl.flock(self._lock, fcntl.LOCK_UN)
            os.close(self._lock)
        self._connection, self._lock, self._generation = None, -1, -1
        self._has_altered = self.must_sync = False


def holdings(folder: str) -> tuple[int, list[tuple[str, str]]]:
    """The store's bytes, and the id and label of the latest calls that hold lost work. It waits for no lock.

    Raises:
        CheckpointFailed: if it cannot be read.
    """
    path = Path(folder, "undo.db")
    lost = "SELECT id, label FROM calls WHERE id IN (SELECT call FROM claims WHERE lost) ORDER BY began DESC LIMIT 5"
    try:
        if not path.exists():
            return 0, []
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as tables:
            [(loose,)] = tables.execute("SELECT total(stored) FROM loose")
            return path.stat().st_size + int(loose), tables.execute(lost).fetchall()
    except (OSError, sqlite3.Error) as error:
        raise CheckpointFailed(f"{folder}: {error}") from error
