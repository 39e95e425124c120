"""A call as people speak of it: its verbs, its nouns, and the words that may go with each of its values."""

import re
from collections.abc import Sequence
from functools import lru_cache

from turnkeel.actors.consent.grammar import CAUTIONS, WORDS
from turnkeel.actors.messages import Arguments
from turnkeel.actors.text.actions import LIGHT, VERBS, action_of, summary, with_synonyms
from turnkeel.actors.text.lazy import lazy
from turnkeel.actors.text.names import name_words
from turnkeel.actors.text.tokens import NUMBER, PLACE, Token
from turnkeel.actors.text.values import Leaf, leaves_of
from turnkeel.actors.text.words import COMMON, MEASURES, UNITS, stem, words_of

_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)(?::00)?")
_PLAIN = WORDS["prepositions"] | WORDS["padding"] | WORDS["plain"]
_SHELL_WRAPPERS = [[shell, flag] for shell in ("bash", "sh", "zsh") for flag in ("-c", "-lc")]
_TOWARDS = ("to", "into", "onto")


class Target:
    """One call, to be looked for in what was said. ``command`` names the argument that is a command, if one is."""

    def __init__(
        self,
        tool: str,
        arguments: Arguments,
        slots: Sequence[str],
        description: str = "",
        verbs: tuple[str, ...] = (),
        command: str | None = None,
    ) -> None:
        self._description, self._arguments = description, arguments
        self.command = command or next((slot for slot in slots if slot.lower() in WORDS["commands"]), None)
        if self.command in slots:
            slots = [slot for slot in slots if slot.lower() not in WORDS["beside_a_command"]]
        script = arguments.get(self.command or "")
        if self.command and isinstance(script, list) and script[:-1] in _SHELL_WRAPPERS:
            arguments = arguments | {self.command: script[-1]}
        self.slots = slots
        self.leaves = [part for leaf in leaves_of(arguments, slots) for part in _day_and_time(leaf)]
        self.action = action = action_of(tool, description, tuple(arguments))
        self.verbs = action.verbs.union("_".join(verb.lower().split()) for verb in verbs)
        if self.command:
            self.verbs |= {"run", "execute"}
        self._verb_stems = _stems(self.verbs)
        self.tool = tool
        self.ending = not action.kinds.isdisjoint(WORDS["ending_kinds"])
        """It gives something up, so that not wanting the thing is a reason for it."""
        self.changing = not action.kinds.isdisjoint(WORDS["changing_kinds"])
        self.is_an_order = not action.kinds.isdisjoint(WORDS["ordering_kinds"])
        self.getting = not action.kinds.isdisjoint(("buy", "book"))

    @lazy
    def others(self) -> list[Leaf]:
        """The values that the agent is free to choose."""
        return leaves_of(self._arguments, [name for name in self._arguments if name not in self.slots])

    @lazy
    def nouns(self) -> frozenset[str]:
        """The stems of the words for what it acts on."""
        keys = tuple(dict.fromkeys(key for leaf in (*self.leaves, *self.others) for key in leaf.path))
        return _nouns(self.tool, self._description, keys, "pay" in self.action.kinds)

    @property
    def has_list(self) -> bool:
        return any(isinstance(value, (list, tuple, dict)) for value in self._arguments.values())

    def is_plain(self, word: str) -> bool:
        """Whether a reply may hold the word without asking for anything else."""
        if self.getting and word == "refund":
            return False
        return word in _PLAIN or (self.is_an_order and word in WORDS["of_an_order"])

    def is_action(self, word: str) -> bool:
        """Whether it is any form of a verb for the call, such as "cancelled" or "cancellation"."""
        return stem(word) in self._verb_stems

    def after_verb(self, words: str, *, any_form: bool = False) -> str | None:
        """What follows a verb for the call that opens the ``words``. In "throw it away", that is "it"."""
        first, *rest = words.split() or [""]
        for head, *particles in _by_stem(self.verbs).get(stem(first), ()):
            if any_form or head == first:
                if rest[: len(particles)] == particles:
                    return "".join(f"{word} " for word in rest[len(particles) :])
                if len(particles) == 1 and particles[0] in WORDS["particles"] and particles[0] in rest[1:4]:
                    rest.remove(particles[0])
                    return "".join(f"{word} " for word in rest)
        if (first in LIGHT or (any_form and stem(first) in _stems(LIGHT))) and any(
            self.is_action(word) or self._is_deed(word) for word in rest[:5]
        ):
            return words.partition(" ")[2]
        return None

    def _is_deed(self, word: str) -> bool:
        """For ``send_voucher``, to issue a voucher is to send one."""
        return not self.verbs.isdisjoint(("send", "create", "issue")) and word in self.action.things[-1:]

    def is_exact(self, leaf: Leaf) -> bool:
        """Letter case counts in commands, paths, codes and single letters, where it can name another thing."""
        if leaf.shape is not None:
            return leaf.shape != "email"
        return len(leaf.text) <= 2 or leaf.slot == self.command or self.is_path(leaf)

    def is_operation(self, leaf: Leaf) -> bool:
        """Whether the value can stand as the verb: a command, or the "sell" of a trade."""
        return leaf.slot == self.command or (leaf.key in WORDS["operations"] and leaf.text.lower() in VERBS)

    def is_path(self, leaf: Leaf) -> bool:
        return leaf.shape == PLACE or not WORDS["paths"].isdisjoint(leaf.key_words)

    def may_follow(self, leaf: Leaf, preposition: str | None) -> bool:
        """Whether the value keeps its role after ``preposition``: "from" leads to no payee, "at" to no quantity."""
        role, keys = role_of(leaf), leaf.key_words
        if preposition is None or preposition in keys:
            return True
        if role == "to":
            return preposition in _TOWARDS or (
                preposition not in ("from", "of", "off") and "pay" not in self.action.kinds
            )
        if role == "from":
            return preposition not in (*_TOWARDS, "as")
        if leaf.shape == NUMBER and not is_name(leaf):
            if preposition == "for":
                return is_money(leaf) or self.action.kinds.isdisjoint(("buy", "sell"))
            by_key = WORDS.get(f"numbers_after_{preposition}", frozenset())
            return (
                preposition in ("of", "with", "than")
                or bool(by_key.intersection(keys))
                or (self.changing and preposition in ("to", "at"))
            )
        if len({each.path for each in self.leaves}) == 1 and (
            preposition in ("from", "by", "via", "with") or self.is_path(leaf)
        ):
            # "Delete from a.txt" and "the file in docs/" leave the thing itself.
            return len(self.leaves) == 1 and "".join(self.action.things).endswith("s")
        return preposition not in ("from", "via") or self.action.kinds.isdisjoint(WORDS["giving_kinds"])

    def unit_doubt(self, leaf: Leaf, token: Token, *, strict: bool) -> str | None:
        """The unit in which the text and the tool differ. Unless ``strict``, only a plain clash counts."""
        own = self._units(leaf)
        if not token.units:
            needed = own and all(MEASURES[unit] in ("time", "size", "quantity") or unit == "cent" for unit in own)
            return f"no {min(own)}s" if strict and needed else None
        if own:
            fits = not own.isdisjoint(token.units)
        elif all(MEASURES[unit] == "currency" for unit in token.units):
            fits = (is_money(leaf) or not strict) and not token.units.isdisjoint(("usd", "eur", "gbp"))
        else:
            described = {unit for word in words_of(self._description) for unit in UNITS.get(word, ())}
            fits = not described.isdisjoint(token.units) or not (strict or is_money(leaf))
        return None if fits else min(token.units)

    def _units(self, leaf: Leaf) -> frozenset[str]:
        """What the tool counts the value in: by its own name, by another argument, or else by the description."""
        named = [
            other.text.lower()
            for other in (*self.leaves, *self.others)
            if not {"currency", "unit", "units"}.isdisjoint(other.key_words)
        ]
        if found := [UNITS[word] for word in leaf.key_words if word in UNITS and word not in ("min", "second")]:
            return found[-1]
        if is_money(leaf):
            described = [UNITS[word] for word in words_of(self._description) if word in UNITS]
            if UNITS["cent"] in described:
                return UNITS["cent"]
            if not named:
                return frozenset(unit for units in described for unit in units if MEASURES[unit] == "currency")
        return frozenset(unit for word in named for unit in UNITS.get(word, ()))

    @lazy
    def own_words(self) -> frozenset[str]:
        """Words that would call for care, were they not the tool's own."""
        return self.verbs.union(self.action.things).intersection(CAUTIONS)


