"""The steps of a smolagents run, as its memory and its ``RunResult`` give them."""

from typing import Any

from turnkeel.bridges.formats.providers.blocks import tool_call
from turnkeel.bridges.formats.providers.fields import Object, as_object, each_at, fields_of, first, name_in
from turnkeel.bridges.formats.readers.common.format import Log
from turnkeel.runtime.turn.conversation import Call, Role


def _call(source: Any) -> Call:
    """The code of a code agent, and the one argument of some tools, is bare text."""
    call = as_object(source)
    function = fields_of(call.get("function")) or call
    given = function.get("arguments")
    if not isinstance(given, dict) and not str(given).startswith("{"):
        given = {"code" if function.get("name") == "python_interpreter" else "input": given}
    return tool_call({"id": call.get("id"), "name": function.get("name"), "arguments": given})


class StepLog(Log):
    @staticmethod
    def matches(entry: Object) -> bool:
        acts = "observations" in entry and "tool_calls" in entry and ("model_output" in entry or "step_number" in entry)
        return acts or ("task" in entry and "task_images" in entry)

    def continues_with(self, entry: Object) -> bool:
        return self.matches(entry) or "plan" in entry

    def add(self, entry: Object) -> None:
        self.say(Role.USER, name_in(entry, "task"))
        calls = each_at(entry, "tool_calls", _call)
        self.say(Role.ASSISTANT, name_in(entry, "model_output", "plan"), calls)
        error = entry.get("error")
        seen = name_in(error, "message") or error or first(entry, "observations", "action_output")
        # The results of parallel calls are run together.
        for position, call in enumerate(calls):
            self.answer(call.ref, None if position else seen, failed=bool(error))

    def evidence(self, entry: Object) -> Any:
        return None
