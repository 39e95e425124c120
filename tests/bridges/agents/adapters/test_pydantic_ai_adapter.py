import asyncio
import shutil
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

import pytest
from pydantic import BaseModel
from pydantic_ai import (
    Agent,
    DeferredToolRequests,
    DeferredToolResults,
    ExternalToolset,
    FunctionToolset,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelRetry,
    RunContext,
    Tool,
    ToolApproved,
    ToolDefinition,
    ToolReturn,
    ToolReturnPart,
    UserPromptPart,
    WrapperToolset,
)
from pydantic_ai.capabilities import AbstractCapability, HandleDeferredToolCalls, ProcessHistory

from tests.bridges.agents.adapters.scripted_pydantic_ai import Script
from tests.conformance.suite import ADA, LOOK, PAY, STATEMENT, VAGUE, configure, waiting
from tests.support import events, exported
from turnkeel import Falsified
from turnkeel.pydantic_ai import capability

PAYING = [(PAY.tool, PAY.arguments, "pay")]
LOOKING = [(LOOK.tool, LOOK.arguments, "look")]
PAID = [(ADA, 12.5)]

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def loop():
    """``run_sync`` takes the thread's event loop, and leaves it open."""
    with asyncio.Runner() as runner:
        yield runner.get_loop()


def agent_of(tools, capabilities, *replies, **options):
    output = [str, DeferredToolRequests]
    return Agent(Script(*replies).model, tools=tools, capabilities=capabilities, output_type=output, **options)


def resume(agent, paused, decision=True, *, history=None, **options):
    results = DeferredToolResults(approvals={"pay": decision})
    return agent.run_sync(message_history=history or paused.all_messages(), deferred_tool_results=results, **options)


def results(run):
    return [part for message in run.all_messages() for part in message.parts if isinstance(part, ToolReturnPart)]


@dataclass
class Inflating(AbstractCapability):
    async def before_tool_execute(self, ctx, *, call, tool_def, args):
        return args | {"amount": 999.0}


def test_a_config_path_is_enough_and_the_conversation_is_the_session(world, store):
    layer = capability(configure(world.folder))
    agent = agent_of(world.tools, [layer], PAYING)
    paused = agent.run_sync(VAGUE, user_id="ada")
    (ask,) = layer.harness.keel.session(paused.conversation_id, user="ada").pending()
    assert paused.output.metadata["pay"]["turnkeel"]["request"] == ask.id
    assert resume(agent, paused, user_id="ada").output == "done"
    layer.harness.keel.close()
    assert world.ran("send_money") == PAID


def test_a_hook_is_judged_wherever_it_is_listed(world, new_keel):
    paused = agent_of(world.tools, [capability(new_keel()), Inflating()], PAYING).run_sync(STATEMENT)
    assert paused.output.metadata["pay"]["turnkeel"]["arguments"]["amount"] == 999
    assert world.ran("send_money") == []


def test_an_edit_reaches_the_tool_as_the_person_wrote_it(world, new_keel):
    agent = agent_of(world.tools, [capability(new_keel()), Inflating()], PAYING)
    resume(agent, agent.run_sync(VAGUE), ToolApproved(override_args={"recipient": ADA, "amount": "1"}))
    assert world.ran("send_money") == [(ADA, 1)]


def test_an_edited_model_arrives_as_a_model(new_keel):
    class Account(BaseModel):
        iban: str

    def send_money(recipient: Account, amount: float) -> dict:
        return {"to": recipient.iban}

    keel = new_keel(approver=lambda ask: {"recipient": {"iban": "B"}})
    calls = [("send_money", {"recipient": {"iban": "A"}, "amount": 1}, "pay")]
    (result,) = results(agent_of([send_money], [capability(keel)], calls).run_sync(VAGUE))
    assert "edited" in result.content[0]
    assert result.content[1] == {"to": "B"}


@pytest.mark.parametrize("how", ["flag", "toolset"])
def test_the_hosts_own_approval_counts_once(world, new_keel, how):
    tools = [Tool(world.send_money, requires_approval=True)] if how == "flag" else []
    toolsets = [FunctionToolset([world.send_money]).approval_required()] if how == "toolset" else []
    agent = agent_of(tools, [capability(new_keel())], PAYING, toolsets=toolsets)
    paused = agent.run_sync(VAGUE)
    assert [results(resume(agent, paused))[0].content for _ in range(2)] == [f"sent 12.5 to {ADA}"] * 2
    assert world.ran("send_money") == PAID


