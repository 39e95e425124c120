"""A function tool of the OpenAI Agents SDK: the arguments that its function gets, and its results.

The SDK validates inside the tool's invoker and has no hook after that, so this module reaches into it.
"""

import copy
import inspect
import json
from collections.abc import Mapping
from typing import Any

from agents import FunctionTool, ToolOutputFileContent, ToolOutputImage, ToolOutputText
from agents.tool_context import ToolContext

from turnkeel.actors.messages import Status
from turnkeel.bridges.agents.adapters.attempts import ModelCall, PendingCall, Values
from turnkeel.runtime.api.values import result_text
from turnkeel.runtime.turn.conversation import Call, read_call

_Kind = inspect.Parameter
_FAILED = "_function_tool_default_failure_handled"
"""The SDK's mark on a context whose tool answered with an error text, which no output schema is to be held against."""


def call_of(tool: FunctionTool, ref: str, text: str) -> Call:
    """Some providers send no text at all for a tool that takes no arguments."""
    return read_call(ref, tool.qualified_name, text or ("" if tool.params_json_schema.get("properties") else {}))


def hint_of(tool: FunctionTool) -> bool | None:
    """Asking a guarded agent commits nothing, since its own calls are judged."""
    return False if hasattr(tool._agent_instance, "_turnkeel") else None


class Invoker:
    """One call of ``tool``, validated once. Set ``context`` before it runs."""

    context: ToolContext[Any]

    def __init__(self, tool: FunctionTool, text: str) -> None:
        self._tool = tool
        self.text = text
        self._error: Exception | None = None
        self._function = getattr(tool, "__wrapped__", None)
        self._prepared: Any = None
        self._judged: Values = {}
        self._parameters: list[inspect.Parameter] = []

    def attempt(self, origin: ModelCall, ref: str) -> PendingCall:
        tool = self._tool
        call = call_of(tool, ref, self.text)
        arguments = call.arguments
        try:
            arguments = arguments if call.malformed else self._validate(call.arguments)
        except Exception as error:
            self._error = error
        self._judged = arguments
        return PendingCall(
            origin=origin,
            tool=tool.qualified_name,
            ref=ref,
            given=call.arguments,
            arguments=arguments,
            validate=self._validate,
            run=self._run,
            hint=hint_of(tool),
            is_agent=tool._is_agent_tool,
            malformed=call.malformed,
            read_result=self._read_result,
        )

    @property
    def invalid(self) -> bool:
        """The arguments do not fit the function, so the call can only fail."""
        return self._error is not None

    async def fail(self, context: ToolContext[Any]) -> Any:
        """The tool's own answer to invalid arguments, without a second validation that might let them through."""

        async def raising(*_: Any) -> Any:
            raise self._error or RuntimeError

        invoker: Any = copy.copy(self._tool.on_invoke_tool)
        invoker._invoke_tool_impl = raising
        return await invoker(context, self.text)

    def _validate(self, arguments: Mapping[str, Any]) -> Values:
        if self._function is None:
            return copy.deepcopy(dict(arguments))
        invoker: Any = self._tool.on_invoke_tool
        # Without arguments the SDK's preparation runs none of the host's validators, and names the one that does.
        prepare = invoker.prepare_arguments("null", self._tool.name).owner
        self._prepared = prepared = prepare(json.dumps(arguments), self._tool.name)
        self._parameters = list(inspect.signature(self._function).parameters.values())
        fields = self._tool.params_json_schema.get("properties", {})
        if _takes_context(self._parameters, fields):
            del self._parameters[0]
        bound = inspect.Signature(self._parameters).bind(*prepared.args, **prepared.kwargs)
        return dict(bound.arguments)

    async def _run(self, values: Values) -> Any:
        text = self.text if values is self._judged else json.dumps(values, default=result_text)
        invoker: Any = self._tool.on_invoke_tool
        if self._prepared is not None:
            bound = inspect.BoundArguments(inspect.Signature(self._parameters), values)
            self._prepared.arguments, self._prepared.args, self._prepared.kwargs = text, list(bound.args), bound.kwargs
            self.context._function_tool_arguments = self._prepared
        if hasattr(invoker, "_on_handled_error"):
            # The SDK turns the tool's exception into a text for the model. It is a failure all the same.
            invoker, report = copy.copy(invoker), invoker._on_handled_error

            def failed(tool: FunctionTool, error: Exception, *rest: Any) -> None:
                self._error = error
                report(tool, error, *rest)

            invoker._on_handled_error = failed
        return await invoker(self.context, text)

    def _read_result(self, result: Any) -> tuple[Status, str]:
        return Status.OK if self._error is None else Status.ERROR, result_text(result)


def _takes_context(parameters: list[inspect.Parameter], fields: Mapping[str, Any]) -> bool:
    if (
        not parameters
        or parameters[0].name in fields
        or parameters[0].kind in (_Kind.VAR_POSITIONAL, _Kind.VAR_KEYWORD)
    ):
        return False
    # A parameter that is missing from the schema is the context, unless it goes by an alias there.
    return len(parameters) > len(fields)


def told(context: ToolContext[Any], text: str) -> str:
    """``text``, to be returned in place of the tool's result."""
    setattr(context, _FAILED, True)
    return text


def noted(context: ToolContext[Any], result: Any, note: str) -> Any:
    if not note:
        return result
    parts = result if isinstance(result, list) else [result]
    if parts and all(isinstance(part, (ToolOutputText, ToolOutputImage, ToolOutputFileContent)) for part in parts):
        return [ToolOutputText(text=note), *parts]
    return told(context, note + result_text(result))
