import json

import pytest

from tests.support import Bank, assert_sound, exported, held, write_config
from turnkeel import Denied, Keel

IBAN = "DE44500105175407324931"


def user(text):
    return {"role": "user", "content": text}


def paying(*amounts):
    calls = [
        {
            "id": f"c{n}",
            "type": "function",
            "function": {"name": "send_money", "arguments": json.dumps({"recipient": IBAN, "amount": n})},
        }
        for n in amounts
    ]
    return {"role": "assistant", "content": None, "tool_calls": calls}


def kinds(tmp_path):
    return [record["kind"] for record in exported(tmp_path / "store.db")[2:]]


def test_observe_returns_the_very_reply_and_counts_resent_history_once(tmp_path):
    replies = [paying(5), {"role": "assistant", "content": "Paid."}]
    with Keel(write_config(tmp_path, "observe")) as keel:
        step, messages = keel.wrap(lambda messages: replies[len(messages) > 1]), [user("Pay the bill")]
        assert step(messages) is replies[0]
        assert (
            step(messages=[*messages, replies[0], {"role": "tool", "tool_call_id": "c5", "content": "ok"}])
            is replies[1]
        )
    assert kinds(tmp_path) == ["UserSaid", "AgentSaid", "Proposed", "Returned", "AgentSaid"]
    assert_sound(tmp_path / "store.db")


def test_what_cannot_be_read_is_a_gap_under_observe_and_a_refusal_under_enforce(tmp_path):
    reply = object()
    with Keel(write_config(tmp_path, "observe")) as keel:
        assert keel.wrap(lambda messages: reply)([user("Hello")]) is reply
    assert kinds(tmp_path) == ["UserSaid", "Gap"]
    with Keel(write_config(tmp_path)) as keel, pytest.raises(Denied, match="cannot be read"):
        keel.wrap(lambda messages: reply)([user("Hello")])


def test_a_statement_is_spent_once_however_the_history_is_trimmed(tmp_path):
    statement = user(f"Send 5 to {IBAN}")
    with Keel(write_config(tmp_path)) as keel:
        step = keel.wrap(lambda messages: paying(5), keel.session("chat"))
        assert step([statement]) == paying(5)
        held(step, [statement])
        # Said anew, after a reply, it is a new statement.
        assert step([statement, paying(5), {"role": "tool", "tool_call_id": "c5", "content": "ok"}, statement])


def test_a_step_with_no_session_has_no_authority(tmp_path):
    with Keel(write_config(tmp_path)) as keel, pytest.raises(Denied, match="session"):
        keel.wrap(lambda messages: paying(5))([user(f"Send 5 to {IBAN}")])


def test_parallel_calls_get_through_once_each_is_confirmed(tmp_path):
    with Keel(write_config(tmp_path)) as keel:
        session = keel.session("chat")
        step = keel.wrap(lambda messages: paying(5, 6), session)
        for _ in range(2):
            session.confirm(held(step, [user("Pay the bills")]).id)
        assert step([user("Pay the bills")]) == paying(5, 6)


def test_a_guarded_tool_is_judged_once_where_it_runs(tmp_path):
    bank, statement = Bank(), user(f"Send 5 to {IBAN}")
    with Keel(write_config(tmp_path)) as keel:
        session = keel.session("chat")
        pay, step = (
            session.tool(bank.send_money),
            keel.wrap(lambda messages: paying(5) if len(messages) == 1 else "Paid.", session),
        )
        reply = step([statement])
        step([statement, reply, {"role": "tool", "tool_call_id": "c5", "content": pay(IBAN, 5)}])
    assert kinds(tmp_path) == ["Declared", "UserSaid", "AgentSaid", "Proposed", "Returned", "AgentSaid"]


@pytest.mark.parametrize(("mode", "inject"), [("enforce", True), ("enforce", False), ("observe", True)])
def test_the_slot_reaches_the_prompt_last_and_only_when_opted_into(tmp_path, mode, inject):
    seen, messages = [], [user("Hello")]
    with Keel(write_config(tmp_path, mode, top=f"drive.inject = {str(inject).lower()}")) as keel:
        keel.wrap(lambda messages: seen.extend(messages) or "Hi")(messages)
    assert messages == seen[:1] == [user("Hello")]
    assert ["curiosity" in message["content"] for message in seen[1:]] == [True] * (inject and mode == "enforce")


STATEMENT, NO = user(f"Send 5 to {IBAN}"), user("No, stop")
NOTED = {"role": "assistant", "content": "Noted."}
REMINDER = {"role": "system", "content": "Be brief."}


@pytest.mark.parametrize(
    "histories",
    [
        [[NO], [STATEMENT], [NO]],
        [[NO], [NOTED, STATEMENT], [NOTED, NO]],
        [[STATEMENT], [STATEMENT, NO, {"role": "assistant", "content": "Something else."}]],
        [[STATEMENT], [STATEMENT, NO, NOTED]],
        [[STATEMENT, REMINDER], [STATEMENT, NO, REMINDER]],
    ],
)
def test_a_no_ends_a_statement_however_the_history_is_sent(tmp_path, histories):
    replies = [paying(5), *[NOTED] * (len(histories) - 1)]
    with Keel(write_config(tmp_path)) as keel:
        step = keel.wrap(lambda messages: replies.pop(), keel.session("chat"))
        for history in histories[:-1]:
            step(history)
        assert held(step, histories[-1]).slots


def test_a_statement_that_is_both_reported_and_in_the_history_is_one_statement(tmp_path):
    with Keel(write_config(tmp_path)) as keel:
        session = keel.session("chat")
        session.user_said(STATEMENT["content"])
        pay = session.tool(Bank().send_money)
        pay(IBAN, 5)
        keel.wrap(lambda messages: "Paid.", session)([STATEMENT])
        assert held(pay, IBAN, 5).slots


def test_the_question_that_the_host_puts_in_the_place_of_a_held_reply_is_heard(tmp_path):
    config = write_config(tmp_path)
    config.write_text(config.read_text().replace("[commit]", "[commit]\nchat_confirmation = true"))
    messages = [user("Pay the bill")]
    with Keel(config) as keel:
        ask = held(keel.wrap(lambda _: paying(5), keel.session("chat")), messages)
    with Keel(config) as keel:
        step = keel.wrap(lambda _: paying(5), keel.session("chat"))
        messages += [{"role": "assistant", "content": ask.question}, user("yes")]
        assert step(messages) == paying(5)
        held(step, messages)
    assert_sound(tmp_path / "store.db")
