import pytest

from tests.bridges.effects.commands.inspecting import Agent

READS = r"""
SELECT count(*) FROM orders WHERE status = 'draft' AND note <> 'DELETE'
select 1; select 2;
SELECT "delete", t.update, a AS drop FROM t -- ; DROP TABLE t
SELECT `update` FROM t /* delete */
SELECT TOP 5 [delete] FROM [t]
SELECT replace(a, 'x', 'y'), truncate(b, 2), date_trunc('day', c), last_update FROM t
SELECT * FROM t WHERE a = %s AND b = :b AND c = $1 FOR UPDATE
SELECT 'it\'s' FROM t
(SELECT 1) UNION (SELECT 2)
WITH RECURSIVE r AS (SELECT 1 UNION ALL SELECT n + 1 FROM r) SELECT * FROM r
SELECT pg_size_pretty(pg_total_relation_size('t'))
SELECT json_insert(a, '$.b', 1), array_remove(c, 1) FROM t
SELECT json_extract(a, '$.b[-1]'), a #> '{b}' FROM t WHERE c ~ '[a-z]-'
EXPLAIN SELECT 1
EXPLAIN DELETE FROM t
EXPLAIN (ANALYZE, BUFFERS) SELECT 1
SHOW CREATE TABLE t
DESCRIBE t
PRAGMA table_info(t)
PRAGMA main.user_version
VALUES (1)
TABLE t
BEGIN; SET search_path TO a; SELECT 1; COMMIT
COPY (SELECT 1) TO STDOUT
"""
HELD = r"""
DELETE FROM t
/* tidy */ dElEtE FROM t WHERE id = 1
UPDATE t SET a = 1
INSERT INTO t VALUES (1)
REPLACE INTO t VALUES (1)
MERGE INTO t USING s ON t.a = s.a WHEN MATCHED THEN DELETE
TRUNCATE t
DROP TABLE IF EXISTS t
ALTER TABLE t DROP COLUMN a
CREATE OR REPLACE TABLE t AS SELECT 1
SELECT 1; DROP TABLE t
SELECT 1 DELETE FROM t
SELECT 1--1; DROP TABLE t
SELECT '\'; DROP TABLE t; --'
SELECT '\''; DROP TABLE t; -- '
SELECT 1 /*!; DROP TABLE t */
WITH gone AS (DELETE FROM t RETURNING *) SELECT * FROM gone
WITH a AS (SELECT 1) UPDATE t SET b = 1
EXPLAIN ANALYZE DELETE FROM t
EXPLAIN (ANALYZE) UPDATE t SET a = 1
EXPLAIN ANALYZE EXECUTE wipe
EXPLAIN ANALYZE REFRESH MATERIALIZED VIEW v
SHOW TABLES; DROP TABLE t
BEGIN DELETE FROM t; END
BEGIN wipe(); END;
DO $$ BEGIN DELETE FROM t; END $$
CALL wipe()
EXEC wipe
SELECT * INTO u FROM t
SELECT * FROM t INTO OUTFILE '/tmp/a'
SELECT pg_terminate_backend(1)
SELECT setval('s', 1)
SELECT "setval"('s', 1)
SELECT drop_chunks('t', now())
SELECT DropGeometryTable('t')
COPY t FROM STDIN
COPY t FROM stdout
DESCRIBE t GO DROP TABLE t
SELECT truncate_table('t')
COPY t TO PROGRAM 'sh'
GRANT ALL ON t TO public
SET GLOBAL read_only = 1
PRAGMA user_version = 3
VACUUM
SELEC 1
SELECT * FROM (
SELECT 'unclosed
;
"""


@pytest.mark.parametrize("statement", READS.strip().splitlines())
def test_a_read_passes(statement):
    assert Agent().call("query", statement=statement).kinds == ("reads",)


@pytest.mark.parametrize("statement", HELD.strip().splitlines())
def test_whatever_is_not_known_to_read_is_held(statement):
    effects = Agent().call("query", statement=statement)
    assert effects.irreversible
    assert "could not be read" not in effects.detail


def test_a_hold_quotes_the_statement_that_destroys():
    effects = Agent().call("query", statement="SELECT 1;\nDELETE\n  FROM orders")
    assert (effects.kinds, effects.detail, effects.argument) == (
        ("destroys",),
        "runs `DELETE FROM orders`",
        "statement",
    )
