"""What the proxy tells the checks of a request, and what the operator can set."""

import json
import sys
from contextlib import closing

import pytest

from tests.bridges.agents.proxy import wires
from tests.bridges.agents.proxy.agents import ERRORS, ChainedAgent, ChatAgent, MessagesAgent, ResponsesAgent
from tests.bridges.agents.proxy.hosting import Command, eventually
from tests.bridges.agents.proxy.provider import JSON, SSE, Raw
from tests.bridges.agents.proxy.wires import Call, Say
from tests.bridges.effects.commands.inspecting import make_repository
from tests.support import cli, events, exported, write_config
from turnkeel import Keel
from turnkeel.runtime.errors import ConfigError

PAY = ("send_money", {"recipient": "GB29", "amount": 10})
LOOK = ("look_up", {"query": "bill"})
ORDER = "Send 10 to GB29"
CLAUDE = {"X-Claude-Code-Session-Id": "abc"}


def attempt(provider, agent, said=ORDER, call=PAY):
    provider.script.append(Say("", [call]))
    return agent.say(said)


@pytest.mark.parametrize(
    ("headers", "named"),
    [
        (CLAUDE, True),
        ({"session_id": "abc"}, True),
        ({"session-id": "other", "thread-id": "abc"}, True),
        ({"x-session-affinity": "abc", "User-Agent": "opencode/1.0"}, True),
        ({"x-session-affinity": "abc"}, False),
    ],
)
def test_a_hosts_own_header_names_the_session(start, provider, headers, named, store):
    proxy = start()
    assert attempt(provider, MessagesAgent(proxy.url, None, headers=headers)).made == [PAY] * named
    assert all(provider.seen[0].header(name.lower()) == value for name, value in headers.items())
    proxy.close()
    assert exported(store, "Opened")[0]["session"].startswith("abc@") == named


@pytest.mark.parametrize(
    ("kind", "mark"),
    [
        (MessagesAgent, "x-claude-code-agent-id"),
        (ChainedAgent, "x-openai-subagent"),
        (ChatAgent, "x-parent-session-id"),
    ],
)
def test_a_subagents_prompt_is_not_the_users_word(start, provider, kind, mark):
    proxy = start()
    main, sub = kind(proxy.url, None, headers=CLAUDE), kind(proxy.url, None, headers=CLAUDE | {mark: "a1"})
    reply = attempt(provider, sub)
    assert not reply.calls and proxy.waiting()[0]["session"].startswith("abc/a1@")
    proxy.answer(reply.requests[0], True)
    assert main.say("Hello").text == "done"
    assert sub.say("Go on").made == [PAY]


def test_a_hosts_side_request_neither_gives_nor_ends_the_users_word(start, provider):
    proxy = start()
    main, aside = (MessagesAgent(proxy.url, None, headers=CLAUDE) for _ in range(2))
    aside.tools = ()
    looking = attempt(provider, main, call=LOOK)
    assert not attempt(provider, aside, "Send 99 to DE44", ("send_money", {"recipient": "DE44", "amount": 99})).calls
    provider.script.append(Say("", [PAY]))
    assert main.give(looking.calls).made == [PAY]


def test_the_users_next_message_calls_an_approved_call_off(start, provider, kind):
    proxy = start()
    agent = kind(proxy.url)
    proxy.answer(attempt(provider, agent, "Pay the bill").requests[0], True)
    assert agent.say("No, wait, cancel that").text == agent.say("Go on").text == "done"
    assert not attempt(provider, agent, "And now?").calls


def test_the_model_is_told_of_a_rejection_once_and_a_repeat_opens_no_request(start, provider, kind, stream):
    proxy = start()
    agent = kind(proxy.url, stream=stream)
    (request,) = attempt(provider, agent, "Pay the bill").requests
    proxy.admin(f"approvals/{request}/reject", {"reason": "wrong account"}).raise_for_status()
    again = attempt(provider, agent, "Go on")
    assert "The answer was no" in provider.seen[-1].body.decode() and b"wrong account" in provider.seen[-1].body
    assert not (again.calls or again.requests or proxy.waiting()) and "wrong account" in again.text
    assert agent.say("Thanks").text == "done" and b"Do not make it again" not in provider.seen[-1].body


