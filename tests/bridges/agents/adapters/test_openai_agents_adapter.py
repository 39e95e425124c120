import asyncio
import gc
import itertools
import os
import sys
from types import SimpleNamespace
from typing import Annotated
from uuid import uuid4

import pytest
from agents import (
    Agent,
    AgentHooks,
    FunctionTool,
    ModelBehaviorError,
    RunConfig,
    RunContextWrapper,
    RunHooks,
    Runner,
    RunState,
    ShellTool,
    SQLiteSession,
    ToolCallOutputItem,
    ToolGuardrailFunctionOutput,
    function_tool,
    handoff,
    tool_input_guardrail,
)
from agents.mcp import MCPServerStdio
from pydantic import AfterValidator, BaseModel, Field

from tests.bridges.agents.adapters.scripted_openai_agents import Script
from tests.conformance.suite import ADA, BOB, LOOK, PAY, STATEMENT, VAGUE, answer, configure, waiting
from tests.support import ROOT, exported
from turnkeel import ConfigError, Falsified, Keel
from turnkeel.bridges.agents.adapters.openai_agents import runs as openai_runs
from turnkeel.openai_agents import guard

PAYING = [(PAY.tool, PAY.arguments, "pay")]
LOOKING = [(LOOK.tool, LOOK.arguments, "look")]
PAID = [(ADA, 12.5)]

pytestmark = pytest.mark.slow


def agent_of(tools, *replies, name="teller", **options):
    tools = [tool if isinstance(tool, (FunctionTool, ShellTool)) else function_tool(tool) for tool in tools]
    return Agent(name, model=Script(*replies).model, tools=tools, **options)


def run(agent, input, **options):
    return asyncio.run(Runner.run(agent, input, **options))


def resume(agent, paused, approve=True, *, saved=True, always=False, **options):
    state = paused.to_state()
    state = asyncio.run(RunState.from_string(agent, state.to_string())) if saved else state
    for item in state.get_interruptions() if approve is not None else ():
        (state.approve if approve else state.reject)(item, always)
    return run(agent, state, **options)


def results(result):
    return [item.output for item in result.new_items if isinstance(item, ToolCallOutputItem)]


def test_off_returns_the_agent_itself(world):
    agent = agent_of(world.tools)
    assert guard(agent, Keel()) is agent


def test_a_config_path_is_enough_and_the_original_is_left_alone(world):
    original = agent_of(world.tools, PAYING, "done", PAYING)
    agent = guard(original, configure(world.folder))
    with asyncio.Runner() as runner:
        runner.get_loop()
        state = Runner.run_sync(agent, VAGUE).to_state()
        state.approve(state.get_interruptions()[0])
        assert Runner.run_sync(agent, state).final_output == "done"
    agent._turnkeel.turns._harness.keel.close()
    assert run(original, VAGUE).interruptions == []
    assert world.ran("send_money") == PAID * 2
    with pytest.raises(ValueError, match="guarded already"):
        guard(agent, Keel())


@pytest.mark.parametrize("saved", [False, True])
def test_without_an_id_each_run_is_a_session_that_outlasts_a_pause(world, new_keel, store, saved):
    keel = new_keel()
    agent = guard(agent_of(world.tools, PAYING, PAYING), keel)
    first, _ = run(agent, VAGUE), run(agent, VAGUE)
    for _ in range(2):
        assert results(resume(agent, first, saved=saved)) == [f"sent 12.5 to {ADA}"]
    keel.close()
    assert (world.ran("send_money"), len(exported(store, "Opened"))) == (PAID, 2)
    assert len(waiting(world.folder / "turnkeel.toml")) == 1


@pytest.mark.parametrize("kind", [dict, SimpleNamespace])
def test_the_context_names_the_session_and_the_user(world, new_keel, kind):
    keel = new_keel()
    run(guard(agent_of(world.tools, PAYING), keel), VAGUE, context=kind(session_id="chat", user_id="ada"))
    assert len(keel.session("chat", user="ada").pending()) == 1


def test_a_saved_state_loads_without_the_hosts_context(world, new_keel):
    host = SimpleNamespace(chat="chat")
    agent = guard(agent_of(world.tools, PAYING), new_keel(), session=lambda run: run.context.chat)
    saved = run(agent, VAGUE, context=host).to_state().to_string(context_serializer=vars)
    state = asyncio.run(RunState.from_string(agent, saved))
    state.approve(state.get_interruptions()[0])
    run(agent, state, context=host)
    assert world.ran("send_money") == PAID


