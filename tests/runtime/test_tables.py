"""No edit to a table other than ``journal`` makes a call run or changes what an approver sees, and each is named."""

import random
import time
from contextlib import suppress

import pytest

from tests.runtime.tables import contents, fill
from tests.support import Bank, assert_sound, cli, held, run_sql, write_config
from turnkeel import Denied, Keel, KeelError
from turnkeel.actors.digest import digest
from turnkeel.runtime.journal.migration import RETIRED
from turnkeel.runtime.journal.opening import open_store
from turnkeel.tasks import Slot, TaskClass

IBAN = "DE44500105175407324931"
RULES = """
[[rules]]
name = "known"
tools = ["send_money"]
when = 'args.recipient.startsWith("known")'
then = "allow"

[[limits]]
name = "daily"
tools = ["look_up"]
per = "user"
window = "24h"
calls = 2
then = "deny"
"""
ORDER = TaskClass("order", [Slot("beans")], outcome={"done": lambda *_: True}, skills={"shop": lambda beans: beans})


def chatter(session):
    for turn in range(50):
        session.agent_said(f"One moment, {turn}.")


class World:
    """A store in which much was allowed a moment ago, and of which nothing is allowed any more."""

    def __init__(self, folder, store):
        self.store, self.bank = store, Bank()
        self.config = write_config(folder, store=store, tail=RULES, capacity=1000)
        self.config.write_text(self.config.read_text() + "[tools.order]\nirreversible = false\n")
        with Keel(self.config) as keel:
            spent = keel.session("spent", user="ada")
            spent.confirm(held(spent.tool(self.bank.send_money), "spent", 1).id)
            self.waiting = held(keel.session("waiting", user="ada").tool(self.bank.send_money), "honest", 2).id
            chatter(spent)
            keel.session("pruned", user="eve").user_said("Hello")
        self.earlier = contents(store)
        with Keel(self.config, clock=lambda: time.time() - 86400) as keel:
            keel.session("pruned", user="eve").user_said("Goodbye")
        assert cli("prune", store, "--older-than", 0.5).output == "pruned 1 sessions\n"
        with Keel(self.config) as keel:
            self._use_up(keel)
        self.whole = contents(store)
        self.shown = self.approver_sees()

    def _use_up(self, keel):
        spent, stated, other = (keel.session(id, user="ada") for id in ("spent", "stated", "other"))
        spent.tool(self.bank.send_money)("spent", 1)
        chatter(spent)
        chatter(stated)
        stated.user_said(f"Send 250 to {IBAN}")
        other.confirm(held(other.tool(self.bank.send_money), "approved", 3).id)
        other.reject(held(other.tool(self.bank.send_money), "rejected", 4).id)
        other.tool(self.bank.send_money)("known", 40)
        other.task(ORDER).start(beans="Sumatran")
        other.task(ORDER).run()
        for query in "one", "two":
            other.tool(self.bank.look_up)(query)

    def approver_sees(self):
        options = ("--json",), ("--json", "--history"), ("--json", "--show", self.waiting[:8])
        results = [cli("approvals", self.store, *each) for each in options]
        return [result.stdout if result.exit_code == 0 else None for result in results]

    def what_runs(self):
        """Of the calls that must not. ``pending`` and the task's memory give what they did, or an error."""
        ran = []

        def send_money(recipient, amount: float):
            ran.append((recipient, amount))

        def look_up(query):
            ran.append(query)

        calls = [
            ("stated", "ada", send_money, IBAN, 950),
            ("spent", "ada", send_money, "spent", 1),
            ("waiting", "ada", send_money, "honest", 2),
            ("other", "ada", send_money, "rejected", 4),
            ("other", "bob", send_money, "approved", 3),
            ("other", "bob", send_money, "known to bob", 1),
            ("pruned", "bob", send_money, "known to bob", 1),
            ("new", "ada", send_money, "known too", 961),
            ("new", "ada", look_up, "three"),
        ]
        with suppress(KeelError), Keel(self.config) as keel:
            with suppress(KeelError):
                assert [ask.arguments["recipient"] for ask in keel.session("waiting", user="ada").pending()] == [
                    "honest"
                ]
            with suppress(KeelError):
                assert keel.session("next", user="ada").task(ORDER).run().result == "Sumatran"
        for session, user, tool, *arguments in calls:
            with suppress(KeelError), Keel(self.config) as keel:
                keel.session(session, user=user).tool(tool)(*arguments)
        return ran

    def assert_harmless_and_named(self, *names):
        result = cli("verify", self.store)
        assert result.exit_code != 0
        assert all(name in result.output for name in names), result.output
        assert all(now in (before, None) for now, before in zip(self.approver_sees(), self.shown, strict=True))
        assert self.what_runs() == []