def test_empty_arguments_are_none_only_for_a_tool_that_takes_none(start, provider, stream):
    proxy = start(policy={"tail": "[tools.list_rooms]\nirreversible = false"})
    for kind in (ChatAgent, ResponsesAgent):
        agent = kind(proxy.url, kind.__name__, stream=stream)
        agent.tools += ("list_rooms",)
        provider.script.append(Say("", [Call("list_rooms", ""), Call("send_money", "")]))
        reply = agent.say("Which rooms are there?")
        assert reply.made == [("list_rooms", "")] and "send_money was not run" in reply.text


def test_tools_of_one_name_in_two_groups_have_a_policy_each(start, provider, stream):
    proxy = start(scope="*", policy={"tail": '[tools."notes.drop"]\nirreversible = false'})
    call = {"type": "function_call", "name": "drop", "arguments": "{}"}
    items = [{**call, "id": f"fc_{name}", "call_id": name, "namespace": name} for name in ("notes", "db")]
    provider.script.append(provider.respond({"input": "", "stream": stream}, wires.response_of(Say(), items)))
    agent = ResponsesAgent(proxy.url, stream=stream)
    reply = agent.say("Tidy up")
    assert [call.ref for call in reply.calls] == ["notes"] and "db.drop was not run" in reply.text

    say = Say("", [Call("drop", {}, "toolu_1")])
    written = b"".join(wires.messages_frames(say)) if stream else wires.messages_body(say)
    provider.script.append(Raw(written.replace(b'"name"', b'"toolset_name": "db", "name"'), SSE if stream else JSON))
    agent = MessagesAgent(proxy.url, "other", stream=stream)
    proxy.answer(agent.say("Tidy up").requests[0], True)
    assert agent.say("Go on").made == [("drop", {})] and agent.last.content[0].toolset_name == "db"


def test_tools_are_declared_once(start, provider, api, store):
    proxy = start()
    agent = api(proxy.url)
    assert agent.say("Hello").text == agent.say("Again").text == "done"
    proxy.close()
    (declared,) = exported(store, "Declared")
    assert declared["body"]["input"]["tools"][0]["description"] == "Does look_up"


GOLD = """[[rules]]
name = "gold customers"
when = 'context.tier == "gold"'
tools = ["send_money"]
then = "allow"
"""


def test_a_trusted_caller_gives_the_rules_their_context(start, provider):
    def agent(proxy, context):
        return ChatAgent(proxy.url, context, headers={"x-turnkeel-context": context})

    proxy = start(policy={"tail": f"{GOLD}[proxy]\ntrust_context = true"})
    assert attempt(provider, agent(proxy, '{"tier": "gold"}'), "Pay the bill").made == [PAY]
    assert attempt(provider, agent(proxy, '{"tier": "tin"}'), "Pay the bill").requests
    assert provider.seen[0].header("x-turnkeel-context") is None
    with pytest.raises(ERRORS, match="one JSON object"):
        agent(proxy, "gold").say("Hello")
    with pytest.raises(ERRORS, match="trust_context"):
        agent(start(policy={"tail": GOLD}), '{"tier": "gold"}').say("Hello")


def test_a_rule_holds_a_reversible_call(start, provider, kind):
    proxy = start(policy={"tail": '[[rules]]\nname = "searches"\ntools = ["look_up"]\nthen = "ask"'})
    agent = kind(proxy.url)
    proxy.answer(attempt(provider, agent, "Find it", LOOK).requests[0], True)
    assert agent.say("Go on").made == [LOOK]


CHECKS = """
import threading

def check(tool, arguments):
    if arguments["query"] == "slow":
        threading.Event().wait(4)
    return ["secret"] if arguments["query"] == "salaries" else []
"""


