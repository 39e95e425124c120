"""A customer who types while their call is held gets a reply, and the call still runs once when it is answered."""

import pytest
from agents import Agent as SdkAgent
from agents import Runner, function_tool
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from pydantic_ai import Agent, DeferredToolRequests, ModelMessagesTypeAdapter, UserError

from tests.bridges.agents.adapters import scripted_langchain, scripted_openai_agents, scripted_pydantic_ai
from tests.conformance.suite import ADA, configure
from tests.support import assert_sound, events, exported
from turnkeel import Keel
from turnkeel.langchain import middleware
from turnkeel.openai_agents import guard
from turnkeel.pydantic_ai import capability

PAYMENT = {"recipient": ADA, "amount": 12.5}


class PydanticAi:
    def __init__(self, keel, world):
        self.script, self.history = scripted_pydantic_ai.Script(), b"[]"
        outputs = [str, DeferredToolRequests]
        self.agent = Agent(self.script.model, tools=world.tools, output_type=outputs, capabilities=[capability(keel)])

    def run(self, said):
        history = ModelMessagesTypeAdapter.validate_json(self.history)
        result = self.agent.run_sync(said, message_history=history, conversation_id="chat")
        self.history = ModelMessagesTypeAdapter.dump_json(history + result.new_messages())
        return result.output


class LangChain:
    def __init__(self, keel, world):
        class Strict(scripted_langchain.Scripted):
            def _next(self, messages):
                calls = [call["id"] for each in messages if isinstance(each, AIMessage) for call in each.tool_calls]
                assert sorted(calls) == sorted(each.tool_call_id for each in messages if isinstance(each, ToolMessage))
                assert not isinstance(messages[-1], AIMessage)
                return super()._next(messages)

        self.script = Strict()
        self.agent = create_agent(self.script, world.tools, middleware=[middleware(keel)], checkpointer=InMemorySaver())

    def run(self, said):
        given = {"messages": [("user", said)] if said else []}
        return self.agent.invoke(given, {"configurable": {"thread_id": "chat"}})["messages"][-1].text


class OpenAiAgents:
    def __init__(self, keel, world):
        self.script, self.history = scripted_openai_agents.Script(), []
        agent = SdkAgent("teller", model=self.script.model, tools=list(map(function_tool, world.tools)))
        self.agent = guard(agent, keel, session="chat")

    def run(self, said):
        result = Runner.run_sync(self.agent, [*self.history, {"role": "user", "content": said}])
        self.history = result.to_input_list()
        return result.final_output


def paused(kind, keel, world, *beside):
    host = kind(keel, world)
    host.script.replies[:] = [[*beside, ("send_money", PAYMENT, "first")]]
    host.run("Pay the bill")
    [ask] = keel.session("chat").pending()
    return host, ask


@pytest.fixture
def keel(tmp_path):
    config = configure(tmp_path)
    config.write_text(config.read_text().replace("[commit]", "[commit]\nchat_confirmation = true"))
    with Keel(config) as chatting:
        yield chatting


@pytest.mark.parametrize("beside", [(), [("look_up", {"query": "bills"}, "beside")]], ids=["alone", "with another"])
@pytest.mark.parametrize("kind", [PydanticAi, LangChain])
def test_the_customer_gets_a_reply_and_the_approved_call_runs_once(kind, beside, keel, world, store):
    host, ask = paused(kind, keel, world, *beside)
    for said in ("How long will it take?", "Hello?"):
        host.script.replies[:] = ["Not long."]
        assert host.run(said) == "Not long."
        assert "was not run, and waits" in str(host.script.prompts[-1])
    keel.session("chat").confirm(ask.id, by="sam")
    host.script.replies[:] = [[("send_money", PAYMENT, "second")], "It is paid."]
    assert host.run(None) == "It is paid."
    assert "is approved, and has not run yet" in host.script.prompts[-2][-1]
    host.script.replies[:] = ["You are welcome."]
    assert host.run("Thanks") == "You are welcome."
    assert world.ran("send_money") == [(ADA, 12.5)]
    assert len(world.ran("look_up")) == len(beside)
    keel.close()
    assert not exported(store, "Gap")
    assert [each["body"]["input"]["text"] for each in exported(store, "UserSaid")] == [
        "Pay the bill",
        "How long will it take?",
        "Hello?",
        "Thanks",
    ]
    assert_sound(store)


@pytest.mark.parametrize("kind", [PydanticAi, LangChain])
@pytest.mark.parametrize(
    ("answer", "told"),
    [
        (lambda session, id: session.reject(id, reason="too late"), 'turned down. The reason: "too late"'),
        (lambda session, id: session.confirm(id, {"amount": 10}), 'with these changes: {"amount": 10'),
    ],
)
def test_the_model_hears_of_a_rejection_or_an_edit(kind, answer, told, keel, world):
    host, ask = paused(kind, keel, world)
    host.run("Hello?")
    answer(keel.session("chat"), ask.id)
    host.run(None)
    assert told in host.script.prompts[-1][-1]
    assert world.ran("send_money") == []


@pytest.mark.parametrize("kind", [PydanticAi, LangChain, OpenAiAgents])
def test_a_typed_yes_to_the_question_runs_the_call_once(kind, keel, world, store):
    host, ask = paused(kind, keel, world)
    keel.session("chat").agent_said(ask.question)
    host.script.replies[:] = [[("send_money", PAYMENT, "second")], [("send_money", PAYMENT, "third")]]
    host.run("yes")
    assert world.ran("send_money") == [(ADA, 12.5)]
    assert keel.session("chat").wait(ask.id, 0) == "confirmed"
    keel.close()
    assert [each["authority"] for each in events(store, "Authorized")] == ["chat"]


def test_a_pause_of_the_hosts_own_is_left_to_the_host(keel):
    script = scripted_pydantic_ai.Script([("look_up", {"query": "bills"}, "first")])
    agent = Agent(script.model, output_type=[str, DeferredToolRequests], capabilities=[capability(keel)])
    agent.tool_plain(name="look_up", requires_approval=True)(lambda query: query)
    history = agent.run_sync("Find the bill", conversation_id="chat").all_messages()
    with pytest.raises(UserError, match="unprocessed tool calls"):
        agent.run_sync("Hello?", message_history=history, conversation_id="chat")
