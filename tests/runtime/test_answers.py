"""Answers, takings back and grants, between an agent and people in another process."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support import Bank, assert_sound, cli, exported, held, run_sql, write_config
from turnkeel import Denied, ExpiredRequest, Keel, KeelError, UnknownRequest
from turnkeel.runtime.api.approvals import Approvals
from turnkeel.runtime.config.loading import load_config
from turnkeel.runtime.errors import NotPermitted
from turnkeel.runtime.journal.opening import open_store

HOUR = 3600
POLICY = """
[identity]
mode = "off"

[approvers.sam]
roles = ["supervisor"]

[approvers.lee]
roles = ["supervisor"]

[[rules]]
name = "large"
tools = ["send_money"]
when = "args.amount > 500"
then = "ask"
role = "supervisor"

[[rules]]
name = "embargo"
tools = ["send_money"]
when = "args.recipient == 'XX'"
then = "deny"

[[rules]]
name = "private"
tools = ["look_up"]
then = "ask"
"""


class Shop:
    def __init__(self, config):
        self.now, self.bank, self.location = 1000.0, Bank(), load_config(config).store
        self.keel = Keel(config, clock=lambda: self.now)
        self.begin("chat", "ada")
        self.store = open_store(self.location, write=True, create=True)
        self.desk = Approvals(self.store, lambda: self.now)

    def begin(self, session, user):
        self.session = self.keel.session(session, user=user)
        self.pay = self.session.tool(self.bank.send_money)

    def hold(self, amount=5, recipient="NL1"):
        return held(self.pay, recipient, amount).id

    def allow_the_like(self, amount=50, by="sam"):
        id = self.hold(amount)
        self.desk.confirm_and_grant(id, "send_money", "args.amount <= 50", by=by)
        return id

    def changes(self, id):
        """What each of the request's records in the chain says."""
        bodies = [each["body"] for each in exported(self.location, "Answer") if each["body"]["id"] == id]
        return [(each["outcome"], each["by"], each["reason"], each["spent"]) for each in bodies]


def _open(config):
    shop = Shop(config)
    with shop.keel, shop.store:
        yield shop
    assert_sound(shop.location)


@pytest.fixture
def shop(tmp_path):
    yield from _open(write_config(tmp_path, tail=POLICY))


@pytest.fixture
def either_shop(tmp_path, store_url):
    yield from _open(write_config(tmp_path, store=store_url, tail=POLICY))


def test_a_slower_rejection_does_not_replace_an_approval(shop):
    shop.desk.answer(id := shop.hold(), True, by="sam")
    for reject in (lambda by: shop.session.reject(id, by=by), lambda by: shop.desk.answer(id, False, by=by)):
        for by in ("kim", ""):
            with pytest.raises(UnknownRequest, match="already confirmed by sam; to stop the call, take"):
                reject(by)
    shop.pay("NL1", 5)
    with pytest.raises(UnknownRequest, match="already confirmed by sam, and its call has run"):
        shop.session.reject(id, by="kim")
    assert shop.changes(id) == [("confirmed", "sam", "", False), ("confirmed", "sam", "", True)]


def test_a_slower_approval_is_told_who_rejected(shop):
    shop.desk.answer(id := shop.hold(), False, by="kim")
    with pytest.raises(UnknownRequest, match="already rejected by kim"):
        shop.session.confirm(id, by="sam")


def test_an_approver_in_the_agent_who_says_no_too_late_takes_the_approval_back(tmp_path):
    def approver(ask):
        cli("approvals", tmp_path / "store.db", "--confirm", ask.id, "--by", "sam")
        return False

    bank = Bank()
    with Keel(write_config(tmp_path), approver=approver) as keel, pytest.raises(Denied, match="rejected"):
        keel.session("chat").tool(bank.send_money)("NL1", 5)
    assert (bank.sent, [each["body"]["outcome"] for each in exported(tmp_path / "store.db", "Answer")]) == (
        [],
        ["confirmed", "taken back"],
    )


