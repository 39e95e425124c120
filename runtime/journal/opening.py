"""Opens the store that a path or a URL names."""

import logging
import os
import threading

from turnkeel.runtime.errors import InputError
from turnkeel.runtime.journal.sqlite import SqliteDatabase
from turnkeel.runtime.journal.store import Store

log = logging.getLogger("turnkeel")

SPOOL = ".spool"
"""Ends the name of the folder in which a hook keeps what the store could not take."""


def open_store(location: str | os.PathLike[str], *, create: bool = False, write: bool = False) -> Store:
    """The store at ``location``, which is made if it is missing and ``create`` is set.

    With ``create`` or ``write``, one of an earlier format is migrated. Without, it is read as it is.

    Raises:
        InputError: if it is missing, is not a journal, or has a newer format.
        StoreError: if it cannot be reached just now.
    """
    location = os.fspath(location)
    if location.startswith(("postgresql://", "postgres://")):
        try:
            from turnkeel.runtime.journal.postgres import PostgresDatabase
        except ImportError:
            fix = "in turnkeel's checkout, run: pip install '.[postgres]'"
            raise InputError("store", f"PostgreSQL needs psycopg; {fix}") from None
        store = Store(PostgresDatabase(location))
    elif "://" in location:
        raise InputError("store", f"{location.partition(':')[0]}:// is not supported; name a file or postgresql://")
    else:
        store = Store(SqliteDatabase(location, create=create))
        if not create and os.path.isdir(location + SPOOL):
            log.warning(
                "%s lacks the records that wait in %s; `turnkeel hook stop` stores them", location, location + SPOOL
            )
    try:
        store.prepare(create=create, write=create or write)
    except BaseException:
        store.close()
        raise
    return store


class StoreHandle:
    """Opens the store on first use, and tries again next time if it cannot."""

    def __init__(self, location: str) -> None:
        self._location = location
        self._lock = threading.Lock()
        self._store: Store | None = None

    def forked(self) -> None:
        """The thread that held the lock may not have come along."""
        self._lock = threading.Lock()

    def get(self) -> Store:
        with self._lock:
            if self._store is None:
                self._store = open_store(self._location, create=True)
            return self._store

    def close(self) -> None:
        with self._lock:
            if self._store is not None:
                self._store.close()
            self._store = None