def role_of(leaf: Leaf) -> str | None:
    if not WORDS["origins"].isdisjoint(leaf.key_words):
        return "from"
    return None if WORDS["destinations"].isdisjoint(leaf.key_words) else "to"


def is_money(leaf: Leaf) -> bool:
    return not WORDS["money"].isdisjoint(leaf.key_words)


def is_name(leaf: Leaf) -> bool:
    """Whether a number names something, and does not count it."""
    keys = leaf.key_words
    return not is_money(leaf) and (leaf.number is None or (bool(keys) and keys[-1] in WORDS["numbered"]))


def _day_and_time(leaf: Leaf) -> list[Leaf]:
    moment = _MOMENT.fullmatch(leaf.text)
    return [Leaf(leaf.path, part) for part in moment.groups()] if moment else [leaf]


@lru_cache(maxsize=1024)
def _stems(verbs: frozenset[str]) -> frozenset[str]:
    return frozenset(stem(verb) for verb in verbs if "_" not in verb)


@lru_cache(maxsize=1024)
def _by_stem(verbs: frozenset[str]) -> dict[str, list[list[str]]]:
    """The words of each verb, longest verb first, under the stem of the first."""
    found: dict[str, list[list[str]]] = {}
    for verb in sorted(verbs, key=lambda verb: (-len(verb), verb)):
        found.setdefault(stem(verb.partition("_")[0]), []).append(verb.split("_"))
    return found


@lru_cache(maxsize=1024)
def _nouns(tool: str, description: str, keys: tuple[str, ...], paying: bool) -> frozenset[str]:
    described = [word for word in summary(description)[1:] if word not in CAUTIONS and word not in VERBS - {"file"}]
    words = {*name_words(tool)[1:], *action_of(tool).things, *name_words(" ".join(keys)), *described}
    if not WORDS["paths"].isdisjoint(words) and words.isdisjoint(("folder", "directory", "dir")):
        words.add("file")
    return with_synonyms((words - COMMON) | ({"account", "money"} if paying else set()))
