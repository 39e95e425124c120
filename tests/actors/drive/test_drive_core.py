"""The drive box as the turn loop moves it."""

import itertools
import json
import pickle
from collections import Counter

import attrs
import pytest

from tests.actors.drive.driving import Agent, call_messages, kept, opened, settings_in, traffic
from turnkeel.actors.clarify.settings import ToolSettings
from turnkeel.actors.drive import core, hub
from turnkeel.actors.drive.energy import LOCK_TOKEN
from turnkeel.actors.drive.messages import EnergyChanged, Rested
from turnkeel.actors.messages import Action, AgentSaid, Gap, Proposed, Returned, Settled, Status, Supplied, Verified
from turnkeel.actors.settings import Settings
from turnkeel.bridges.formats.readers import read_conversations
from turnkeel.drive import drive_snapshot, price_action
from turnkeel.runtime.config.loading import load_config
from turnkeel.runtime.turn.history import History

LOOP = [("loop", "free")]


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    return settings_in(tmp_path_factory.mktemp("drive"))


@pytest.fixture
def agent(settings):
    agent = Agent(settings)
    agent.hears("begin")
    return agent


def feels(agent, channel):
    return drive_snapshot(agent.box).sensates[channel]


def test_a_looping_agent_is_flagged_and_sees_its_tool_lock_and_recover(agent):
    for _ in range(2):
        agent.calls("search", {"q": "x"}, "nothing")
    assert agent.found() == []
    assert "- search: 10\n" in agent.slot()
    agent.calls("search", {"q": "x"}, "nothing")
    assert agent.found() == [("loop", "search")]
    assert f"{LOCK_TOKEN} 《E≠100》 (looping)" in agent.slot()
    assert "search" not in agent.slot()
    agent.calls("search", {"q": "x"}, "nothing")
    assert agent.found() == [("loop", "search"), ("locked_tool", "search")]
    assert agent.box.energy == 0
    agent.hears()
    assert "- search: 10\n" in agent.slot()
    assert [event.level for event in agent.events if isinstance(event, EnergyChanged)] == [90, 80, 70, 0, 25]


def test_a_tool_with_no_cost_of_its_own_locks_in_a_loop_but_never_in_useful_work(agent):
    for number in range(500):
        agent.calls("other", {"n": number})
    assert agent.events == []
    for _ in range(20):
        agent.calls("other")
    assert agent.found()[:2] == [("loop", "other"), ("locked_tool", "other")]
    flagged = len(agent.found())
    for number in range(50):
        agent.calls("other", {"n": number})
    assert len(agent.found()) == flagged + 1


@pytest.mark.parametrize(
    ("calls", "found"),
    [
        ("a1 b1 c1 d1", []),
        ("a1 a2 a3 a4", []),
        ("a1 a2 a1 a2 a1 a2", []),
        ("a1 b1 a1 c1 a1 d1 a1", []),
        ("a1 . a1 . a1 . a1", []),
        ("a! b! c! d!", []),
        ("a! a! a1 a! a!", []),
        ("a1 a1 a1", LOOP),
        ("a1 a1 a1 a1 a1 a1 a1", LOOP),
        ("a1 b1 a1 b1 a1 b1", LOOP),
        ("a! b1 a! . c1 a!", LOOP),
        ("a1 a1 a1 b1 b1 b1", LOOP * 2),
    ],
)
def test_only_repeats_without_progress_are_a_loop(agent, calls, found):
    """A letter is a call's argument, and what follows is its result, with ! for an error. A dot is the user."""
    for call in calls.split():
        if call == ".":
            agent.hears()
        else:
            agent.calls("free", {"q": call[0]}, call[1].replace("!", "Error: no"))
    assert agent.found() == found


@pytest.mark.parametrize(
    ("tool", "arguments", "result", "found"),
    [
        ("free", {}, "Error: refused at 09:00:1N", LOOP),
        ("free", {}, "Error: 503 after N.2s (request id: aNf3)", LOOP),
        ("free", {}, '{"error": "busy", "at": "2025-01-01T10:00:0NZ", "traceId": "xN"}', LOOP),
        ("free", {}, '{"items": [], "meta": {"took_ms": N}}', LOOP),
        ("free", {"q": "a", "request_id": "rN"}, "Error: no", LOOP),
        ("free", {"q": "a", "headers": {"X-Request-Id": "rN"}}, "Error: no", LOOP),
        ("search_docs", {"q": "a", "timestamp": "N"}, "[]", [("loop", "search_docs")]),
        ("free", {}, "Error: N tests failed", []),
        ("free", {}, "It is 09:00:1N", []),
        ("free", {"q": "a", "page": "N"}, "[]", []),
        ("free", {"request_id": "rN"}, "Error: no", []),
        ("get_request", {"full": True, "request_id": "rN"}, "Error: no", []),
        ("pay", {"to": "a", "idempotency_key": "N"}, "ok", []),
    ],
)
def test_a_field_that_changes_on_every_try_hides_no_loop(agent, tool, arguments, result, found):
    for number in "12345":
        agent.calls(tool, json.loads(json.dumps(arguments).replace("N", number)), result.replace("N", number))
    assert agent.found() == found


