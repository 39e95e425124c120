"""An ``AgentMiddleware`` that adds no node to the graph. Its tool hooks serve a plain ``ToolNode`` as well."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any, Unpack

from attrs import evolve
from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse, ToolCallRequest
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langgraph.config import get_config
from langgraph.errors import GraphInterrupt
from langgraph.types import Command

from turnkeel.bridges.agents.adapters.attempts import ModelCall, SubstituteResult, ToolOutput
from turnkeel.bridges.agents.adapters.harness import Harness, KeelLike, Options, RecentMap, SessionAddress
from turnkeel.bridges.agents.adapters.langchain.conversation import GraphHistory, described, messages_of, notice
from turnkeel.bridges.agents.adapters.langchain.interruptions import with_results
from turnkeel.bridges.agents.adapters.langchain.off import OffMiddleware
from turnkeel.bridges.agents.adapters.langchain.pauses import forget_bare_answer, pending, task_of
from turnkeel.bridges.agents.adapters.langchain.raw_calls import RawCalls, malformed
from turnkeel.bridges.agents.adapters.langchain.tools import (
    ToolInvocation,
    attempt_of,
    convert_messages,
    intercepted,
    messages_in,
    noted,
)
from turnkeel.bridges.formats.providers.objects import read_reply
from turnkeel.runtime.errors import KeelError
from turnkeel.runtime.live.flows import Flow, Invoke, run_async, run_sync
from turnkeel.runtime.turn.conversation import read_call
from turnkeel.runtime.turn.history import mark_of


def middleware(keel: KeelLike, **options: Unpack[Options[RunnableConfig]]) -> AgentMiddleware[Any, Any]:
    """turnkeel, for ``create_agent(..., middleware=[...])``. ``keel`` is a ``Keel``, or the path of a config.

    The session and the user are the run's ``thread_id`` and ``user_id``, unless the options name them.
    """
    harness = Harness(keel, **options)
    return OffMiddleware() if harness.keel.mode == "off" else Turnkeel(harness)


class Turnkeel(AgentMiddleware[Any, Any]):
    def __init__(self, harness: Harness[RunnableConfig]) -> None:
        self._harness = harness
        self._conversation = GraphHistory(harness)
        self._heard: RecentMap[tuple[str, object], None] = RecentMap()
        """The replies with calls that their sessions have been told of."""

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
        call = handler(intercepted(request, partial(self._tool_call, request)))
        return await (task_of(request).together(call) if self._harness.holding else call)

    def _model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Any]
    ) -> Flow[ModelResponse[Any]]:
        responses: list[ModelResponse[Any]] = []

        def ask(added: list[BaseMessage]) -> Flow[list[BaseMessage]]:
            whole = yield from self.completed(request.messages, added)
            asked = request if whole is None else request.override(messages=whole)  # type: ignore[arg-type]
            responses.append((yield Invoke(partial(handler, asked))))
            return responses[-1].result

        # The state's messages, since what other middleware adds to one request is not the user's own.
        messages = yield from self.converse(messages_of(request.state), ask, request.tools, request.system_message)
        responses[-1].result = messages
        return responses[-1]

    def completed(self, messages: Sequence[BaseMessage], added: list[BaseMessage]) -> Flow[list[BaseMessage] | None]:
        """What the model is to be sent, or None if that is just ``messages``."""
        whole = None
        if self._harness.holding:
            place = self._conversation.place(get_config(), messages)
            whole = yield from with_results(messages, partial(self._harness.standing, place))
        return [*(whole or messages), *added] if whole or added else None

    def converse(
        self,
        messages: Sequence[BaseMessage],
        ask: Callable[[list[BaseMessage]], Flow[list[BaseMessage]]],
        tools: Sequence[object],
        system: BaseMessage | None = None,
    ) -> Flow[list[BaseMessage]]:
        """One step of the model, which ``ask`` takes with some messages appended. Returns what the state gains."""
        harness, config = self._harness, get_config()
        place = self._conversation.place(config, messages)
        history = partial(self._conversation.items, place, messages if system is None else [system, *messages])
        slot = yield from harness.prompting(place, history, described(tools))
        last: list[BaseMessage] = [notice(slot)] if slot else []
        gained = yield from self._replies(place, config, ask(last))
        is_final = not any(
            isinstance(each, AIMessage) and (each.tool_calls or each.invalid_tool_calls) for each in gained
        )
        if gained and is_final and (fact := (yield from harness.finishing(place))):
            gained = [*gained, notice(fact)]
            gained += yield from self._replies(place, config, ask(gained + last))
        return gained

    def _replies(
        self, place: SessionAddress, config: RunnableConfig, asking: Flow[list[BaseMessage]]
    ) -> Flow[list[BaseMessage]]:
        harness = self._harness
        with RawCalls(config if harness.enforcing else {}) as raw:
            messages = yield from asking
        for reply in messages:
            if isinstance(reply, AIMessage) and (item := harness.read(place, partial(read_reply, reply))):
                raw.mark(reply)
                yield from harness.replied(place, item, reply.id or "")
                if item.calls:
                    self._heard.ensure(_key(place, reply), lambda: None)
                # LangChain runs none of these, and gives each its result.
                for call in item.calls[len(reply.tool_calls) :] if reply.invalid_tool_calls else ():
                    yield from harness.judge(place, evolve(call, arguments={}, malformed=call.malformed or "invalid"))
        return messages

    def _tool_call(self, request: ToolCallRequest, entered: ToolInvocation) -> Flow[Any]:
        harness, messages = self._harness, messages_of(request.state)
        place = self._conversation.place(request.runtime.config, messages)
        reply = next((message for message in reversed(messages) if isinstance(message, AIMessage)), AIMessage(""))
        # The model's own call identifies it, whatever outer middleware has made of it.
        made = [call for call in reply.tool_calls if call["id"] == request.tool_call["id"]]
        origin = made[0] if len(made) == 1 else request.tool_call
        call = read_call(origin["id"] or "", origin["name"], origin["args"])
        attempt = attempt_of(ModelCall(call, reply.id or ""), entered)
        if isinstance(attempt, Invoke):
            return (yield attempt)
        attempt.malformed = call.malformed or malformed(reply, call.ref, takes_arguments=bool(attempt.arguments))
        attempt.answers = lambda: task_of(request).answers(entered.tool.name)
        attempt.pause = lambda ask: task_of(request).pause(request.tool_call["id"] or "", ask)
        if not harness.enforcing:
            attempt.resumed = (yield from pending(request, awaited=entered.awaited)) is not None
        if made and not attempt.resumed and _key(place, reply) not in self._heard:
            yield from self._catch_up(place, messages, reply, request.runtime.tools)
        try:
            outcome: ToolOutput | SubstituteResult = yield from harness.call(place, attempt)
        except GraphInterrupt as paused:
            if task_of(request).is_ours(paused):
                yield from forget_bare_answer(request, awaited=entered.awaited)
            raise
        if isinstance(outcome, SubstituteResult):
            status = "error" if outcome.failed else "success"
            message = ToolMessage(outcome.text, tool_call_id=attempt.ref, name=attempt.tool, status=status)
            return message if entered.is_call else outcome.text
        if harness.enforcing:
            convert_messages(outcome.result)
        for added in messages_in(outcome.result):
            self._conversation.disown(place, added)
        return noted(outcome.result, outcome.note)

    def _catch_up(
        self, place: SessionAddress, messages: Sequence[BaseMessage], reply: AIMessage, tools: Sequence[object]
    ) -> Flow[None]:
        """No hook saw the model make ``reply``: its node is not guarded, or it ran in another process."""
        harness, guard = self._harness, self._harness.guard(place)
        before = messages[: max(index for index, message in enumerate(messages) if message is reply)]
        item = harness.read(place, partial(read_reply, reply))
        try:
            mark = mark_of(item) if item and guard.enforcing else ""
            is_known = bool(mark and (yield from guard.records(mark, guard.secrets.sealed(mark))))
        except KeelError:
            is_known = False
        yield from harness.hear(place, partial(self._conversation.items, place, before), described(tools))
        if item and not is_known:
            # Its other calls come here at the same time, and none may be judged before the reply is known.
            telling = harness.replied(place, item, reply.id or "", just_made=False)
            self._heard.ensure(_key(place, reply), partial(run_sync, telling))


def _key(place: SessionAddress, reply: AIMessage) -> tuple[str, object]:
    return place.key.id, reply.id or str(reply.tool_calls)
