"""A held call as a LangGraph interrupt, in the shape that ``HumanInTheLoopMiddleware`` gives a single call."""

import asyncio
import threading
from collections.abc import Awaitable, Mapping
from functools import partial
from typing import Any, TypeVar
from uuid import UUID

from langchain.agents.middleware import ToolCallRequest
from langgraph.checkpoint.serde.types import RESUME
from langgraph.errors import GraphInterrupt
from langgraph.types import Interrupt, interrupt

from turnkeel.bridges.agents.adapters.attempts import HumanDecision, Pause, request_facts
from turnkeel.bridges.agents.adapters.harness import RecentMap
from turnkeel.runtime.errors import NeedsConfirmation
from turnkeel.runtime.live.flows import Flow, Invoke

T = TypeVar("T")

# LangGraph has no public name for these.
_RESUMING = "__pregel_resuming"
_CHECKPOINTER = "__pregel_checkpointer"
_NO_TASK = str(UUID(int=0))


class GraphTask:
    """One run of one task of the graph. A plain ``ToolNode`` makes all of a reply's calls in one, side by side.

    LangGraph keeps a task's answers as a bare list, and shows one of its interrupts at a time. So the list is read
    once for all of them, and the first call that pauses is the one that is shown.
    """

    def __init__(self, request: ToolCallRequest) -> None:
        self._identity = request.runtime.execution_info
        self._path = str(request.runtime.config.get("metadata", {}).get("langgraph_path", ""))
        self._lock = threading.RLock()
        self._answers: list[Any] = []
        self._next: Interrupt | None = None
        self._signal: GraphInterrupt | None = None
        self._calls: list[asyncio.Event] = []

    def answers(self, tool: str) -> list[HumanDecision | None]:
        self.next_interrupt()
        return [_decision(value, tool) for value in self._answers]

    def next_interrupt(self) -> Interrupt:
        with self._lock:
            while self._next is None:
                try:
                    self._answers.append(interrupt(None))
                except GraphInterrupt as unanswered:
                    self._next = unanswered.args[0][0]
            return self._next

    def pause(self, ref: str, ask: NeedsConfirmation) -> Pause:
        value = {
            "type": "tool_approval",
            "tool_call_id": ref,
            "name": ask.tool,
            "args": ask.arguments,
            "description": ask.detail or f"{ask.tool} waits for the user's confirmation",
            **request_facts(ask),
        }
        with self._lock:
            is_first = self._signal is None
            self._signal = self._signal or self.signal(value)
            return Pause(self._signal, is_first, self._path, len(self._answers))

    def is_ours(self, signal: GraphInterrupt) -> bool:
        return signal is self._signal

    def signal(self, value: Mapping[str, Any]) -> GraphInterrupt:
        id = self.next_interrupt().id
        return GraphInterrupt((Interrupt({**value, "position": len(self._answers)}, id),))

    async def together(self, call: Awaitable[T]) -> T:
        """Hold a pause back until the task's other calls are over, or the graph would stop with those half done."""
        self._calls.append(over := asyncio.Event())
        try:
            return await call
        except GraphInterrupt:
            over.set()
            for other in self._calls:
                await other.wait()
            raise
        finally:
            over.set()


_TASKS: RecentMap[int, GraphTask] = RecentMap(4096)


def task_of(request: ToolCallRequest) -> GraphTask:
    # The task holds on to this object, so its id is not reused.
    return _TASKS.ensure(id(request.runtime.execution_info), partial(GraphTask, request))


def _checkpointer(request: ToolCallRequest) -> Any:
    """The graph's checkpointer, if this run of it may be a resumption. A subgraph is not told whether it is."""
    given = request.runtime.config.get("configurable", {})
    return given.get(_CHECKPOINTER) if given.get(_RESUMING) or "|" in given.get("checkpoint_ns", "") else None


def forget_bare_answer(request: ToolCallRequest, *, awaited: bool) -> Flow[None]:
    """LangGraph keeps an answer that named no interrupt, and ``invoke(None)`` would give it to the next call shown."""
    saver, info = _checkpointer(request), request.runtime.execution_info
    if saver is None or info is None:
        return
    outermost = request.runtime.config["configurable"].get("checkpoint_map", {}).get("", info.checkpoint_id)
    where = {"configurable": {"thread_id": info.thread_id, "checkpoint_ns": "", "checkpoint_id": outermost}}
    saved = yield Invoke(partial(saver.aget_tuple if awaited else saver.get_tuple, where))
    if saved is not None and any(write[:2] == (_NO_TASK, RESUME) for write in saved.pending_writes or ()):
        yield Invoke(partial(saver.aput_writes if awaited else saver.put_writes, where, [(RESUME, None)], _NO_TASK))


def pending(request: ToolCallRequest, *, awaited: bool) -> Flow[Interrupt | None]:
    """The interrupt of ours at which the request's task last stopped, if it is being resumed from one."""
    saver, info = _checkpointer(request), request.runtime.execution_info
    if saver is None or info is None:
        return None
    namespace = info.checkpoint_ns.rpartition("|")[0]
    where = {"thread_id": info.thread_id, "checkpoint_ns": namespace, "checkpoint_id": info.checkpoint_id}
    read = saver.aget_tuple if awaited else saver.get_tuple
    saved = yield Invoke(partial(read, {"configurable": where}))
    is_fork = saved is not None and saved.metadata.get("source") == "fork" and saved.parent_config is not None
    origins = [saved, (yield Invoke(partial(read, saved.parent_config)))] if is_fork else [saved]
    for task, _, value in (write for each in origins if each for write in each.pending_writes or ()):
        for pause in value if isinstance(value, (list, tuple)) else ():
            shown = pause.value if isinstance(pause, Interrupt) and isinstance(pause.value, Mapping) else {}
            if "request" in shown and (task == info.task_id or shown.get("tool_call_id") == request.tool_call["id"]):
                return Interrupt(shown, pause.id)
    return None


def _decision(value: Any, tool: str) -> HumanDecision | None:
    if isinstance(value, bool):
        return HumanDecision(value)
    if isinstance(value, Mapping) and isinstance(batch := value.get("decisions"), list) and len(batch) == 1:
        value = batch[0]
    if not isinstance(value, Mapping):
        return None
    kind, action = value.get("type"), value.get("edited_action")
    message, request, by = (str(value.get(name) or "") for name in ("message", "request", "by"))
    if kind in ("approve", "reject", "respond"):
        return HumanDecision(kind == "approve", None, message, request, by)
    if kind == "edit" and isinstance(action, Mapping) and action.get("name", tool) == tool:
        return HumanDecision(True, action["args"], "", request, by) if isinstance(action.get("args"), Mapping) else None
    return None
