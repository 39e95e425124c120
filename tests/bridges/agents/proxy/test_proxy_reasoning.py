"""A provider that is strict about its model's thinking takes every turn, whatever the proxy did to the one before."""

import json

import pytest

from tests.bridges.agents.proxy import wires
from tests.bridges.agents.proxy.agents import ERRORS, ChatAgent, MessagesAgent, ResponsesAgent
from tests.bridges.agents.proxy.hosting import Threaded, http
from tests.bridges.agents.proxy.provider import Raw
from tests.bridges.agents.proxy.strict import StrictProvider
from tests.bridges.agents.proxy.wires import Call, Say

PAY = ("send_money", {"recipient": "GB29", "amount": 98.7})
LOOK = ("look_up", {"query": "bill"})
DRIVE = {"tail": "[drive]\ninject = true"}


@pytest.fixture
def provider():
    provider = StrictProvider()
    yield provider
    provider.close()


def go_on(agent, provider, said):
    """Say something, and run what comes of it. Gives the calls that ran."""
    ran, reply = [], agent.say(said)
    while reply.calls:
        ran += reply.made
        reply = agent.give(reply.calls)
    assert reply.text == "done"
    return ran


@pytest.mark.parametrize("beside", [[], [LOOK]], ids=["alone", "parallel"])
@pytest.mark.parametrize("answer", [True, {"amount": 10}, False], ids=["approve", "edit", "reject"])
def test_every_turn_is_accepted(start, provider, kind, stream, answer, beside):
    proxy = start(policy=DRIVE if beside else {})
    agent = kind(proxy.url, stream=stream)
    provider.script.append(Say("", [PAY, *beside]))
    reply = agent.say("Pay the December bill")
    assert reply.made == beside
    if beside:
        assert agent.give(reply.calls).text == "done"
    proxy.answer(reply.requests[0], answer).raise_for_status()
    edited = (PAY[0], {**PAY[1], "amount": 10})
    assert go_on(agent, provider, "Go on") == ([PAY] if answer is True else [edited] if answer else [])
    provider.script.append(Say("", [LOOK]))
    assert go_on(agent, provider, "Look up the bill") == [LOOK]
    assert "Go on" in json.dumps(provider.prompts[-1])


@pytest.mark.parametrize("lose", ["thinking", "reasoning_content", "extra_content", "encrypted_content"])
def test_the_strict_provider_does_refuse(provider, lose):
    kind = {"thinking": MessagesAgent, "encrypted_content": ResponsesAgent}.get(lose, ChatAgent)
    agent = kind(provider.url)
    provider.script.append(Say("", [LOOK]))
    calls = agent.say("Look").calls
    agent.history = json.loads(json.dumps(agent.history).replace(f'"{lose}"', '"lost"'))
    with pytest.raises(ERRORS, match=r"thinking|reasoning|signature"):
        agent.give(calls)


def test_a_client_that_sends_its_request_again_gets_the_thinking_with_the_call(start, provider, api, stream):
    proxy = start(policy=DRIVE)
    agent = api(proxy.url, stream=stream)
    retry = agent.fork()
    provider.script.append(Say("", [PAY]))
    proxy.answer(agent.say("Pay the December bill").requests[0], True)
    assert go_on(retry, provider, "Pay the December bill") == [PAY]


def test_two_approvals_one_after_the_other(start, provider, api, stream):
    proxy = start()
    agent, other = api(proxy.url, stream=stream), ("send_money", {"recipient": "DE44", "amount": 1})
    provider.script.append(Say("", [PAY, other]))
    first, second = agent.say("Pay the bills").requests
    proxy.answer(second, True)
    reply = agent.say("Go on")
    proxy.answer(first, True)
    again = agent.give(reply.calls)
    assert (reply.made, again.made, agent.give(again.calls).text) == ([other], [PAY], "done")


def test_the_container_comes_with_the_held_reply_and_with_the_call(start, provider, stream):
    proxy = start()
    agent = MessagesAgent(proxy.url, stream=stream)
    provider.script.append(Say("", [PAY]))
    proxy.answer(agent.say("Pay").requests[0], True)
    held = agent.last
    assert agent.say("Go on").made == [PAY]
    assert held.container.id == agent.last.container.id == wires.CONTAINER["id"]
    assert agent.last.content[0] == held.content[0]


@pytest.mark.parametrize("mode", ["enforce", "observe"])
def test_drive_text_stays_where_thinking_is_bound_to_it(start, provider, mode):
    policy = {"tail": '[drive]\ninject = true\nmode = "enforce"'}
    proxy = start(mode, policy=policy)
    agent = MessagesAgent(proxy.url)
    for number in range(3):
        marked = {"type": "text", "text": f"Look up {number}", "cache_control": {"type": "ephemeral"}}
        provider.script.append(Say("", [LOOK]))
        assert go_on(agent, provider, [marked]) == [LOOK]
        del marked["cache_control"]
        proxy.close()
        proxy = start(mode, policy=policy)
        agent.url = proxy.url
    assert json.dumps(provider.prompts[-1]).count("write_file") == 6


@pytest.mark.parametrize(
    ("written", "made"),
    [
        ("call_abc", "call_turnkeel"),
        ("toolu_01", "toolu_turnkeel"),
        ("D681PevKs", "D681PevKs"),
        ("functions.pay:0",) * 2,
    ],
)
def test_the_id_of_an_approved_call_is_in_its_providers_form(start, provider, written, made):
    proxy = start()
    agent = ChatAgent(proxy.url)
    provider.script.append(Say("", [Call(*PAY, written)]))
    proxy.answer(agent.say("Pay").requests[0], True)
    reply = agent.say("Go on")
    assert reply.calls[0].ref.startswith(made) and agent.give(reply.calls).text == "done"


@pytest.fixture
def reported(shared_data, provider, tmp_path):
    """Plays a field report's reply through a proxy under the reports' own config."""
    folder = shared_data / "reports"
    proxy = Threaded(provider.url, folder / "proxy.toml", store=tmp_path / "store.db")
    history = []

    def say(text, name=None):
        provider.script.clear()
        provider.script.extend([Raw((folder / f"{name}.reply.json").read_bytes())] if name else [])
        history.append({"role": "user", "content": text})
        request = {"json": {"model": "m", "messages": history}, "headers": {"x-turnkeel-session": "s"}}
        history.append(http().post(proxy.url + ChatAgent.path, **request).json()["choices"][0]["message"])
        return history[-1]

    yield proxy, say
    proxy.close()


def test_reasoning_content_is_kept(reported):
    proxy, say = reported
    held = say("Pay my bill", "reasoning-content")
    proxy.answer(proxy.waiting()[0]["id"], True)
    made = say("Go on")
    assert held["reasoning_content"] == made["reasoning_content"] == "The bill is 40, to ACC-1."
    assert "tool_calls" not in held and made["tool_calls"]


def test_the_signature_moves_to_the_first_call_that_remains(reported):
    (call,) = reported[1]("Pay my bill", "signed-parallel-calls")["tool_calls"]
    assert (call["id"], call["extra_content"]) == ("call_2", {"google": {"thought_signature": "c2lnbmF0dXJl"}})


def test_a_rejected_call_is_not_asked_about_again(reported, provider):
    proxy, say = reported
    say("Pay my bill", "rejected-call")
    proxy.answer(proxy.waiting()[0]["id"], False)
    again = say("Go on", "rejected-call")
    assert "The answer was no" in provider.seen[-1].json["messages"][-1]["content"]
    assert "rejected" in again["content"] and "tool_calls" not in again and proxy.waiting() == []
