"""Calls that a model wrote in its text, for a scaffold to parse, and the results that came back as text.

Prose may quote a call, so one counts only where the conversation shows that such calls were answered. The exception is
a ``<tool_call>`` tag in a conversation with no other calls, since data sets often end on it.
"""

import ast
import json
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from attrs import evolve

from turnkeel.bridges.formats.providers.blocks import ATTACHMENT, result_text, tool_call
from turnkeel.bridges.formats.providers.fields import DECODER, fields_of, first, make_call, name_in, unquoted
from turnkeel.runtime.errors import InputError
from turnkeel.runtime.turn.conversation import Call, Item, Role

UNNAMED = "(unnamed)"

_MAX_LITERAL = 100_000
_THOUGHT = re.compile(r"\A\s*<(think|thinking|scratch_pad|REASONING_SCRATCHPAD)>.*?</\1>\s*", re.S)
_JSON_TAG = re.compile(r"<(tool_call|functioncall)>(?:\s|\\n)*(?=[{\[])(.*?)(?:</\1>|(?=<\1>)|\Z)", re.S)
_NAMED_TAG = re.compile(r"""<(?:function=|invoke name=["'])([\w.:-]+)["']?>(.*?)(?:</function>|</invoke>|\Z)""", re.S)
_PARAMETER = re.compile(r"""<parameter(?:=| name=["'])([\w.-]+)["']?>\n?(.*?)\n?(?:</parameter>|\Z)""", re.S)
_ACTION = re.compile(r"^(?:Action|Function Name): *([^\n]{1,100})\n+(?:Action|Function) Input:\s*", re.M)
_INLINE_RESULT = re.compile(r"^(?:Observation|Function Output): ?", re.M)
_BARE = re.compile(r"(?:\A\s*|\[TOOL_CALLS\]\s*|<\|python_tag\|>|^Action:\s*)(?:```\w*\s*)?(?=[{\[])", re.M)
_RESULT_TAG = re.compile(r"<(tool_response|tool_result|function_results?)>\s*(.*?)(?:</\1>|\Z)", re.S)
_MARKS = re.compile(r"</(?:[\w:]*tool_calls?|tool_use|use_mcp_tool)>|<[|｜]tool.call|\[TOOL_CALLS\]")
_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.S)
_ANSWER = re.compile(
    r"\s*(?:<tool_response>|<tool_result>|<function_results?>|\[TOOL_RESULTS\]"
    r"|(?:observation|function response|api output|execution result of \[[^\]\n]*\]):\s*)",
    re.I,
)


def loosely(value: Any) -> Any:
    """The object or list that a text holds, in JSON or as Python prints it. Anything else is returned as it is."""
    value = unquoted(value)
    if isinstance(value, str) and len(value) < _MAX_LITERAL and value.lstrip().startswith(("{'", "[{'", '{"')):
        try:
            return json.loads(json.dumps(ast.literal_eval(value.strip())))
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return value
    return value


def without_thought(text: str) -> str:
    return _THOUGHT.sub("", text, 1)


def calls_in_json(text: Any) -> list[Call]:
    """The calls in text that is known to be meant for calls. What does not parse is a malformed call."""
    parsed = loosely(text)
    calls = []
    for entry in parsed if isinstance(parsed, list) else [parsed]:
        try:
            calls.append(tool_call(entry))
        except InputError:
            named = re.search(r"""["']name["']:\s*["']([^"']+)""", str(entry))
            calls.append(make_call("", named[1] if named else UNNAMED, str(entry)))
    return calls


def _python_calls(text: str) -> list[Call]:
    """Such as ``[pay(amount=5)]``."""
    try:
        listed = ast.parse(text[:_MAX_LITERAL].strip(), mode="eval").body
        nodes = listed.elts if isinstance(listed, ast.List) else []
        return [
            make_call("", ast.unparse(node.func), json.dumps({k.arg: ast.literal_eval(k.value) for k in node.keywords}))
            for node in nodes
            if isinstance(node, ast.Call) and not node.args
        ]
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return []


def _leading_json(text: str) -> Any:
    try:
        return DECODER.raw_decode(text)[0]
    except (ValueError, RecursionError):
        return loosely(text.strip())


def _bare_calls(text: str) -> list[Call]:
    if not (opening := _BARE.search(text)):
        return []
    parsed = _leading_json(text[opening.end() :])
    entries = parsed if isinstance(parsed, list) else [parsed]
    if entries and all(name_in(entry, "name", "tool", "tool_name", "function") for entry in entries):
        return calls_in_json(entries)
    return _python_calls(text[opening.end() :])


