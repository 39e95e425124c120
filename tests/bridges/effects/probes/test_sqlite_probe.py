import sqlite3
from contextlib import closing

import pytest

from tests.bridges.effects.probes.checking import check
from turnkeel.bench import SqliteQuery
from turnkeel.bridges.effects.probes.units import ProbeError

ALL = "select id, status, total from orders"
ADD = "insert into orders values (3, 'open', 5);"
COUNT = "with recursive n(i) as (select 1 union all select i + 1 from n) select"


@pytest.fixture(params=["delete", "wal"])
def db(tmp_path, request):
    path = tmp_path / "my shop?#%.db"
    run(path, f"pragma journal_mode = {request.param}; create table orders (id, status, total real)")()
    run(path, "insert into orders values (1, 'open', 10), (2, 'open', 2.5)")()
    return path


def run(path, script):
    def tool():
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(script)

    return tool


@pytest.mark.parametrize(
    ("script", "verdict"),
    [
        (ADD, "supported"),
        ("", "missing row:"),
        (f"begin; {ADD} rollback", "missing row:"),
        (ADD * 2, "changed row:"),
        (ADD + "insert into orders values (4, 'open', 5)", "unexpected row:"),
        (ADD + "delete from orders where id = 1", "missing row:"),
        (ADD.replace("5", "5.000001"), "missing row:"),
    ],
)
def test_added_rows(db, script, verdict):
    effect = SqliteQuery(db, ALL, adds=lambda a: [(a["id"], "open", a["total"])])
    assert check(effect, run(db, script), id=3, total=5).startswith(verdict)


def test_returned_rows_with_bound_arguments(db):
    sql = "select status, total > 0 from orders where id = :id"
    effect = SqliteQuery(db, sql, returns=lambda _: [("paid", True)])
    pay = run(db, "update orders set status = 'paid' where id = 1")
    assert check(effect, pay, id=1, note=["unused"]) == "supported"
    assert check(effect, pay, id=2).startswith("missing")
    assert check(effect, pay, id="0 or id = 1").startswith("missing")


def test_removed_rows_and_no_change(db):
    delete = run(db, "delete from orders where id = 2")
    effect = SqliteQuery(db, ALL, removes=lambda _: [(2, "open", 2.5)])
    assert check(effect).startswith("unexpected")
    assert check(effect, delete) == "supported"
    assert check(SqliteQuery(db, ALL)) == "supported"
    assert check(SqliteQuery(db, ALL), run(db, "update orders set status = cast(x'ff' as text)")) != "supported"


def test_a_missing_database_is_not_created(tmp_path):
    with pytest.raises(ProbeError, match=r"cannot query none\.db"):
        check(SqliteQuery(tmp_path / "none.db", ALL))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "sql", ["delete from orders returning id", "drop table orders", "vacuum into '{}'", "attach '{}' as other", ""]
)
def test_the_probe_cannot_write(db, sql):
    before, copy = db.read_bytes(), db.with_name("copy.db")
    with pytest.raises(ProbeError):
        check(SqliteQuery(db, sql.format(copy)))
    assert db.read_bytes() == before
    assert not copy.exists()


def test_an_endless_query_is_stopped(db):
    with pytest.raises(ProbeError, match=r"no answer in 0\.05 s"):
        check(SqliteQuery(db, f"{COUNT} count(*) from n", timeout=0.05))
    with pytest.raises(ProbeError, match="narrow it"):
        check(SqliteQuery(db, f"{COUNT} i from n", timeout=60))


def test_faulty_declarations(db):
    with pytest.raises(TypeError, match="either"):
        SqliteQuery(db, ALL, returns=list, adds=list)
    with pytest.raises(ProbeError, match="each a tuple"):
        check(SqliteQuery(db, ALL, adds=lambda _: ("paid",)))
    with pytest.raises(ProbeError, match="binding"):
        check(SqliteQuery(db, ALL + " where id = :nope"))
