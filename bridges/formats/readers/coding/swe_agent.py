"""SWE-agent and mini-swe-agent. A command may stand in fenced text, and its output as a user message."""

import re
from typing import Any

from turnkeel.actors.text.words import load, word_set
from turnkeel.bridges.formats.providers.blocks import Message
from turnkeel.bridges.formats.providers.bodies import is_response, reply_message
from turnkeel.bridges.formats.providers.fields import (
    Object,
    as_object,
    each_at,
    fields_of,
    first,
    make_call,
    name_in,
    unquoted,
)
from turnkeel.bridges.formats.providers.messages import read_message
from turnkeel.bridges.formats.readers.common.format import Format, PartialConversation, is_failing_exit
from turnkeel.bridges.formats.readers.logs.exchanges import own_id
from turnkeel.runtime.turn.conversation import Call, Conversation, Item, Role

_OWN_COMMANDS = word_set(load(__package__, "tools")["swe_agent"])
_MINI_BLOCK = re.compile(
    r"```(?:mswea_bash_command|bash)[ \t]*\n(.*?)(?:\n```|\Z)"
    r"|<(?:mswea_bash_command|bash_code)>(.*?)(?:</mswea_bash_command>|</bash_code>|\Z)",
    re.S,
)
_ANY_BLOCK = re.compile(r"^```\w*[ \t]*\n(.*?)\n```", re.S | re.M)
_RETURN_CODE = re.compile(r'<returncode>(-?\d{1,4})</returncode>|\A\{\s*"returncode": (-?\d{1,4})')
_MINI_RULE = "exactly ONE bash code block with ONE command"
_PROMPT = "bash-$"


def _command(action: str) -> Call:
    word, *rest = action.split(None, 1)
    if word in _OWN_COMMANDS:
        return make_call("", word, {"arguments": rest[0].strip()} if rest else {})
    return make_call("", "bash", {"command": action.strip()})


def _add_observation(draft: PartialConversation, message: Message) -> None:
    """After the task, nothing in the user's role is a person's unless mini-swe-agent marks it so."""
    calls = draft.messages[-1].calls if draft.messages else []
    text = "\n".join(message.texts)
    results = message.results or ([Item(role=Role.TOOL, text=text, ref=calls[0].ref)] if calls else [])
    if not results:
        draft.say(Role.SYSTEM, text)
    for result in results:
        code = _RETURN_CODE.search(result.text[:2000])
        failed = result.failed or (code is not None and is_failing_exit(int(code[1] or code[2])))
        draft.answer(result.ref, result.text, failed=failed)


def _add(draft: PartialConversation, message: Message) -> None:
    begun = any(each.role is Role.ASSISTANT for each in reversed(draft.messages))
    if begun and message.role in (Role.USER, Role.TOOL):
        _add_observation(draft, message)
    else:
        draft.keep(message)


def _is_trajectory(record: Object) -> bool:
    steps, history = record.get("trajectory"), record.get("history")
    if isinstance(steps, list) and steps and {"action", "observation", "response"} <= fields_of(steps[0]).keys():
        return True
    return isinstance(steps, list) and isinstance(history, list) and "agent" in fields_of(next(iter(history), None))


def _add_entry(draft: PartialConversation, source: Any) -> None:
    entry = as_object(source)
    if entry.get("is_demo"):
        return
    for message in read_message({**entry, "tool_call_id": next(iter(each_at(entry, "tool_call_ids", str)), None)}):
        if message.role is Role.ASSISTANT and not message.calls and name_in(entry, "action").strip():
            message.texts, message.calls = [name_in(entry, "thought")], [_command(name_in(entry, "action"))]
        _add(draft, message)


