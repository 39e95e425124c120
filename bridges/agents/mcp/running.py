"""The calls that the server has been sent, each followed to its result."""

from typing import Any

from attrs import define
from cachetools import FIFOCache

from turnkeel.actors.digest import digest
from turnkeel.actors.messages import Returned, Status
from turnkeel.bridges.agents.mcp.peer import Message, id_of, table
from turnkeel.bridges.agents.mcp.results import text_of
from turnkeel.runtime.api.guard import Guard, Ticket
from turnkeel.runtime.api.values import result_text
from turnkeel.runtime.live.flows import Flow

MAX_PAUSED = 10_000
"""Calls that wait for the client to go on with them. Past this, the oldest is left without a result."""
_OF_A_TASK = ("notifications/tasks", "notifications/tasks/status")


@define
class RunningCall:
    ticket: Ticket
    given: str
    """The digest of the call as the client wrote it."""
    arguments: Any = None
    """What the server is to get in place of the client's."""
    note: str = ""


def digest_of(request: Message) -> str:
    params = table(request, "params")
    return digest(params.get("name"), params.get("arguments"))


class RunningCalls:
    def __init__(self, guard: Guard) -> None:
        self._guard = guard
        self._sent: dict[str, RunningCall] = {}
        self._paused: FIFOCache[tuple[str, str], RunningCall] = FIFOCache(MAX_PAUSED)
        """Calls for which the server asked a question of its own, and those that it runs as tasks."""
        self._polls: dict[str, tuple[str, str]] = {}
        """The method and the task of each open request about a task."""
        self._reads: FIFOCache[str, str] = FIFOCache(MAX_PAUSED)
        """The method of each open request for a resource or a prompt, whose text reaches the model as a result does."""

    def __contains__(self, request: Message) -> bool:
        return id_of(request) in self._sent

    def add(self, request: Message, running: RunningCall) -> None:
        self._sent[id_of(request)] = running

    def continued(self, request: Message) -> RunningCall | None:
        """A client's retry with the answer to the server's question is the same call."""
        params = table(request, "params")
        if "requestState" not in params and "inputResponses" not in params:
            return None
        return self._paused.pop((digest_of(request), id_of(params, "requestState")), None)

    def from_client(self, message: Message) -> Flow[None]:
        method, params = message.get("method"), table(message, "params")
        if method in ("tasks/get", "tasks/result", "tasks/cancel") and _task(params) in self._paused:
            self._polls[id_of(message)] = method, id_of(params, "taskId")
        elif method in ("resources/read", "prompts/get"):
            self._reads[id_of(message)] = method
        elif method == "notifications/cancelled":
            self._polls.pop(id_of(params, "requestId"), None)
            if running := self._sent.pop(id_of(params, "requestId"), None):
                yield from self._guard.finish(running.ticket, Status.UNKNOWN, "the client cancelled it")

    def from_server(self, message: Message) -> Flow[bool]:
        """True if ``message`` was changed, to tell the model of an edit or of lost files."""
        result = table(message, "result")
        if "method" in message:
            return message["method"] in _OF_A_TASK and (yield from self._task_news(table(message, "params")))
        if (method := self._reads.pop(id_of(message), None)) and result:
            read = Returned(at=self._guard.clock(), call="", tool=method, status=Status.OK, text=text_of(result))
            yield from self._guard.send(read)
        if poll := self._polls.pop(id_of(message), None):
            if poll[0] != "tasks/result":
                return (yield from self._task_news(result))
            running = self._paused.pop(("task", poll[1]), None)
        else:
            running = self._sent.pop(id_of(message), None)
        if running is None:
            return False
        task = result if result.get("resultType") == "task" else table(result, "task")
        if "taskId" in task:
            self._paused[_task(task)] = running
            return (yield from self._task_news(task))
        if result.get("resultType") == "input_required":
            self._paused[running.given, id_of(result, "requestState")] = running
            return False
        return (yield from self._finish(running, message))

    def _task_news(self, task: Message) -> Flow[bool]:
        """Protocol 2025-11-25 gives a task's result only when asked. The later extension gives it with the status."""
        status = task.get("status")
        ended = status in ("failed", "cancelled") or (status == "completed" and "result" in task)
        running = self._paused.pop(_task(task), None) if ended else None
        if running is None:
            return False
        if status == "cancelled":
            yield from self._guard.finish(running.ticket, Status.UNKNOWN, "its task was cancelled")
            return False
        failure = {"error": task.get("error") or task.get("statusMessage") or "its task failed"}
        return (yield from self._finish(running, failure if status == "failed" else {"result": task["result"]}))

    def _finish(self, running: RunningCall, answer: Message) -> Flow[bool]:
        result = table(answer, "result")
        content = result.get("content")
        status = Status.ERROR if result.get("isError") or "error" in answer else Status.OK
        text = text_of(result) or result_text(answer.get("error") or "")
        notice = yield from self._guard.finish(running.ticket, status, text)
        if not (notes := list(filter(None, (running.note, notice)))):
            return False
        if isinstance(content, list):
            content += [{"type": "text", "text": note} for note in notes]
        elif notice and isinstance(table(answer, "error").get("message"), str):
            answer["error"]["message"] += f"\n\n{notice}"
        return True


def _task(source: Message) -> tuple[str, str]:
    return "task", id_of(source, "taskId")
