import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

import pytest
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
)
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, interrupt
from pydantic import AfterValidator

from tests.bridges.agents.adapters.langchain_hosting import (
    LOOKING,
    PAID,
    PAYING,
    THREAD,
    agent_of,
    edit,
    results,
    resume,
    say,
)
from tests.conformance.suite import ADA, PAY, STATEMENT, VAGUE, answer, configure, waiting
from turnkeel.langchain import middleware
from turnkeel.runtime.api.guard import Guard


def test_a_config_path_is_enough(world):
    layer = middleware(configure(world.folder))
    agent = agent_of(world.tools, [layer], PAYING)
    (pause,) = say(agent, VAGUE)["__interrupt__"]
    assert (pause.value["name"], pause.value["args"], pause.value["tool_call_id"]) == (*PAY[:2], "pay")
    assert resume(agent, {"decisions": [{"type": "approve"}]})["messages"][-1].text == "done"
    layer._harness.keel.close()
    assert world.ran("send_money") == PAID


@pytest.mark.parametrize(
    "unusable",
    [
        "yes",
        {"type": "approve", "request": "another"},
        {"decisions": [{"type": "approve"}] * 2},
        edit(recipient=ADA, amount="lots"),
        {"type": "edit", "edited_action": {"name": "look_up", "args": {"query": "x"}}},
    ],
)
def test_an_answer_that_cannot_be_used_leaves_the_request_waiting(world, new_keel, unusable):
    agent = agent_of(world.tools, [middleware(new_keel())], PAYING)
    request = say(agent, VAGUE)["__interrupt__"][0].value["request"]
    assert resume(agent, unusable)["__interrupt__"][0].value["request"] == request
    assert world.ran("send_money") == []
    resume(agent, {"type": "approve", "request": request})
    assert world.ran("send_money") == PAID


def test_an_edit_is_validated_and_replaces_the_whole_call(world, new_keel):
    agent = agent_of(world.tools, [middleware(new_keel())], PAYING)
    say(agent, VAGUE)
    (result,) = results(resume(agent, edit(recipient="bob")))
    assert world.ran("send_money") == [("bob", 5.0)]
    assert result.text.startswith("The user edited this call") and result.text.endswith("sent 5 to bob")


def test_an_edit_keeps_the_values_that_were_shown_in_another_form(new_keel):
    got = []

    def send_money(recipient: str, amount: Annotated[float, AfterValidator(lambda euros: euros * 100)], api_key: str):
        """Pay someone."""
        got.append((recipient, amount, api_key))

    calls = [("send_money", {"recipient": ADA, "amount": 2, "api_key": "sesame"}, "pay")]
    agent = agent_of([send_money], [middleware(new_keel())], calls)
    shown = say(agent, VAGUE)["__interrupt__"][0].value["args"]
    assert (shown["amount"], "sesame" in str(shown)) == (200, False)
    resume(agent, edit(**shown | {"recipient": "bob"}))
    assert got == [("bob", 200, "sesame")]


def test_a_rejections_message_reaches_the_model(world, new_keel):
    agent = agent_of(world.tools, [middleware(new_keel())], PAYING)
    say(agent, VAGUE)
    (result,) = results(resume(agent, {"type": "reject", "message": "wrong account"}))
    assert (result.status, result.text) == ("error", "send_money was not run: the user rejected it: wrong account")


@pytest.mark.parametrize("decision", [False, edit(recipient=ADA, amount=1)])
def test_a_no_outranks_an_approval_given_elsewhere(world, new_keel, decision):
    agent = agent_of(world.tools, [middleware(new_keel())], PAYING, [(PAY.tool, PAY.arguments, "again")])
    request = say(agent, VAGUE)["__interrupt__"][0].value["request"]
    answer(world.folder / "turnkeel.toml", "--confirm", request)
    assert ["not run" in result.text for result in results(resume(agent, decision))] == [True, True]
    assert world.ran("send_money") == []


