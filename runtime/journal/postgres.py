"""The store in PostgreSQL, which several processes on several machines can share."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from turnkeel.runtime.errors import InputError, StoreError
from turnkeel.runtime.journal.migration import RETIRED
from turnkeel.runtime.journal.sql import Connection, Database, Sql

_DEFAULTS = {"connect_timeout": "3", "tcp_user_timeout": "10000", "keepalives_idle": "10"}
_TABLES = ("meta", "journal", "sessions", "snapshots")
# Nothing is set beyond its transaction: a pooler gives the next one another connection, and this one to a stranger.
_BEGIN = (
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '2s'; SET LOCAL statement_timeout = '30s';"
    # A replica that freezes inside a transaction must not hold the chain for ever.
    " SET LOCAL idle_in_transaction_session_timeout = '30s'"
)
_BEGIN_WRITING = (
    f"{_BEGIN}; SET LOCAL synchronous_commit = on;"
    " SELECT pg_advisory_xact_lock(hashtext('turnkeel'), hashtext(current_schema()))"
)


class _Connection(Connection):
    def __init__(self, parameters: dict[str, Any]) -> None:
        super().__init__()
        self._parameters = parameters
        self._raw: psycopg.Connection[Any] | None = None

    def __call__(self, statement: str, parameters: Sequence[Any] = (), /) -> list[Any]:
        if self._raw is None:
            self._raw = psycopg.connect(**self._parameters, autocommit=True, prepare_threshold=None)
        statement = statement.replace("?", "%s").replace("COLLATE BINARY", 'COLLATE "C"')
        cursor = self._raw.execute(statement.encode(), parameters or None)
        return cursor.fetchall() if cursor.description else []

    def begin(self, statement: str) -> None:
        """Nothing has been written yet, so a connection that the server has dropped is simply replaced."""
        stale = self._raw
        try:
            self(statement)
        except psycopg.OperationalError:
            if stale is None or not stale.closed:
                raise
            self.close()
            self(statement)

    def close(self) -> None:
        if self._raw is not None:
            self._raw.close()
        self._raw = None


class PostgresDatabase(Database):
    row_id = "BIGINT"
    _reader: _Connection
    _writer: _Connection

    def __init__(self, url: str) -> None:
        try:
            given = conninfo_to_dict(url)
        except psycopg.Error:
            raise InputError("store", "the URL cannot be read; write postgresql://USER@HOST:PORT/DATABASE") from None
        place = f"{given.get('host', '')}/{given.get('dbname', '')}"
        # An unescaped @ or / in a password moves the rest of it into a name that errors would show.
        if "@" in place[1:]:
            raise InputError("store", "the URL is ambiguous; in the password, write @ as %40 and / as %2F")
        # The digests are of UTF-8, whatever encoding the URL asks for on behalf of other programs.
        parameters = _DEFAULTS | given | {"client_encoding": "utf8"}
        super().__init__(f"postgresql://{place}", _Connection(parameters), _Connection(parameters))

    def read(self, statement: str, parameters: Sequence[Any] = (), /) -> list[Any]:
        with self._transaction(self._reader, _BEGIN) as sql:
            return sql(statement, parameters)

    def writing(self) -> AbstractContextManager[Sql]:
        return self._transaction(self._writer, _BEGIN_WRITING)

    def tables(self, sql: Sql) -> list[str]:
        query = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema() AND tablename = ANY(?)"
        return [row[0] for row in sql(query, ([*_TABLES, *RETIRED],))]

    def scrub(self, *, rewrite: bool, patience: float = 30.0) -> None:
        # Never FULL, which would stop every replica. The operator's backups hold the old rows in any case.
        with self._using(self._writer):
            self._writer.begin(f"VACUUM {', '.join(_TABLES)}")

    @contextmanager
    def _transaction(self, sql: _Connection, begin: str) -> Iterator[Sql]:
        with self._using(sql):
            sql.begin(begin)
            yield sql
            sql("COMMIT")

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