@pytest.mark.parametrize(
    ("approver", "way", "by"), [("sam", "take_back", "kim"), ("sam", "reject", "sam"), ("", "reject", "")]
)
def test_taking_back_stops_the_call_and_the_history_keeps_both(shop, approver, way, by):
    shop.desk.answer(id := shop.hold(), True, {"amount": 4}, by=approver, reason="less")
    shop.now += 5
    getattr(shop.session, way)(id[:8], by=by, reason="a fraud")
    with pytest.raises(Denied, match="a fraud"):
        shop.pay("NL1", 4)
    assert shop.session.pending() == []
    one = shop.desk.one(id)
    assert (one.outcome, one.by, one.reason, one.answered_at) == ("taken back", by, "a fraud", 1005)
    assert (one.approved_by, one.approval_reason, one.approved_at, one.edit["amount"]) == (approver, "less", 1000, 4)
    assert shop.changes(id) == [("edited", approver, "less", False), ("taken back", by, "a fraud", False)]


def test_only_an_approval_that_still_allows_something_can_be_taken_back(shop):
    with pytest.raises(KeelError, match="no approval to take back"):
        shop.desk.take_back(id := shop.hold())
    shop.session.confirm(id, by="sam")
    shop.pay("NL1", 5)
    with pytest.raises(UnknownRequest, match="its call has run"):
        shop.desk.take_back(id)
    assert shop.desk.one(id).outcome == "confirmed"


@pytest.mark.parametrize("user", ["sam", " SAM "])
def test_nobody_supplies_a_role_for_their_own_call(shop, user):
    shop.begin("own", user)
    large, small, unwanted = shop.hold(900), shop.hold(5), shop.hold(901)
    attempts = [
        lambda: shop.session.confirm(large, by="sam"),
        lambda: shop.desk.answer(small, True, {"amount": 902}, by="sam"),
        lambda: shop.desk.confirm_and_grant(large, "send_money", None, by="sam"),
    ]
    for attempt in attempts:
        with pytest.raises(NotPermitted, match="nobody supplies a role for their own call"):
            attempt()
    assert (len(shop.session.pending()), shop.session.grants()) == (3, [])
    shop.session.reject(unwanted, by="sam")
    shop.session.confirm(small, by="sam")
    shop.session.grant("send_money", by="sam")
    assert shop.hold(900) == large
    shop.session.confirm(large, by="lee")
    assert [shop.pay("NL1", 5), shop.pay("NL1", 900)] == ["sent 5 to NL1", "sent 900 to NL1"]


@pytest.mark.parametrize(
    ("edit", "why"),
    [
        ({"amount": -5}, "0 or more"),
        ({"amount": 5001}, "has 5000 left"),
        ({"recipient": "XX"}, "'embargo' denies"),
        ({"amount": 900}, "role supervisor"),
    ],
)
def test_an_edit_that_could_never_run_is_refused_and_the_request_stays_open(shop, edit, why):
    id = shop.hold()
    for attempt in (lambda: shop.session.confirm(id, edit, by="kim"), lambda: shop.desk.answer(id, True, edit)):
        with pytest.raises(KeelError, match=why) as caught:
            attempt()
        assert not isinstance(caught.value, UnknownRequest)
    assert (shop.desk.one(id).outcome, shop.hold()) == ("", id)
    shop.session.confirm(id, {"amount": 900}, by="sam")
    assert shop.pay("NL1", 900) == "sent 900 to NL1"


def test_an_edit_is_not_refused_for_a_rule_that_only_the_real_secret_can_answer(tmp_path):
    def send_money(recipient, amount, api_key):
        return "sent"

    rule = (
        """[[rules]]\nname = "live"\nwhen = "!args.api_key.startsWith('sk-live') && args.amount > 9"\nthen = "deny" """
    )
    with Keel(write_config(tmp_path, tail=rule)) as keel:
        session = keel.session("chat")
        pay = session.tool(send_money)
        session.confirm(held(pay, "NL1", 5, "sk-live-8f3k2m9q").id, {"amount": 10})
        assert pay("NL1", 10, "sk-live-8f3k2m9q") == "sent"


def test_an_approval_that_expires_unspent_reads_as_expired_and_names_its_approver(shop):
    shop.desk.answer(id := shop.hold(), True, by="sam")
    shop.now += HOUR + 7
    before = shop.desk.one(id)
    assert (before.outcome, before.approved_by, before.answered_at) == ("expired", "sam", 1000 + HOUR)
    with pytest.raises(ExpiredRequest):
        shop.desk.take_back(id)
    shop.desk.answer(shop.hold(), False, by="kim", reason="no")
    assert before in shop.desk.history()
    assert shop.changes(id) == [("confirmed", "sam", "", False), ("expired", "sam", "", False)]


