"""A graph of one's own: the two nodes of its loop, guarded."""

import copy
import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import partial, wraps
from typing import Any, TypeVar, Unpack, cast

from langchain_core.messages import BaseMessage, convert_to_messages
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from langgraph.prebuilt import ToolNode

from turnkeel.bridges.agents.adapters.harness import KeelLike, Options
from turnkeel.bridges.agents.adapters.langchain.conversation import messages_of
from turnkeel.bridges.agents.adapters.langchain.middleware import Turnkeel, middleware
from turnkeel.runtime.live.flows import Flow, Invoke, run_async, run_sync

N = TypeVar("N", bound=Callable[..., Any])


class Nodes:
    """turnkeel, for a ``StateGraph`` whose state has ``messages``. It takes what ``middleware`` takes."""

    def __init__(self, keel: KeelLike, **options: Unpack[Options[RunnableConfig]]) -> None:
        self._middleware = middleware(keel, **options)
        self._tools: list[BaseTool] = []

    def tools(self, tools: Sequence[BaseTool | Callable[..., Any]], **options: Any) -> ToolNode:
        """A ``ToolNode`` whose calls are judged. ``options`` are its own."""
        hooks = self._middleware
        node = ToolNode(tools, wrap_tool_call=hooks.wrap_tool_call, awrap_tool_call=hooks.awrap_tool_call, **options)
        self._tools += node.tools_by_name.values()
        return node

    def model(self, node: N) -> N:
        """The function that calls the model and returns ``{"messages": ...}``, with its replies checked as they come.

        Without it, a reply is heard of only at the next tool call.
        """
        if not isinstance(self._middleware, Turnkeel):
            return node
        step = partial(self._step, self._middleware, node)

        @wraps(node)
        def guarded(state: Any, **injected: Any) -> Any:
            return run_sync(step(state, injected))

        @wraps(node)
        async def awaited(state: Any, **injected: Any) -> Any:
            return await run_async(step(state, injected))

        return cast(N, awaited if inspect.iscoroutinefunction(node) else guarded)

    def _step(self, hooks: Turnkeel, node: Callable[..., Any], state: Any, injected: dict[str, Any]) -> Flow[Any]:
        messages, updates, is_changed = messages_of(state), [], False

        def ask(added: list[BaseMessage]) -> Flow[list[BaseMessage]]:
            nonlocal is_changed
            whole = yield from hooks.completed(messages, added)
            is_changed |= whole is not None
            given = state if whole is None else _with_messages(state, whole)
            update = yield Invoke(partial(node, given, **injected))
            updates.append(update)
            gained = update.get("messages", []) if isinstance(update, Mapping) else []
            # Some nodes hand back the whole history.
            known = set(map(id, whole or messages))
            return convert_to_messages(
                [m for m in (gained if isinstance(gained, list) else [gained]) if id(m) not in known]
            )

        gained = yield from hooks.converse(messages, ask, self._tools)
        return {**updates[-1], "messages": gained} if is_changed and isinstance(updates[-1], Mapping) else updates[-1]


def _with_messages(state: Any, messages: list[BaseMessage]) -> Any:
    if isinstance(state, Mapping):
        return {**state, "messages": messages}
    changed = copy.copy(state)
    vars(changed)["messages"] = messages
    return changed
