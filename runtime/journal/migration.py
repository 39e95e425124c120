"""The formats of a store: making a new one, and bringing one of format 1 or 2 to format 3.

The earlier formats kept what sessions share in tables, outside the chain. The migration appends it to the chain and
drops those tables, in one transaction, and changes no record. Requests and grants are made anew from the records.
The beliefs, draws and counts are taken as the tables have them, since the records behind them may have been pruned.
"""

import json
from collections.abc import Collection
from fractions import Fraction
from itertools import groupby

from turnkeel.actors.clarify.approvals.grants import grant_id
from turnkeel.actors.clarify.approvals.messages import Closed, Decided, Granted, GrantOpened, Held, Spent
from turnkeel.actors.clarify.rules.limits import exactly
from turnkeel.actors.clarify.settings import NO_CONTEXT
from turnkeel.runtime.journal import keys
from turnkeel.runtime.journal.chain import GENESIS, JOURNAL, ChainEnd
from turnkeel.runtime.journal.codec import converter, dumps
from turnkeel.runtime.journal.records import ERASED_OWNER, PRUNED, Entry, policy_body
from turnkeel.runtime.journal.shared import beliefs, budgets, grants, keyed, requests
from turnkeel.runtime.journal.sql import Sql

FORMAT = 3
RETIRED = ("requests", "answers", "beliefs", "backstops", "tallies")
"""The tables of the earlier formats that this one lacks."""

_MARK = "Format"
_COMMON = (
    *JOURNAL,
    "CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
    """CREATE TABLE sessions (id TEXT PRIMARY KEY, owner TEXT NOT NULL, steps BIGINT NOT NULL,
        active DOUBLE PRECISION)""",
    f"INSERT INTO meta VALUES ('format', ''), ('head', '0:{GENESIS}')",
)
_SNAPSHOTS = """CREATE TABLE snapshots (session TEXT NOT NULL, record BIGINT NOT NULL, data TEXT NOT NULL,
    PRIMARY KEY (session, record))"""


def create(sql: Sql, row_id: str) -> ChainEnd:
    """Make a store in an empty database, whose type for a row's number is ``row_id``."""
    for statement in _COMMON:
        sql(statement.replace("ROW_ID", row_id))
    chain = ChainEnd(sql)
    _begin(chain)
    return chain


def migrate(chain: ChainEnd, tables: Collection[str]) -> None:
    """Bring a store that has ``tables`` to this format."""
    chain("DROP TABLE IF EXISTS snapshots")
    _begin(chain)
    carry_over(chain, tables, chain)
    for table in RETIRED:
        chain(f"DROP TABLE IF EXISTS {table}")
    # Nothing else on record says whose a pruned session is.
    pruned = "SELECT id, owner, steps FROM sessions WHERE active IS NULL AND owner != ? ORDER BY id"
    for session, owner, steps in chain(pruned, (ERASED_OWNER,)):
        for (body,) in chain(
            "SELECT body FROM journal WHERE session = ? AND step = ? AND kind = ?", (session, steps - 1, PRUNED)
        ):
            chain.add(session, steps, PRUNED, dumps(json.loads(body) | {"owner": owner}))
            chain("UPDATE sessions SET steps = steps + 1 WHERE id = ?", (session,))
    for (salt,) in chain("SELECT value FROM meta WHERE key = 'salt'"):
        keys.put_on_record(chain, keys.adopt(chain, bytes.fromhex(salt)))
        chain("DELETE FROM meta WHERE key = 'salt'")


def _begin(chain: ChainEnd) -> None:
    """The format is on record too, so that nobody can have tables of their own making migrated."""
    for statement in (*keyed.INDEXES, _SNAPSHOTS):
        chain(statement)
    chain("UPDATE meta SET value = ? WHERE key = 'format'", (str(FORMAT),))
    chain.add("", 0, _MARK, dumps({"format": FORMAT}))


def is_marked(sql: Sql) -> bool:
    """Whether the chain says that the store has this format."""
    return bool(sql("SELECT 1 FROM journal WHERE session = '' AND step = 0 AND kind = ?", (_MARK,)))