def test_a_request_that_expires_as_another_is_answered_is_not_put_down_to_that_approver(shop):
    first = shop.hold(1)
    shop.now += 10
    second = shop.hold(2)
    shop.now += HOUR - 5
    shop.desk.answer(second, False, by="kim", reason="no")
    assert shop.changes(first) == [("expired", "", "", False)]


def test_the_approval_of_a_reversible_call_that_ran_does_not_expire(shop):
    look_up = shop.session.tool(shop.bank.look_up)
    shop.desk.answer(id := held(look_up, "bills").id, True, by="sam")
    look_up("bills")
    shop.now += HOUR
    assert (shop.desk.one(id).outcome, shop.desk.one(id).spent) == ("confirmed", True)


def test_an_overtaken_request_is_told_from_an_approval_that_let_nothing_through(tmp_path):
    config = write_config(tmp_path)
    with Keel(config) as keel:
        session = keel.session("chat", user="ada")
        pay = session.tool(Bank().send_money)
        overtaken, useless = held(pay, "NL1", 5).id, held(pay, "NL1", 900).id
        session.user_said("Send 5 to NL1")
        pay("NL1", 5)
        session.confirm(useless, by="kim")
    with Keel(write_config(tmp_path, tail=POLICY)) as keel:
        held(keel.session("chat", user="ada").tool(Bank().send_money), "NL1", 900)
    with open_store(str(tmp_path / "store.db")) as store:
        found = [Approvals(store).one(id) for id in (overtaken, useless)]
    assert [(each.outcome, each.overtaken) for each in found] == [("superseded", True), ("superseded", False)]


def test_grants_are_listed_and_ended_across_processes(either_shop):
    shop = either_shop
    request = shop.allow_the_like()
    shop.now += 1
    for _ in range(2):
        shop.session.grant("send_money", "args.recipient == 'NL2'", by="kim")
    first, second = shop.session.grants()
    assert shop.desk.grants() == [first, second]
    assert (first.by, first.requests, first.expires, first.user) == ("sam", (request,), 1000 + HOUR, "ada")
    shop.pay("NL2", 70)
    assert shop.desk.end_grant(second.id[:8], by="sam") == second.id
    shop.hold(71, "NL2")
    shop.pay("NL3", 7)
    with pytest.raises(UnknownRequest):
        shop.keel.session("other", user="ada").end_grant(first.id)
    shop.session.end_grant(first.id[:8], by="kim", reason="too broad")
    shop.hold(8, "NL3")
    assert shop.desk.grants() == shop.session.grants() == []
    assert shop.desk.grant_of(shop.desk.one(request)).ended_by == "kim"
    for end in (shop.desk.end_grant, shop.session.end_grant):
        with pytest.raises(UnknownRequest, match="in force"):
            end(first.id)


def test_a_grant_is_listed_until_it_expires(shop):
    shop.session.grant("send_money")
    shop.now += HOUR - 1
    assert len(shop.desk.grants()) == 1
    shop.now += 1
    assert shop.desk.grants() == shop.session.grants() == []


@pytest.mark.parametrize("ran", [False, True])
@pytest.mark.parametrize(("way", "by"), [("take_back", "kim"), ("reject", "sam")])
def test_taking_back_ends_the_grant_even_after_the_call_has_run(shop, ran, way, by):
    id = shop.allow_the_like()
    if ran:
        shop.pay("NL1", 50)
    with pytest.raises(UnknownRequest):
        shop.session.reject(id, by="kim")
    shop.pay("NL1", 20)
    getattr(shop.session, way)(id, by=by)
    shop.hold(21)
    assert (shop.desk.grants(), shop.desk.one(id).outcome, shop.desk.one(id).spent) == ([], "taken back", ran)
    with pytest.raises(UnknownRequest, match=f"already taken back by {by}"):
        shop.desk.take_back(id)


