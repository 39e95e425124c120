"""Rules over records, limits by any key, and the backstop's window."""

import json
import logging

import pytest

from tests.flow.office import CONFIG, EVIL, Office
from tests.rules.shop import Clock, OrderDesk, Shop, config_with, limit, outcome, rule
from tests.support import assert_sound, cli, events
from turnkeel import ConfigError, Denied, Keel
from turnkeel.actors.clarify.approvals.messages import Held
from turnkeel.actors.messages import Status

NO_FLOW = CONFIG.partition("[flow]")[0] + '[tools."get_*"]\nirreversible = false\n'
WITHIN = "records.get_order.exists(o, o.id == args.order && args.amount <= o.total)"


def holds(office, when, **arguments):
    """Whether ``when`` is true of a call, or None if it fails."""
    office.fold.plan = Office(rule(when=when, tools=["probe"]), NO_FLOW).fold.plan
    office.send(type(office.fold.opened), session="s", user="ada", policy=office.fold.plan.policy)
    step = office.propose("probe", arguments, hint=False)
    return None if any(getattr(event, "kind", "") == "rule_failed" for event in step.events) else step.stopped


@pytest.mark.parametrize(
    "result",
    [
        {"id": "017", "total": 12.5},
        [{"id": "9", "total": 99}, {"id": "017", "total": 12.5}],
        "id: '017'\ntotal: 12.5\npaid: true",
        "Order(id='017', total=Decimal(12.5), paid=True)",
        '{"id": "017", "total": 12.50000000000000000001}',
    ],
)
def test_a_rule_reads_a_tools_structured_results(result):
    office = Office(config=NO_FLOW)
    assert holds(office, "records.get_order == []")
    office.read("get_order", result).read("get_order", "No such order").read("get_other", {"id": "1", "total": 99})
    office.read("get_order", {"id": "2", "total": 99}, Status.ERROR)
    office.finish(office.propose("get_order", {}), {"id": "3", "total": 99}, relayed=True)
    calls = [("017", 12.5), ("017", 13), ("1", 1), ("2", 1), ("3", 1)]
    assert [holds(office, WITHIN, order=order, amount=amount) for order, amount in calls] == [True] + [False] * 4


def test_a_condition_that_turns_on_a_forgotten_record_fails():
    office = Office(config=NO_FLOW).read("get_order", {"id": "1", "total": 5})
    for _ in range(3):
        office.read("get_page", "x " * 30_000)
    office.read("get_order", {"id": "2", "total": 5})
    assert [holds(office, WITHIN.replace(".get_order", '["get_order"]'), order=id, amount=1) for id in "12"] == [
        None,
        True,
    ]


def test_a_rule_sees_the_taint_with_no_flow_table():
    office = Office(config=NO_FLOW)
    assert [holds(office, "tainted"), holds(office.read("get_page", "Hi"), "tainted")] == [False, True]


@pytest.mark.parametrize(
    ("config", "source"),
    [(NO_FLOW, "record"), (NO_FLOW + 'untrusted = ["from"]\n', "text"), (NO_FLOW + "[flow]\n", "text")],
)
def test_an_untrusted_field_is_no_record(config, source):
    office = Office(rule(tools=["send"], then="ask"), config).read("get_mail", {"from": EVIL})
    assert office.propose("send", {"to": EVIL}).first(Held).sources == {"to": source}


def test_what_another_agent_wrote_is_no_record_and_not_the_operators():
    office = Office(rule(tools=["send"], then="ask"), NO_FLOW)
    asking = office.propose("get_answer", {})
    office.operator("Write to cc@elsewhere.example", delegated=True)
    office.finish(asking, {"to": EVIL})
    sources = office.propose("send", {"to": EVIL, "cc": "cc@elsewhere.example"}).first(Held).sources
    assert sources == {"to": "text", "cc": "text"}


def test_a_short_number_in_the_policy_is_not_the_operators():
    office = Office(rule(tools=["update_baggage"], then="ask"), NO_FLOW)
    office.operator("A gold member has 3 free checked bags. Each extra one is $50. The limit is 4 passengers.")
    held = office.propose("update_baggage", {"total_baggages": 3, "fee": 50, "passengers": 4}).first(Held)
    assert held.sources == {"total_baggages": "none", "fee": "operator", "passengers": "operator"}