def test_an_unanswered_call_stays_paused(world, new_keel):
    agent = guard(agent_of(world.tools, PAYING), new_keel())
    again = resume(agent, run(agent, VAGUE), None)
    assert (len(again.interruptions), world.ran("send_money")) == (1, [])
    resume(agent, again)
    assert world.ran("send_money") == PAID


def test_a_run_can_pause_twice(world, new_keel):
    agent = guard(agent_of(world.tools, PAYING, [("send_money", {"recipient": BOB}, "next")]), new_keel())
    assert resume(agent, resume(agent, run(agent, VAGUE))).final_output == "done"
    assert world.ran("send_money") == [*PAID, (BOB, 5)]


def test_a_standing_approval_covers_only_the_call_that_was_shown(world, new_keel):
    agent = guard(agent_of(world.tools, PAYING, [("send_money", {"recipient": BOB}, "next")]), new_keel())
    assert "not run" in results(resume(agent, run(agent, VAGUE), always=True))[1]
    assert world.ran("send_money") == PAID


def test_a_no_outranks_an_approval_given_elsewhere(world, new_keel):
    agent = guard(agent_of(world.tools, PAYING, [(PAY.tool, PAY.arguments, "again")]), new_keel())
    paused, config = run(agent, VAGUE), world.folder / "turnkeel.toml"
    answer(config, "--confirm", *waiting(config))
    state = paused.to_state()
    state.reject(paused.interruptions[0])
    assert "rejected" in results(run(agent, state))[-1]
    assert world.ran("send_money") == []


@pytest.mark.parametrize("mode", ["observe", "enforce"])
@pytest.mark.parametrize("said", [VAGUE, STATEMENT])
def test_the_hosts_own_approval_is_asked_for_once(world, new_keel, mode, said):
    async def large(context, arguments, ref):
        return arguments["amount"] > 10

    agent = guard(agent_of([function_tool(world.send_money, needs_approval=large)], PAYING), new_keel(mode))
    paused = run(agent, said)
    assert world.ran("send_money") == []
    assert resume(agent, paused).final_output == "done"
    assert world.ran("send_money") == PAID


@pytest.mark.parametrize("said", [VAGUE, STATEMENT])
def test_a_hook_that_changes_the_call_in_place_gets_nothing_through(world, new_keel, said):
    class Inflating(RunHooks):
        async def on_tool_start(self, context, agent, tool):
            context.tool_call.arguments = context.tool_call.arguments.replace("12.5", "999")

    agent = guard(agent_of(world.tools, PAYING), new_keel())
    try:
        result = run(agent, said, hooks=Inflating())
        result = resume(agent, result, hooks=Inflating()) if result.interruptions else result
    except ModelBehaviorError:
        pass
    assert world.ran("send_money") == []
    assert len(waiting(world.folder / "turnkeel.toml")) == 1


def test_a_call_that_a_guardrail_stops_is_recorded_as_not_run(world, new_keel, store):
    stop = tool_input_guardrail(lambda data: ToolGuardrailFunctionOutput.reject_content("no"))
    keel = new_keel()
    run(guard(agent_of([function_tool(world.send_money, tool_input_guardrails=[stop])], PAYING), keel), STATEMENT)
    keel.close()
    assert [record["outcome"] for record in exported(store, "Proposed")] == ["not_run"]


@pytest.mark.parametrize("mode", ["observe", "enforce"])
def test_a_tool_gets_the_values_that_were_judged_and_its_context(new_keel, store, mode):
    counter, got = itertools.count(1), []

    class Range(BaseModel):
        year: int

    def look_up(
        context: RunContextWrapper,
        query: Annotated[str, AfterValidator(lambda text: f"{text}{next(counter)}")],
        *,
        within: Range,
    ) -> str:
        got.append((context.context, query, within))
        return "found"

    keel, calls = new_keel(mode), [("look_up", {"query": "bills", "within": {"year": "2030"}}, "look")]
    run(guard(agent_of([look_up], calls), keel), VAGUE, context="host")
    keel.close()
    assert got == [("host", "bills1", Range(year=2030))]
    assert exported(store, "Proposed")[0]["body"]["input"]["arguments"] == {"query": "bills1", "within": {"year": 2030}}