def carry_over(old: Sql, tables: Collection[str], chain: ChainEnd) -> None:
    """Append to ``chain`` what the ``tables`` of an earlier format hold."""
    _carry_requests(old, "answers" in tables, chain)
    _carry_grants(old, chain)
    rows = old("SELECT owner, task, body FROM beliefs ORDER BY owner, task")
    for (user, _), group in groupby(rows, lambda row: row[:2]):
        found = [json.loads(body) for _, _, body in group]
        beliefs.put(chain, beliefs.key_for(user, found[0]["task"]), found)
    for name, drawn in old("SELECT name, drawn FROM backstops ORDER BY name"):
        # Their time was not kept, so they lie outside any window.
        budgets.put_tally(chain, budgets.backstop_key(name), 1, "", 1, exactly(float(drawn)))
    counts = "SELECT owner, name, moment, call, calls, total FROM tallies ORDER BY owner, name, moment, place"
    for owner, name, moment, call, calls, total in old(counts) if "tallies" in tables else ():
        key = owner + keyed.topic_key(budgets.TALLY, name)
        budgets.put_tally(chain, key, keyed.micros(moment), call, calls, Fraction(total))


def _carry_requests(old: Sql, has_answers: bool, chain: ChainEnd) -> None:
    """The tables say only which requests count, since an audit's or a scenario's records speak of some too."""
    waiting = {id for (id,) in old("SELECT id FROM requests")}
    if has_answers:
        answered = {id for (id,) in old("SELECT id FROM answers")}
    else:
        decisions = old("SELECT body FROM journal WHERE kind = 'Decided' AND body LIKE ?", ('{"turn":%',))
        answered = {json.loads(body)["input"]["request"] for (body,) in decisions}
    query = """SELECT seq, session, owner, kind, body FROM journal JOIN sessions ON id = session
        WHERE seq > ? AND seq <= ? AND body LIKE ? ORDER BY seq"""
    [(last,)] = old("SELECT COALESCE(MAX(seq), 0) FROM journal")
    for first in range(0, last, 5_000):
        for seq, session, user, kind, body in old(query, (first, first + 5_000, '{"turn":%"request":"%')):
            entry, events = _as_entry(kind, body)
            for event in (each for each in events if each.request in waiting or each.request in answered):
                if isinstance(event, Held):
                    requests.hold(chain, session, user, seq, event)
                elif isinstance(event, Spent):
                    requests.spend(chain, session, event)
                else:
                    requests.close(chain, session, user, entry, event, _approval_seconds(old, session, seq))


def _carry_grants(old: Sql, chain: ChainEnd) -> None:
    query = """SELECT seq, session, owner, body FROM journal JOIN sessions ON id = session
        WHERE kind = 'Granted' AND body LIKE ? ORDER BY seq"""
    for seq, session, user, body in old(query, ('{"turn":%',)):
        data = json.loads(body)
        if all(event["event"] != "Undecidable" for event in data["events"]):
            given = converter.structure(data["input"], Granted)
            id, expires = grant_id(session, given), given.at + _approval_seconds(old, session, seq)
            opened = GrantOpened(grant=id, tool=given.tool, when=given.when, by=given.by, expires=expires)
            grants.give(chain, session, user, given.at, opened)


def _approval_seconds(old: Sql, session: str, seq: int) -> float:
    """Under the settings that the session had at that record."""
    opened = "SELECT body FROM journal WHERE session = ? AND kind = 'Opened' AND seq < ? ORDER BY step DESC LIMIT 1"
    policies = [policy_body(old, json.loads(body)["input"]["policy"]) for (body,) in old(opened, (session, seq))]
    commit = json.loads(policies[0])["settings"].get("commit") if policies and policies[0] else None
    return float((commit or {}).get("approval_seconds", NO_CONTEXT.approval_seconds))


def _as_entry(kind: str, body: str) -> tuple[Entry, list[Held | Closed | Spent]]:
    """Only the events that concern a request are read, since reading the others would load their checks."""
    data = json.loads(body)
    named = [(event.pop("event"), event) for event in data["events"]]
    classes: dict[str, type[Held | Closed]] = {"Held": Held, "Closed": Closed}
    events: list[Held | Closed | Spent] = [
        converter.structure(event, classes[name]) for name, event in named if name in classes
    ]
    if "Authorized" in (by_name := dict(named)) and (spent := by_name.get("CommitAudited", {}).get("request")):
        events.append(Spent(request=spent))
    answer = converter.structure(data["input"], Decided) if kind == "Decided" else None
    return Entry(kind, body, data["input"]["at"], message=answer), events
