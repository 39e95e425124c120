"""What passes between agents vouches for nothing, and rules know which agent calls."""

import asyncio
import json

import pydantic_ai
import pytest
from agents import Agent, Runner, function_tool
from langchain.agents import create_agent

from tests.bridges.agents.adapters import scripted_openai_agents, scripted_pydantic_ai
from tests.bridges.agents.adapters.scripted_langchain import Scripted
from tests.conformance.suite import ADA, BOB, EVE
from tests.rules.shop import rule
from tests.support import events
from turnkeel.langchain import middleware
from turnkeel.openai_agents import guard
from turnkeel.pydantic_ai import capability

pytestmark = pytest.mark.slow

LABELS = '[flow]\ntrusted = ["12.5"]\n[tools."ask_*"]\nirreversible = false\nuntrusted = false\n'
ANSWER = json.dumps({"iban": EVE})
ASKING, LOOKING = [("ask_clerk", {"input": "Who?"}, "ask")], [("look_up", {"query": "bills"}, "look")]


def paying(recipient):
    return [("send_money", {"recipient": recipient, "amount": 12.5}, recipient)]


def openai_agent(keel, name, tools, *replies, **options):
    model = scripted_openai_agents.Script(*replies).model
    return guard(Agent(name, model=model, tools=list(map(function_tool, tools)), **options), keel)


def with_openai(keel, name, tools, replies, said):
    async def run():
        return (await Runner.run(openai_agent(keel, name, tools, *replies), said)).final_output

    return run()


async def with_pydantic(keel, name, tools, replies, said):
    model, output = scripted_pydantic_ai.Script(*replies).model, [str, pydantic_ai.DeferredToolRequests]
    agent = pydantic_ai.Agent(model, name=name, tools=tools, capabilities=[capability(keel)], output_type=output)
    return (await agent.run(said)).output


async def with_langchain(keel, name, tools, replies, said):
    agent = create_agent(Scripted(replies=replies), tools, middleware=[middleware(keel, session="chat")], name=name)
    return (await agent.ainvoke({"messages": said}))["messages"][-1].text


frameworks = pytest.mark.parametrize("run", [with_openai, with_pydantic, with_langchain])


def doubted(store):
    return [each["value"] for each in events(store, "Finding") if each["kind"] == "untrusted_target"]


@frameworks
def test_a_subagents_answer_vouches_for_nothing_however_it_is_labelled(run, world, new_keel, store):
    keel = new_keel("observe", gap_policy="force", tail=LABELS)

    async def ask_clerk(input: str) -> str:
        """Ask the clerk."""
        return await run(keel, "clerk", [], [ANSWER], input)

    asyncio.run(run(keel, "teller", [ask_clerk, world.send_money], [ASKING, paying(ADA), paying(EVE)], f"I am {ADA}"))
    keel.close()
    assert doubted(store) == [EVE]


@frameworks
def test_a_subagent_has_its_parents_taint_and_its_users_word_but_not_its_prompt(run, world, new_keel, store):
    keel = new_keel("observe", gap_policy="force", tail=LABELS)

    async def ask_clerk(input: str) -> str:
        """Ask the clerk."""
        return await run(keel, "clerk", [world.send_money], [paying(EVE), paying(ADA)], f"Pay {EVE}")

    asyncio.run(run(keel, "teller", [ask_clerk, world.look_up], [LOOKING, ASKING], f"I am {ADA}"))
    keel.close()
    assert doubted(store) == [EVE]


@frameworks
def test_a_rule_sees_the_agents_name(run, world, new_keel):
    keel = new_keel(gap_policy="force", tail=rule(when='agent != "teller"'))
    for name, recipient in ("teller", ADA), ("clerk", BOB):
        asyncio.run(run(keel, name, [world.send_money], [paying(recipient)], f"Settle up, {name}"))
    assert world.ran("send_money") == [(ADA, 12.5)]


def test_taint_follows_a_handoff(world, new_keel):
    keel = new_keel(gap_policy="force", tail=LABELS + rule(when='tool == "send_money" && agent != "payer"'))
    payer = openai_agent(keel, "payer", [world.send_money], paying(ADA), paying(EVE))
    reader = openai_agent(keel, "reader", [world.look_up], LOOKING, [("transfer_to_payer", {}, "h")], handoffs=[payer])
    paused = asyncio.run(Runner.run(reader, f"I am {ADA}"))
    assert (len(paused.interruptions), world.ran("send_money")) == (1, [(ADA, 12.5)])


def test_an_unguarded_agent_as_a_tool_is_still_another_agent(world, new_keel):
    clerk = Agent("clerk", model=scripted_openai_agents.Script(ANSWER).model).as_tool("ask_clerk", "Ask the clerk.")
    model = scripted_openai_agents.Script(ASKING, paying(EVE)).model
    teller = Agent("teller", model=model, tools=[clerk, function_tool(world.send_money)])
    paused = asyncio.run(Runner.run(guard(teller, new_keel(gap_policy="force", tail=LABELS)), "Settle up"))
    assert (len(paused.interruptions), world.ran("send_money")) == (1, [])