@pytest.mark.parametrize(("decision", "ran"), [(False, []), (edit(recipient=ADA, amount=1), [(ADA, 1)]), (True, PAID)])
def test_an_answer_stands_after_a_switch_to_observe(world, new_keel, decision, ran):
    saver = InMemorySaver()
    say(agent_of(world.tools, [middleware(new_keel())], PAYING, saver=saver), VAGUE)
    resume(agent_of(world.tools, [middleware(new_keel("observe"))], saver=saver), decision)
    assert world.ran("send_money") == ran


@pytest.mark.parametrize("awaited", [False, True])
@pytest.mark.parametrize(("decision", "ran"), [(False, []), (edit(recipient=ADA, amount=1), []), (True, PAID)])
def test_a_held_call_waits_for_its_answer_even_if_turnkeel_is_switched_off(world, new_keel, decision, ran, awaited):
    saver = InMemorySaver()
    say(agent_of(world.tools, [middleware(new_keel())], PAYING + LOOKING, saver=saver), VAGUE)
    agent = agent_of(world.tools, [middleware(new_keel("off"))], LOOKING, saver=saver)
    go = (lambda *given: asyncio.run(agent.ainvoke(*given))) if awaited else agent.invoke
    saved = agent.get_state(THREAD).config
    for no_answer in (None, Command(resume="what?")):
        assert go(no_answer, THREAD)["__interrupt__"][0].value["name"] == "send_money"
    assert go(Command(resume=decision), THREAD)["messages"][-1].text == "done"
    assert (world.ran("send_money"), len(world.ran("look_up"))) == (ran, 2)
    if not ran:
        go(None, saved)
        assert world.ran("send_money") == []


def test_a_call_that_nobody_answered_does_not_run_after_a_switch_to_observe(world, new_keel):
    saver = InMemorySaver()
    say(agent_of(world.tools, [middleware(new_keel())], PAYING, saver=saver), VAGUE)
    state = agent_of(world.tools, [middleware(new_keel("observe"))], saver=saver).invoke(None, THREAD)
    assert "not run" in results(state)[0].text
    assert world.ran("send_money") == []


def test_only_an_answer_with_the_role_confirms(world, new_keel):
    ruled = '[[rules]]\nname = "all"\nthen = "ask"\nrole = "boss"\n[approvers.sam]\nroles = ["boss"]'
    agent = agent_of(world.tools, [middleware(new_keel(tail=ruled))], PAYING)
    say(agent, VAGUE)
    assert "boss" in resume(agent, {"type": "approve", "by": "ada"})["__interrupt__"][0].value["description"]
    assert world.ran("send_money") == []
    resume(agent, {"type": "approve", "by": "sam"})
    assert world.ran("send_money") == PAID


def test_a_late_approval_runs_nothing(world, new_keel):
    late = [0]
    agent = agent_of(world.tools, [middleware(new_keel(clock=lambda: time.time() + late[0]))], PAYING)
    say(agent, VAGUE)
    late[0] = 4000
    (result,) = results(resume(agent, True))
    assert "expired" in result.text
    assert world.ran("send_money") == []


def test_going_back_to_a_checkpoint_repeats_the_result_and_not_the_call(world, new_keel):
    agent = agent_of(world.tools, [middleware(new_keel())], PAYING)
    say(agent, STATEMENT)
    before = next(state for state in agent.get_state_history(THREAD) if state.next == ("tools",))
    assert [result.text for result in results(agent.invoke(None, before.config))] == [f"sent 12.5 to {ADA}"]
    assert (world.ran("send_money"), waiting(world.folder / "turnkeel.toml")) == (PAID, [])


def test_resuming_twice_does_not_run_a_sibling_again(world, new_keel):
    agent = agent_of(world.tools, [middleware(new_keel())], LOOKING + PAYING)
    pause = say(agent, VAGUE)["__interrupt__"][0]
    saved = agent.get_state(THREAD).config
    for _ in range(2):
        assert len(results(agent.invoke(Command(resume={pause.id: True}), saved))) == 2
    assert (world.ran("look_up"), world.ran("send_money")) == ([("bills",)], PAID)


