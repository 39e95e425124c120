"""The question that turnkeel puts about a held call, and the bare yes or no that answers it.

The sentence follows from the call alone. So the gate need not understand the agent's
message: it writes the sentence again, and looks whether the message ends with it.
"""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from turnkeel.actors.clarify.consent.grammar import RULES, WORDS
from turnkeel.actors.digest import PLACEHOLDER, fingerprint
from turnkeel.actors.messages import Arguments
from turnkeel.actors.printing import quoted
from turnkeel.actors.text.actions import LIGHT, VERBS
from turnkeel.actors.text.names import NAME_WORDS
from turnkeel.actors.text.phrases import Clause

LONGEST = 2_000
"""Characters. Chat apps take no more in one message."""
_OPENING = "Shall I "
_LONG_VALUE = 60
_LONGEST_DEED = 150
_ROOM = LONGEST - 300
_MOST_NAMED = 12
_PLAIN_NAME = re.compile(r"[^\W\d][\w.-]{0,63}")
_FIELD = re.compile(r"[a-z]+(?:_[a-z]+|[A-Z][a-z]+)*[0-9]?")
"""Any other key inside an argument may be data, such as an account's number."""
_JOINT = re.compile(r"[_.-]+|(?<=[a-z])(?=[A-Z])")
_SECRET = "[hidden]"
_MARKUP = " \t\r\n*_"


def question_for(tool: str, arguments: Arguments, *, again: bool = False) -> str:
    """One sentence with every value. A secret is left out and a very long value cut, and then it has a reference."""
    whole = _parts(arguments)
    parts = _shortened([PLACEHOLDER.sub(_SECRET, part) for part in whole])
    deed = _deed(tool)
    reference = "" if parts == whole and len(deed) <= _LONGEST_DEED else f" (reference {fingerprint(tool, whole)[:16]})"
    return f"{_OPENING}{deed[:_LONGEST_DEED]}{' again' * again}{' with ' * bool(parts)}{_joined(parts)}{reference}?"


def is_whole(arguments: Arguments) -> bool:
    """Whether the question shows all of these, with nothing cut and no secret left out."""
    parts = _parts(arguments)
    return _shortened(parts) == parts and not any(map(PLACEHOLDER.search, parts))


def _parts(arguments: Arguments) -> list[str]:
    """In an order of our own, since a model that makes the call again may not keep its order."""
    values = [(_name(name), _value(value)) for name, value in arguments.items() if value is not None]
    values.sort(key=lambda pair: (pair[0] in WORDS["texts"] or len(pair[1]) > _LONG_VALUE, pair))
    return [" ".join(pair) for pair in values]


def _deed(tool: str) -> str:
    name = _name(tool)
    verb = name.partition(" ")[0]
    return name if verb in VERBS or verb in LIGHT or verb in NAME_WORDS["reads"] else f"run {name}"


def _name(name: str) -> str:
    """A model may choose the keys, so one that is no plain name is quoted as a value is."""
    words = _JOINT.sub(" ", name).strip().lower() if _PLAIN_NAME.fullmatch(name) else ""
    return words if words and words.isascii() and " and " not in f" {words} " else quoted(name)


def _value(value: Any) -> str:
    if isinstance(value, (dict, list, tuple)) and not value:
        return "empty"
    if isinstance(value, dict):
        names = (_name(name) if _FIELD.fullmatch(name) else quoted(name) for name in value)
        fields = sorted(f"{name} {_value(each)}" for name, each in zip(names, value.values(), strict=True))
        return f"({', '.join(fields)})"
    if isinstance(value, (list, tuple)):
        return _value(value[0]) if len(value) == 1 else f"({', '.join(map(_value, value))})"
    if value is None or isinstance(value, bool):
        return {None: "not set", True: "yes", False: "no"}[value]
    return quoted(value) if isinstance(value, str) else json.dumps(value).removesuffix(".0")


def _shortened(parts: list[str]) -> list[str]:
    """The long ones share the room that the short ones leave."""
    if sum(len(part) + 2 for part in parts) <= _ROOM:
        return parts
    kept, room = parts[:_MOST_NAMED], _ROOM
    for place, index in enumerate(sorted(range(len(kept)), key=lambda index: len(kept[index]))):
        share, part = room // (len(kept) - place), kept[index]
        if len(part) > share:
            kept[index] = f"{part[: share - 40]}… [{len(part) - share + 40:,} more characters]"
        room -= len(kept[index]) + 2
    return kept + [f"{len(parts) - len(kept):,} more values"] * (len(parts) > len(kept))


def _joined(parts: list[str]) -> str:
    return " and ".join([", ".join(parts[:-1]), parts[-1]]) if len(parts) > 1 else "".join(parts)


def closing_questions(message: str) -> Iterator[str]:
    """Each ending of ``message`` that could be such a question."""
    text = message.rstrip(_MARKUP)
    start = len(text) if text.endswith("?") else 0
    while (start := text.rfind(_OPENING, max(0, len(text) - LONGEST), start)) >= 0:
        yield text[start:]


def is_bare_yes(clauses: Sequence[Clause]) -> bool:
    if RULES.match("yes_abroad", "".join(clause.words for clause in clauses)):
        return not clauses[-1].asks
    found = [_bare_answer(clause, ("yes", "nod", "going")) for clause in clauses]
    return None not in found and any(found)


def is_bare_no(clauses: Sequence[Clause]) -> bool:
    found = [_bare_answer(clause, ("no",)) for clause in clauses]
    return None not in found and any(found)


def _bare_answer(clause: Clause, rules: tuple[str, ...]) -> bool | None:
    """Whether the clause is made of such answers or only of thanks. None if it has anything else."""
    words, answers = clause.words, False
    if clause.asks or clause.link not in (".", ",", "and"):
        return None
    while words:
        if rests := [rest for rule in rules if (rest := RULES.after(rule, words)) not in (None, words)]:
            words, answers = min(rests, key=len), True
        elif (rest := RULES.after("interjection", words)) is not None:
            words = rest
        else:
            return answers if RULES.match("thanking", words) else None
    return answers
