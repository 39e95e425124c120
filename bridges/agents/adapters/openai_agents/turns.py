"""One turn of the OpenAI Agents SDK: its tools, the prompt, the reply, the question of approval, and each run."""

import copy
import json
import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeAlias

from agents import (
    Agent,
    ApplyPatchTool,
    ComputerTool,
    CustomTool,
    FunctionTool,
    LocalShellTool,
    Model,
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
from turnkeel.actors.messages import Tool as Described
from turnkeel.bridges.agents.adapters.admission import AdmittedCall
from turnkeel.bridges.agents.adapters.attempts import HumanDecision, Pause, SubstituteResult
from turnkeel.bridges.agents.adapters.harness import Harness, SessionAddress
from turnkeel.bridges.agents.adapters.openai_agents.retry import RetryingModel
from turnkeel.bridges.agents.adapters.openai_agents.runs import AgentRun, EarlyVerdict, run_of
from turnkeel.bridges.agents.adapters.openai_agents.tools import Invoker, call_of, hint_of, noted, told
from turnkeel.bridges.agents.retry import retries
from turnkeel.bridges.formats.providers.objects import read_reply
from turnkeel.runtime.errors import ConfigError
from turnkeel.runtime.journal.sessions import SessionKey
from turnkeel.runtime.live.flows import run_async

log = logging.getLogger("turnkeel")

Context: TypeAlias = RunContextWrapper[Any]

_BEYOND_REACH = (ApplyPatchTool, ComputerTool, CustomTool, LocalShellTool, ShellTool)


class _Paused(Exception):
    """The SDK pauses when ``needs_approval`` says so, and not for an exception."""


_CONTEXT: ContextVar[Context] = ContextVar("turnkeel.run")
"""A model is not given the context of its run."""


class AgentTurns:
    def __init__(self, harness: Harness[Context]) -> None:
        self._harness = harness
        self._retries = retries(harness.settings)
        self._warned = False

    def retrying(self, model: str | Model | None) -> str | Model | None:
        if self._retries and isinstance(model, Model) and not isinstance(model, RetryingModel):
            return RetryingModel(model, self._review)
        return model

    def guarded(self, tool: Tool) -> Tool:
        """Raises ConfigError for a tool whose calls would have to be held, and cannot be."""
        harness = self._harness
        if isinstance(tool, _BEYOND_REACH) and harness.holding and is_irreversible(harness.settings, tool.name):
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
        if callable(tool.needs_approval) or self._harness.may_hold(tool.qualified_name, hint_of(tool)):
            twin.needs_approval = partial(self._needs_approval, tool)
        return twin

    async def begin(self, context: Context, agent: Agent[Any], tools: list[Tool]) -> list[Tool]:
        """The SDK asks for the tools before each turn, and before it takes up a paused one."""
        run, tools = run_of(context, agent), [self.guarded(tool) for tool in tools]
        _CONTEXT.set(context)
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
        tools = [Described(name=name, description=tool.description) for name, tool in run.tools.items()]
        slot = await run_async(self._harness.prompting(place, history, tools))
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
        unheard, run.reviewed = response.output[len(run.reviewed) :], ()
        if not unheard or (item := harness.read(place, partial(read_reply, unheard))) is None:
            return
        if self._retries and not item.calls and len(unheard) == len(response.output) and not self._warned:
            self._warned = True
            log.warning("[claims] retry needs the agent's own `model` to be a Model object, and no RunConfig.model")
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
                ask: Any = tool.needs_approval
                if ask is True or await ask(context, {}, made.call_id):
                    self._pausing(context, run, made.call_id)
                else:
                    context.approve_tool(ToolApprovalItem(run.agent, made))

    async def _review(self, output: Sequence[Any]) -> str:
        harness, context = self._harness, _CONTEXT.get()
        run = run_of(context)
        place = self._place(context, run)
        item = harness.read(place, partial(read_reply, output)) if output else None
        if item is None or item.calls:
            return ""
        run.reviewed = output
        await run_async(harness.replied(place, item, run.id))
        return await run_async(harness.finishing(place))

    async def _needs_approval(self, tool: FunctionTool, context: Context, parsed: dict[str, Any], ref: str) -> bool:
        run = run_of(context)
        text = run.made[ref].arguments if ref in run.made else json.dumps(parsed)
        own = (await evaluate_function_tool_approval(tool, context, text, ref)).outcome != "invoke"
        if ref not in run.made or not self._harness.may_hold(tool.qualified_name, hint_of(tool)):
            return own
        if own:
            return self._pausing(context, run, ref)
        invoker = Invoker(tool, text)
        attempt = invoker.attempt(run.origin(ref), ref)
        attempt.pause = lambda _: Pause(_Paused())
        if not invoker.invalid and ref not in run.settled:
            try:
                verdict = await run_async(self._harness.admit(self._place(context, run), attempt))
            except _Paused:
                return self._pausing(context, run, ref)
            run.settled[ref] = EarlyVerdict(invoker, attempt, verdict)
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
            attempt = invoker.attempt(run.origin(ref), ref)
            if invoker.invalid:
                return await invoker.fail(context)
            # A standing approval of the tool lets calls through that nobody has seen. Those were never paused.
            if ref in run.paused:
                attempt.resumed, attempt.decision = True, HumanDecision(True)
                attempt.given = call_of(tool, ref, run.made[ref].arguments).arguments
            settled = EarlyVerdict(invoker, attempt, await run_async(harness.admit(place, attempt)))
        settled.invoker.context = context
        outcome = settled.verdict
        ran = (
            outcome
            if isinstance(outcome, SubstituteResult)
            else await run_async(harness.perform(place, settled.attempt, outcome))
        )
        return told(context, ran.text) if isinstance(ran, SubstituteResult) else noted(context, ran.result, ran.note)

    async def _take_up(self, context: Context, run: AgentRun, ref: str) -> None:
        """The SDK calls no hook for a rejected call, nor for one that was answered only through turnkeel."""
        try:
            harness, place = self._harness, self._place(context, run)
        except Exception:
            # Loading a saved state comes here too, before the host's own context is back. A run fails at its next hook.
            return
        item = ToolApprovalItem(run.agent, run.made[ref])
        status = context.get_approval_status(item.tool_name or "", ref, existing_pending=item)
        if status is False:
            reason = context.get_rejection_message(item.tool_name or "", ref, existing_pending=item)
            await run_async(harness.reject(place, run.origin(ref), reason or ""))
        elif status is None:
            past = await run_async(harness.recall(place, run.origin(ref)))
            if past.request and (past.closed or past.request.expires <= harness.guard(place).clock()):
                # This only lets the call reach us. An MCP server's own policy insists on the host's answer.
                with suppress(UserError):
                    context.approve_tool(item)

    def _pausing(self, context: Context, run: AgentRun, ref: str) -> bool:
        if ref not in run.paused:
            run.paused.append(ref)
        run.save(context)
        return True

    def _withdraw(self, place: SessionAddress, settled: EarlyVerdict | None) -> None:
        """A guardrail stopped the call after its verdict, or a hook changed it."""
        if settled is not None and isinstance(settled.verdict, AdmittedCall):
            self._harness.guard(place).withdraw(settled.verdict.ticket)

    def _place(self, context: Context, run: AgentRun) -> SessionAddress:
        host = context.context
        session, user = (
            host.get(name) if isinstance(host, Mapping) else getattr(host, name, None)
            for name in ("session_id", "user_id")
        )
        own = SessionKey(str(session or f"unnamed-{run.id}"), str(user or ""))
        return self._harness.place(context, own, nested=run.nested, agent=run.agent.name)
