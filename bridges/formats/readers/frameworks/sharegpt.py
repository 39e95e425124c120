"""ShareGPT's ``from`` and ``value``, and the roles that fine-tuning sets give to a call and to its result."""

from typing import Any

from turnkeel.bridges.formats.providers.blocks import Message
from turnkeel.bridges.formats.providers.fields import Object, as_object, each_at, fields_of, first, word_in
from turnkeel.bridges.formats.providers.messages import read_message
from turnkeel.bridges.formats.providers.tools import definitions_in
from turnkeel.bridges.formats.readers.common.format import Format, PartialConversation
from turnkeel.bridges.formats.readers.common.written import calls_in_json, without_thought
from turnkeel.bridges.formats.readers.logs.exchanges import labels_of, own_id
from turnkeel.runtime.turn.conversation import Conversation, Role

_KEYS = ("conversations", "conversation", "messages", "items")
_CALLS = ("function_call", "function-call", "tool_call")
_RESULTS = ("observation", "function_response", "function-response", "tool_response")
_ROLES = {**dict.fromkeys(("gpt", "chatgpt", "bing", "bard"), "assistant"), **dict.fromkeys(_RESULTS, "tool")}
_OWN_ROLES = (*_CALLS, *_RESULTS)


def _key(record: Object) -> str:
    for key in _KEYS:
        turns = record.get(key)
        if not isinstance(turns, list) or not turns:
            continue
        if {"from", "value"} <= fields_of(turns[0]).keys():
            return key
        # With a model beside them, these are the messages of a request.
        if "model" not in record and any(type(turn) is dict and turn.get("role") in _OWN_ROLES for turn in turns):
            return key
    return ""


def _add_turn(draft: PartialConversation, source: Any) -> None:
    turn = as_object(source)
    speaker, value = word_in(turn, "from", "role"), first(turn, "value", "content")
    if isinstance(value, str) and _ROLES.get(speaker, speaker) in ("assistant", *_CALLS):
        value = without_thought(value)
    if speaker in _CALLS:
        draft.keep(Message(Role.ASSISTANT, calls=calls_in_json(value), joins=True))
    else:
        draft.keep(*read_message({**turn, "role": _ROLES.get(speaker, speaker), "content": value}))


def _read(record: Object) -> Conversation:
    draft = PartialConversation()
    draft.id, draft.definitions = own_id(record), definitions_in(record)
    draft.labels = labels_of({**record, "tools": []})
    draft.say(Role.SYSTEM, record.get("system"))
    each_at(record, _key(record), lambda turn: _add_turn(draft, turn))
    return draft.conversation()


FORMAT = Format(
    matches=lambda record: bool(_key(record)), read=_read, evidence=lambda record: {_key(record): record[_key(record)]}
)
