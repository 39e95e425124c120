"""A conversation in no provider's format. Readers, proxies and adapters all translate into this."""

import json
import math
import re
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import Any

from attrs import Factory, evolve, frozen

from turnkeel.actors.messages import Arguments, Tool

MAX_ARGUMENT_DEPTH = 64
_WORD = re.compile(r"""[^\s"']+""")
_LONGEST_WORD = 4096


class Role(StrEnum):
    SYSTEM = "system"
    USER = "user"
    ASSISTANT = "assistant"
    TOOL = "tool"


@frozen(kw_only=True)
class Call:
    """A tool call. Build it with ``read_call``, so that bad arguments fail closed."""

    ref: str
    tool: str
    arguments: Arguments
    malformed: str = ""
    directory: str = ""
    """The host's working directory, if it says."""
    unattended: bool = False
    """The host has nobody to ask."""
    takes_typing: bool = False
    """The agent can go on to type into the command, and the host will not say what."""


@frozen(kw_only=True)
class Item:
    """One message. A tool result has the ``ref`` and the ``tool`` of its call, as far as the source gives them."""

    role: Role
    text: str
    calls: tuple[Call, ...] = ()
    ref: str = ""
    tool: str = ""
    failed: bool = False
    delegated: bool = False
    """A prompt that an agent wrote."""


def delegated(items: Iterable[Item]) -> list[Item]:
    """A subagent's items. Its prompt was written by an agent, so it explains calls but is not the user's own."""
    return [evolve(item, role=Role.SYSTEM, delegated=True) if item.role is Role.USER else item for item in items]


@frozen(kw_only=True)
class Conversation:
    id: str
    items: tuple[Item, ...]
    hints: dict[str, bool] = Factory(dict)
    """Whether a tool is irreversible, by the annotations in the source."""
    tools: tuple[Tool, ...] = ()
    """The tools that the source declares."""
    host: str = ""
    """The coding agent that wrote it, such as "claude-code"."""
    labels: dict[str, Any] = Factory(dict)
    """The scalar fields that stood beside the messages, such as ``label`` or ``reward``."""


def opening_of(items: Sequence[Item]) -> list[str]:
    """What a conversation is recognised by when it has no id: its first user message."""
    return [item.text for item in items if item.role is Role.USER][:1]


def head_of(text: str, most: int) -> str:
    """At most so much of ``text``, and no part of a word: a secret that was cut in two could not be known."""
    if len(text) <= most:
        return text
    stub = _WORD.match(text[max(0, most - _LONGEST_WORD) : most + 1][::-1])
    return text[: most + 1 - stub.end()] if stub else text[:most]


def unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """An ``object_pairs_hook`` that refuses a repeated key, since parsers disagree on which value wins."""
    result = dict(pairs)
    if len(result) < len(pairs):
        raise ValueError("a key is repeated")
    return result


_decode = json.JSONDecoder(object_pairs_hook=unique_keys).decode


def _check(value: Any, depth: int) -> None:
    if isinstance(value, (dict, list)):
        if depth > MAX_ARGUMENT_DEPTH:
            raise ValueError(f"they nest more than {MAX_ARGUMENT_DEPTH} deep")
        for item in value.values() if isinstance(value, dict) else value:
            _check(item, depth + 1)
    elif isinstance(value, float) and not math.isfinite(value):
        raise ValueError("a number is not finite")


def read_call(ref: str, tool: str, arguments: Any) -> Call:
    """A call from JSON text or parsed JSON. Anything but one whole, unambiguous object is marked malformed."""
    try:
        parsed = _decode(arguments) if isinstance(arguments, str) else arguments
        if not isinstance(parsed, dict):
            raise ValueError("they are not a JSON object")
        _check(parsed, 1)
    except (ValueError, RecursionError) as error:
        return Call(ref=ref, tool=tool, arguments={}, malformed=f"{error}, in {head_of(str(arguments), 200)!r}")
    return Call(ref=ref, tool=tool, arguments=parsed)
