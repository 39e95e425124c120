"""What the words of a subcommand say of it, for programs whose every command cannot be listed."""

import re
from collections.abc import Sequence

from turnkeel.actors.commands import EffectKind
from turnkeel.actors.text.names import name_words
from turnkeel.actors.text.words import load, word_set

VERBS = {name: word_set(text) for name, text in load(__package__, "verbs").items()}
_BARE = re.compile(r"-{0,2}[A-Za-z][\w:-]{0,60}")
_TASK = re.compile(r"(?!.*\.\w{1,3}$)[A-Za-z][A-Za-z:.-]{0,60}|0")
CHANGING_STATEMENT = re.compile(
    r"\s*+((drop|truncate|alter)\s+(table|database|schema|keyspace)|delete\s+from|(insert|merge)\s+into|update\s+\S+\s+set)\s",
    re.IGNORECASE,
)
_CHANGING = VERBS["destroys"] | VERBS["publishes"] | VERBS["changes"]


def verb_of(word: str) -> str:
    """The first verb in a word such as ``delete-bucket``, ``db:drop`` or ``--list``. Paths and prose have none."""
    if not _BARE.fullmatch(word) or word.startswith("--no-"):
        return ""
    parts = [word.lstrip("-").lower(), *name_words(word)]
    if ":" in word:
        # In `ps:stop` and `migrate:reset` the first part names a topic.
        parts.sort(key=lambda part: (part not in VERBS["destroys"], part not in _CHANGING, not word.endswith(part)))
    return next((part for part in parts if part in _CHANGING or part in VERBS["reads"]), "")


def suggested(words: Sequence[str]) -> EffectKind | None:
    """What a program that is not known plainly says that it does, if that cannot be undone."""
    verbs = [verb for word in words if not word.startswith("test") and (verb := verb_of(word))]
    if verbs and verbs[0] in VERBS["reads"]:
        return None
    if not VERBS["destroys"].isdisjoint(verbs):
        return EffectKind.DESTROYS
    return None if VERBS["publishes"].isdisjoint(verbs) else EffectKind.PUBLISHES


def migrates_back(words: Sequence[str]) -> bool:
    """As in ``ecto.reset``, ``flywayClean`` and ``ef database update 0``. Paths and prose say nothing."""
    names = [word for word in words if _TASK.fullmatch(word) and not word.startswith("test")]
    parts = {part for word in names for part in (word, *name_words(word))}
    is_back = parts & VERBS["backwards"] or parts >= {"fixtures", "load"}
    return bool(is_back and parts & VERBS["schemas"]) and VERBS["drafting"].isdisjoint(parts)


def managed(words: Sequence[str], options: Sequence[str]) -> EffectKind:
    """What a tool that manages remote things does. It reads only where a word says so and none says otherwise."""
    verbs = [verb_of(word) for word in words]
    if verbs and verbs[0] in VERBS["reads_at_the_start"]:
        return EffectKind.READS
    # An option is a verb only whole, as in `--delete`: `--start-time` and `--show-labels` are not.
    flags = {option.lstrip("-") for option in options if option.startswith("--")}
    if not VERBS["destroys"].isdisjoint([*verbs, *flags]):
        return EffectKind.DESTROYS
    if not _CHANGING.isdisjoint(verbs) or flags & {"alter", "execute", "exec", "set", "create", "repair"}:
        return EffectKind.PUBLISHES
    ends = {part for word in (*words[:2], *words[-1:]) for part in (word, word.rpartition(":")[2])}
    reads = flags & {"list", "describe"} or ends & VERBS["reads_at_an_end"] or VERBS["reads"].intersection(verbs)
    return EffectKind.READS if reads else EffectKind.PUBLISHES