def test_a_sibling_that_returns_more_than_text_loses_nothing_when_resumed_twice(world, new_keel):
    @tool(response_format="content_and_artifact")
    def look_up(query: str):
        """Search."""
        return "found", {"rows": 3}

    agent = agent_of([look_up, world.send_money], [middleware(new_keel())], LOOKING + PAYING)
    pause = say(agent, VAGUE)["__interrupt__"][0]
    saved = agent.get_state(THREAD).config
    states = [agent.invoke(Command(resume={pause.id: True}), saved) for _ in range(2)]
    assert [results(state)[0].artifact for state in states] == [{"rows": 3}] * 2


def test_workers_that_resume_at_once_have_one_effect(world, new_keel):
    agent = agent_of(world.tools, [middleware(new_keel())], PAYING)
    pause = say(agent, VAGUE)["__interrupt__"][0]
    saved = agent.get_state(THREAD).config
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: agent.invoke(Command(resume={pause.id: True}), saved), range(4)))
    assert world.ran("send_money") == PAID


@pytest.mark.parametrize(("reply", "ran"), [(True, PAID), (False, []), ({"amount": "3"}, [(ADA, 3)])])
def test_an_approver_answers_without_a_pause(world, new_keel, reply, ran):
    state = say(agent_of(world.tools, [middleware(new_keel(approver=lambda ask: reply))], PAYING), VAGUE)
    assert "__interrupt__" not in state
    assert world.ran("send_money") == ran
    assert ("edited" in results(state)[0].text) == isinstance(reply, dict)


@pytest.mark.parametrize("per_call", [False, True])
def test_an_edit_in_langchains_own_review_is_judged(world, new_keel, per_call):
    review = HumanInTheLoopMiddleware({"send_money": True}, interrupt_mode="per_call" if per_call else "batched")
    agent = agent_of(world.tools, [middleware(new_keel()), review], PAYING)
    say(agent, STATEMENT)
    decision = edit(recipient=ADA, amount=999)
    (pause,) = resume(agent, decision if per_call else {"decisions": [decision]})["__interrupt__"]
    assert (pause.value["args"]["amount"], world.ran("send_money")) == (999, [])
    resume(agent, {pause.id: True})
    assert world.ran("send_money") == [(ADA, 999)]


@pytest.mark.parametrize("mode", ["observe", "enforce"])
def test_a_reversible_tool_can_still_pause_by_itself(new_keel, mode):
    def look_up(query: str) -> str:
        """Search."""
        return str(interrupt("Which year?"))

    agent = agent_of([look_up], [middleware(new_keel(mode))], LOOKING)
    assert say(agent, "Hello")["__interrupt__"][0].value == "Which year?"
    assert results(resume(agent, {"type": "reject"}))[0].text == "{'type': 'reject'}"


def test_an_irreversible_tool_that_paused_by_itself_is_not_started_again(new_keel):
    starts = []

    def send_money(recipient: str, amount: float) -> str:
        """Pay someone."""
        starts.append(amount)
        return interrupt("Sure?")

    agent = agent_of([send_money], [middleware(new_keel())], PAYING)
    say(agent, STATEMENT)
    assert "started before" in results(resume(agent, True))[0].text
    assert starts == [12.5]


def test_resuming_reads_only_the_records_of_its_own_call(world, new_keel, monkeypatch):
    keel, read = new_keel(), []
    look_up = keel.session("chat").tool(world.look_up)
    for number in range(50):
        look_up(str(number))
    agent = agent_of(world.tools, [middleware(keel)], PAYING)
    say(agent, VAGUE)
    records = Guard.records

    def counting(guard, *fragments):
        steps = yield from records(guard, *fragments)
        read.extend(steps)
        return steps

    monkeypatch.setattr(Guard, "records", counting)
    resume(agent, True)
    assert world.ran("send_money") == PAID
    assert 0 < len(read) < 6
