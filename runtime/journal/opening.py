"""Opens the store that a path or a URL names."""

import os

from turnkeel.runtime.errors import InputError
from turnkeel.runtime.journal.sqlite import SqliteDatabase
from turnkeel.runtime.journal.store import Store


def open_store(location: str | os.PathLike[str], *, create: bool = False) -> Store:
    """The store at ``location``, which is made if it is missing and ``create`` is set.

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
        store, key_type = Store(PostgresDatabase(location)), "BIGINT"
    elif "://" in location:
        raise InputError("store", f"{location.partition(':')[0]}:// is not supported; name a file or postgresql://")
    else:
        store, key_type = Store(SqliteDatabase(location, create=create)), "INTEGER"
    try:
        store.prepare(create=create, key_type=key_type)
    except BaseException:
        store.close()
        raise
    return store
