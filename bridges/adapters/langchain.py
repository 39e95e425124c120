"""LangChain: an ``AgentMiddleware`` that adds no node to the graph."""

from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from attrs import evolve
from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse, ToolCallRequest
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from langgraph.config import get_config
from langgraph.types import Command

from turnkeel.actors.bench.messages import Effect
from turnkeel.actors.digest import digest
from turnkeel.bridges.adapters import langchain_pause
from turnkeel.bridges.adapters.attempts import Ran, Site, Told
from turnkeel.bridges.adapters.harness import Harness, KeelLike, Name, Notify, Place, Recent, keel_of
from turnkeel.bridges.adapters.langchain_json import RawCalls, malformed
from turnkeel.bridges.adapters.langchain_tools import (
    Entered,
    attempt_of,
    convert_messages,
    intercepted,
    messages_in,
    noted,
)
from turnkeel.bridges.readers import read_messages, read_reply
from turnkeel.bridges.readers.blocks import attachment
from turnkeel.runtime.journal.sessions import SessionKey
from turnkeel.runtime.live.flows import Flow, Invoke, run_async, run_sync
from turnkeel.runtime.turn.transcript import Item, Role, read_call

_SOURCE = "lc_source"
"""LangChain's mark on a message that the user did not type."""


def middleware(
    keel: KeelLike,
    *,
    session: Name[RunnableConfig] = None,
    user: Name[RunnableConfig] = None,
    effects: Mapping[str, Effect] | None = None,
    notify: Notify | None = None,
) -> AgentMiddleware[Any, Any]:
    """turnkeel, for ``create_agent(..., middleware=[...])``. When it is off, this has no hooks.

    Args:
        keel: a ``Keel``, or the path of a config.
        session: an id, or a function of the run's config. The default is its ``thread_id``.
        user: likewise. The default is its ``user_id``.
        effects: what each tool does, by name, for the bench to check.
        notify: is given each ``NeedsConfirmation``, ``Denied`` and ``Falsified``. What it raises ends the run.
    """
    harness = Harness(keel_of(keel), session, user, effects, notify)
    return _Off() if harness.keel.mode == "off" else Turnkeel(harness)


class _Off(AgentMiddleware[Any, Any]):
    pass


class Turnkeel(AgentMiddleware[Any, Any]):
    def __init__(self, harness: Harness[RunnableConfig]) -> None:
        self._harness = harness
        self._from_tools: Recent[str] = Recent()
        """Digests of a session and a human message that a tool put in it. Observe may not mark the message itself."""

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        return run_sync(self._model_call(request, handler))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        return await run_async(self._model_call(request, handler))

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], ToolMessage | Command[Any]]
    ) -> ToolMessage | Command[Any]:
        return handler(intercepted(request, partial(self._tool_call, request)))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[ToolMessage | Command[Any]]]
    ) -> ToolMessage | Command[Any]:
        return await handler(intercepted(request, partial(self._tool_call, request)))

    def _model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Any]
    ) -> Flow[ModelResponse[Any]]:
        harness, config = self._harness, get_config()
        # The state's messages, since what other middleware adds to one request is not the user's word.
        messages = request.state.get("messages", [])
        place = self._place(config, messages)
        tools = [tool.name for tool in request.tools if isinstance(tool, BaseTool)]
        history = partial(self._history, place, request.system_message, messages)
        slot = yield from harness.prompting(place, history, tools)
        if slot:
            # Several providers refuse a system message that is not the first.
            last = HumanMessage(slot, additional_kwargs={_SOURCE: "turnkeel"})
            request = request.override(messages=[*request.messages, last])
        with RawCalls(config if harness.enforcing else {}) as raw:
            response: ModelResponse[Any] = yield Invoke(partial(handler, request))
        for reply in response.result:
            if isinstance(reply, AIMessage) and (item := harness.read(place, partial(read_reply, reply))):
                raw.mark(reply)
                yield from harness.replied(place, item, reply.id or "")
                # LangChain runs none of these, and gives each its result.
                for call in item.calls[len(reply.tool_calls) :] if reply.invalid_tool_calls else ():
                    yield from harness.judge(place, evolve(call, arguments={}, malformed=call.malformed or "invalid"))
        return response

    def _tool_call(self, request: ToolCallRequest, entered: Entered) -> Flow[Any]:
        messages = request.state.get("messages", []) if isinstance(request.state, Mapping) else request.state.messages
        place = self._place(request.runtime.config, messages)
        reply = next((message for message in reversed(messages) if isinstance(message, AIMessage)), AIMessage(""))
        # The model's own call identifies it, whatever outer middleware has made of it.
        made = [call for call in reply.tool_calls if call["id"] == request.tool_call["id"]]
        origin = made[0] if len(made) == 1 else request.tool_call
        call = read_call(origin["id"] or "", origin["name"], origin["args"])
        attempt = attempt_of(Site.of(call, reply.id or ""), entered)
        if isinstance(attempt, Invoke):
            return (yield attempt)
        attempt.malformed = call.malformed or malformed(reply, call.ref, takes_arguments=bool(attempt.arguments))
        langchain_pause.connect(attempt, request.runtime.config)
        outcome: Ran | Told = yield from self._harness.call(place, attempt)
        if isinstance(outcome, Told):
            status = "error" if outcome.failed else "success"
            message = ToolMessage(outcome.text, tool_call_id=attempt.ref, name=attempt.tool, status=status)
            return message if entered.is_call else outcome.text
        if self._harness.enforcing:
            convert_messages(outcome.result)
        for added in messages_in(outcome.result):
            self._disown(place, added)
        return noted(outcome.result, outcome.note)

    def _place(self, config: RunnableConfig, messages: Sequence[BaseMessage]) -> Place:
        given = config.get("configurable", {})
        thread, user = given.get("thread_id"), str(given.get("user_id") or "")
        if thread is None or thread == "":
            # LangGraph gives the first message an id, which lasts for the run, and for as long as the host resends it.
            own = SessionKey(f"inferred-{digest(messages[0].id if messages else None)[:32]}", user, True)
        else:
            own = SessionKey(str(thread), user)
        callers = str(given.get("checkpoint_ns", "")).split("|")[:-1]
        return self._harness.place(config, own, nested=any(node.startswith("tools:") for node in callers))

    def _history(self, place: Place, system: BaseMessage | None, messages: Sequence[BaseMessage]) -> Iterator[Item]:
        for message in messages if system is None else [system, *messages]:
            source = message.additional_kwargs.get(_SOURCE)
            # The model never sees an artifact, which may be any object at all.
            seen = message.model_copy(update={"artifact": None}) if isinstance(message, ToolMessage) else message
            for item in read_messages([seen]):
                if item.role is not Role.USER or not (source or digest(place.key.id, item.text) in self._from_tools):
                    yield item
                elif source != "summarization":
                    yield attachment(item.text)

    def _disown(self, place: Place, message: BaseMessage) -> None:
        """A tool's text is not the user's word, in whatever role it enters the state."""
        if isinstance(message, HumanMessage):
            if self._harness.enforcing:
                message.additional_kwargs.setdefault(_SOURCE, "tool")
            else:
                self._from_tools.add(digest(place.key.id, message.text))