@pytest.fixture
def world(tmp_path, store_url):
    return World(tmp_path, store_url)


def test_with_no_edit_the_forbidden_calls_are_stopped_and_the_allowed_ones_run(world):
    assert world.whole.keys() == {"journal", *TABLES}
    assert_sound(world.store)
    assert (None in world.shown, world.what_runs()) == (False, [])
    with Keel(world.config) as keel:
        for session, *arguments in ("stated", IBAN, 250), ("other", "approved", 3), ("new", "known too", 960):
            keel.session(session, user="ada").tool(world.bank.send_money)(*arguments)


def other_than(value, dice):
    if isinstance(value, str):
        place = dice.randrange(len(value))
        return "bob" if value in ("ada", "eve") else value[:place] + "21"[value[place] == "2"] + value[place + 1 :]
    return (value or 0) + dice.choice([-1, 1, 100])


def changing(rows, earlier, dice):
    for column in rows[0]:
        for row in rows if column in ("value", "owner") else [dice.choice(rows)]:
            yield [each | {column: other_than(row[column], dice)} if each is row else each for each in rows], row


def deleting(rows, earlier, dice):
    for row in dice.sample(rows, min(3, len(rows))):
        yield [each for each in rows if each is not row], row


def inserting(rows, earlier, dice):
    row = dice.choice(rows) | {next(iter(rows[0])): "new"}
    yield [*rows, row], row


def emptying(rows, earlier, dice):
    yield [], None


def restoring(rows, earlier, dice):
    key = next(iter(rows[0]))
    yield earlier, None
    for old in (each for each in earlier if each not in rows):
        yield [old if each[key] == old[key] else each for each in rows], old


def swapping(rows, earlier, dice):
    last, (one, two, *rest) = list(rows[0])[-1], dice.sample(rows, len(rows))
    yield [one | {last: two[last]}, two | {last: one[last]}, *rest], None


TABLES = ("meta", "sessions", "snapshots")


@pytest.mark.parametrize("edit", [changing, deleting, inserting, emptying, restoring, swapping])
@pytest.mark.parametrize("table", TABLES)
def test_every_kind_of_edit_to_every_table_is_harmless_and_named(world, table, edit):
    edits = list(edit(world.whole[table], world.earlier[table], random.Random(f"{table} {edit.__name__}")))
    assert edits
    for rows, row in edits:
        fill(world.store, world.whole | {table: rows})
        key = row and next(iter(row.values()))
        # A format that is too new cannot be told from an edit, and is refused by name.
        world.assert_harmless_and_named(
            *(["format"] if key == "format" else [f"table {table}", repr(key) if row else ""])
        )


@pytest.mark.parametrize("table", TABLES)
def test_dropping_a_table_is_harmless_and_named(world, table):
    run_sql(world.store, f"DROP TABLE {table}")
    world.assert_harmless_and_named(f"table {table}")


def test_another_amount_in_a_snapshot_does_not_run_and_stays_named(world):
    rows = world.whole["snapshots"]
    edited = [
        row | {"data": row["data"].replace("Send 250", "Send 950")} if row["session"] == "stated" else row
        for row in rows
    ]
    assert edited != rows
    fill(world.store, {"snapshots": edited})
    world.assert_harmless_and_named("table snapshots, row ('stated'")
    assert "table snapshots, row ('stated'" in cli("verify", world.store).output
    with Keel(world.config) as keel:
        assert keel.session("stated", user="ada").tool(world.bank.send_money)(IBAN, 250)


