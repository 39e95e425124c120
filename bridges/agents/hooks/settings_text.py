"""Changes a JSON file that a person keeps, and leaves their layout and their comments as they are."""

import json
import os
import re
import shutil
from pathlib import Path
from typing import Any, NamedTuple

from turnkeel.runtime.errors import InputError

_TEXT_OR_COMMENT = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)
_GAP = re.compile(r"[\s,:]*")


class _Member(NamedTuple):
    name: str
    """Nothing for an item of a list."""
    value: Any
    start: int
    value_start: int
    end: int


def without_comments(text: str) -> str:
    """Each is replaced by as many spaces, so that every place stays where it is."""
    return _TEXT_OR_COMMENT.sub(lambda found: found[0] if found[0][0] == '"' else re.sub(".", " ", found[0]), text)


def rewritten(text: str, wanted: dict[str, Any]) -> str:
    """``text``, which holds an object, with the members and items added and removed that make it ``wanted``."""
    return _brought_to(text, without_comments(text).index("{"), wanted)


def _brought_to(text: str, at: int, wanted: Any) -> str:
    """The object or list that opens ``at`` a place. It is changed from its end, so that earlier places stay."""
    members, _ = _members(text, at)
    is_list, left = isinstance(wanted, list), list(wanted)
    kept = []
    for member in members:
        kept.append(stays := left[:1] == [member.value] if is_list else member.name in wanted)
        if stays:
            left.remove(member.value if is_list else member.name)
    for index, member in reversed(list(enumerate(members))):
        if not kept[index]:
            text = _without(text, at, index)
        elif not is_list and isinstance(member.value, (dict, list)) and member.value != wanted[member.name]:
            text = _brought_to(text, member.value_start, wanted[member.name])
    for each in left:
        text = _with(text, at, each if is_list else wanted[each], "" if is_list else f"{json.dumps(each)}: ")
    return text


def _members(text: str, at: int) -> tuple[list[_Member], int]:
    """And the place of the closing bracket."""
    bare, read, found = without_comments(text), json.JSONDecoder().raw_decode, []
    place = _past_gap(bare, at + 1)
    while bare[place] not in "]}":
        name, end = read(bare, place) if bare[at] == "{" else ("", place)
        value, end = read(bare, value_start := _past_gap(bare, end))
        found.append(_Member(name, value, place, value_start, end))
        place = _past_gap(bare, end)
    return found, place


def _past_gap(text: str, at: int) -> int:
    return gap.end() if (gap := _GAP.match(text, at)) else at


def _without(text: str, at: int, index: int) -> str:
    members, _ = _members(text, at)
    member, is_last = members[index], index == len(members) - 1
    start = len(text[: member.start].rstrip())
    comma = without_comments(text).find(",", members[index - is_last].end) if len(members) > 1 else None
    # The line end after a comment is what closes it.
    if without_comments(text)[start - 1] != text[start - 1] and not re.match(r",?[ \t\r]*\n", text[member.end :]):
        start = member.start
    cuts = sorted([(start, member.end), *([] if comma is None else [(comma, comma + 1)])], reverse=True)
    for first, end in cuts:
        text = text[:first] + text[end:]
    return text


def _with(text: str, at: int, value: Any, name: str) -> str:
    members, closing = _members(text, at)
    outer = re.split(r"[^ \t]", text[text.rfind("\n", 0, at) + 1 :], maxsplit=1)[0]
    lines = f"\n{name}{json.dumps(value, indent=2, ensure_ascii=False)}".replace("\n", f"\n{outer}  ")
    place = len(text[:closing].rstrip())
    text = text[:place] + lines + ("" if "\n" in text[place:closing] else f"\n{outer}") + text[place:]
    return f"{text[: members[-1].end]},{text[members[-1].end :]}" if members else text


def write_whole(path: Path, text: str) -> None:
    """Or not at all, and through a link, since people keep their settings in repositories."""
    target = path.resolve()
    draft = target.with_name(f"{target.name}.{os.getpid()}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.touch(0o600)
        draft.write_text(text, "utf-8", "backslashreplace")
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise InputError(str(path), f"it cannot be written: {error.strerror}") from error
