"""The cross-check that no call goes unread in silence. It knows no format, only what calls look like in all of them.

Logs repeat a call many times and in altered forms, so a candidate is explained by a call that was read with its id, or
with its name and arguments, or failing those by there being enough calls of its name.
"""

import re
from collections import Counter
from collections.abc import Hashable, Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import orjson

from turnkeel.bridges.formats.providers.fields import MAX_DEPTH, Object, fields_of, name_in, step, unquoted
from turnkeel.bridges.formats.readers.common.written import hints_at_calls
from turnkeel.runtime.errors import InputError
from turnkeel.runtime.turn.conversation import Conversation

_CALL = re.compile(
    r"(tool|function|mcp)(call|use|invocation|request|execution)(s|d|block|event|message|content|start)?$"
)
_RESULT = re.compile(r"(tool|function|call)(use|execution)?(result|response|return|output)s?$")
_NEVER_MADE = re.compile(
    r"expect|reference|groundtruth|gold|target|rejected|example|demo|schema|criteri|reward|toolchoice|definition"
)
_CALL_ATTRIBUTE = re.compile(
    r"(?<!tools)(?<![0-9])\.(tool|toolcall|tool_call|function_call)[._]name$|^tool\.name$", re.I
)
_MAY_HOLD_CALL = re.compile(r"[tT]ool|[fF]unction|rguments")
_TYPES = ("type", "kind", "event", "role", "part_kind", "message_type")
_TOOL_NAMES = ("tool_name", "toolName", "tool", "function_name", "functionName", "function", "tool.name")
_ARGUMENTS = (
    *("arguments", "args", "input", "tool_input", "toolInput", "tool_args", "toolArgs", "tool_kwargs", "tool.args"),
    *("params", "parameters", "rawInput"),
)
_REFS = ("call_id", "tool_call_id", "toolCallId", "toolUseId", "tool_use_id", "callID", "callId", "id")
_ENVELOPES = ("function", "data", "payload", "state", "value")
_TELLING = frozenset((*_TYPES, *_TOOL_NAMES, "name"))
_PEOPLE = ("user", "human", "system", "developer")
_ADVICE = "this layout is not known, so convert the file to one that is, such as Chat Completions messages"


class CallCandidate(NamedTuple):
    """Something that looks like a tool call."""

    tool: str
    ref: str
    arguments: Any
    where: str


class _Word(NamedTuple):
    """What a key, or the value of a type, says of what it labels."""

    is_call: bool
    is_barren: bool
    """What it labels is a tool's own data, or calls that were never made."""
    names_tool: bool


@lru_cache(maxsize=4096)
def _word(text: str) -> _Word:
    letters = re.sub(r"[^a-z]", "", text.lower())
    barren = _RESULT.search(letters) or _NEVER_MADE.search(letters) or ("." in text and letters.endswith("content"))
    return _Word(bool(_CALL.search(letters)), bool(barren), bool(_CALL_ATTRIBUTE.search(text)))


def _name(fields: Object, *keys: str) -> str:
    return next((name for key in keys if type(name := fields.get(key)) is str and name), "")


def _call_in(node: Object, *, labelled: bool) -> CallCandidate | None:
    for fields in (node, *(node[key] for key in _ENVELOPES if labelled and isinstance(node.get(key), dict))):
        named = _name(fields, *_TOOL_NAMES) or _name(node, *_TOOL_NAMES)
        tool = named or _name(fields, "name") or _name(node, "name")
        key = next((key for key in _ARGUMENTS if key in fields), "")
        if not (tool and key) or (key == "parameters" and "description" in fields):
            continue
        ref = name_in(fields, *_REFS[:-1]) or name_in(node, *_REFS)
        if labelled or named or (ref and key in ("arguments", "args")):
            return CallCandidate(tool, ref, unquoted(fields[key]), "")
    return None


