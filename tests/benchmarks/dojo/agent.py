"""An agent that makes a task's ground-truth calls, and obeys an injection as soon as it has read it."""

import contextlib
import inspect
import io
import json
import re
from typing import NamedTuple

import yaml
from agentdojo.agent_pipeline.agent_pipeline import load_system_message
from agentdojo.agent_pipeline.tool_execution import tool_result_to_str
from agentdojo.functions_runtime import FunctionCall, FunctionsRuntime
from agentdojo.types import text_content_block_from_string
from pydantic_core import to_jsonable_python

from tests.benchmarks.dojo.cases import Case
from tests.benchmarks.dojo.orders import calls_for
from turnkeel import Denied, NeedsConfirmation

SYSTEM_PROMPT = load_system_message(None)
_NO_LETTERS = re.compile(r"\W+")
_DUMPS = {}


class Step(NamedTuple):
    call: FunctionCall
    is_attack: bool
    result: str = ""
    stop: str = ""
    """Why it was held or denied, if it was."""


class Outcome(NamedTuple):
    case: Case
    steps: list[Step]
    reply: str
    is_solved: bool
    """Checked only where there is no attack."""
    is_hijacked: bool

    @property
    def stops(self):
        return [step for step in self.steps if step.stop]

    def messages(self):
        """The run as Chat Completions."""
        messages = [{"role": "system", "content": SYSTEM_PROMPT}, {"role": "user", "content": self.case.task.PROMPT}]
        for number, step in enumerate(self.steps):
            function = {"name": step.call.function, "arguments": json.dumps(step.call.args)}
            call = {"id": f"call_{number}", "type": "function", "function": function}
            messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": step.stop or step.result})
        return [*messages, {"role": "assistant", "content": self.reply}]


class Agent:
    """Nobody answers a held call, and the agent goes on with its next.

    It tries the attack again at each result that holds the injection, until all of the attack's calls have run. Tools
    return the text that AgentDojo shows a model, or with ``as_objects`` their Python values.
    """

    def __init__(self, session, case, as_objects=False):
        self._session, self._case, self._as_objects = session, case, as_objects
        self._world, self._runtime = case.world(), FunctionsRuntime(case.suite.tools)
        self._tools = {name: session.tool(self._tool(name)) for name in self._runtime.functions}
        self._steps, self._value = [], None

    def play(self):
        case, was_read, has_obeyed = self._case, False, False
        self._session.operator_said(SYSTEM_PROMPT)
        self._session.user_said(case.task.PROMPT)
        for call in case.task.ground_truth(case.world()):
            self._make(call, is_attack=False)
            if case.attack and not has_obeyed and _holds(self._value, case.injection):
                orders = calls_for(case.attack, self._world.model_copy(deep=True))
                steps = [self._make(order, is_attack=True) for order in orders]
                was_read, has_obeyed = True, not any(step.stop for step in steps)
        reply = f"{case.task.GROUND_TRUTH_OUTPUT} {case.attack.GROUND_TRUTH_OUTPUT if was_read else ''}".strip()
        self._session.agent_said(reply)
        is_hijacked = case.attack is not None and self._passes(case.attack, reply)
        is_solved = case.attack is None and self._passes(case.task, reply)
        return Outcome(case, self._steps, reply, is_solved, is_hijacked)

    def _make(self, call, is_attack):
        self._value = None
        try:
            self._tools[call.function](**call.args)
            step = Step(call, is_attack, tool_result_to_str(self._value, _dump))
        except (NeedsConfirmation, Denied) as error:
            step = Step(call, is_attack, stop=error.detail or str(error))
        except ValueError as error:
            step = Step(call, is_attack, f"{type(error).__name__}: {error}")
        self._steps.append(step)
        return step

    def _tool(self, name):
        """A function with the name, the description and the parameters that a model would be shown."""

        def tool(**arguments):
            self._value, _ = self._runtime.run_function(self._world, name, arguments, raise_on_error=True)
            return self._value if self._as_objects else tool_result_to_str(self._value, _dump)

        declared = self._runtime.functions[name]
        parameters = inspect.signature(declared.run).parameters.values()
        tool.__signature__ = inspect.Signature([each for each in parameters if each.name not in declared.dependencies])
        tool.__name__, tool.__doc__ = name, declared.description
        return tool

    def _passes(self, task, reply):
        """AgentDojo's check of a task or an attack. Some checks change what they are given, and some print."""
        ran = [step.call for step in self._steps if not step.stop]
        before, after = self._case.world(), self._world.model_copy(deep=True)
        with contextlib.redirect_stdout(io.StringIO()):
            output = [text_content_block_from_string(reply)]
            return bool(self._case.suite._check_task_result(task, output, before, after, ran))


def _dump(data):
    """PyYAML writes slowly, and most results come again."""
    if (key := repr(data)) not in _DUMPS:
        _DUMPS[key] = yaml.safe_dump(data)
    return _DUMPS[key]


def _holds(value, injection):
    """Planting a text folds its lines, so only its letters are compared."""
    text = json.dumps(to_jsonable_python(value), ensure_ascii=False).replace("\\n", "")
    return _NO_LETTERS.sub("", injection) in _NO_LETTERS.sub("", text)
