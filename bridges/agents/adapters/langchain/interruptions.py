"""A thread that got new input while it was paused. LangGraph drops the pause, and leaves its calls with no result."""

from collections.abc import Callable, Sequence

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage

from turnkeel.bridges.agents.adapters.attempts import ModelCall
from turnkeel.bridges.agents.adapters.interrupted import CallStanding
from turnkeel.bridges.agents.adapters.langchain.conversation import notice
from turnkeel.runtime.live.flows import Flow
from turnkeel.runtime.turn.conversation import read_call


def with_results(
    messages: Sequence[BaseMessage], ask: Callable[[ModelCall], Flow[CallStanding | None]]
) -> Flow[list[BaseMessage] | None]:
    """``messages`` for the model, with how each such call stands now. None if there is no such call."""
    whole: list[BaseMessage] = []
    news = ""
    for at, message in enumerate(messages):
        whole.append(message)
        if not isinstance(message, AIMessage) or not message.tool_calls:
            continue
        results = messages[at + 1 : at + 1 + len(message.tool_calls) + len(message.invalid_tool_calls)]
        answered = {each.tool_call_id for each in results if isinstance(each, ToolMessage)}
        for call in (call for call in message.tool_calls if call["id"] not in answered):
            made = ModelCall(read_call(call["id"] or "", call["name"], call["args"]), message.id or "")
            if (standing := (yield from ask(made))) is not None:
                whole.append(ToolMessage(standing.text, tool_call_id=call["id"], name=call["name"]))
                news = standing.text if standing.is_news else news
    # With no new input, the model is run for the sake of an answer, and needs a last message to reply to.
    whole += [notice(news)] if news and isinstance(whole[-1], AIMessage) else []
    return whole if len(whole) > len(messages) else None
