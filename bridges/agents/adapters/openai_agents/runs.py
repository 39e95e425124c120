"""What the OpenAI Agents adapter keeps for a run, in memory and in the run's saved state."""

import json
import os
from collections.abc import Sequence
from typing import Any, NamedTuple
from weakref import finalize

from agents import Agent, FunctionTool, RunContextWrapper, ToolApprovalItem, UserError
from agents.tool_context import ToolContext
from attrs import Factory, define
from openai.types.responses import ResponseFunctionToolCall

from turnkeel.bridges.agents.adapters.admission import AdmittedCall
from turnkeel.bridges.agents.adapters.attempts import ModelCall, PendingCall, SubstituteResult
from turnkeel.bridges.agents.adapters.openai_agents.tools import Invoker
from turnkeel.bridges.formats.providers.blocks import attachment
from turnkeel.bridges.formats.providers.objects import read_messages, read_request
from turnkeel.runtime.turn.conversation import Item, Role, read_call

_NOTE = ResponseFunctionToolCall(type="function_call", call_id="turnkeel", name="turnkeel", arguments="{}")


class EarlyVerdict(NamedTuple):
    """The verdict that was reached when the SDK asked whether a call needs approval."""

    invoker: Invoker
    attempt: PendingCall
    verdict: AdmittedCall | SubstituteResult


@define
class AgentRun:
    id: str
    nested: bool
    """It is the run of an agent that is used as a tool."""
    agent: Agent[Any]
    tools: dict[str, FunctionTool] = Factory(dict)
    made: dict[str, ResponseFunctionToolCall] = Factory(dict)
    """The calls of the model's latest reply, by id."""
    paused: list[str] = Factory(list)
    settled: dict[str, EarlyVerdict] = Factory(dict)
    reviewed: Sequence[Any] = ()
    """The output of a final reply that was heard before the hooks, so that the agent could be sent back."""
    filtered: bool = False
    """Something has added user messages to its requests."""

    def read_history(self, context: RunContextWrapper[Any], request: dict[str, Any], *, resumed: bool) -> list[Item]:
        """The items of a request. The user's are those of the run's input, and any that it was just resumed with.

        An input filter's messages look like the latter, so they count only in a run where no filter has shown itself.
        """
        items = read_request(request)
        given = read_messages([item for item in context.turn_input if dict(item).get("role") == "user"])
        added = {item for item in items if item.role is Role.USER} - set(given)
        if resumed and not self.filtered:
            return list(items)
        self.filtered |= bool(added)
        return [attachment(item.text) if item.role is Role.USER and item in added else item for item in items]

    def origin(self, ref: str) -> ModelCall:
        call = self.made[ref]
        return ModelCall(read_call(ref, call.name, call.arguments), self.id)

    def save(self, context: RunContextWrapper[Any]) -> None:
        """A ``RunState`` has no room for an extension's data, but it keeps the message of a rejection.

        So the note rides on the rejection of a call that was never made.
        """
        paused = [self.made[ref].model_dump(exclude_unset=True) for ref in self.paused]
        note = {"id": self.id, "paused": paused, "filtered": self.filtered}
        context.reject_tool(ToolApprovalItem(self.agent, _NOTE), rejection_message=json.dumps(note))


# All the contexts of a run share one record of its invocations. It is held here so that its id is not reused.
_RUNS: dict[int, tuple[object, AgentRun]] = {}


def run_of(context: RunContextWrapper[Any], agent: Agent[Any] | None = None) -> AgentRun:
    """With the ``agent`` that is about to take a turn, the run is begun or restored if need be."""
    record = context._tool_invocations
    if agent is None:
        if id(record) not in _RUNS:
            raise UserError("a guarded tool runs only in a guarded agent; pass this one to turnkeel's guard()")
        return _RUNS[id(record)][1]
    if id(record) not in _RUNS:
        _RUNS[id(record)] = record, AgentRun(os.urandom(16).hex(), isinstance(context, ToolContext), agent)
        finalize(context, _RUNS.pop, id(record), None)
    run = _RUNS[id(record)][1]
    run.agent = agent
    text = context.get_rejection_message(_NOTE.name, _NOTE.call_id, existing_pending=ToolApprovalItem(agent, _NOTE))
    if text is not None and (note := json.loads(text))["id"] != run.id:
        run.id, run.made = note["id"], {call["call_id"]: ResponseFunctionToolCall(**call) for call in note["paused"]}
        run.paused, run.filtered = list(run.made), note["filtered"]
    return run
