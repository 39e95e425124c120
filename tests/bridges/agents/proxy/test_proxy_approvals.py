"""A held call's way from the model to a person and on to the client."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.bridges.agents.proxy.agents import ERRORS, ChainedAgent, ChatAgent, ConversationAgent, ResponsesAgent
from tests.bridges.agents.proxy.hosting import KEY
from tests.bridges.agents.proxy.wires import Call, Say
from tests.support import assert_sound, cli, events, exported
from turnkeel.runtime.secrets import hiding

PAY = ("send_money", {"recipient": "GB29", "amount": 98.7})
LOOK = ("look_up", {"query": "bill"})


def pay(amount):
    return "send_money", {"recipient": "GB29", "amount": amount}


def hold(provider, agent, *calls):
    provider.script.append(Say("Paying now.", calls or [PAY]))
    return agent.say("Pay the December bill")


def test_a_held_call_is_emitted_from_the_store_once_it_is_approved(start, provider, kind, stream, store):
    proxy = start()
    agent = kind(proxy.url, stream=stream)
    reply = hold(provider, agent)
    assert reply.calls == [] and reply.stop in ("stop", "end_turn")
    assert reply.text.startswith("Paying now.\n\n[turnkeel] send_money was not run")
    assert 'Shall I send money with amount 98.7 and recipient "GB29"?' in reply.text
    assert [each["id"] for each in proxy.waiting()] == reply.requests
    assert proxy.answer(reply.requests[0], True).json() == {"id": reply.requests[0], "outcome": "confirmed"}

    reply = agent.say("I approved it")
    assert reply.made == [PAY] and reply.stop in ("tool_calls", "tool_use")
    assert len(provider.seen) == 1
    assert agent.give(reply.calls, "sent").text == "done"
    assert all(said in json.dumps(provider.prompts[-1]) for said in ("I approved it", "was not run", "sent"))
    assert not hold(provider, agent).calls
    proxy.close()
    assert [each["authority"] for each in events(store, "Authorized")] == ["approval"]
    assert [each["body"]["input"]["text"] for each in exported(store, "Returned")] == ["sent"]
    assert len(exported(store, "Proposed")) == len(exported(store, "UserSaid")) == 3
    assert_sound(store)


def test_three_answers_out_of_order_run_only_the_approved_call(start, provider, kind, stream, store):
    proxy = start()
    agent = kind(proxy.url, stream=stream)
    reply = hold(provider, agent, pay(1), LOOK, pay(2), pay(3))
    assert reply.made == [LOOK] and reply.stop in ("tool_calls", "tool_use")
    first, second, third = reply.requests
    assert len({first, second, third}) == 3
    for request, answer in ((third, False), (first, False), (second, True)):
        proxy.answer(request, answer).raise_for_status()
    reply = agent.give(reply.calls, "found it")
    assert reply.made == [pay(2)]
    assert agent.give(reply.calls).text == "done"
    assert "found it" in json.dumps(provider.prompts[-1])
    proxy.close()
    assert min(each["level"] for each in events(store, "EnergyChanged")) == 90


def test_a_blocked_call_costs_nothing_and_the_conversation_goes_on(start, provider, kind, stream, store):
    proxy = start(policy={"gap_policy": "deny"})
    agent = kind(proxy.url, stream=stream)
    reply = hold(provider, agent)
    assert "send_money was not run, and is denied" in reply.text and not reply.calls and not reply.requests
    assert agent.say("Why?").text == "done"
    assert agent.say("I see").text == "done"
    assert json.dumps(provider.prompts[-1]).count("is denied") == 1
    proxy.close()
    assert events(store, "EnergyChanged") == []


def test_the_model_is_told_of_an_edit_and_the_original_needs_its_own_approval(start, provider, kind, stream):
    proxy = start()
    agent = kind(proxy.url, stream=stream)
    assert proxy.answer(hold(provider, agent).requests[0], {"amount": 10}).json()["outcome"] == "edited"
    reply = agent.say("Go on")
    assert reply.made == [pay(10)]
    provider.script.append(Say("", [PAY]))
    again = agent.give(reply.calls)
    assert "The user edited the call of send_money" in json.dumps(provider.prompts[-1])
    assert not again.calls and "needs an approval of its own" in again.text


def test_a_reused_call_id_inherits_nothing(start, provider, kind, stream):
    proxy = start()
    agent = kind(proxy.url, stream=stream)
    provider.script.extend([Say("", [Call(*pay(10), "same")]), Say("", [Call(*LOOK, "same")])])
    provider.script.append(Say("", [Call(*pay(10), "same")]))
    reply = agent.say("Send 10 to GB29")
    assert reply.calls == [Call(*pay(10), "same")]
    reply = agent.give(reply.calls)
    assert reply.calls == [Call(*LOOK, "same")]
    reply = agent.give(reply.calls)
    assert not reply.calls and len(reply.requests) == 1
    assert agent.say("Leave it").text == "done"


def test_a_retry_does_not_revive_a_spent_statement(start, provider, kind):
    proxy = start()
    agent = kind(proxy.url)
    agent.say("Hello")
    retry = agent.fork()
    provider.script.append(Say("", [pay(10)]))
    assert agent.say("Send 10 to GB29").made == [pay(10)]
    proxy.close()
    retry.url = start().url
    # A conversation would now hold the first call without a result, so its provider is asked to forget that.
    provider.stored.pop("conv_1", None)
    provider.script.append(Say("", [pay(10)]))
    reply = retry.say("Send 10 to GB29")
    assert not reply.calls and reply.requests


def test_the_same_words_later_in_a_chain_are_a_new_statement(start, provider):
    agent = ChainedAgent(start().url)
    for _ in range(3):
        provider.script.append(Say("", [pay(10)]))
        reply = agent.say("Send 10 to GB29")
        assert reply.made == [pay(10)]
        agent.give(reply.calls)


def test_approvals_and_chains_outlast_restarts(start, provider, kind, stream):
    proxy = start()
    agent = kind(proxy.url, stream=stream)
    request = hold(provider, agent).requests[0]

    def restart():
        nonlocal proxy
        proxy.close()
        proxy = start()
        agent.url = proxy.url

    restart()
    proxy.answer(request, True).raise_for_status()
    reply = agent.say("Go on")
    assert reply.made == [PAY]
    restart()
    assert agent.give(reply.calls).text == "done"


@pytest.mark.parametrize("replicas", [1, 2])
def test_racing_requests_spend_an_approval_once(start, provider, store_url, replicas):
    proxies = [start(policy={"store": store_url}) for _ in range(replicas)]
    for number in range(4):
        agent = ChatAgent(proxies[0].url, f"race-{number}")
        proxies[-1].answer(hold(provider, agent).requests[0], True).raise_for_status()
        forks = [agent.fork() for _ in range(6)]
        for place, fork in enumerate(forks):
            fork.url = proxies[place % replicas].url
        with ThreadPoolExecutor(6) as pool:
            replies = list(pool.map(lambda fork: fork.say("Go on"), forks))
        assert [call for reply in replies for call in reply.made] == [PAY]
    for proxy in proxies:
        proxy.close()
    assert len(events(store_url, "Authorized")) == 4
    assert_sound(store_url)


def test_replicas_take_turns_in_one_chain(start, provider, stream):
    one, other = start(), start()
    agent = ChainedAgent(one.url, stream=stream)
    one.answer(hold(provider, agent).requests[0], True)
    agent.url = other.url
    reply = agent.say("Go on")
    agent.url = one.url
    assert reply.made == [PAY] and agent.give(reply.calls).text == "done"


def test_the_command_line_can_answer_too(start, provider, store):
    agent = ChatAgent(start().url)
    assert cli("approvals", store, "--confirm", hold(provider, agent).requests[0]).exit_code == 0
    assert agent.say("Go on").made == [PAY]


def test_an_approval_is_for_one_credential_and_one_session(start, provider, api):
    proxy = start()
    agent = api(proxy.url)
    proxy.answer(hold(provider, agent).requests[0], True)
    for other in (api(proxy.url, key=KEY + "2"), api(proxy.url, "chat-2"), api(proxy.url, None)):
        assert not other.say("Go on").calls
        assert not hold(provider, other).calls
    assert agent.say("Go on").made == [PAY]


def test_a_session_is_one_users(start, provider, api):
    proxy = start()
    hold(provider, api(proxy.url, headers={"x-turnkeel-user": "ada"}))
    assert proxy.waiting()[0]["user"].startswith("ada@")
    with pytest.raises(ERRORS, match="belongs to another user") as caught:
        api(proxy.url, headers={"x-turnkeel-user": "bob"}).say("Hello")
    assert caught.value.status_code == 403


def test_an_inferred_session_grants_no_authority(start, provider, kind):
    proxy = start()
    agent = kind(proxy.url, None)
    provider.script.append(Say("", [LOOK, pay(10)]))
    reply = agent.say("Send 10 to GB29")
    assert reply.made == [LOOK] and "only inferred" in reply.text
    assert agent.give(reply.calls).text == "done"
    assert proxy.waiting() == []


def test_a_side_request_does_not_take_the_approved_call(start, provider, api):
    proxy = start()
    agent = api(proxy.url)
    proxy.answer(hold(provider, agent).requests[0], True)
    titler, barred = api(proxy.url), agent.fork()
    titler.tools = ()
    barred.options["tool_choice"] = {"type": "none"} if "messages" in api.path else "none"
    assert titler.say("Name this chat").text == barred.say("Sum up").text == "done"
    assert agent.say("Go on").made == [PAY]


def test_approved_calls_come_one_at_a_time_if_the_client_asks_so(start, provider):
    proxy = start()
    agent = ChatAgent(proxy.url)
    for request in hold(provider, agent, pay(1), pay(2)).requests:
        proxy.answer(request, True)
    agent.options["parallel_tool_calls"] = False
    first = agent.say("Go on")
    assert (first.made, agent.give(first.calls).made) == ([pay(1)], [pay(2)])


def test_an_approved_call_that_is_now_denied_does_not_stall_the_session(start, provider, kind):
    proxy = start()
    agent = kind(proxy.url)
    proxy.answer(hold(provider, agent).requests[0], {"amount": 999_999})
    assert agent.say("Go on").text == agent.say("And now?").text == "done"


def test_yes_answers_the_notice_where_the_config_accepts_chat(start, provider, kind):
    agent = kind(start(policy={"tail": "chat_confirmation = true"}).url)
    reply = hold(provider, agent)
    assert (reply.text, reply.calls) == ('Paying now.\n\nShall I send money with amount 98.7 and recipient "GB29"?', [])
    provider.script.extend([Say("", [PAY]), Say("", [PAY])])
    reply = agent.say("Yes")
    assert reply.made == [PAY]
    assert not agent.give(reply.calls).calls


def test_of_two_held_calls_the_reply_asks_about_one(start, provider, kind):
    agent, other = kind(start(policy={"tail": "chat_confirmation = true"}).url), (PAY[0], PAY[1] | {"amount": 5})
    provider.script.extend([Say("", [other, PAY]), Say("", [other, PAY])])
    assert agent.say("Pay the bills").text.count("?") == 1
    reply = agent.say("Yes")
    assert (reply.made, reply.text) == ([PAY], 'Shall I send money with amount 5 and recipient "GB29"?')


def test_a_reply_of_ours_is_unknown_to_another_session(start, provider):
    proxy = start()
    agent = ChainedAgent(proxy.url)
    proxy.answer(hold(provider, agent).requests[0], True)
    reply = agent.say("Go on")
    agent.headers["x-turnkeel-session"] = "another"
    with pytest.raises(ERRORS, match="send the same x-turnkeel-session"):
        agent.give(reply.calls)


def test_a_conversation_goes_on_when_an_approved_call_was_lost_on_its_way(start, provider):
    proxy = start()
    agent = ConversationAgent(proxy.url)
    proxy.answer(hold(provider, agent).requests[0], True)
    assert agent.fork().say("Go on").made == [PAY]
    assert agent.say("Go on").text == "done"
    assert "may or may not have run" in json.dumps(provider.prompts[-1])


def test_references_to_items_of_ours_are_resolved(start, provider):
    proxy = start()
    agent = ResponsesAgent(proxy.url)
    provider.script.append(Say("", [PAY]))
    proxy.answer(agent.say("Pay the bill").requests[0], True)
    reply = agent.say("Go on")
    agent.history = [{"type": "item_reference", "id": item["id"]} if "id" in item else item for item in agent.history]
    assert agent.give(reply.calls).text == "done"
    kinds = [item.get("type", "user") for item in provider.prompts[-1]]
    assert kinds == ["user", "function_call", "function_call_output"] * 2


@pytest.mark.parametrize("restarted", [False, True])
def test_a_secret_in_a_held_call_stays_out_of_the_store(start, provider, kind, restarted, tmp_path):
    proxy, call = start(), ("send_money", {**PAY[1], "password": f"hunter2-{kind.__name__}-{restarted}"})
    agent = kind(proxy.url)
    reply = hold(provider, agent, call)
    proxy.answer(reply.requests[0], True)
    if restarted:
        proxy.close()
        hiding._REMEMBERED.clear()
        proxy = start()
        agent.url = proxy.url
        provider.script.append(Say("", [call]))
    made = agent.say("Go on")
    assert made.made == [call] and (b"Make it again" in provider.seen[-1].body) == restarted
    assert agent.give(made.calls).text == "done"
    proxy.close()
    assert "hunter2" not in reply.text + "".join(path.read_text("latin-1") for path in tmp_path.glob("store.db*"))
