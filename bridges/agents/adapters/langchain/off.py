"""The middleware when turnkeel is off. Its one job is that a call which was held does not run for that reason."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ToolCallRequest
from langchain_core.messages import ToolMessage
from langgraph.types import Command

from turnkeel.bridges.agents.adapters.langchain.pauses import pending, task_of
from turnkeel.runtime.live.flows import Flow, Invoke, run_async, run_sync


class OffMiddleware(AgentMiddleware[Any, Any]):
    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], ToolMessage | Command[Any]]
    ) -> ToolMessage | Command[Any]:
        return run_sync(_tool_call(request, handler, awaited=False))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[ToolMessage | Command[Any]]]
    ) -> ToolMessage | Command[Any]:
        return await run_async(_tool_call(request, handler, awaited=True))


def _tool_call(
    request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any], *, awaited: bool
) -> Flow[ToolMessage | Command[Any]]:
    """With no store to ask, only an answer given through the graph counts, and only for the call that was shown."""
    call, pause = request.tool_call, (yield from pending(request, awaited=awaited))
    if pause is not None:
        task = task_of(request)
        answers = task.answers(call["name"])[pause.value.get("position", 0) :]
        decision = next((each for each in answers if each and each.request in ("", pause.value["request"])), None)
        if pause.value["tool_call_id"] != call["id"]:
            return _refusal(request, "turnkeel was switched off while it waited, and it may have run before that")
        if decision is None:
            raise task.signal(pause.value)
        if not decision.confirm:
            return _refusal(request, "the user rejected it" + (f": {decision.reason}" if decision.reason else ""))
        if decision.arguments is not None:
            return _refusal(request, f"the user wants it made with {dict(decision.arguments)} instead")
    result: ToolMessage | Command[Any] = yield Invoke(partial(handler, request))
    return result


def _refusal(request: ToolCallRequest, why: str) -> ToolMessage:
    call = request.tool_call
    return ToolMessage(f"{call['name']} was not run: {why}", tool_call_id=call["id"], name=call["name"], status="error")
