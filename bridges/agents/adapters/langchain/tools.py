"""Getting between a LangChain tool and its caller, inside all middleware and after validation."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, TypeAlias

from langchain.agents.middleware import ToolCallRequest
from langchain_core.messages import BaseMessage, ToolMessage, convert_to_messages
from langchain_core.tools import BaseTool
from langgraph.errors import GraphBubbleUp, ParentCommand
from langgraph.types import Command

from turnkeel.actors.messages import Status
from turnkeel.bridges.agents.adapters.attempts import ModelCall, PendingCall, Values
from turnkeel.runtime.api.values import result_text
from turnkeel.runtime.live.flows import Flow, Invoke, run_async, run_sync


class ToolInvocation(NamedTuple):
    """A call of a tool's ``invoke`` or ``ainvoke``."""

    tool: BaseTool
    input: Any
    config: Any
    options: dict[str, Any]
    awaited: bool

    @property
    def is_call(self) -> bool:
        """The agent sends a whole tool call. Middleware that invokes the tool itself may send arguments, or a text."""
        return isinstance(self.input, dict) and self.input.get("type") == "tool_call"

    @property
    def arguments(self) -> Values:
        given = self.input["args"] if self.is_call else self.input
        return given if isinstance(given, dict) else {"input": given}

    def invoke(self, tool: BaseTool, arguments: Values | None = None) -> Any:
        input = self.input
        if arguments is not None and self.is_call:
            input = input | {"args": arguments}
        elif arguments is not None:
            input = arguments if isinstance(input, dict) else arguments["input"]
        return (tool.ainvoke if self.awaited else tool.invoke)(input, self.config, **self.options)


Guarded: TypeAlias = Callable[[ToolInvocation], Flow[Any]]

_SIGNALS: dict[type[BaseException], Status] = {ParentCommand: Status.OK, GraphBubbleUp: Status.UNKNOWN}


@dataclasses.dataclass
class _Request(ToolCallRequest):
    """Whichever tool later middleware puts in this request, or in an ``override`` of it, is guarded."""

    guarded: Guarded

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "tool" and "guarded" in vars(self):
            value = _stand_in(value, self.guarded)
        super().__setattr__(name, value)

    def __post_init__(self) -> None:
        vars(self)["tool"] = _stand_in(self.tool, self.guarded)


class _Entry:
    """Takes the place of ``invoke`` on a copy of a tool."""

    def __init__(self, guarded: Guarded, original: BaseTool) -> None:
        self.guarded = guarded
        self.original = original

    def __call__(self, input: Any, config: Any = None, **options: Any) -> Any:
        return run_sync(self.guarded(ToolInvocation(self.original, input, config, options, False)))

    async def awaited(self, input: Any, config: Any = None, **options: Any) -> Any:
        return await run_async(self.guarded(ToolInvocation(self.original, input, config, options, True)))


def intercepted(request: ToolCallRequest, guarded: Guarded) -> ToolCallRequest:
    return _Request(request.tool_call, request.tool, request.state, request.runtime, guarded)


def _stand_in(tool: BaseTool | None, guarded: Guarded) -> BaseTool | None:
    if tool is None:
        return None
    original, copy = tool, tool.model_copy()
    if isinstance(entry := vars(tool).get("invoke"), _Entry):
        original = entry.original
        fields = {name: value for name, value in vars(tool).items() if name in type(tool).model_fields}
        if any(value is not vars(original).get(name) for name, value in fields.items()):
            # Later middleware has made its own version of the stand-in.
            original = original.model_copy(update=fields)
    entry = _Entry(guarded, original)
    vars(copy).update(invoke=entry, ainvoke=entry.awaited)
    return copy


def attempt_of(origin: ModelCall, entered: ToolInvocation) -> PendingCall | Invoke:
    """The call with its arguments validated, or, if they are not valid, the way to the tool's own error."""
    tool, given = entered.tool, entered.arguments
    ref = entered.input["id"] if entered.is_call else None
    shown = tool._filter_injected_args(given)
    injected = {name: value for name, value in given.items() if name not in shown}

    def invoke(parse: Callable[[], Any]) -> Any:
        # The tool gets the very objects that were judged: a second validation need not give the same.
        twin = tool.model_copy()
        vars(twin).update(_to_args_and_kwargs=lambda *_: parse(), _run=tool._run, _arun=tool._arun)
        return entered.invoke(twin)

    def validate(arguments: Mapping[str, Any]) -> Values:
        positional, named = tool._to_args_and_kwargs({**arguments, **injected}, ref)
        by_position[:] = list(arguments)[: len(positional)]
        visible = tool._filter_injected_args(named)
        hidden.update({name: value for name, value in named.items() if name not in visible})
        return dict(zip(by_position, positional, strict=True)) | visible

    def run(values: Values) -> Any:
        named = {name: value for name, value in values.items() if name not in by_position}
        return invoke(lambda: (tuple(values[name] for name in by_position), named | hidden))

    def run_unparsed(values: Values) -> Any:
        return entered.invoke(tool, None if values is shown else values | injected)

    by_position: list[str] = []
    hidden: Values = {}
    parses = isinstance(entered.input, dict) and _parses_as_usual(tool)
    try:
        arguments = validate(shown) if parses else shown
    except Exception as error:
        return Invoke(partial(invoke, partial(_raise, error)))
    return PendingCall(
        origin=origin,
        tool=tool.name,
        ref=ref or "",
        given=shown,
        arguments=arguments,
        validate=validate if parses else dict,
        run=run if parses else run_unparsed,
        awaited=entered.awaited,
        read_result=_read_result,
        is_text=_is_text,
        signals=_SIGNALS,
    )


def _parses_as_usual(tool: BaseTool) -> bool:
    """A tool that takes its calls in a way of its own is judged on what it is sent."""
    owners = [getattr(getattr(tool, name), "__module__", "") for name in ("invoke", "ainvoke", "run", "arun")]
    return all(owner.startswith("langchain_core.") for owner in owners)


def _raise(error: Exception) -> None:
    raise error


def messages_in(result: Any) -> Iterator[BaseMessage]:
    """The messages that a tool's result adds to the state."""
    for each in result if isinstance(result, list) else [result]:
        if isinstance(each, BaseMessage):
            yield each
        elif isinstance(each, Command) and isinstance(each.update, Mapping):
            added = each.update.get("messages", [])
            # LangGraph words the error for a message that it cannot read.
            with suppress(Exception):
                yield from convert_to_messages(added if isinstance(added, list) else [added])


def convert_messages(result: Any) -> None:
    """Make the messages in a tool's commands objects, as LangGraph is about to, so that they can be marked."""
    for each in result if isinstance(result, list) else [result]:
        if isinstance(each, Command) and isinstance(each.update, dict) and (messages := list(messages_in(each))):
            each.update["messages"] = messages


def _is_text(result: Any) -> bool:
    return isinstance(result, ToolMessage) and isinstance(result.content, str) and result.artifact is None


def _read_result(result: Any) -> tuple[Status, str]:
    replies = [message for message in messages_in(result) if isinstance(message, ToolMessage)]
    status = Status.ERROR if any(reply.status == "error" for reply in replies) else Status.OK
    return status, result_text("\n".join(reply.text for reply in replies) if replies else result)


def noted(result: Any, note: str) -> Any:
    """``result``, with ``note`` put before what the model reads of it."""
    for message in messages_in(result) if note else ():
        if isinstance(message, ToolMessage):
            content = message.content
            message.content = note + content if isinstance(content, str) else [{"type": "text", "text": note}, *content]
    return result