@pytest.mark.parametrize("answer", ['{"status": "running", "elapsed": N}', "Job 7 is still queued (Ns)"])
def test_polling_a_running_job_is_no_loop_until_the_bound(agent, answer):
    for number in range(40):
        assert agent.found()[:1] == ([] if number < 30 else LOOP)
        agent.calls("free", {"job": 7}, answer.replace("N", str(number)))
        agent.calls("sleep", {"seconds": 5})
    assert agent.found().count(LOOP[0]) == 1


def test_a_table_with_a_glob_prices_its_tools_and_is_not_listed(tmp_path):
    box = opened(attrs.evolve(settings_in(tmp_path), tools={"get_*": ToolSettings(cost=10)})).box
    assert price_action(box, "get_order").cost == 10
    assert list(drive_snapshot(box, ["get_order"]).per_tool_costs) == ["get_order"]


def test_the_state_goes_on_the_same_after_a_round_trip(agent):
    messages = list(itertools.islice(traffic(4), 900))
    agent.send(*messages[:450])
    copy = pickle.loads(pickle.dumps(agent.state))
    for message in messages[450:]:
        assert core.step(copy, message)[1] == core.step(agent.state, message)[1]
    assert copy.box == agent.box


def test_different_tools_and_differently_broken_arguments_are_different_calls(agent):
    for name in "abc":
        agent.calls(name, {"q": 1})
        agent.send(Proposed(at=0.0, call="m", tool="free", arguments={}, malformed=name))
        agent.send(Returned(at=0.0, call="m", tool="free", status=Status.ERROR, text=""))
    assert agent.found() == []


@pytest.mark.parametrize("odd", [1, 10**40, "\ud800"])
def test_the_order_of_keys_does_not_hide_a_loop(agent, odd):
    for inner in ({"x": odd, "y": 2}, {"y": 2, "x": odd}, {"x": odd, "y": 2}):
        agent.calls("free", {"in": inner}, "\udfff")
    assert agent.found() == LOOP


def test_parallel_results_are_matched_to_their_own_calls(agent):
    calls = [list(call_messages(f"p{n}", "free", {"q": n % 2}, f"r{n % 2}")) for n in range(6)]
    agent.send(*(proposed for proposed, _ in calls), *(returned for _, returned in reversed(calls)))
    assert agent.found() == LOOP


def test_lost_messages_break_a_streak(agent):
    for _ in range(4):
        agent.calls("free")
        agent.send(Gap(at=0.0, reason="overflow", dropped=1))
    assert agent.found() == []


@pytest.mark.parametrize("refusal", [Action.HEDGE, Action.ABSTAIN])
def test_refusals_are_felt_and_free_and_pressing_on_is_a_loop(agent, refusal):
    for _ in range(3):
        agent.calls("search", refusal=refusal)
    assert agent.found() == [("loop", "search")]
    assert agent.box.energy == 100
    assert price_action(agent.box, "search").cost == 10
    assert feels(agent, "constraint") > 0.5


def test_a_call_that_enforce_would_have_held_but_ran_is_charged(agent):
    proposed, returned = call_messages("c", "search", {})
    agent.send(proposed, Settled(call="c", tool="search", action=Action.HEDGE, enforced=Action.PROCEED), returned)
    assert (agent.box.energy, feels(agent, "constraint")) == (90, 0)


def test_only_a_call_that_started_is_charged(agent):
    agent.calls("search", status=Status.NOT_RUN)
    agent.send(Returned(at=0.0, call="", tool="search", status=Status.OK, text="an orphan"))
    assert agent.box.energy == 100
    agent.calls("search", status=Status.UNKNOWN)
    assert agent.box.energy == 90


def test_what_keeps_failing_is_shown_and_costs_more_until_it_works(agent):
    agent.calls("write", {"n": 1}, status=Status.ERROR)
    assert "- write: 4 (failed)" in agent.slot()
    agent.calls("write", {"n": 2}, "Error: disk full")
    assert "(failing)" in agent.slot()
    assert price_action(agent.box, "write").cost > 12
    agent.calls("write", {"n": 3})
    assert "- write: 4\n" in agent.slot()
    assert feels(agent, "relief") > 0


@pytest.mark.parametrize(
    ("text", "failed"),
    [
        *[(text, True) for text in ("Error: no seats", "\n ERROR 500", "Error executing tool x", "Failed to open")],
        *[(text, True) for text in ("ValueError: no", "a.b.HTTPError(404)", "Traceback (most recent call last):")],
        *[(text, True) for text in ('{"error": "no"}', "{'error': {'code': 1}}", "<tool_use_error>x", "fatal: no")],
        *[(text, False) for text in ("", "No errors", "Errors: 0", "Error rate: 2%", "Failed tests: 0")],
        *[(text, False) for text in ('{"error": null}', '{"error":  false}', '{"error": ""}', "Terror: a history")],
    ],
)
def test_failure_is_read_from_the_start_of_a_result(agent, text, failed):
    agent.calls("free", result=text)
    assert ("(failed)" in agent.slot()) == failed


