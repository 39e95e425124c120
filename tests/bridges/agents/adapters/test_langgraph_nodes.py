"""A plain ``ToolNode``, which makes all of a reply's calls in one task."""

import asyncio

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode

from tests.bridges.agents.adapters.langchain_hosting import LOOKING, PAID, PAYING, THREAD, results, resume, say
from tests.bridges.agents.adapters.scripted_langchain import Scripted
from tests.conformance.entry_langgraph import graph_of
from tests.conformance.suite import ADA, BOB, STATEMENT, VAGUE, answer
from tests.support import events, exported
from turnkeel.langchain import middleware
from turnkeel.langgraph import Nodes

BOTH = [*PAYING, ("send_money", {"recipient": BOB, "amount": 12.5}, "other")]


def graph_with(tool_node, *replies, saver=None):
    """Its model's node is not guarded."""
    model = Scripted(replies=list(replies))
    return graph_of(lambda state: {"messages": [model.invoke(state["messages"])]}, tool_node, saver or InMemorySaver())


def shown(state):
    (pause,) = state["__interrupt__"]
    return pause.value


@pytest.mark.parametrize("mode", ["observe", "enforce"])
def test_the_tool_node_alone_hears_the_conversation_once(world, new_keel, store, mode):
    keel = new_keel(mode)
    hooks = middleware(keel)
    node = ToolNode(world.tools, wrap_tool_call=hooks.wrap_tool_call)
    graph = graph_with(node, PAYING + LOOKING, "I have deleted your account.", [("look_up", {"query": "more"}, "3")])
    say(graph, STATEMENT)
    say(graph, "Thanks")
    keel.close()
    assert world.ran("send_money") == PAID
    assert [len(exported(store, kind)) for kind in ("UserSaid", "AgentSaid", "Proposed", "Returned")] == [2, 3, 3, 3]
    assert [finding["kind"] for finding in events(store, "Finding")] == ["unsupported_claim"]


def test_an_answer_counts_only_for_the_call_that_was_shown(world, new_keel):
    saver = InMemorySaver()
    graph = graph_with(Nodes(new_keel()).tools(world.tools), BOTH + LOOKING, saver=saver)
    first = shown(say(graph, VAGUE))
    graph = graph_with(Nodes(new_keel()).tools(world.tools), saver=saver)
    second = shown(resume(graph, True))
    assert {first["args"]["recipient"], second["args"]["recipient"]} == {ADA, BOB}
    assert shown(graph.invoke(None, THREAD)) == second
    assert len(results(resume(graph, False))) == 3
    assert (world.ran("send_money"), len(world.ran("look_up"))) == ([(first["args"]["recipient"], 12.5)], 1)


def nested(tool_node, *replies, saver):
    inner = graph_with(tool_node, *replies)
    inner.checkpointer = None
    return StateGraph(MessagesState).add_node("agent", inner).add_edge(START, "agent").compile(checkpointer=saver)


@pytest.mark.parametrize("mode", ["off", "observe"])
def test_in_a_subgraph_a_rejection_stands_after_a_change_of_mode(world, new_keel, mode):
    saver = InMemorySaver()
    say(nested(Nodes(new_keel()).tools(world.tools), PAYING, saver=saver), VAGUE)
    (result,) = results(resume(nested(Nodes(new_keel(mode)).tools(world.tools), saver=saver), False))
    assert ("rejected" in result.text, world.ran("send_money")) == (True, [])


def test_in_a_subgraph_a_bare_answer_serves_one_call(world, new_keel):
    graph = nested(Nodes(new_keel()).tools(world.tools), BOTH[:1], BOTH[1:], saver=InMemorySaver())
    say(graph, VAGUE)
    second = shown(resume(graph, True))
    assert shown(graph.invoke(None, THREAD))["request"] == second["request"]
    assert world.ran("send_money") == PAID
    resume(graph, True)
    assert world.ran("send_money") == [*PAID, (BOB, 12.5)]


def test_a_late_answer_does_not_land_on_the_call_that_took_its_place(world, new_keel):
    graph = graph_with(Nodes(new_keel()).tools(world.tools), BOTH)
    first = shown(say(graph, VAGUE))
    answer(world.folder / "turnkeel.toml", "--reject", first["request"])
    second = shown(graph.invoke(None, THREAD))
    assert shown(resume(graph, True))["request"] == second["request"]
    assert world.ran("send_money") == []
    resume(graph, True)
    assert world.ran("send_money") == [(second["args"]["recipient"], 12.5)]


@pytest.mark.parametrize("mode", ["off", "observe"])
def test_a_held_call_that_was_never_shown_does_not_run_after_a_change_of_mode(world, new_keel, mode):
    saver = InMemorySaver()
    first = shown(say(graph_with(Nodes(new_keel()).tools(world.tools), BOTH, saver=saver), VAGUE))
    resume(graph_with(Nodes(new_keel(mode)).tools(world.tools), saver=saver), True)
    assert world.ran("send_money") == [(first["args"]["recipient"], 12.5)]


def test_a_pause_waits_for_the_calls_beside_it(world, new_keel):
    async def look_up(query: str) -> str:
        """Search, slowly."""
        await asyncio.sleep(0.3)
        return world.look_up(query)

    graph = graph_with(Nodes(new_keel()).tools([world.send_money, look_up]), PAYING + LOOKING)
    assert shown(asyncio.run(graph.ainvoke({"messages": VAGUE}, THREAD)))["name"] == "send_money"
    assert world.ran("look_up") == [("bills",)]


def test_an_async_model_node_is_sent_back_too(world, new_keel):
    nodes, model = Nodes(new_keel(tail="[claims]\nretry = true")), Scripted(replies=["I have paid it.", "I have not."])

    async def call_model(state, config):
        return {"messages": await model.ainvoke(state["messages"], config)}

    graph = graph_of(nodes.model(call_model), nodes.tools(world.tools), InMemorySaver())
    messages = asyncio.run(graph.ainvoke({"messages": VAGUE}, THREAD))["messages"]
    assert [message.type for message in messages] == ["human", "ai", "human", "ai"]
    assert messages[-1].text == "I have not."


def test_off_returns_the_models_node_itself(new_keel):
    assert Nodes(new_keel("off")).model(len) is len
