"""OpenHands' trajectories of actions and observations, and the events of its later SDK."""

from typing import Any

from turnkeel.bridges.formats.providers.blocks import result_text, tool_call
from turnkeel.bridges.formats.providers.bodies import reply_message
from turnkeel.bridges.formats.providers.fields import (
    Object,
    as_object,
    at,
    each,
    each_at,
    fields_of,
    first,
    make_call,
    name_in,
)
from turnkeel.bridges.formats.providers.messages import read_message
from turnkeel.bridges.formats.readers.common.format import Format, Log, is_failing_exit
from turnkeel.runtime.turn.conversation import Call, Conversation, Role

_HOST = "openhands"
_NOT_CALLS = ("message", "system", "null", "change_agent_state", "recall", "condensation", "start", "initialize")
_TOOLS = {"run": "execute_bash", "run_ipython": "execute_ipython_cell"}
_NOT_ARGUMENTS = frozenset(
    ("thought", "blocking", "hidden", "confirmation_state", "is_confirmed", "is_static", "security_risk", "impl_source")
)
_INSTRUCTIONS = ("repo_instructions", "conversation_instructions", "additional_agent_instructions")


def _said_and_call(event: Object) -> tuple[str, Call]:
    """The call as the model made it, or else as the action that it became."""
    made, arguments = fields_of(event.get("tool_call_metadata")), fields_of(event.get("args"))
    ref = name_in(made, "tool_call_id") or f"event-{name_in(event, 'id')}"
    if "choices" in fields_of(made.get("model_response")):
        for call in reply_message(made["model_response"]).calls:
            if call.ref == ref:
                return name_in(arguments, "thought"), call
    action = name_in(event, "action")
    given = {key: value for key, value in arguments.items() if key not in _NOT_ARGUMENTS}
    return name_in(arguments, "thought"), make_call(
        ref, name_in(made, "function_name") or _TOOLS.get(action, action), given
    )


def _report(call: Call) -> str:
    """The agent reports its work in the call that ends the task, and not in its text."""
    return name_in(call.arguments, "message", "final_thought") if call.tool == "finish" else ""


class OpenHandsLog(Log):
    HOST = _HOST

    def __init__(self) -> None:
        super().__init__()
        self._refs: dict[str, str] = {}
        """The calls that have no result yet, by the id of their event."""

    @staticmethod
    def matches(entry: Object) -> bool:
        acts = isinstance(entry.get("action"), str) and "args" in entry
        observes = isinstance(entry.get("observation"), str) and "extras" in entry
        return (acts or observes) and ("source" in entry or "message" in entry)

    def add(self, entry: Object) -> None:
        if "action" in entry:
            self._act(entry, name_in(entry, "action"), fields_of(entry.get("args")))
        elif name_in(entry, "observation") not in ("", "null", "agent_state_changed"):
            self._observe(entry, fields_of(entry.get("extras")))

    def _act(self, event: Object, action: str, arguments: Object) -> None:
        by_user = event.get("source") == "user"
        if event.get("tool_call_metadata") or not (action in _NOT_CALLS or by_user):
            said, call = _said_and_call(event)
            self._refs[name_in(event, "id")] = call.ref
            response = name_in(fields_of(event.get("tool_call_metadata")).get("model_response"), "id")
            self.say(Role.ASSISTANT, [said, _report(call)], [call], response)
        elif action == "message":
            role = Role.USER if by_user else Role.SYSTEM if event.get("source") == "environment" else Role.ASSISTANT
            self.say(role, name_in(arguments, "content") or name_in(event, "message"))
        elif action in ("system", "condensation"):
            self.definitions += each_at(arguments, "tools", fields_of)
            self.say(Role.SYSTEM, name_in(arguments, "content", "summary"))

    def _observe(self, event: Object, extras: Object) -> None:
        kind, shell = event["observation"], fields_of(extras.get("metadata")) | extras
        cause = name_in(event, "cause") if "cause" in event or kind == "recall" else next(reversed(self._refs), "")
        ref = self._refs.pop(cause, "") or name_in(event.get("tool_call_metadata"), "tool_call_id")
        if kind == "recall":
            for key in _INSTRUCTIONS:
                self.say(Role.SYSTEM, name_in(extras, key))
        elif not ref:
            self.show(event.get("content"))
        else:
            text = name_in(event, "content")
            failed = kind in ("error", "user_rejected") or is_failing_exit(shell.get("exit_code"))
            self.answer(ref, text, failed=failed or text.startswith("ERROR:"))
        self.directory = name_in(shell, "working_dir") or self.directory

    def evidence(self, entry: Object) -> Any:
        """Each event repeats the whole response, whose later calls never became actions if the run was stopped."""
        return {key: value for key, value in entry.items() if key != "tool_call_metadata"}