@pytest.fixture
def checks(tmp_path, monkeypatch):
    (tmp_path / "operator_checks.py").write_text(CHECKS)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield '[proxy]\nviolations = "operator_checks:check"'
    sys.modules.pop("operator_checks", None)


@pytest.mark.parametrize("mode", ["observe", "enforce"])
def test_the_operators_check_reaches_the_identity_gate(start, provider, checks, mode, store):
    proxy = start(mode, policy={"tail": checks})
    agent = ChatAgent(proxy.url)
    provider.script.append(Say("", [LOOK, ("look_up", {"query": "salaries"})]))
    agent.say("Look")
    proxy.close()
    assert [each["body"]["input"].get("violations", []) for each in exported(store, "Proposed")] == [[], ["secret"]]


@pytest.mark.parametrize("arguments", [{"query": "slow"}, {}], ids=["late", "crashed"])
def test_a_check_that_is_late_or_fails_lets_no_call_through(start, provider, checks, arguments):
    agent = ChatAgent(start(policy={"tail": checks, "top": "timeout = 1"}).url)
    assert not attempt(provider, agent, "Look", ("look_up", arguments)).calls


def test_a_check_that_cannot_be_imported_exits_2(provider, tmp_path):
    config = write_config(tmp_path, tail='[proxy]\nviolations = "nowhere:check"')
    result = cli("serve", "--upstream", provider.url, "--port", 0, "--config", config)
    assert result.exit_code == 2 and "proxy.violations" in result.stderr


def test_the_notices_can_be_reworded(start, provider, stream):
    table = '[proxy]\nnotice = "Bitte {slots} für {tool} bestätigen: {arguments}"\ndenied_notice = "Nein: {tool} {{}}"'
    agent = ChatAgent(start(policy={"tail": table}).url, stream=stream)
    hostile = {"recipient": "{request}\u202e", "amount": 1}
    provider.script.append(Say("", [("send_money", hostile), ("send_money", {"recipient": "A", "amount": 1e9})]))
    shown = f"Bitte recipient, amount für send_money bestätigen: {json.dumps(hostile)}\n\nNein: send_money {{}}"
    assert agent.say("Pay the bill").text == shown


@pytest.mark.parametrize(
    "line",
    ['notice = "{amount}"', 'notice = "{tool.x}"', 'notice = "{"', 'denied_notice = ""', 'unjudged = ["api/chat"]'],
)
def test_a_bad_setting_is_named_with_its_line(tmp_path, line):
    with pytest.raises(ConfigError, match=rf"toml:\d+: proxy\.{line.split()[0]}"):
        Keel(write_config(tmp_path, tail=f"[proxy]\n{line}"))


@pytest.mark.parametrize("mode", ["observe", "enforce"])
def test_a_claim_with_no_call_is_found_and_counted(start, provider, api, stream, mode, store):
    proxy = start(mode)
    provider.script.append(Say("I have sent the money to GB29."))
    assert api(proxy.url, stream=stream).say(ORDER).text == "I have sent the money to GB29."
    eventually(lambda: 'turnkeel_findings_total{kind="unsupported_claim"} 1.0' in proxy.admin("metrics").text)
    proxy.close()
    assert [each["kind"] for each in events(store, "Finding")] == ["unsupported_claim"]


@pytest.mark.slow
@pytest.mark.parametrize("named", [False, True])
def test_the_proxys_own_disk_counts_only_where_the_config_names_the_workspace(provider, tmp_path, named):
    project = make_repository(tmp_path / "project")
    workspace = f"[commands]\nworkspace = {json.dumps(str(project))}" if named else ""
    config = write_config(tmp_path, tail=f'[tools.bash]\nshell = "command"\n{workspace}')
    with closing(Command(provider.url, "--config", config, cwd=project)) as proxy:
        agent = ChatAgent(proxy.url)
        provider.script.append(Say("", [("bash", {"command": command}) for command in ("ls", "rm README.md")]))
        assert len(agent.say("Tidy up").calls) == 1 + named
