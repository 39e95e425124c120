"""pydantic-ai: a capability that sits innermost, and judges each call where it leaves the last toolset wrapper."""

from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Unpack

from pydantic import ValidationError
from pydantic_ai import (
    AbstractToolset,
    ApprovalRequired,
    CallDeferred,
    CallToolsNode,
    ModelRequest,
    ModelRequestNode,
    ModelResponse,
    RunContext,
    SystemPromptPart,
    ToolCallPart,
    ToolDefinition,
    ToolDenied,
    ToolReturn,
    ToolReturnPart,
    ToolsetTool,
    UserPromptNode,
    UserPromptPart,
    WrapperToolset,
)
from pydantic_ai._run_context import get_current_run_context
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.models import ModelRequestContext
from pydantic_graph import End

from turnkeel.actors.messages import Status, Tool
from turnkeel.bridges.agents.adapters.attempts import (
    HumanDecision,
    ModelCall,
    Pause,
    PendingCall,
    SubstituteResult,
    Values,
    request_facts,
)
from turnkeel.bridges.agents.adapters.harness import Harness, KeelLike, Options, SessionAddress
from turnkeel.bridges.agents.adapters.interrupted import CallStanding
from turnkeel.bridges.agents.adapters.pydantic_ai.history import prompts_in, read_history
from turnkeel.bridges.agents.adapters.pydantic_ai.interruptions import news, results_for_paused
from turnkeel.bridges.formats.providers.objects import read_reply
from turnkeel.runtime.api.values import result_text, snapshot
from turnkeel.runtime.errors import NeedsConfirmation
from turnkeel.runtime.journal.sessions import SessionKey
from turnkeel.runtime.live.flows import Flow, run_async
from turnkeel.runtime.turn.conversation import Call, read_call

_SIGNALS: dict[type[BaseException], Status] = {ApprovalRequired: Status.NOT_RUN, CallDeferred: Status.UNKNOWN}
_GUARDED_WITHIN = "turnkeel"


def capability(keel: KeelLike, **options: Unpack[Options[RunContext[Any]]]) -> AbstractCapability[Any]:
    """turnkeel, for ``Agent(..., capabilities=[...])``. When it is off, this has no hooks.

    ``keel`` is a ``Keel``, or the path of a config. The session and the user are the run's ``conversation_id`` and
    ``user_id``, unless the options name them.
    """
    harness = Harness(keel, **options)
    return _Off() if harness.keel.mode == "off" else TurnkeelCapability(harness)


@dataclass
class _Off(AbstractCapability[Any]):
    pass


@dataclass
class _Execution:
    """The call that is on its way through the toolsets, which may rename its tool and change its validator."""

    call: ToolCallPart
    judged: bool = False


_EXECUTION: ContextVar[_Execution] = ContextVar("turnkeel.execution")