def _is_paired(record: Object) -> bool:
    history = record.get("history")
    pair = history[0] if isinstance(history, list) and history else None
    return isinstance(pair, list) and len(pair) == 2 and OpenHandsLog.matches(fields_of(pair[0]))


def _read_paired(record: Object) -> Conversation:
    log = OpenHandsLog()
    log.id = name_in(record, "instance_id")
    each_at(record, "history", lambda pair: each(pair, lambda event: log.add(as_object(event))))
    return log.conversation()


PAIRED_HISTORY = Format(matches=_is_paired, read=_read_paired, evidence=lambda record: None)
"""The output of earlier evaluations, with each action beside its observation."""


class SdkLog(Log):
    HOST = _HOST
    _KINDS = ("MessageEvent", "ActionEvent", "ObservationEvent", "SystemPromptEvent", "ConversationStateUpdateEvent")

    def __init__(self) -> None:
        super().__init__()
        self._refs: dict[str, str] = {}

    @staticmethod
    def matches(entry: Object) -> bool:
        return entry.get("kind") in SdkLog._KINDS

    def continues_with(self, entry: Object) -> bool:
        return isinstance(entry.get("kind"), str) and "id" in entry

    def add(self, entry: Object) -> None:
        kind = entry.get("kind")
        ref = name_in(entry, "tool_call_id") or self._refs.get(name_in(entry, "action_id"), "")
        if kind == "MessageEvent":
            self._add_message(entry)
        elif kind == "ActionEvent":
            self._act(entry, ref or name_in(entry, "id"))
        elif kind == "ObservationEvent":
            seen = fields_of(entry.get("observation"))
            failed = bool(first(seen, "is_error", "error")) or is_failing_exit(seen.get("exit_code"))
            self.answer(ref, first(seen, "content", "output"), failed=failed)
            self.directory = name_in(seen.get("metadata"), "working_dir") or self.directory
        elif kind in ("UserRejectObservation", "AgentErrorEvent"):
            self.answer(ref, first(entry, "rejection_reason", "error"), failed=True)
        elif kind in ("SystemPromptEvent", "Condensation"):
            self.definitions += each_at(entry, "tools", fields_of)
            self.say(Role.SYSTEM, first(entry, "system_prompt", "summary"))

    def _add_message(self, entry: Object) -> None:
        role = {"role": "assistant" if entry.get("source") == "agent" else "user"}
        for message in at(entry, "llm_message", lambda source: read_message(role | as_object(source))):
            if message.role is Role.USER and (entry.get("sender") or entry.get("source") not in ("user", None)):
                message.role = Role.SYSTEM
            self.keep(message)
        self.say(Role.SYSTEM, entry.get("extended_content"))

    def _act(self, entry: Object, ref: str) -> None:
        self._refs[name_in(entry, "id")] = ref
        action = {key: value for key, value in fields_of(entry.get("action")).items() if key != "kind"}
        made = fields_of(entry.get("tool_call")) or {"arguments": action}
        call = tool_call({"name": entry.get("tool_name"), **made, "id": ref})
        said = [result_text(entry.get("thought") or None), _report(call)]
        self.say(Role.ASSISTANT, said, [call], name_in(entry, "llm_response_id"))
