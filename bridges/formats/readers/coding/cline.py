"""``api_conversation_history.json`` of Cline and of Roo Code and Kilo Code, its forks.

Calls are blocks, or XML in the assistant's text. Results come back in the user's role, each under a heading.
"""

import re
from collections.abc import Iterator
from typing import Any

from attrs import evolve

from turnkeel.actors.text.words import load, word_set
from turnkeel.bridges.formats.providers.blocks import ATTACHMENT, Message, attachment
from turnkeel.bridges.formats.providers.fields import Object, each_at, fields_of, make_call, name_in
from turnkeel.bridges.formats.providers.messages import read_message
from turnkeel.bridges.formats.readers.common.format import Format, PartialConversation
from turnkeel.runtime.turn.conversation import Call, Conversation, Item, Role

_TOOLS, _ASKING = (word_set(load(__package__, "tools")[key]) for key in ("cline", "cline_asking"))
_TAG = re.compile(r"<(\w+)>")
_THINKING = re.compile(r"<thinking>.*?(?:</thinking>|\Z)", re.S)
_HEADING = re.compile(r"\[(\w+)(?: [^\n]*)?\] Result:\s*")
_DETAILS = "<environment_details>"
_DIRECTORY = re.compile(r"# Current (?:Working|Workspace) Directory \((.{1,1000}?)\)(?: Files)?$", re.M)
_REPLIES = frozenset(("feedback", "answer", "user_message"))
_REFUSALS = ("The user denied this operation", "The tool execution failed", "Skipping tool", "Tool execution was")
_EXIT = re.compile(r"[Ee]xit code:? [1-9]")


def _texts(message: Any) -> list[str]:
    content = fields_of(message).get("content")
    blocks = content if isinstance(content, list) else [content]
    return [block if isinstance(block, str) else name_in(block, "text") for block in blocks]


def _matches(record: Object) -> bool:
    messages = record.get("messages")
    if not isinstance(messages, list) or not messages:
        return False
    if {"origin", "sessionId", "system_prompt"} <= record.keys():
        return True
    # A request body is one step of a log, in which each request resends the others.
    opening = _texts(messages[0])
    return (
        "model" not in record
        and any(text.startswith(("<task>", _DETAILS)) for text in opening)
        and (
            any(_DETAILS in text or _HEADING.match(text) for message in messages[:3] for text in _texts(message))
            or any(tag in _TOOLS for message in messages[1:2] for text in _texts(message) for tag in _TAG.findall(text))
        )
    )


def _elements(text: str, names: frozenset[str] | None) -> Iterator[tuple[str, str, int, int]]:
    """The name, content, start and end of each element. What it holds is not escaped, so this is not XML."""
    position = 0
    while opening := _TAG.search(text, position):
        position = opening.end()
        if names is None or opening[1] in names:
            closing = f"</{opening[1]}>"
            # A file's content may hold its own closing tag.
            end = text.rfind(closing, position) if opening[1] == "content" else text.find(closing, position)
            end = len(text) if end < 0 else end
            yield opening[1], text[position:end], opening.start(), end + len(closing)
            position = end + len(closing)


def _written_calls(message: Message, tools: frozenset[str]) -> None:
    text = _THINKING.sub("", "\n".join(message.texts))
    message.texts, position = [], 0
    for tool, body, start, end in _elements(text, tools):
        message.texts.append(text[position:start].strip())
        message.calls.append(make_call("", tool, {name: value.strip() for name, value, *_ in _elements(body, None)}))
        position = end
    message.texts.append(text[position:].strip())


def _add_result(draft: PartialConversation, result: Item, calls: list[Call]) -> None:
    heading = _HEADING.match(result.text)
    tool = heading[1] if heading else next((call.tool for call in calls if call.ref == result.ref), result.tool)
    text = result.text[heading.end() if heading else 0 :].strip()
    failed = text.startswith(_REFUSALS) or (tool == "execute_command" and _EXIT.search(text[:200]) is not None)
    draft.keep(Message(Role.TOOL, results=[evolve(result, text=text, tool=tool, failed=result.failed or failed)]))
    # Only the answer to a question, or a refusal, holds the user's words. A file could hold the same tags.
    if tool in _ASKING or text.startswith(_REFUSALS[0]):
        draft.say(Role.USER, [reply.strip() for _, reply, *_ in _elements(text, _REPLIES)])


def _add_turn(draft: PartialConversation, message: Message, calls: list[Call]) -> None:
    results, typed = message.results, []
    under_heading = False
    for text in message.texts:
        text, found, details = text.partition(_DETAILS)
        if _HEADING.match(text):
            results.append(Item(role=Role.TOOL, text=text))
            under_heading = True
        elif under_heading:
            results[-1] = evolve(results[-1], text=f"{results[-1].text}\n{text}")
        else:
            typed.append(text.strip())
        if found:
            named = _DIRECTORY.search(details)
            draft.directory = named[1] if named else draft.directory
            results.append(attachment(found + details))
    for result in results:
        if result.ref == ATTACHMENT:
            draft.show(result.text)
        else:
            _add_result(draft, result, calls)
    draft.say(Role.USER, typed)


def _read(record: Object) -> Conversation:
    draft = PartialConversation("cline")
    draft.id = name_in(record, "sessionId", "id")
    draft.say(Role.SYSTEM, name_in(record, "system_prompt"))
    messages = [message for parts in each_at(record, "messages", read_message) for message in parts]
    headings = (_HEADING.match(text) for each in messages if each.role is Role.USER for text in each.texts)
    tools = _TOOLS.union(heading[1] for heading in headings if heading)
    calls: list[Call] = []
    for message in messages:
        if message.role is Role.USER:
            _add_turn(draft, message, calls)
            continue
        if message.role is Role.ASSISTANT and not message.calls:
            _written_calls(message, tools)
        calls = message.calls
        # The agent reports its work in this call, and not in its text.
        message.texts += (name_in(call.arguments, "result") for call in calls if call.tool == "attempt_completion")
        draft.keep(message)
    return draft.conversation()


FORMAT = Format(matches=_matches, read=_read)
