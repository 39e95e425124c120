"""What ``opencode export`` writes. A reply holds its calls, and each call its result."""

from typing import Any

from turnkeel.bridges.formats.providers.blocks import Message, attachment, result_text
from turnkeel.bridges.formats.providers.fields import Object, as_object, each_at, fields_of, first, make_call, name_in
from turnkeel.bridges.formats.readers.common.format import Format, PartialConversation, is_failing_exit
from turnkeel.runtime.turn.conversation import Conversation, Item, Role

_USERS_COMMAND = "The following tool was executed by the user"


def _matches(record: Object) -> bool:
    messages = record.get("messages")
    opening = fields_of(messages[0]) if isinstance(messages, list) and messages else {}
    if "parts" in opening:
        return "role" in fields_of(opening.get("info"))
    return name_in(record.get("info"), "id").startswith("ses_") and "type" in opening


def _add_call(step: Message, part: Object, *, users_own: bool) -> None:
    state = fields_of(part.get("state"))
    text = result_text(first(state, "output", "error", "content"))
    if users_own:
        step.results.append(attachment(text))
        return
    call = make_call(name_in(part, "callID", "id"), name_in(part, "tool", "name"), state.get("input", {}))
    step.calls.append(call)
    if state.get("status") in ("completed", "error"):
        failed = state["status"] == "error" or is_failing_exit(fields_of(state.get("metadata")).get("exit"))
        step.results.append(Item(role=Role.TOOL, text=text, ref=call.ref, tool=call.tool, failed=failed))


def _add_reply(draft: PartialConversation, source: Object, info: Object) -> None:
    users_own = bool(draft.messages) and draft.messages[-1].texts == [_USERS_COMMAND]
    role = Role.TOOL if users_own else Role.SYSTEM if info.get("summary") is True else Role.ASSISTANT
    steps = [Message(role)]

    def take(entry: Any) -> None:
        part = as_object(entry)
        if part.get("type") == "step-start" or (part.get("type") == "text" and steps[-1].results):
            steps.append(Message(role))
        if part.get("type") == "text":
            steps[-1].texts.append(name_in(part, "text"))
        elif part.get("type") == "tool":
            _add_call(steps[-1], part, users_own=users_own)

    each_at(source, "parts" if "parts" in source else "content", take)
    draft.directory = name_in(info.get("path"), "cwd") or draft.directory
    draft.keep(*steps)


def _add_message(draft: PartialConversation, source: Object) -> None:
    info = fields_of(source.get("info"))
    draft.id = draft.id or name_in(info, "sessionID")
    kind = info.get("role", source.get("type"))
    if kind == "assistant":
        _add_reply(draft, source, info)
        return
    if "parts" not in source:
        # Since version 2 a message has a type and a text of its own.
        draft.say(Role.USER if kind == "user" else Role.SYSTEM, name_in(source, "text", "summary"))
    texts = [part for part in each_at(source, "parts", as_object) if part.get("type") == "text"]
    draft.say(Role.USER, [name_in(part, "text") for part in texts if not part.get("synthetic")])
    for part in texts:
        if part.get("text") == _USERS_COMMAND:
            draft.say(Role.SYSTEM, _USERS_COMMAND)
        elif part.get("synthetic"):
            draft.show(part.get("text"))


def _read(record: Object) -> Conversation:
    draft, info = PartialConversation("opencode"), fields_of(record.get("info"))
    draft.id, draft.directory, draft.delegated = name_in(info, "id"), name_in(info, "directory"), "parentID" in info
    each_at(record, "messages", lambda source: _add_message(draft, as_object(source)))
    return draft.conversation()


def _without_users_commands(record: Object) -> Object:
    messages = record["messages"]
    asked = [any(part.get("text") == _USERS_COMMAND for part in each_at(each, "parts", fields_of)) for each in messages]
    return {"messages": [None if own else each for own, each in zip([False, *asked], messages, strict=False)]}


FORMAT = Format(matches=_matches, read=_read, evidence=_without_users_commands)
