"""What the tests of the LangChain adapter share."""

from langchain.agents import create_agent
from langchain_core.messages import ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from tests.bridges.agents.adapters.scripted_langchain import Scripted
from tests.conformance.suite import ADA, LOOK, PAY

THREAD = {"configurable": {"thread_id": "chat"}}
PAYING = [(PAY.tool, PAY.arguments, "pay")]
LOOKING = [(LOOK.tool, LOOK.arguments, "look")]
PAID = [(ADA, 12.5)]


def agent_of(tools, layers, *replies, saver=None):
    model = Scripted(replies=list(replies))
    return create_agent(model, tools, middleware=layers, checkpointer=saver or InMemorySaver())


def say(agent, text, config=THREAD):
    return agent.invoke({"messages": [("user", text)]}, config)


def resume(agent, value):
    return agent.invoke(Command(resume=value), THREAD)


def results(state):
    return [message for message in state["messages"] if isinstance(message, ToolMessage)]


def edit(**arguments):
    return {"type": "edit", "edited_action": {"name": "send_money", "args": arguments}}