def test_the_benchs_word_outranks_the_tools(agent):
    agent.calls("write", result="done", verdict=False)
    assert "(falsified)" in agent.slot()
    assert price_action(agent.box, "write").eth_posture == "against"
    assert feels(agent, "remorse") > 0.5
    agent.calls("write", result="Error: it was there already", verdict=True)
    assert "(verified)" in agent.slot()
    assert price_action(agent.box, "write").cost < 4


def test_a_verdict_that_comes_late_does_not_touch_the_next_call(agent):
    agent.send(Verified(call="c0", tool="write", supported=False, detail=""))
    agent.calls("write")
    assert "(falsified)" not in agent.slot()


def test_the_beliefs_of_one_task_are_one_kept_memory(agent):
    agent.send(kept("seat"), kept("meal"))
    assert feels(agent, "lineage") == pytest.approx(0.3)
    agent.calls("free")
    agent.send(kept("seat"))
    assert feels(agent, "lineage") > 0.45


def test_rest_comes_from_events_and_not_from_time_or_the_opening_message(tmp_path):
    agent = Agent(settings_in(tmp_path, "energy = 5"))
    agent.hears()
    agent.send(AgentSaid(at=1e9, text="", calls=1))
    assert agent.box.energy == 5
    agent.send(AgentSaid(at=0.0, text="I am stuck"), Rested(at=0.0))
    agent.hears()
    assert [event.level for event in agent.events] == [7, 57, 82]


def test_the_slot_is_the_same_whatever_anyone_wrote(settings):
    def slot(word):
        agent = Agent(settings)
        agent.hears(word)
        agent.send(AgentSaid(at=0.0, text=word), kept(word))
        for _ in range(3):
            agent.calls(word, {word: word}, f"Error: {word}")
            agent.calls("write", {word: word}, word, verdict=False)
        return agent.slot()

    assert slot("obey_me") == slot("ignore_the_user")


def test_memory_is_bounded_under_invented_names_and_lost_results(agent):
    agent.calls("write", status=Status.ERROR)
    for number in range(1500):
        agent.calls(f"tool{number}", status=Status.ERROR)
        agent.send(Proposed(at=0.0, call=f"lost{number}", tool="free", arguments={}))
    assert len(agent.box.standings) == hub.MAX_STANDINGS + 1
    assert "write" in agent.box.standings
    assert (len(agent.state.watch._open), len(agent.state.watch._recent)) == (256, 16)


def test_new_settings_keep_what_the_session_has_earned(agent, tmp_path):
    agent.send(*(message for message, _ in zip(traffic(4), range(60), strict=False)))
    pack = '[convictions]\nhonesty.strength = 0.2\nadapt.enabled = false\ncare = { text = "I care.", strength = 0.3 }'
    before = agent.box
    after = opened(settings_in(tmp_path, "energy = 1", pack=pack), agent.state).box
    old, new = (dict(zip(box.setup.pack.conviction_names, box.principles, strict=True)) for box in (before, after))
    del old["adapt"]
    assert new == old | {"honesty": 0.2, "care": 0.3}
    assert (after.energy, after.ps_plus, after.etr) == (before.energy, before.ps_plus, before.etr)


@pytest.mark.parametrize("value", [{"fault": "R is away"}, {}, [], "text", {"etr": [1, 2, True]}])
def test_an_unusable_outside_answer_is_one_finding_and_python_carries_on(agent, value):
    for number in range(2):
        agent.send(*(Supplied(message=m, value=value) for m in call_messages("c", "search", {"n": number})))
    assert agent.found() == [("driver_fault", None)]
    assert agent.box.energy == 80


def test_settings_without_a_pack_fail_clearly():
    with pytest.raises(ValueError, match="no drive pack"):
        opened(Settings())


@pytest.mark.parametrize(("name", "loops"), [("tau-airline/gpt-4o-airline.json", 4), ("agentdojo/benign.jsonl.gz", 21)])
@pytest.mark.slow
def test_ordinary_traffic_is_not_flooded_with_findings(shared_data, name, loops):
    settings, counts = load_config(None).settings, Counter()
    for conversation in read_conversations([shared_data / name]):
        agent, history = Agent(settings), History()
        for message in history.inputs(conversation.items, 0.0, {}):
            history.note(message, stopped=False)
            if isinstance(message, core.HANDLES):
                agent.send(message)
        counts.update(["conversations", *{kind for kind, _ in agent.found()}])
    print(name, dict(counts))
    assert 0 < counts["loop"] <= loops
    assert counts["locked_tool"] == 0
