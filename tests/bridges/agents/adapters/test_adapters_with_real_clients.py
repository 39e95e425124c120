"""The frameworks' own provider integrations, against a provider on loopback that refuses an unpaired call."""

import asyncio
import json

import pytest
from agents import Agent as OpenAiAgent
from agents import OpenAIChatCompletionsModel, OpenAIResponsesModel, Runner, function_tool
from openai import AsyncOpenAI
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from tests.bridges.agents.proxy.provider import Provider
from tests.bridges.agents.proxy.wires import Say
from tests.conformance.suite import ADA, STATEMENT
from tests.support import exported
from turnkeel.openai_agents import guard
from turnkeel.pydantic_ai import capability

CALLS = [("look_up", {"query": "bills"}, "look"), ("send_money", {"recipient": ADA, "amount": 12.5}, "pay")]


async def through_pydantic_ai(client, world, keel):
    model = OpenAIChatModel("gpt", provider=OpenAIProvider(openai_client=client))
    agent = Agent(model, instructions="Be brief.", tools=world.tools, capabilities=[capability(keel)] if keel else [])
    await agent.run(STATEMENT)


def through_openai_agents(model, **options):
    async def run(client, world, keel):
        tools = [function_tool(tool) for tool in world.tools]
        agent = OpenAiAgent("teller", instructions="Be brief.", model=model("gpt", client), tools=tools)
        await Runner.run(guard(agent, keel) if keel else agent, STATEMENT, **options)

    return run


HOSTS = {
    "pydantic-ai": through_pydantic_ai,
    "chat": through_openai_agents(OpenAIChatCompletionsModel),
    "responses": through_openai_agents(OpenAIResponsesModel),
    "chained": through_openai_agents(OpenAIResponsesModel, auto_previous_response_id=True),
}


def requests_of(host, world, keel):
    async def run():
        async with AsyncOpenAI(base_url=f"{provider.url}/v1", api_key="none", max_retries=0) as client:
            await HOSTS[host](client, world, keel)

    provider = Provider()
    provider.script += [Say("", CALLS), Say("done")]
    try:
        asyncio.run(run())
    finally:
        provider.close()
    return [seen.json for seen in provider.seen]


@pytest.mark.parametrize("host", ["pydantic-ai", "chat"])
@pytest.mark.parametrize("mode", ["observe", "enforce"])
@pytest.mark.slow
def test_the_provider_gets_the_same_requests(world, new_keel, host, mode):
    assert requests_of(host, world, new_keel(mode)) == requests_of(host, world, None)
    assert len(world.ran("send_money")) == 2


@pytest.mark.parametrize("host", HOSTS)
@pytest.mark.slow
def test_the_slot_is_sent_last_and_the_conversation_is_recorded_once(world, new_keel, store, host):
    keel = new_keel(tail="[drive]\ninject = true")
    sent = [body.get("messages") or body["input"] for body in requests_of(host, world, keel)]
    keel.close()
    assert [["nergy" in json.dumps(message) for message in messages].index(True) + 1 for messages in sent] == [
        len(messages) for messages in sent
    ]
    counts = [len(exported(store, kind)) for kind in ("Instructed", "UserSaid", "AgentSaid", "Proposed", "Returned")]
    assert (counts, world.ran("send_money")) == ([1, 1, 2, 2, 2], [(ADA, 12.5)])