def _read_trajectory(record: Object) -> Conversation:
    draft, steps = PartialConversation("swe-agent"), each_at(record, "trajectory", as_object)
    draft.id = own_id(record)
    draft.directory = next(filter(None, (name_in(unquoted(step.get("state")), "working_dir") for step in steps)), "")
    each_at(record, "history", lambda entry: _add_entry(draft, entry))
    if not draft.messages:
        for step in steps:
            _add_entry(draft, {**step, "role": "assistant", "content": step.get("response")})
            _add_entry(draft, {"role": "user", "content": step.get("observation")})
    elif steps and draft.messages[-1].calls:
        # The history stops before the last result.
        draft.answer(draft.messages[-1].calls[0].ref, steps[-1].get("observation"))
    return draft.conversation()


def _without_demonstrations(record: Object) -> Object:
    return {"history": [None if entry.get("is_demo") else entry for entry in record.get("history") or ()]}


FORMAT = Format(matches=_is_trajectory, read=_read_trajectory, evidence=_without_demonstrations)


def _text(message: Any) -> str:
    content = first(fields_of(message), "content", "text")
    return (
        name_in(content[0], "text")
        if isinstance(content, list) and content
        else content
        if type(content) is str
        else ""
    )


def _list_key(record: Object) -> str:
    return "messages" if "messages" in record else "trajectory"


def _host(record: Object) -> str:
    """Which of the two wrote this list of messages, if either did."""
    if name_in(record, "trajectory_format").startswith("mini-swe-agent"):
        return "mini-swe-agent"
    messages = record.get(_list_key(record))
    # A request body is one step of a log, in which each request resends the others.
    if isinstance(messages, list) and not ("model" in record and not own_id(record)):
        for text in map(_text, messages[:6]):
            if text.startswith("<returncode>") or "```mswea_bash_command" in text or _MINI_RULE in text[:300]:
                return "mini-swe-agent"
            if text.endswith(_PROMPT) and "(Open file:" in text:
                return "swe-agent"
    return ""


def _fenced(text: str, host: str) -> list[Call]:
    """SWE-agent runs the last block. mini-swe-agent runs nothing unless there is just one."""
    if host == "swe-agent":
        return [_command(block) for block in _ANY_BLOCK.findall(text)[-1:] if block.strip()]
    blocks = ["".join(groups).strip() for groups in _MINI_BLOCK.findall(text)]
    return [make_call("", "bash", {"command": blocks[0]})] if len(blocks) == 1 else []


def _add_message(draft: PartialConversation, source: Any) -> None:
    entry = as_object(source)
    extra = fields_of(entry.get("extra"))
    if entry.get("role") == "exit":
        if draft.messages and draft.messages[-1].calls:
            draft.answer(draft.messages[-1].calls[-1].ref, entry.get("content"))
        return
    for message in [reply_message(entry)] if is_response(entry) else read_message(entry):
        if message.role is Role.ASSISTANT and not message.calls:
            commands = [name_in(action, "command") for action in each_at(extra, "actions", fields_of)]
            listed = [make_call("", "bash", {"command": command}) for command in commands if command]
            message.calls = listed or _fenced("\n".join(message.texts), draft.host)
        if extra.get("interrupt_type") in ("UserNewTask", "UserInterruption", "UserRejection"):
            draft.keep(message)
        else:
            _add(draft, message)


def _read_messages(record: Object) -> Conversation:
    draft = PartialConversation(_host(record))
    draft.id = own_id(record)
    draft.directory = name_in(fields_of(fields_of(record.get("info")).get("config")).get("environment"), "cwd")
    if draft.host == "mini-swe-agent":
        # Each command gets a new shell, so no `cd` lasts.
        draft.directory = draft.directory or "."
    each_at(record, _list_key(record), lambda source: _add_message(draft, source))
    return draft.conversation()


def _without_raw_responses(record: Object) -> Object:
    """A response that was refused for its format is kept among the extras, and nothing in it ran."""
    return {_list_key(record): [{**entry, "extra": None} for entry in record.get(_list_key(record)) or ()]}


MINI = Format(matches=lambda record: bool(_host(record)), read=_read_messages, evidence=_without_raw_responses)
