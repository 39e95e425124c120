"""One turn of the OpenAI Agents SDK: its tools, the prompt, the reply, the question of approval, and each run."""

import copy
import json
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any, TypeAlias

from agents import (
    Agent,
    ApplyPatchTool,
    ComputerTool,
    CustomTool,
    FunctionTool,
    LocalShellTool,
    ModelResponse,
    RunContextWrapper,
    ShellTool,
    Tool,
    ToolApprovalItem,
    UserError,
)
from agents.tool_context import ToolContext
from agents.util._approvals import evaluate_function_tool_approval
from openai.types.responses import ResponseFunctionToolCall

from turnkeel.actors.clarify.tools import is_irreversible
from turnkeel.bridges.adapters.admission import Admitted
from turnkeel.bridges.adapters.attempts import Decision, Told
from turnkeel.bridges.adapters.harness import Harness, Place
from turnkeel.bridges.adapters.openai_runs import Run, Settled, run_of
from turnkeel.bridges.adapters.openai_tools import Invoker, call_of, hint_of, noted, told
from turnkeel.bridges.readers import read_reply
from turnkeel.runtime.errors import ConfigError, NeedsConfirmation
from turnkeel.runtime.journal.sessions import SessionKey
from turnkeel.runtime.live.flows import run_async

Context: TypeAlias = RunContextWrapper[Any]

_BEYOND_REACH = (ApplyPatchTool, ComputerTool, CustomTool, LocalShellTool, ShellTool)


class _Pause(Exception):
    """The SDK pauses when ``needs_approval`` says so, and not for an exception."""


def _pause(_: NeedsConfirmation) -> None:
    raise _Pause