@dataclass
class TurnkeelCapability(AbstractCapability[Any]):
    harness: Harness[RunContext[Any]]
    nested: bool = False
    given: Sequence[Any] = ()
    """The user's prompts in the history that the run began with."""
    rejected: set[tuple[str, str]] = field(default_factory=set)

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    def get_ordering(self) -> CapabilityOrdering:
        return CapabilityOrdering(position="innermost")

    async def for_run(self, ctx: RunContext[Any]) -> "TurnkeelCapability":
        outer = get_current_run_context()
        nested = outer is not None and outer.tool_name is not None and outer.run_id != ctx.run_id
        return replace(self, nested=nested, given=prompts_in(ctx.messages), rejected=set())

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any]:
        if self.harness.enforcing:
            toolset = toolset.visit_and_replace(lambda leaf: _Guarded(leaf, self, innermost=True))
        return _Guarded(toolset, self)

    def place(self, ctx: RunContext[Any]) -> SessionAddress:
        own = SessionKey(ctx.conversation_id or f"unnamed-{ctx.run_id}", ctx.user_id or "")
        return self.harness.place(ctx, own, nested=self.nested, agent=ctx.agent.name if ctx.agent else None)

    async def before_node_run(self, ctx: RunContext[Any], *, node: Any) -> Any:
        if isinstance(node, UserPromptNode) and node.user_prompt is not None and node.deferred_tool_results is None:
            results = await run_async(results_for_paused(ctx.messages, partial(self._standing, ctx)))
            node.deferred_tool_results = results
        if isinstance(node, CallToolsNode):
            for ref, result in (node.tool_call_results or {}).items():
                if isinstance(result, ToolDenied):
                    await self._reject(ctx, ref, result.message)
        return node

    async def after_node_run(self, ctx: RunContext[Any], *, node: Any, result: Any) -> Any:
        if isinstance(node, UserPromptNode):
            return _with_news(result, await run_async(news(ctx.messages, partial(self._standing, ctx))))
        is_final = isinstance(node, CallToolsNode) and isinstance(result, End) and not node.model_response.tool_calls
        if is_final and (fact := await run_async(self.harness.finishing(self.place(ctx)))):
            # Unlike ``ModelRetry``, this takes nothing from the host's own budget of retries.
            return ModelRequestNode(ModelRequest([UserPromptPart(fact)]))
        return result

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        # A handler may have denied a call without the run's ever pausing.
        for part in ctx.messages[-1].parts if ctx.messages else ():
            if isinstance(part, ToolReturnPart) and part.outcome == "denied":
                await self._reject(ctx, part.tool_call_id, str(part.content))
        definitions = request_context.model_request_parameters.function_tools
        tools = [Tool(name=tool.name, description=tool.description or "") for tool in definitions]
        slot = await run_async(self.harness.prompting(self.place(ctx), partial(read_history, ctx, self.given), tools))
        *earlier, last = request_context.messages
        if not slot or not isinstance(last, ModelRequest):
            return request_context
        return replace(request_context, messages=[*earlier, replace(last, parts=[*last.parts, SystemPromptPart(slot)])])

    async def wrap_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, handler: Any
    ) -> ModelResponse:
        response: ModelResponse = await handler(request_context)
        place = self.place(ctx)
        if item := self.harness.read(place, partial(read_reply, response)):
            await run_async(self.harness.replied(place, item, _reply_id(ctx.run_id, response)))
        return response

    async def wrap_tool_validate(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: ToolDefinition, args: Any, handler: Any
    ) -> Values:
        if (made := _read(call, tool_def)).malformed and self.harness.holding:
            await self._judge(ctx, made)
        try:
            values: Values = await handler(args)
        except ValidationError:
            if made.malformed:
                # Only for the record, as it will not reach its tool.
                await self._judge(ctx, made)
            raise
        if tool_def.kind == "external" and not made.malformed:
            # The host runs it, so this is the last that we see of it.
            await self._judge(ctx, snapshot(call.tool_name, values, call.tool_call_id))
        return values

    async def wrap_tool_execute(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: ToolDefinition, args: Values, handler: Any
    ) -> Any:
        token = _EXECUTION.set(_Execution(call))
        try:
            return await handler(args)
        finally:
            _EXECUTION.reset(token)

    def _standing(self, ctx: RunContext[Any], response: ModelResponse, call: ToolCallPart) -> Flow[CallStanding | None]:
        return self.harness.standing(self.place(ctx), ModelCall(_read(call), _reply_id(response.run_id, response)))

    async def _judge(self, ctx: RunContext[Any], call: Call) -> None:
        if refusal := await run_async(self.harness.judge(self.place(ctx), call)):
            raise ToolFailed(str(refusal))

    async def _reject(self, ctx: RunContext[Any], ref: str, reason: str) -> None:
        if (origin := _origin(ctx, ref)) is not None and (ref, origin.reply) not in self.rejected:
            self.rejected.add((ref, origin.reply))
            await run_async(
                self.harness.reject(self.place(ctx), origin, "" if reason == ToolDenied().message else reason)
            )


