"""A probe for the rows of a SQLite query."""

import os
import sqlite3
import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, TypeAlias

from turnkeel.actors.bench.frames import ObservationUnitRef
from turnkeel.actors.digest import digest
from turnkeel.bridges.effects.probes.units import Declaration, ProbeError, comparable, declared, require_function, unit

Rows: TypeAlias = Declaration[Iterable[Sequence[Any]]]
MAX_ROWS = 100_000


class SqliteQuery:
    """The effect of a tool on what ``sql`` selects from ``database``, which is only ever opened to read.

    Either the query ``returns`` exactly the given rows afterwards, or it returns what it did before, less the rows that
    the call ``removes`` and with those that it ``adds``. Order does not count; the number of copies does. A ``:name``
    in ``sql`` is bound to the call's argument of that name.

    The probe has its own connection, so it sees only what was committed. It fails on more than 100,000 rows.
    """

    def __init__(
        self,
        database: str | os.PathLike[str],
        sql: str,
        *,
        returns: Rows | None = None,
        adds: Rows | None = None,
        removes: Rows | None = None,
        timeout: float = 5.0,
    ) -> None:
        given = {"returns": returns, "adds": adds, "removes": removes}
        self._declarations = {name: rows for name, rows in given.items() if rows is not None}
        for name, rows in self._declarations.items():
            require_function(name, rows, 'lambda a: [(a["id"], "paid")]')
        if returns is not None and len(self._declarations) > 1:
            raise TypeError("give either `returns`, or `adds` and `removes`")
        if not timeout > 0:
            raise ValueError("`timeout` must be a positive number of seconds")
        self._database = Path(database).absolute()
        self._sql = sql
        self._timeout = timeout

    def expect(self, arguments: Mapping[str, Any], /) -> list[ObservationUnitRef]:
        if "returns" in self._declarations:
            return self._units(self._declared("returns", arguments))
        kept = self._select(arguments) - self._declared("removes", arguments)
        return self._units(kept + self._declared("adds", arguments))

    def observe(self, arguments: Mapping[str, Any], /) -> list[ObservationUnitRef]:
        return self._units(self._select(arguments))

    def _declared(self, name: str, arguments: Mapping[str, Any]) -> Counter[str]:
        if name not in self._declarations:
            return Counter()
        rows = declared(name, lambda given: list(self._declarations[name](given)), arguments)
        if not all(isinstance(row, (tuple, list)) for row in rows):
            raise ProbeError(f'`{name}` must give a list of rows, each a tuple, such as [("paid",)]')
        return _counted(rows)

    def _select(self, arguments: Mapping[str, Any]) -> Counter[str]:
        deadline = time.monotonic() + self._timeout
        try:
            uri = f"{self._database.as_uri()}?mode=ro"
            with closing(sqlite3.connect(uri, uri=True, timeout=self._timeout)) as connection:
                # The default error for text that is not UTF-8 quotes the text.
                connection.text_factory = lambda data: data.decode("utf-8", "surrogateescape")
                connection.set_authorizer(_no_other_files)
                connection.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
                cursor = connection.execute(self._sql, dict(arguments))
                if cursor.description is None:
                    raise ProbeError("the statement selects nothing; write a SELECT")
                rows = cursor.fetchmany(MAX_ROWS + 1)
        except sqlite3.Error as error:
            why = f"no answer in {self._timeout:g} s" if time.monotonic() > deadline else str(error)
            raise ProbeError(f"cannot query {self._database.name}: {why}") from error
        if len(rows) > MAX_ROWS:
            raise ProbeError(f"the query returns over {MAX_ROWS:,} rows; narrow it")
        return _counted(rows)

    def _units(self, rows: Counter[str]) -> list[ObservationUnitRef]:
        return [unit(f"row:{self._database.name}#{row[:16]}", (row, copies)) for row, copies in rows.items()]


def _counted(rows: Iterable[Sequence[Any]]) -> Counter[str]:
    # SQLite stores a bool as an integer.
    return Counter(digest(comparable([int(v) if isinstance(v, bool) else v for v in row])) for row in rows)


def _no_other_files(action: int, *_: str | None) -> int:
    """A read-only connection can still make a file, with ``VACUUM INTO``."""
    return sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_ATTACH else sqlite3.SQLITE_OK