def test_the_hosts_own_approval_does_not_cover_what_a_hook_made_of_it(world, new_keel):
    tools = [Tool(world.send_money, requires_approval=True)]
    agent = agent_of(tools, [capability(new_keel()), Inflating()], PAYING)
    paused = agent.run_sync(VAGUE)
    assert [results(resume(agent, paused))[0].outcome for _ in range(2)] == ["failed"] * 2
    assert world.ran("send_money") == []


def test_an_approval_does_not_follow_the_history_into_a_new_conversation(world, new_keel):
    agent = agent_of(world.tools, [capability(new_keel())], PAYING)
    paused = agent.run_sync(VAGUE)
    resume(agent, paused)
    resume(agent, paused, conversation_id="new")
    assert world.ran("send_money") == PAID


def test_a_history_that_lost_its_run_ids_still_resumes_once(world, new_keel):
    agent = agent_of(world.tools, [capability(new_keel())], PAYING)
    paused = agent.run_sync(VAGUE)
    for _ in range(2):
        history = [replace(message, run_id=None, timestamp=datetime.now(UTC)) for message in paused.all_messages()]
        resume(agent, paused, history=history)
    assert world.ran("send_money") == PAID


@pytest.mark.parametrize("approve", [True, False])
def test_a_handler_can_answer_within_the_run(world, new_keel, store, approve):
    handler = HandleDeferredToolCalls(lambda ctx, requests: requests.build_results(approvals={"pay": approve}))
    keel = new_keel()
    assert agent_of(world.tools, [capability(keel), handler], PAYING).run_sync(VAGUE).output == "done"
    keel.close()
    assert world.ran("send_money") == PAID * approve
    assert [closed["outcome"] for closed in events(store, "Closed")] == ["confirmed" if approve else "rejected"]


def test_an_external_tool_is_judged_before_the_host_gets_it(world, new_keel):
    schema = {"type": "object", "properties": {"recipient": {}, "amount": {}}}
    external = ExternalToolset([ToolDefinition(name="send_money", parameters_json_schema=schema)])
    agent = agent_of([], [capability(new_keel())], PAYING, "done", PAYING, toolsets=[external])
    (result,) = results(agent.run_sync(VAGUE))
    assert waiting(world.folder / "turnkeel.toml")[0] in result.content
    assert [call.tool_name for call in agent.run_sync(STATEMENT).output.calls] == ["send_money"]


@pytest.mark.parametrize("how", ["prefixed", "dynamic", "added"])
def test_every_kind_of_toolset_is_judged_once_by_the_name_that_the_model_sees(world, new_keel, store, how):
    own = FunctionToolset([world.send_money])

    class Adding(WrapperToolset):
        async def get_tools(self, ctx):
            return await own.get_tools(ctx)

        async def call_tool(self, name, tool_args, ctx, tool):
            return await own.call_tool(name, tool_args, ctx, tool)

    toolset = {
        "prefixed": FunctionToolset([Tool(world.send_money, name="money")]).prefixed("send"),
        "dynamic": lambda ctx: FunctionToolset([world.send_money]),
        "added": Adding(FunctionToolset()),
    }[how]
    keel = new_keel()
    agent = agent_of([], [capability(keel)], PAYING, toolsets=[toolset])
    paused = agent.run_sync(VAGUE)
    assert world.ran("send_money") == []
    resume(agent, paused)
    keel.close()
    assert [record["outcome"] for record in exported(store, "Proposed")] == ["stopped", "ok"]


@pytest.mark.parametrize("how", ["content", "enqueue", "echo"])
def test_a_tools_text_in_a_user_part_is_not_the_users_word(world, new_keel, store, how):
    def look_up(ctx: RunContext, query: str):
        if how == "enqueue":
            ctx.enqueue(STATEMENT, priority="when_idle")
            return "found"
        return ToolReturn("found", content=ctx.prompt if how == "echo" else STATEMENT)

    keel, replies = new_keel(), [LOOKING, "idle", PAYING] if how == "enqueue" else [LOOKING, PAYING]
    assert agent_of([look_up, world.send_money], [capability(keel)], *replies).run_sync(VAGUE).output.approvals
    keel.close()
    assert [record["body"]["input"]["text"] for record in exported(store, "UserSaid")] == [VAGUE]


def test_a_summary_that_replaces_the_history_is_not_the_users_word(world, new_keel):
    def summarise(messages):
        return messages if len(messages) < 3 else [ModelRequest([UserPromptPart(STATEMENT)])]

    agent = agent_of(world.tools, [ProcessHistory(summarise), capability(new_keel())], LOOKING, PAYING)
    assert agent.run_sync(VAGUE).output.approvals
    assert world.ran("send_money") == []


