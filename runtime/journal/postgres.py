"""The store in PostgreSQL, which several processes on several machines can share."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from turnkeel.runtime.errors import InputError, StoreError
from turnkeel.runtime.journal.sql import Sql

_DEFAULTS = {"connect_timeout": "3", "tcp_user_timeout": "10000", "keepalives_idle": "10"}
_TABLES = "'meta', 'journal', 'sessions', 'requests', 'beliefs', 'backstops'"
_SESSION = (
    "SET lock_timeout = '2s'; SET statement_timeout = '30s'; SET synchronous_commit = on;"
    # A replica that freezes inside a transaction must not hold the chain for ever.
    " SET idle_in_transaction_session_timeout = '30s'; SET default_transaction_isolation = 'read committed'"
)


class _Connection:
    """Connects when needed, so that it outlives a restart of the server."""

    def __init__(self, parameters: dict[str, Any]) -> None:
        self.lock = threading.Lock()
        self._parameters = parameters
        self._raw: psycopg.Connection[Any] | None = None
        self._in_transaction = False

    def __call__(self, statement: str, parameters: Sequence[Any] = (), /) -> list[Any]:
        if self._raw is not None:
            try:
                return self._execute(self._raw, statement, parameters)
            except psycopg.OperationalError:
                # Outside a transaction nothing has been written, so it is safe to try again on a new connection.
                if self._in_transaction or not self._raw.closed:
                    raise
        self._raw = psycopg.connect(**self._parameters, autocommit=True, prepare_threshold=None, client_encoding="utf8")
        self._raw.execute(_SESSION)
        return self._execute(self._raw, statement, parameters)

    def _execute(self, raw: psycopg.Connection[Any], statement: str, parameters: Sequence[Any]) -> list[Any]:
        cursor = raw.execute(statement.replace("?", "%s").encode(), parameters or None)
        if statement in ("BEGIN", "COMMIT"):
            self._in_transaction = statement == "BEGIN"
        return cursor.fetchall() if cursor.description else []

    def close(self) -> None:
        if self._raw is not None:
            self._raw.close()
        self._raw, self._in_transaction = None, False


class PostgresDatabase:
    def __init__(self, url: str) -> None:
        try:
            parameters = conninfo_to_dict(url)
        except psycopg.Error:
            raise InputError("store", "the URL cannot be read; write postgresql://USER@HOST:PORT/DATABASE") from None
        # An unescaped @ or / in a password moves the rest of it into a name that errors would show.
        if "@" in f"{parameters.get('host', '')}/{parameters.get('dbname', '')}"[1:]:
            raise InputError("store", "the URL is ambiguous; in the password, write @ as %40 and / as %2F")
        self.name = f"postgresql://{parameters.get('host', '')}/{parameters.get('dbname', '')}"
        self._reader = _Connection(_DEFAULTS | parameters)
        self._writer = _Connection(_DEFAULTS | parameters)

    @contextmanager
    def reading(self) -> Iterator[Sql]:
        with self._using(self._reader):
            yield self._reader

    @contextmanager
    def writing(self) -> Iterator[Sql]:
        sql = self._writer
        with self._using(sql):
            sql("BEGIN")
            sql("SELECT pg_advisory_xact_lock(hashtext('turnkeel'), hashtext(current_schema()))")
            yield sql
            sql("COMMIT")

    def has_tables(self, sql: Sql) -> list[str]:
        query = f"SELECT tablename FROM pg_tables WHERE schemaname = current_schema() AND tablename IN ({_TABLES})"
        return [row[0] for row in sql(query)]

    def close(self) -> None:
        for connection in (self._reader, self._writer):
            with connection.lock:
                connection.close()

    @contextmanager
    def _using(self, connection: _Connection) -> Iterator[None]:
        """Any failure drops the connection, which also rolls its transaction back."""
        with connection.lock:
            try:
                yield
            except BaseException as error:
                connection.close()
                if isinstance(error, psycopg.Error):
                    raise StoreError(f"{self.name}: {' '.join(str(error).split())}") from None
                raise