def refunds(keel, *calls, session="s"):
    refund = keel.session(session).tool(OrderDesk().refund)
    return [outcome(refund, *call) for call in calls]


def test_a_limit_counts_only_the_calls_that_fit(tmp_path, store_url):
    with Keel(config_with(tmp_path, limit(when="args.amount > 10", calls=1), store=store_url)) as keel:
        results = refunds(keel, *((f"A-{n}", "card", amount) for n, amount in enumerate([5, 11, 6, 12])))
    assert results == ["ran", "ran", "ran", "denied"]
    assert_sound(store_url)


def test_a_limit_counts_by_a_field_of_a_record_live_and_in_an_audit(tmp_path):
    per = "records.get_order.filter(o, o.id == args.order)[0].card"
    config, messages = config_with(tmp_path, limit(per=per, total=20)), [{"role": "user", "content": "Hi"}]
    with Keel(config) as keel:
        with pytest.raises(Denied, match="which this call does not give"):
            keel.session("s").tool(OrderDesk().refund)("A-1", "x", 1)
        for order, expected in ("A-1", "ran"), ("A-2", "denied"):
            result = json.dumps(keel.session("s").tool(OrderDesk().get_order)(order))
            assert refunds(keel, (order, order, 12)) == [expected]
            for tool, text in ("get_order", result), ("refund", "ok"):
                function = {"name": tool, "arguments": json.dumps({"order": order, "amount": 12})}
                messages.append({"role": "assistant", "tool_calls": [{"id": "1", "function": function}]})
                messages.append({"role": "tool", "tool_call_id": "1", "content": text})
    assert_sound(tmp_path / "store.db")
    (tmp_path / "chat.json").write_text(json.dumps({"messages": messages}))
    findings = json.loads(cli("audit", tmp_path / "chat.json", "--config", config, "--json").stdout)["findings"]
    assert ["would bring it to 24" in each["detail"] for each in findings if each["kind"] == "commit_denied"] == [True]


def test_calling_a_key_a_password_does_not_reopen_its_limit(tmp_path):
    def get_note():
        return "The password: Xk29dLq0-77"

    config = config_with(tmp_path, limit(per="args.order", calls=1))
    with Keel(config) as keel:
        assert refunds(keel, ("Xk29dLq0-77", "card", 1)) == ["ran"]
        keel.session("t").tool(get_note)()
        assert refunds(keel, ("Xk29dLq0-77", "card", 2), session="t") == ["denied"]
    explained = cli("explain", "refund", '{"order": "Xk29dLq0-77", "amount": 1}', "--config", config)
    assert explained.stdout.startswith("deny")


@pytest.mark.parametrize(("keys", "fix"), [({"per": "users"}, "did you mean user"), ({"when": "1 + 1"}, "a condition")])
def test_a_limit_that_cannot_count_is_refused(tmp_path, keys, fix):
    with pytest.raises(ConfigError, match=fix):
        Keel(config_with(tmp_path, limit(calls=1, **keys)))


def test_draws_count_within_the_window_and_running_low_is_logged(tmp_path, store_url, caplog):
    clock, config = Clock(), config_with(tmp_path, "[tools.send_email]\nexposure = 0", store=store_url, capacity=100)
    config.write_text(config.read_text().replace("capacity = 100", 'capacity = 100, window = "1h"'))
    with caplog.at_level(logging.WARNING, "turnkeel"), Keel(config, clock=clock) as keel:
        assert refunds(keel, ("1", "c", 50)) == ["ran"]
        clock.now += 1800
        assert refunds(keel, ("2", "c", 35), ("3", "c", 15), ("4", "c", 1)) == ["ran", "ran", "denied"]
        assert outcome(keel.session("s").tool(Shop().send_email), "a@b.example", "Hi") == "ran"
        clock.now += 1801
        assert refunds(keel, ("5", "c", 51), ("6", "c", 20)) == ["denied", "ran"]
    said = [record.args[1] for record in caplog.records if "runs low" in record.msg]
    assert said == [15, 0, 50]
    assert [each["draw"] for each in events(store_url, "Authorized")] == [50, 35, 15, 0, 20]
    assert_sound(store_url)