def test_an_approver_who_loses_the_race_grants_nothing_and_a_bad_grant_approves_nothing(shop):
    with pytest.raises(KeelError, match="nothing was granted"):
        shop.desk.confirm_and_grant(id := shop.hold(), "send_money", "amount <")
    shop.session.reject(id)
    with pytest.raises(UnknownRequest):
        shop.desk.confirm_and_grant(id, "send_money", None)
    assert shop.desk.grants() == []


def test_a_grant_goes_with_its_user(shop):
    shop.session.grant("send_money", "args.recipient == 'Zanzibar'")
    assert len(exported(shop.location, "Grant")) == 1
    assert cli("prune", shop.location, "--user", "ada").exit_code == 0
    assert (shop.desk.grants(), "Zanzibar" in cli("export", shop.location).stdout) == ([], False)


def test_the_chain_covers_a_grant(tmp_path):
    with Keel(write_config(tmp_path)) as keel:
        keel.session("chat").grant("send_money", by="sam")
    run_sql(tmp_path / "store.db", "UPDATE journal SET body = replace(body, 'sam', 'kim') WHERE kind = 'Grant'")
    assert "Grant) was altered" in cli("verify", tmp_path / "store.db").output


def test_a_grant_of_format_2_is_listed_and_can_be_ended(tmp_path):
    location, now = str(shutil.copy(Path(__file__).with_name("fixtures") / "format-2.db", tmp_path)), 1_800_000_001.0
    with open_store(location) as store:
        (grant,) = Approvals(store, lambda: now).grants()
    with Keel(write_config(tmp_path, store=location), clock=lambda: now) as keel:
        session = keel.session("chat", user="ada")
        assert session.grants() == [grant]
        session.end_grant(grant.id)
        held(session.tool(Bank().send_money), "granted", 1)


def test_the_whole_history_is_searched_by_every_word_in_every_value(either_shop):
    shop = either_shop
    wanted = shop.hold(5, {"note": "x" * 500, "names": ['Zoë "Z" Straße']})
    shop.desk.answer(wanted, True, {"amount": 4321}, by="sam", reason="checked twice")
    shop.desk.take_back(wanted, by="kim", reason="100% wrong")
    for amount in range(3):
        shop.now += 1
        shop.desk.answer(shop.hold(amount), False)
    for words in ("STRASSE zoË", '"z"', "4321 send_money chat ada", "sam kim", "twice 100%", wanted[:8], "taken back"):
        assert [each.held.request for each in shop.desk.history(1, words)] == [wanted], words
    assert [shop.desk.history(1, words) for words in ("zoë nobody", "slots", "Held")] == [[], [], []]
    assert len(shop.desk.history(2, "nl1")) == 2


def test_the_command_line_takes_back_and_ends_grants(tmp_path):
    store = tmp_path / "store.db"
    with Keel(write_config(tmp_path)) as keel:
        session = keel.session("chat", user="ada")
        id = held(session.tool(Bank().send_money), "NL1", 5).id
        session.grant("send_money", "args.amount < 3", by="lee")
    cli("approvals", store, "--confirm", id, "--by", "sam", "--reason", "fine")
    late = cli("approvals", store, "--reject", id, "--by", "kim")
    assert (late.exit_code, "already confirmed by sam" in late.stderr) == (2, True)
    assert cli("approvals", store, "--take-back", id[:8], "--by", "kim", "--reason", "no").stdout == f"took back {id}\n"
    listing = cli("approvals", store, "--history").stdout
    assert [
        each for each in ('confirmed by "sam"', '"fine"', 'taken back by "kim"', '"no"') if each not in listing
    ] == []
    record = json.loads(cli("approvals", store, "--history", "--json").stdout)
    assert [record[key] for key in ("outcome", "by", "approved_by", "approval_reason")] == [
        "taken back",
        "kim",
        "sam",
        "fine",
    ]

    grant = json.loads(cli("approvals", store, "--grants", "--json").stdout)
    assert "args.amount < 3" in cli("approvals", store, "--grants").stdout
    assert cli("approvals", store, "--end-grant", grant["id"][:8]).stdout == f"ended {grant['id']}\n"
    assert cli("approvals", store, "--grants").stdout == "No grant is in force.\n"
    assert cli("approvals", store, "--end-grant", grant["id"]).exit_code == 2