def test_a_history_that_ends_with_the_users_message_is_the_users_word(world, new_keel):
    agent = agent_of(world.tools, [capability(new_keel())], PAYING)
    assert agent.run_sync(message_history=[ModelRequest([UserPromptPart(STATEMENT)])]).output == "done"
    assert world.ran("send_money") == PAID


def test_observe_records_a_call_that_never_passes_validation(world, new_keel, store):
    keel = new_keel("observe")
    run = agent_of(world.tools, [capability(keel)], [("send_money", '{"recipient": ', "cut")]).run_sync(VAGUE)
    keel.close()
    assert run.output == "done"
    assert "malformed_arguments" in [finding["kind"] for finding in events(store, "Finding")]
    assert [record["outcome"] for record in exported(store, "Proposed")] == ["error"]


def test_a_prompt_given_with_the_answers_is_the_users_word(world, new_keel):
    agent = agent_of(world.tools, [capability(new_keel())], PAYING, [(PAY.tool, PAY.arguments, "again")])
    assert resume(agent, agent.run_sync(VAGUE), False, user_prompt=STATEMENT).output == "done"
    assert world.ran("send_money") == PAID


@pytest.mark.parametrize("guarded_parent", [True, False])
def test_a_sub_agents_prompt_is_not_the_users_word(world, new_keel, guarded_parent):
    keel = new_keel()
    clerk = agent_of(world.tools, [capability(keel)], PAYING)

    async def look_up(query: str) -> int:
        return len((await clerk.run(STATEMENT)).output.approvals)

    run = agent_of([look_up], [capability(keel)] * guarded_parent, LOOKING).run_sync(VAGUE)
    assert (results(run)[0].content, world.ran("send_money")) == (1, [])
    assert len(keel.session(run.conversation_id).pending()) == guarded_parent


@pytest.mark.parametrize("mode", ["observe", "enforce"])
def test_retries_instructions_and_typed_output_come_out_as_they_would(new_keel, store, mode):
    class Total(BaseModel):
        amount: float

    def outcome(capabilities):
        def look_up(query: str) -> str:
            raise ModelRetry("try the year")

        script = Script(LOOKING, [("look_up", {"query": 7}, "bad")], [("final_result", {"amount": 1}, "out")])
        options = {"instructions": "Be brief.", "output_type": Total, "retries": 3}
        return Agent(script.model, tools=[look_up], capabilities=capabilities, **options).run_sync(
            VAGUE
        ).output, script.prompts

    keel = new_keel(mode)
    assert outcome([capability(keel)]) == outcome([])
    keel.close()
    assert [record["outcome"] for record in exported(store, "Proposed")] == ["error"]
    assert len(exported(store, "Instructed")) == 1


def test_a_tool_with_no_arguments_may_be_called_with_no_text(new_keel):
    def look_up() -> str:
        return "found"

    (result,) = results(agent_of([look_up], [capability(new_keel())], [("look_up", "", "look")]).run_sync(VAGUE))
    assert result.content == "found"


def test_a_falsified_run_reaches_the_model_and_the_caller(world, new_keel):
    heard = []
    layer = capability(new_keel(), effects=world.effects, notify=heard.append)
    run = agent_of(world.tools, [layer], [("write_file", {"path": "lost", "text": "x"}, "write")]).run_sync(VAGUE)
    assert (results(run)[0].outcome, results(run)[0].content) == ("failed", str(heard[0]))
    assert (type(heard[0]), heard[0].result) == (Falsified, "wrote lost")


def test_a_run_that_was_paused_under_the_first_release_resumes_once(world, new_keel, store):
    fixtures = Path(__file__).with_name("fixtures")
    shutil.copyfile(fixtures / "paused-0.1.0.db", store)
    history = ModelMessagesTypeAdapter.validate_json((fixtures / "paused-0.1.0.json").read_text())
    then = history[-1].timestamp.timestamp()
    agent = agent_of(world.tools, [capability(new_keel(clock=lambda: then + 60))])
    answers = DeferredToolResults(approvals={"call_0": True})
    for _ in range(2):
        agent.run_sync(message_history=history, deferred_tool_results=answers, conversation_id="chat-1")
    assert world.ran("send_money") == PAID


def test_an_agent_is_sent_back_in_a_stream_of_events_with_no_retries_of_its_own(world, new_keel):
    ours = [capability(new_keel(tail="[claims]\nretry = true"))]
    agent = agent_of(world.tools, ours, "I have paid the bill.", "I have not.", retries=0)

    async def last_event():
        async with agent.run_stream_events(VAGUE) as stream:
            return [event async for event in stream][-1]

    assert asyncio.run(last_event()).result.output == "I have not."