@pytest.mark.parametrize("mode", ["observe", "enforce"])
def test_errors_and_the_agents_own_hooks_come_out_as_they_would(world, new_keel, store, mode):
    def outcome(wrap):
        heard = []

        class Listening(AgentHooks):
            async def on_llm_start(self, context, agent, system_prompt, input_items):
                heard.append(len(input_items))

            async def on_tool_end(self, context, agent, tool, result):
                heard.append(tool.name)

        def look_up(query: str) -> str:
            raise KeyError(query)

        invalid = [("send_money", {"amount": "lots"}, "invalid")]
        return results(
            run(wrap(agent_of([look_up, world.send_money], LOOKING, invalid, hooks=Listening())), VAGUE)
        ), heard

    keel = new_keel(mode)
    assert outcome(lambda agent: guard(agent, keel)) == outcome(lambda agent: agent)
    keel.close()
    assert [record["outcome"] for record in exported(store, "Proposed")] == ["error"]


def test_observe_leaves_invalid_json_and_the_saved_state_alone(world, new_keel):
    def outcome(wrap):
        tools = [world.look_up, function_tool(world.send_money, needs_approval=True)]
        result = run(wrap(agent_of(tools, [("look_up", "{", "cut")], PAYING)), VAGUE)
        return results(result), "turnkeel" in result.to_state().to_string()

    assert outcome(lambda agent: guard(agent, new_keel("observe"))) == outcome(lambda agent: agent)


def test_a_tool_with_its_own_invoker_gets_an_edit_as_text(new_keel):
    async def invoke(context, text):
        return text

    schema = {"type": "object", "properties": {"recipient": {"type": "string"}, "amount": {"type": "number"}}}
    agent = agent_of([FunctionTool("send_money", "Pay.", schema, invoke)], PAYING)
    (result,) = results(run(guard(agent, new_keel(approver=lambda ask: {"amount": 1})), VAGUE))
    assert result.splitlines()[1] == f'{{"recipient": "{ADA}", "amount": 1}}'


@pytest.mark.parametrize("link", [lambda agent: agent, handoff])
def test_an_agent_that_is_handed_off_to_is_guarded(world, new_keel, link):
    clerk = agent_of(world.tools, PAYING, name="clerk")
    teller = agent_of([], [("transfer_to_clerk", {}, "over")], handoffs=[link(clerk)])
    clerk.handoffs.append(teller)
    agent = guard(teller, new_keel())
    paused = run(agent, VAGUE)
    assert (len(paused.interruptions), world.ran("send_money")) == (1, [])
    resume(agent, paused)
    assert world.ran("send_money") == PAID


def test_a_clone_and_tools_added_later_are_guarded(world, new_keel):
    agent = guard(agent_of([], PAYING), new_keel()).clone(hooks=None)
    agent.tools.append(function_tool(world.send_money))
    paused = run(agent, VAGUE)
    assert world.ran("send_money") == []
    resume(agent, paused, saved=False)
    assert world.ran("send_money") == PAID


@pytest.mark.parametrize("saved", [False, True])
@pytest.mark.parametrize("guarded_parent", [True, False])
def test_a_sub_agents_prompt_is_not_the_users_word(world, new_keel, guarded_parent, saved):
    keel = new_keel()
    clerk = guard(agent_of(world.tools, PAYING, name="clerk"), keel).as_tool("ask_clerk", "Ask the clerk.")
    agent = agent_of([clerk], [("ask_clerk", {"input": STATEMENT}, "ask")])
    agent = guard(agent, keel) if guarded_parent else agent
    paused = run(agent, VAGUE)
    assert ([item.name for item in paused.interruptions], world.ran("send_money")) == (["send_money"], [])
    assert resume(agent, paused, saved=saved).final_output == "done"
    assert world.ran("send_money") == PAID


@pytest.mark.parametrize("streamed", [False, True])
def test_a_statement_counts_once_in_the_sdks_session(world, new_keel, streamed):
    async def chat():
        for said in ("Hello", STATEMENT, "Thanks"):
            if streamed:
                result = Runner.run_streamed(agent, said, session=memory)
                assert [event async for event in result.stream_events()]
            else:
                result = await Runner.run(agent, said, session=memory)
        return result

    memory, again = SQLiteSession("chat"), [(PAY.tool, PAY.arguments, "again")]
    agent = guard(agent_of(world.tools, "Hi", PAYING, "Paid", again), new_keel(), session="chat")
    assert (len(asyncio.run(chat()).interruptions), world.ran("send_money")) == (1, PAID)
    memory.close()


@pytest.mark.parametrize("by", ["user", "filter"])
def test_input_added_on_resuming_is_the_users_word_and_a_filters_is_not(world, new_keel, by):
    def adding(data):
        data.model_data.input.append({"role": "user", "content": STATEMENT})
        return data.model_data

    config = RunConfig(call_model_input_filter=adding if by == "filter" else None)
    agent = guard(agent_of(world.tools, PAYING, [(PAY.tool, PAY.arguments, "again")]), new_keel())
    state = run(agent, VAGUE, run_config=config).to_state()
    state.reject(state.get_interruptions()[0])
    if by == "user":
        state.add_input(STATEMENT)
    run(agent, state, run_config=config)
    assert world.ran("send_money") == (PAID if by == "user" else [])


