"""A store's tables, read and written behind turnkeel's back."""

import sqlite3
from contextlib import closing, contextmanager


@contextmanager
def connected(store):
    """A function that runs a statement, and gives each row by its columns' names."""
    if "://" in store:
        import psycopg

        connection, mark = psycopg.connect(store, autocommit=True, prepare_threshold=None), "%s"
    else:
        connection, mark = sqlite3.connect(store, isolation_level=None), "?"
        connection.execute("PRAGMA synchronous = OFF")

    def run(statement, *values):
        cursor = connection.execute(statement.replace("?", mark), values)
        names = [column[0] for column in cursor.description or ()]
        return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()] if names else []

    with closing(connection):
        yield run


def contents(store):
    listing = "SELECT name FROM sqlite_master WHERE type = 'table'"
    if "://" in store:
        listing = "SELECT tablename AS name FROM pg_tables WHERE schemaname = 'public'"
    with connected(store) as run:
        return {table["name"]: run(f"SELECT * FROM {table['name']}") for table in run(listing)}


def fill(store, tables):
    with connected(store) as run:
        for table, rows in tables.items():
            run(f"DELETE FROM {table}")
            if rows:
                marks = ",".join([f"({','.join('?' * len(rows[0]))})"] * len(rows))
                run(f"INSERT INTO {table} VALUES {marks}", *(value for row in rows for value in row.values()))
