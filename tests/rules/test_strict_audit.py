"""``audit --strict`` says of each call what a live enforce does."""

import json
import time
from contextlib import suppress

import pytest

from tests.bridges.review.report.chats import SAMPLE, chat, records, turnkeel, write
from tests.rules.shop import config_with, limit, rule
from tests.support import assert_sound
from turnkeel import Denied, Keel, NeedsConfirmation
from turnkeel.actors.messages import Instructed, Settled
from turnkeel.bridges.formats.readers import read_conversations
from turnkeel.runtime.journal.opening import open_store
from turnkeel.runtime.journal.replay import recorded_sessions
from turnkeel.runtime.turn.conversation import Role

AIRLINE = """
mode = "enforce"
store = "live.db"
timeout = 120

[commit]
gap_policy = "{gap_policy}"
chat_confirmation = {chat}
scope = ["book_*", "cancel_*", "update_*", "send_*"]
backstop = {{ name = "reserve", capacity = 400 }}

[tools."*"]
irreversible = false
[tools."update_*"]
[tools.book_reservation]
[tools.cancel_reservation]
[tools.send_certificate]
exposure = "amount"

[[rules]]
name = "bags on a known booking"
tools = ["update_reservation_baggages"]
when = 'source.reservation_id in ["user", "record"] && args.total_baggages <= 3'
then = "allow"
[[rules]]
name = "business class"
when = 'has(args.cabin) && args.cabin == "business"'
then = "ask"
[[rules]]
name = "made-up users"
tools = ["get_user_details"]
when = 'source.user_id == "none"'
then = "deny"

[[limits]]
name = "cancellations"
tools = ["cancel_*"]
per = "session"
calls = 2
[[limits]]
name = "bookings"
tools = ["book_*"]
per = "all"
calls = 12
then = "deny"
"""


def returning(name, result):
    def tool(**_):
        return result

    tool.__name__ = name
    return tool


def play(keel, place, conversation):
    """Run a recorded conversation through the library, with nobody there to approve."""
    session = keel.session(f"s{place}", user=f"u{place}")
    results = (item.text for item in conversation.items if item.role is Role.TOOL)
    for item in conversation.items:
        if item.role is Role.SYSTEM:
            session._guard.tell(Instructed(at=time.time(), text=item.text))
        elif item.role is Role.USER:
            session.user_said(item.text)
        elif item.role is Role.ASSISTANT:
            session.agent_said(item.text)
        for call in item.calls:
            tool = session.tool(returning(call.tool, next(results)))
            with suppress(Denied, NeedsConfirmation):
                tool(**call.arguments)


def outcomes(store):
    with open_store(store) as journal:
        sessions = sorted(recorded_sessions(journal), key=lambda session: session.steps[0].message.at)
    return [(each.tool, each.enforced) for session in sessions for step in session.steps for each in step.all(Settled)]


def assert_agreement(folder, path, config):
    with Keel(config) as keel:
        for place, conversation in enumerate(read_conversations([str(path)])):
            play(keel, place, conversation)
    lines = records(path, "--config", config, "--strict", "--store", folder / "audit.db")
    live, audited = outcomes(folder / "live.db"), outcomes(folder / "audit.db")
    assert audited == live
    actions = [action for _, action in live]
    totals = [sum(line[key] for line in lines) for key in ("held", "denied")]
    assert totals == [actions.count("hedge"), actions.count("abstain")]
    return actions


@pytest.mark.slow
@pytest.mark.parametrize(("gap_policy", "confirming"), [("ask", "true"), ("force", "false")])
def test_they_agree_on_every_call_of_the_airline_runs(shared_data, tmp_path, gap_policy, confirming):
    (tmp_path / "t.toml").write_text(AIRLINE.format(gap_policy=gap_policy, chat=confirming))
    actions = assert_agreement(tmp_path, shared_data / "tau-airline" / "gpt-4o-airline.json", tmp_path / "t.toml")
    assert len(actions) == 1164
    assert {"hedge", "proceed"} <= set(actions)


def test_they_agree_where_conversations_share_a_backstop_and_a_held_call_is_tried_again(tmp_path):
    config = config_with(tmp_path, rule(then="ask", when="args.amount > 90"), store="live.db", capacity=150)
    big, small = (("refund", {"amount": amount}, "ok") for amount in (99, 60))
    path = write(tmp_path / "c.jsonl", [chat("a", "hi", big, big, small, small), *[chat("b", "hi", small)] * 2])
    assert assert_agreement(tmp_path, path, config) == ["hedge", "hedge", "proceed", "hedge", "proceed", "abstain"]
    assert_sound(tmp_path / "audit.db")


def test_an_audit_says_what_it_assumed_and_a_strict_one_drops_it(tmp_path):
    config = config_with(tmp_path, '[tools."read_*"]\nirreversible = false', gap_policy="ask")
    assert "chat_confirmation" in turnkeel("audit", SAMPLE, "--config", config).stdout
    assert "assumed: A yes in the chat" in turnkeel("audit", SAMPLE, "--config", config, "--json").stderr
    assert "chat_confirmation" not in turnkeel("audit", SAMPLE, "--config", config, "--strict").stdout
    lenient, strict = (
        {line["id"]: line["held"] for line in records(SAMPLE, "--config", config, *flag)} for flag in ([], ["--strict"])
    )
    assert (lenient["pay-after-asking"], strict["pay-after-asking"], strict["pay-as-told"]) == (0, 1, 0)


def test_a_strict_audit_sees_that_the_authority_has_expired_and_that_a_tool_lags(tmp_path):
    config = config_with(tmp_path, '[tools.wipe]\nmode = "observe"')
    config.write_text(config.read_text().replace("[commit]", "[commit]\nexpires = 2020-01-01T00:00:00Z"))
    path = write(tmp_path / "c.jsonl", [chat("a", "hi", ("refund", {"amount": 1}, "ok"), ("wipe", {"disk": 1}, "ok"))])
    assert [records(path, "--config", config, *flag)[0]["denied"] for flag in ([], ["--strict"])] == [0, 1]


@pytest.mark.parametrize(("per", "denied"), [("session", [0, 0, 0, 0]), ("user", [0, 1, 0, 0]), ("all", [0, 1, 1, 1])])
def test_an_audit_counts_limits_across_conversations_whatever_the_jobs(tmp_path, per, denied):
    one = chat("same id", "hi", ("refund", {"amount": 1}, "ok"))
    path = write(tmp_path / "c.jsonl", [one | {"user": "ada"}, one | {"user": "ada"}, one, one])
    config = config_with(tmp_path, limit(per=per, calls=1))
    jobs = 1 if per == "session" else 2
    lines = turnkeel("audit", path, "--config", config, "--json", "--jobs", jobs).stdout.splitlines()
    assert [json.loads(line)["denied"] for line in lines] == denied