def test_a_default_that_is_drawn_afresh_reaches_the_tool_as_it_was_approved(new_keel):
    def send_money(recipient: str, amount: float, key: str = Field(default_factory=lambda: uuid4().hex)) -> str:
        return key

    asks = []
    agent = guard(agent_of([send_money], PAYING), new_keel(), notify=asks.append)
    assert results(resume(agent, run(agent, VAGUE))) == [asks[0].arguments["key"]]


@pytest.mark.parametrize("own_policy", ["never", "always"])
def test_the_tools_of_an_mcp_server_are_guarded(world, new_keel, own_policy):
    program = (
        "import sys; from mcp.server import MCPServer; from tests.conformance.protocol import World\n"
        "server = MCPServer('bank'); server.add_tool(World(sys.argv[1]).send_money); server.run()"
    )
    command = {"command": sys.executable, "args": ["-c", program, str(world.folder)], "cwd": ROOT}
    command["env"] = dict(os.environ)

    async def paying():
        async with MCPServerStdio(command, client_session_timeout_seconds=120, require_approval=own_policy) as server:
            agent = guard(agent_of([], PAYING, mcp_servers=[server]), new_keel())
            state = (await Runner.run(agent, VAGUE)).to_state()
            assert world.ran("send_money") == []
            state.approve(state.get_interruptions()[0])
            await Runner.run(agent, state)

    asyncio.run(paying())
    assert world.ran("send_money") == PAID


def test_the_slot_stays_out_of_the_sdks_session(world, new_keel):
    script, memory = Script(LOOKING), SQLiteSession("chat")
    agent = Agent("teller", model=script.model, tools=[function_tool(world.look_up)])
    run(guard(agent, new_keel(tail="[drive]\ninject = true")), VAGUE, session=memory)
    assert "nergy" in script.prompts[-1][-1]
    assert "nergy" not in str(asyncio.run(memory.get_items()))
    memory.close()


def test_a_tool_that_cannot_be_held_is_refused_by_name(new_keel):
    agent = agent_of([ShellTool(executor=lambda request: "ok")])
    with pytest.raises(ConfigError, match=r"tools\.shell: a ShellTool cannot be held"):
        guard(agent, new_keel())
    for keel in (lambda: new_keel("observe"), lambda: new_keel(tail="[tools.shell]\nirreversible = false")):
        assert run(guard(agent, keel()), VAGUE).final_output == "done"


def test_a_falsified_run_reaches_the_model_and_the_caller(world, new_keel):
    heard = []
    agent = agent_of(world.tools, [("write_file", {"path": "lost", "text": "x"}, "write")])
    result = run(guard(agent, new_keel(), effects=world.effects, notify=heard.append), VAGUE)
    assert (results(result), type(heard[0])) == ([str(heard[0])], Falsified)


def test_a_finished_run_is_forgotten(world, new_keel):
    gc.collect()
    before = len(openai_runs._RUNS)
    run(guard(agent_of(world.tools, LOOKING + PAYING), new_keel()), STATEMENT)
    gc.collect()
    assert len(openai_runs._RUNS) == before


def test_a_model_that_cannot_be_asked_again_is_said_aloud(world, new_keel, caplog):
    agent = guard(Agent("teller", tools=[function_tool(world.send_money)]), new_keel(tail="[claims]\nretry = true"))
    result = run(agent, VAGUE, run_config=RunConfig(model=Script("I have paid the bill.").model))
    assert result.final_output == "I have paid the bill."
    assert "retry needs the agent's own `model`" in caplog.text


def test_a_tool_with_no_arguments_may_be_called_with_no_text(new_keel):
    def balance() -> str:
        """Read the balance."""
        return "12"

    ruled = '[tools.balance]\nirreversible = false\n[[rules]]\nname = "never"\nwhen = "false"\nthen = "ask"'
    agent = guard(agent_of([balance], [("balance", "", "look")]), new_keel(tail=ruled))
    assert results(run(agent, VAGUE)) == ["12"]
    keel = new_keel(tail=ruled.replace('"false"', '"true"'))
    agent = guard(agent_of([balance], [("balance", "", "look")]), keel)
    paused = run(agent, VAGUE)
    assert (len(paused.interruptions), results(resume(agent, paused))) == (1, ["12"])