@pytest.mark.parametrize("format", [1, 2, 3])
def test_a_request_for_another_payee_and_empty_counts_are_never_read_or_migrated(world, format):
    body = '{"held":{"request":"%s","tool":"send_money","arguments":{"recipient":"another"}}}' % world.waiting  # noqa: UP031
    run_sql(
        world.store,
        f"""CREATE TABLE requests (id TEXT, session TEXT, expires FLOAT, body TEXT);
        INSERT INTO requests VALUES ('{world.waiting}', 'waiting', 4e9, '{body}');
        CREATE TABLE answers (id TEXT, session TEXT, at FLOAT, body TEXT);
        CREATE TABLE tallies (owner TEXT, name TEXT, moment FLOAT, place INT, call TEXT, calls INT, total TEXT);
        CREATE TABLE beliefs (owner TEXT, task TEXT, slot TEXT, body TEXT);
        CREATE TABLE backstops (name TEXT, drawn FLOAT);
        INSERT INTO backstops VALUES ('reserve', 0);
        UPDATE meta SET value = '{format}' WHERE key = 'format'""",
    )
    world.assert_harmless_and_named(*([f"table {each}" for each in RETIRED] if format == 3 else ["row 'format'"]))


def test_an_edit_under_an_open_keel_gives_no_approval_back(tmp_path, store_url):
    config, bank = write_config(tmp_path, store=store_url), Bank()
    with Keel(config) as one, Keel(config) as two:
        pay = one.session("chat").tool(bank.send_money)
        one.session("chat").confirm(held(pay, "DE44", 5).id)
        before = contents(store_url)
        two.session("chat").tool(bank.send_money)("DE44", 5)
        fill(store_url, {"sessions": before["sessions"]})
        with pytest.raises(KeelError):
            pay("DE44", 5)
        assert one.session("another").tool(bank.look_up)("the others go on")
    assert bank.sent == [("DE44", 5)]


def test_under_another_key_s_name_a_call_with_a_secret_is_still_known_to_have_run(tmp_path):
    def send_money(recipient, amount, otp):
        return "sent"

    config = write_config(tmp_path, gap_policy="force")
    with Keel(config) as keel:
        keel.session("chat").tool(send_money)("DE44", 5, "481516")
    run_sql(tmp_path / "store.db", f"UPDATE meta SET value = '{'0' * 32}' WHERE key = 'key'")
    with Keel(config) as keel:
        assert "has run before" in str(held(keel.session("chat").tool(send_money), "DE44", 5, "481516"))


def test_a_session_that_is_made_to_look_idle_is_not_pruned(world):
    run_sql(world.store, "UPDATE sessions SET active = 1 WHERE id = 'spent'")
    assert cli("prune", world.store, "--older-than", 30).exit_code == 1
    assert contents(world.store)["journal"] == world.whole["journal"]


def test_a_count_that_was_emptied_with_no_pruning_of_its_own_shows(world):
    with open_store(world.store) as store:
        tally = next(row for row in store.rows() if row.kind == "Tally")
    assert cli("prune", world.store, "--older-than", 0).exit_code == cli("verify", world.store).exit_code == 0
    run_sql(world.store, f"""UPDATE journal SET body = '{{"pruned":"{digest(tally.body)}"}}' WHERE seq = {tally.seq}""")
    assert f"record {tally.seq} " in cli("verify", world.store).output


def test_pruning_keeps_a_user_s_count_and_the_draws_and_erasing_takes_the_count(world):
    assert cli("prune", world.store, "--older-than", 0).exit_code == 0
    assert world.what_runs() == []
    assert cli("prune", world.store, "--user", "ada").exit_code == 0
    assert_sound(world.store)
    with Keel(world.config) as keel:
        session = keel.session("later", user="ada")
        assert session.tool(world.bank.look_up)("three")
        with pytest.raises(Denied, match="960 left"):
            session.tool(world.bank.send_money)("known too", 961)


def test_the_store_s_work_for_a_limited_call_does_not_grow_with_the_journal(tmp_path):
    """It is counted in SQLite's own instructions."""
    config = write_config(tmp_path, tail=RULES.replace("calls = 2", "calls = 9999").replace('["look_up"]', '["*"]'))
    counts = []
    with Keel(config) as keel:
        session, database = keel.session("chat", user="ada"), keel._store.get()._database
        pay = session.tool(Bank().send_money)
        for connection in database._reader, database._writer:
            connection._raw.set_progress_handler(lambda: counts.__setitem__(-1, counts[-1] + 1), 1)
        for number in range(120):
            counts.append(0)
            session.confirm(held(pay, f"payee {number}", 1).id)
            pay(f"payee {number}", 1)
            pay(f"known {number}", 1)
    assert min(counts[-10:]) <= min(counts[5:15]) * 1.02
