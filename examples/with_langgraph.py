"""A LangGraph graph of one's own is interrupted at a payment, and resumed. Needs turnkeel[langchain], and no key."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import tools_condition
from langgraph.types import Command

from turnkeel import Keel
from turnkeel.langgraph import Nodes

os.environ["LANGSMITH_TRACING"] = "false"
CONFIG = Path(__file__).with_name("turnkeel.toml")


def send_money(recipient: str, amount: float) -> str:
    """Pay someone."""
    return f"sent {amount} to {recipient}"


def call_model(state: MessagesState):
    """Stands in for a model that pays, and then says so."""
    payment = {"name": "send_money", "args": {"recipient": "ACME", "amount": 98.70}, "id": "call_1"}
    is_first = len(state["messages"]) == 1
    return {"messages": [AIMessage("", tool_calls=[payment]) if is_first else AIMessage("The bill is paid.")]}


with TemporaryDirectory() as scratch, Keel(CONFIG, store=f"{scratch}/turnkeel.db") as keel:
    nodes = Nodes(keel)
    graph = StateGraph(MessagesState)
    graph.add_node("tools", nodes.tools([send_money]))
    graph.add_node("model", nodes.model(call_model))
    graph.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
    app, config = graph.compile(checkpointer=InMemorySaver()), {"configurable": {"thread_id": "chat-42"}}

    (pause,) = app.invoke({"messages": "Pay the December bill"}, config)["__interrupt__"]
    print("held:", pause.value["name"], pause.value["args"])
    print(app.invoke(Command(resume={pause.id: True}), config)["messages"][-2].text)