@dataclass
class _Guarded(WrapperToolset[Any]):
    """One goes round each toolset that holds tools, and one round them all, for tools that a wrapper adds."""

    owner: TurnkeelCapability
    innermost: bool = False

    @property
    def label(self) -> str:
        return self.wrapped.label

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        tools = await self.wrapped.get_tools(ctx)
        return {name: _tagged(tool) for name, tool in tools.items()} if self.innermost else tools

    async def call_tool(self, name: str, tool_args: Values, ctx: RunContext[Any], tool: ToolsetTool[Any]) -> Any:
        execution = _EXECUTION.get(None) or _Execution(ToolCallPart(name, tool_args, ctx.tool_call_id or ""))
        within = not self.innermost and (tool.tool_def.metadata or {}).get(_GUARDED_WITHIN)
        if within or execution.judged:
            return await self.wrapped.call_tool(name, tool_args, ctx, tool)

        async def run(values: Values) -> Any:
            token = _EXECUTION.set(replace(execution, judged=True))
            try:
                return await self.wrapped.call_tool(name, values, ctx, tool)
            finally:
                _EXECUTION.reset(token)

        attempt = _attempt(ctx, execution.call, tool, tool_args, run)
        outcome = await run_async(self.owner.harness.call(self.owner.place(ctx), attempt))
        if not isinstance(outcome, SubstituteResult):
            return _noted(outcome.result, outcome.note)
        if outcome.failed:
            raise ToolFailed(outcome.text)
        return outcome.text


def _with_news(node: Any, parts: list[SystemPromptPart]) -> Any:
    """A run with no prompt, whose history ends in text, would otherwise end without asking the model."""
    if parts and isinstance(node, ModelRequestNode):
        node.request.parts = [*parts, *node.request.parts]
    elif parts and isinstance(node, CallToolsNode) and not node.model_response.tool_calls:
        return ModelRequestNode(ModelRequest(parts))
    return node


def _tagged(tool: ToolsetTool[Any]) -> ToolsetTool[Any]:
    metadata = (tool.tool_def.metadata or {}) | {_GUARDED_WITHIN: True}
    return replace(tool, tool_def=replace(tool.tool_def, metadata=metadata))


def _attempt(ctx: RunContext[Any], call: ToolCallPart, tool: ToolsetTool[Any], values: Values, run: Any) -> PendingCall:
    def pause(ask: NeedsConfirmation) -> Pause:
        shown = request_facts(ask) | {"arguments": ask.arguments, "detail": ask.detail}
        return Pause(ApprovalRequired(metadata={"turnkeel": shown}))

    def validate(arguments: Mapping[str, Any]) -> Values:
        validated: Values = tool.args_validator.validate_python(dict(arguments), context=ctx.validation_context)
        return validated

    now = _read(call, tool.tool_def)
    origin = _origin(ctx, call.tool_call_id) or ModelCall(now, ctx.run_id or "")
    made = origin.call
    decision = HumanDecision(True, None if now.arguments == made.arguments else now.arguments)
    return PendingCall(
        origin=origin,
        tool=call.tool_name,
        ref=call.tool_call_id,
        given=made.arguments,
        arguments=values,
        validate=validate,
        run=run,
        malformed=now.malformed,
        read_result=_read_result,
        signals=_SIGNALS,
        resumed=ctx.tool_call_approved,
        decision=decision if ctx.tool_call_approved else None,
        pause=pause,
    )


def _read(call: ToolCallPart, tool_def: ToolDefinition | None = None) -> Call:
    """Some providers send no text at all for a tool that takes no arguments."""
    takes_none = tool_def is None or not tool_def.parameters_json_schema.get("properties")
    empty = call.args is None or (call.args == "" and takes_none)
    return read_call(call.tool_call_id, call.tool_name, {} if empty else call.args)


def _reply_id(run: str | None, response: ModelResponse) -> str:
    return f"{run} {response.timestamp.timestamp()}" if run else ""


def _origin(ctx: RunContext[Any], ref: str) -> ModelCall | None:
    """The call as the model made it in its latest response."""
    response = next((message for message in reversed(ctx.messages) if isinstance(message, ModelResponse)), None)
    for part in response.tool_calls if response else ():
        if response and part.tool_call_id == ref:
            return ModelCall(_read(part), _reply_id(response.run_id, response))
    return None


def _read_result(result: Any) -> tuple[Status, str]:
    return Status.OK, result_text(result.return_value if isinstance(result, ToolReturn) else result)


def _noted(result: Any, note: str) -> Any:
    if not note:
        return result
    if isinstance(result, ToolReturn):
        return replace(result, return_value=_noted(result.return_value, note))
    return note + result if isinstance(result, str) else [note, *(result if isinstance(result, list) else [result])]