class Turns:
    def __init__(self, harness: Harness[Context]) -> None:
        self._harness = harness

    def guarded(self, tool: Tool) -> Tool:
        """Raises ConfigError for a tool whose calls would have to be held, and cannot be."""
        if isinstance(tool, _BEYOND_REACH) and self._may_hold(tool.name, None):
            problem = f"a {type(tool).__name__} cannot be held; make it a function tool, or set irreversible = false"
            raise ConfigError(f"tools.{tool.name}", problem)
        if not isinstance(tool, FunctionTool) or hasattr(tool.on_invoke_tool, "_turnkeel"):
            return tool
        function = tool

        async def invoke(context: ToolContext[Any], text: str) -> Any:
            return await self._invoke(function, context, text)

        vars(invoke)["_turnkeel"] = self
        twin = copy.copy(tool)
        twin.on_invoke_tool = invoke
        if callable(tool.needs_approval) or self._may_hold(tool.qualified_name, hint_of(tool)):
            twin.needs_approval = partial(self._needs_approval, tool)
        return twin

    async def begin(self, context: Context, agent: Agent[Any], tools: list[Tool]) -> list[Tool]:
        """The SDK asks for the tools before each turn, and before it takes up a paused one."""
        run, tools = run_of(context, agent), [self.guarded(tool) for tool in tools]
        run.tools = {tool.qualified_name: tool for tool in tools if isinstance(tool, FunctionTool)}
        for ref in run.paused:
            await self._take_up(context, run, ref)
        return tools

    async def prompting(self, context: Context, system: str | None, items: list[Any]) -> None:
        run = run_of(context)
        place = self._place(context, run)
        while run.settled:
            self._withdraw(place, run.settled.popitem()[1])
        history = partial(run.read_history, context, {"instructions": system, "input": items}, resumed=bool(run.paused))
        slot = await run_async(self._harness.prompting(place, history, run.tools))
        if run.paused or self._harness.enforcing:
            # The run's id must be saved even if it is a sub-agent that pauses.
            run.paused.clear()
            run.save(context)
        if slot:
            # The SDK builds this list anew for each request.
            items.append({"role": "system", "content": slot})

    async def replied(self, context: Context, response: ModelResponse) -> None:
        harness, run = self._harness, run_of(context)
        place = self._place(context, run)
        calls = [each for each in response.output if isinstance(each, ResponseFunctionToolCall)]
        run.made = {call.call_id: call.model_copy() for call in calls}
        if (item := harness.read(place, partial(read_reply, response.output or ""))) is None:
            return
        await run_async(harness.replied(place, item, run.id))
        for other in item.calls:
            if other.ref not in run.made and (refusal := await run_async(harness.judge(place, other))):
                raise refusal
        # The SDK pauses for text that it cannot parse, without asking ``needs_approval``.
        for made in calls if harness.holding else ():
            tool = run.tools.get(f"{made.namespace}.{made.name}") or run.tools.get(made.name)
            if tool is None or not tool.needs_approval:
                continue
            if (call := call_of(tool, made.call_id, made.arguments)).malformed:
                if refusal := await run_async(harness.judge(place, call)):
                    context.reject_tool(ToolApprovalItem(run.agent, made), rejection_message=str(refusal))
            elif not made.arguments:
                self._pausing(context, run, made.call_id)

    async def _needs_approval(self, tool: FunctionTool, context: Context, parsed: dict[str, Any], ref: str) -> bool:
        run = run_of(context)
        text = run.made[ref].arguments if ref in run.made else json.dumps(parsed)
        own = (await evaluate_function_tool_approval(tool, context, text, ref)).outcome != "invoke"
        if ref not in run.made or not self._may_hold(tool.qualified_name, hint_of(tool)):
            return own
        if own:
            return self._pausing(context, run, ref)
        invoker = Invoker(tool, text)
        attempt = invoker.attempt(run.site(ref), ref)
        attempt.pause = _pause
        if not invoker.invalid and ref not in run.settled:
            try:
                verdict = await run_async(self._harness.admit(self._place(context, run), attempt))
            except _Pause:
                return self._pausing(context, run, ref)
            run.settled[ref] = Settled(invoker, attempt, verdict)
        return False

    async def _invoke(self, tool: FunctionTool, context: ToolContext[Any], text: str) -> Any:
        harness, run, ref = self._harness, run_of(context), context.tool_call_id
        place = self._place(context, run)
        settled = run.settled.pop(ref, None)
        if settled is None or settled.invoker.text != text:
            self._withdraw(place, settled)
            made = ResponseFunctionToolCall(type="function_call", call_id=ref, name=tool.name, arguments=text)
            run.made.setdefault(ref, made)
            invoker = Invoker(tool, text)
            attempt = invoker.attempt(run.site(ref), ref)
            if invoker.invalid:
                return await invoker.fail(context)
            # A standing approval of the tool lets calls through that nobody has seen. Those were never paused.
            if ref in run.paused:
                attempt.resumed, attempt.decision = True, Decision(True)
                attempt.given = call_of(tool, ref, run.made[ref].arguments).arguments
            settled = Settled(invoker, attempt, await run_async(harness.admit(place, attempt)))
        settled.invoker.context = context
        outcome = settled.verdict
        ran = (
            outcome if isinstance(outcome, Told) else await run_async(harness.perform(place, settled.attempt, outcome))
        )
        return told(context, ran.text) if isinstance(ran, Told) else noted(context, ran.result, ran.note)

    async def _take_up(self, context: Context, run: Run, ref: str) -> None:
        """The SDK calls no hook for a rejected call, nor for one that was answered only through turnkeel."""
        try:
            harness, place = self._harness, self._place(context, run)
        except Exception:
            # Loading a saved state comes here too, before the host's own context is back. A run fails at its next hook.
            return
        item = ToolApprovalItem(run.agent, run.made[ref])
        status = context.get_approval_status(item.tool_name or "", ref, existing_pending=item)
        if status is False:
            await run_async(harness.reject(place, run.site(ref)))
        elif status is None:
            past = await run_async(harness.recall(place, run.site(ref)))
            if past.request and (past.outcome or past.request.expires <= harness.guard(place).clock()):
                # This only lets the call reach us. An MCP server's own policy insists on the host's answer.
                with suppress(UserError):
                    context.approve_tool(item)

    def _pausing(self, context: Context, run: Run, ref: str) -> bool:
        if ref not in run.paused:
            run.paused.append(ref)
        run.save(context)
        return True

    def _withdraw(self, place: Place, settled: Settled | None) -> None:
        """A guardrail stopped the call after its verdict, or a hook changed it."""
        if settled is not None and isinstance(settled.verdict, Admitted):
            self._harness.guard(place).withdraw(settled.verdict.ticket)

    def _may_hold(self, tool: str, hint: bool | None) -> bool:
        return self._harness.holding and is_irreversible(self._harness.keel._settings, tool, hint)

    def _place(self, context: Context, run: Run) -> Place:
        host = context.context
        session, user = (
            host.get(name) if isinstance(host, Mapping) else getattr(host, name, None)
            for name in ("session_id", "user_id")
        )
        own = SessionKey(str(session or f"unnamed-{run.id}"), str(user or ""))
        return self._harness.place(context, own, nested=run.nested)