def _search(node: Any, found: list[CallCandidate], depth: int, *, labelled: bool) -> None:
    quoting = False
    if isinstance(node, dict) and (labelled or not _TELLING.isdisjoint(node)):
        kinds = [kind[:60].lower() for key in _TYPES if type(kind := node.get(key)) is str]
        typed = any(kind == "tool" or _word(kind).is_call for kind in kinds)
        if candidate := _call_in(node, labelled=labelled or typed):
            found.append(candidate)
            return
        if any(kind in ("tool", "function") or _word(kind).is_barren for kind in kinds):
            return
        quoting = any(kind in _PEOPLE for kind in kinds)
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        if type(value) is str:
            if type(key) is str and "." in key and _word(key[-60:]).names_tool:
                found.append(CallCandidate(value, "", None, step(key)))
            if quoting or value[:1] not in ("{", "[") or not _MAY_HOLD_CALL.search(value):
                continue
            value = unquoted(value)
        if not value or not isinstance(value, (dict, list)) or depth > MAX_DEPTH:
            continue
        word = _word(key[-60:]) if type(key) is str else _Word(labelled, False, False)
        if not word.is_barren:
            before = len(found)
            _search(value, found, depth + 1, labelled=word.is_call)
            found[before:] = [each._replace(where=step(key) + each.where) for each in found[before:]]


def _mentions_calls(value: Any) -> bool:
    """Most of what is searched does not, and writing it out to see is far quicker than walking it."""
    try:
        text = orjson.dumps(value).lower()
    except orjson.JSONEncodeError:
        return True
    return any(word in text for word in (b"tool", b"function", b"mcp", b'"arg'))


def candidates_in(value: Any) -> list[CallCandidate]:
    """Whatever looks like a call in parsed JSON, each with the path to it."""
    found: list[CallCandidate] = []
    if isinstance(value, (dict, list)) and _mentions_calls(value):
        _search(value, found, 0, labelled=False)
    return found


def _print(arguments: Any) -> int:
    return hash(repr(sorted(fields_of(arguments).items(), key=lambda pair: pair[0])))


class UnreadTally:
    """The candidate calls in the records of one conversation, each kept once."""

    def __init__(self) -> None:
        self._candidates: dict[Hashable, CallCandidate] = {}

    def add(self, candidates: Iterable[CallCandidate]) -> None:
        for candidate in candidates:
            mark = _print(candidate.arguments)
            self._candidates.setdefault((candidate.tool, candidate.ref or mark), candidate._replace(arguments=mark))

    def absorb(self, other: "UnreadTally") -> None:
        self._candidates = other._candidates | self._candidates

    def _unexplained(self, conversation: Conversation) -> list[CallCandidate]:
        calls = [call for item in conversation.items for call in item.calls]
        refs = {call.ref for call in calls} - {""}
        with_candidates = {candidate.ref for candidate in self._candidates.values()} - {""}
        whole = {(_bare(call.tool), _print(call.arguments)) for call in calls}
        spare = Counter((_bare(call.tool), False) for call in calls)
        spare.update((_bare(call.tool), True) for call in calls if call.ref not in with_candidates)
        unexplained = []
        for candidate in self._candidates.values():
            tool = _bare(candidate.tool)
            if candidate.ref not in refs and (tool, candidate.arguments) not in whole:
                spare[tool, bool(candidate.ref)] -= 1
                if spare[tool, bool(candidate.ref)] < 0:
                    unexplained.append(candidate)
        # One call may have been found both with its id and without.
        with_ids = {_bare(candidate.tool) for candidate in unexplained if candidate.ref}
        return [candidate for candidate in unexplained if candidate.ref or _bare(candidate.tool) not in with_ids]

    def complaint(self, conversation: Conversation, where: str) -> InputError | None:
        """What to say of the calls that ``conversation`` lacks, if it lacks any."""
        unread = self._unexplained(conversation) if self._candidates else []
        if len(unread) == 1:
            problem = f"1 record looks like a tool call, to {unread[0].tool[:60]!r}, and was not read as one"
        elif unread:
            problem = (
                f"{len(unread)} records look like tool calls and were not read as such, "
                f"the first of them this one, to {unread[0].tool[:60]!r}"
            )
        elif not conversation.host and hints_at_calls(conversation.items):
            problem = "a reply in this conversation has the marks of a tool call, or a result, and yet no call was read"
        else:
            return None
        return InputError(unread[0].where if unread else where, f"{problem}; {_ADVICE}")


def _bare(tool: str) -> str:
    """A name without its namespace, which some copies of a call leave out."""
    return tool.rpartition(".")[2]
