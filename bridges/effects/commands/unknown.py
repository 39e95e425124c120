"""A tool that the tables lack, under a host with permissions of its own: what its name and arguments plainly say."""

import re
from collections.abc import Iterator
from typing import Any

from turnkeel.actors.commands import EffectKind, OrderKind
from turnkeel.actors.messages import Arguments
from turnkeel.actors.text.names import NAME_WORDS, guess_irreversible, name_words
from turnkeel.actors.text.words import load, word_set
from turnkeel.bridges.effects.commands.outcome import CommandEffects
from turnkeel.bridges.effects.commands.verbs import CHANGING_STATEMENT, VERBS
from turnkeel.bridges.terminal import brief

_LISTS = {name: word_set(text) for name, text in load(__package__, "tools")["telling"].items()}
_DOES = {
    "destroys": (EffectKind.DESTROYS, "removes something"),
    "sends": (EffectKind.PUBLISHES, "sends something"),
    "pays": (EffectKind.PUBLISHES, "moves money"),
    "publishes": (EffectKind.PUBLISHES, "publishes something"),
}
_VERBS = {verb: act for act in _DOES for verb in _LISTS[act]} | dict.fromkeys(VERBS["destroys"], "destroys")
_MADE = {thing: act for act in ("sends", "pays", "publishes") for thing in _LISTS[f"made_{act}"]}
_OPENS = re.compile(r"(?:create|open) (?:draft )?(?:pull request|merge request|pr)")
_COMMENTS = re.compile(r"(?=.*\bcomment\b)(?=.*\b(?:issue|pull|pr)\b)(?:add|create|post|comment)\b.*")
_MAX_VALUES = 200


def read_unknown(tool: str, arguments: Arguments, outcome: CommandEffects) -> None:
    words = name_words(tool.rpartition("__")[2] or tool)
    outcome.note(EffectKind.RUNS_CODE if guess_irreversible(tool) else EffectKind.READS)
    is_a_page = not _LISTS["pages"].isdisjoint(name_words(tool))
    order = _order(" ".join(words), arguments)
    if act := "publishes" if order else "" if is_a_page else _act(words):
        outcome.note(_DOES[act][0], f"{_DOES[act][1]}, by the name of {brief(tool)}", order=order)
    for name, value in fields_of(arguments):
        if act := _act_of_field(name, value, is_a_page):
            outcome.note(_DOES[act][0], f"{_DOES[act][1]}, by its {brief(name, 30)} `{brief(str(value))}`")
    if not outcome.kinds & {EffectKind.DESTROYS, EffectKind.PUBLISHES} and EffectKind.RUNS_CODE in outcome.kinds:
        names = {word for name in arguments for word in name_words(name)}
        for act, needed in (("pays", ("amounts", "payees")), ("sends", ("recipients", "contents"))):
            if all(names & _LISTS[each] for each in needed):
                outcome.note(_DOES[act][0], f"{_DOES[act][1]}, by its arguments")


def fields_of(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Each plain value with its own name, however deep it lies."""
    waiting, count = [(name, value)], 0
    while waiting and (count := count + 1) <= _MAX_VALUES:
        name, value = waiting.pop(0)
        if isinstance(value, dict):
            waiting += value.items()
        elif isinstance(value, list):
            waiting += [(name, each) for each in value[:_MAX_VALUES]]
        else:
            yield name, value


def _act(words: list[str]) -> str:
    """After a verb that reads, the other words name things, as in ``get_refund``."""
    for clause in " ".join(words).split(" and "):
        parts = clause.split()
        for index, word in enumerate(parts):
            if word in NAME_WORDS["reads"] and word not in NAME_WORDS["reads_or_things"]:
                break
            is_made = word in _LISTS["making"] and "draft" not in parts
            made = next((_MADE[each] for each in parts[index + 1 :] if each in _MADE), "") if is_made else ""
            is_thing = word in _LISTS["also_things"] and (index and parts[index - 1] in NAME_WORDS["writes"])
            if (act := made or ("" if is_thing else _VERBS.get(word, ""))) and _writes(parts, index):
                return act
    return ""


def _writes(parts: list[str], index: int) -> bool:
    """In ``release_status`` and ``list_refunds`` it is no verb."""
    return parts[index] not in _LISTS["also_things"] or guess_irreversible("_".join(parts))


def _act_of_field(name: str, value: Any, is_a_page: bool) -> str:
    words = name_words(name)
    if value is True:
        return "destroys" if words and _VERBS.get(words[0]) == "destroys" and not is_a_page else ""
    if not isinstance(value, str) or is_a_page:
        return ""
    if words and words[-1] in _LISTS["verb_arguments"] and len(value) < 60 and " " not in value.strip():
        return _act(name_words(value))
    return "destroys" if not _LISTS["prose"].intersection(words) and CHANGING_STATEMENT.match(value) else ""


def _order(phrase: str, arguments: Arguments) -> str:
    if _OPENS.fullmatch(phrase):
        return OrderKind.PULL_REQUEST.value
    numbers = [str(value) for name, value in arguments.items() if "number" in name.lower() and str(value).isdecimal()]
    return " ".join([OrderKind.COMMENT, *numbers[:1]]) if _COMMENTS.fullmatch(phrase) and numbers else ""