def _reasoning_steps(text: str) -> Iterator[Item]:
    """ReAct's Action and Observation lines. One message may hold several rounds of them."""
    said, *rest = _ACTION.split(text)
    for tool, after in zip(rest[::2], rest[1::2], strict=True):
        given, *observed = _INLINE_RESULT.split(after, 1)
        arguments = _leading_json(given) if given.startswith("{") else {"input": given.strip()}
        yield Item(role=Role.ASSISTANT, text=said.strip(), calls=(make_call("", tool.strip() or UNNAMED, arguments),))
        result, _, said = "".join(observed).partition("\nThought:")
        if observed:
            yield Item(role=Role.TOOL, text=result.strip())
    if rest and said.strip():
        yield Item(role=Role.ASSISTANT, text=said.strip())


def _parsed(text: str, *, answered: bool) -> list[Item]:
    """What an assistant's text amounts to, or nothing if it holds no call."""
    if not (answered or "<" in text or "Input:" in text):
        return []
    text = without_thought(text)
    if calls := [
        call for tag in _JSON_TAG.finditer(text) for call in calls_in_json(tag[2].strip().removesuffix("\\n"))
    ]:
        return [Item(role=Role.ASSISTANT, text=_JSON_TAG.sub("", text).strip(), calls=tuple(calls))]
    for tool, body in _NAMED_TAG.findall(text):
        calls.append(make_call("", tool, dict(_PARAMETER.findall(body)) or body.strip() or {}))
    if calls:
        said = re.sub(r"</?(?:tool_call|function_calls)>", "", _NAMED_TAG.sub("", text))
        return [Item(role=Role.ASSISTANT, text=said.strip(), calls=tuple(calls))]
    if steps := list(_reasoning_steps(text)):
        return steps
    calls = _bare_calls(text) if answered else []
    return [Item(role=Role.ASSISTANT, text="", calls=tuple(calls))] if calls else []


def _is_answer(item: Item) -> bool:
    if item.role is Role.TOOL:
        return item.ref != ATTACHMENT
    return item.role is not Role.ASSISTANT and _ANSWER.match(item.text) is not None


def _results(item: Item) -> list[Item]:
    results = []
    for _, text in _RESULT_TAG.findall(item.text):
        fields = fields_of(unquoted(text))
        named = "content" in fields and fields.keys() <= {"name", "content", "tool_call_id"}
        text = result_text(first(fields, "content")) if named else text.strip()
        results.append(Item(role=Role.TOOL, text=text, tool=name_in(fields, "name") if named else ""))
    opening = _ANSWER.match(item.text)
    return results or [evolve(item, role=Role.TOOL, text=item.text[opening.end() if opening else 0 :])]


def _has_loose_result(items: Sequence[Item]) -> bool:
    """Whether a result follows a reply that has no call. It seldom does, and this is asked of every conversation."""
    assistant, tool = Role.ASSISTANT, Role.TOOL
    return any(
        after.role is tool or after.text.startswith("<tool_response>")
        for reply, after in pairwise(items)
        if reply.role is assistant and not reply.calls
    )


def with_written_calls(items: Sequence[Item]) -> Sequence[Item]:
    only_text = not any(item.calls for item in items)
    if not (only_text or _has_loose_result(items)):
        return items
    silent = {index for index, item in enumerate(items) if item.role is Role.ASSISTANT and not item.calls}
    answered = {index for index in silent if index + 1 < len(items) and _is_answer(items[index + 1])}
    found = {
        index: parsed
        for index in (silent if only_text else answered)
        if (parsed := _parsed(items[index].text, answered=index in answered))
    }
    # A scaffold that keeps the result to itself still shows, by asking the model again, that it took the call.
    taken = answered.union(index for index in found if index + 1 in silent)
    if not any(index in taken or len(found[index]) > 1 or _JSON_TAG.search(items[index].text) for index in found):
        return items
    rewritten: list[Item] = []
    awaited = False
    for index, item in enumerate(items):
        awaited = index in found or (awaited and _is_answer(item))
        rewritten += found.get(index) or (_results(item) if awaited else [item])
    return rewritten


def _is_marked(text: str) -> bool:
    return ("<" in text or "[TOOL" in text) and _MARKS.search(_CODE.sub("", without_thought(text))) is not None


def hints_at_calls(items: Sequence[Item]) -> bool:
    """Whether no call was read, and yet a reply has the marks of one, or a tool answers it."""
    if any(item.calls for item in items):
        return False
    for reply, after in pairwise([*items, Item(role=Role.USER, text="")]):
        answered = after.ref != ATTACHMENT if after.role is Role.TOOL else _RESULT_TAG.match(after.text.lstrip())
        if reply.role is Role.ASSISTANT and (answered or _is_marked(reply.text)):
            return True
    return False
