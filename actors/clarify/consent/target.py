"""A call as people speak of it: its verbs, its nouns, and the words that may go with each of its values.

An argument's name is evidence for a reading, and its lack is never evidence against one. So a call whose names say
nothing asks wherever a better name could have made it ask.
"""

from collections.abc import Collection, Sequence
from functools import lru_cache

from turnkeel.actors.clarify.consent.grammar import CAUTIONS, WORDS, Unclear
from turnkeel.actors.messages import Arguments
from turnkeel.actors.text.actions import LIGHT, VERBS, action_of, summary, with_synonyms
from turnkeel.actors.text.lazy import lazy
from turnkeel.actors.text.literals import DATE, NUMBER, PLACE, TIME, LiteralValue, moment_of, read
from turnkeel.actors.text.names import name_words
from turnkeel.actors.text.tokens import words_of
from turnkeel.actors.text.values import Leaf, Passage, leaves_of
from turnkeel.actors.text.words import COMMON, CURRENCIES, MEASURES, UNITS, stem, word_set

_WEAK = {stem(verb): verb for verb in sorted(LIGHT | WORDS["carrying"])}
_PLAIN = WORDS["prepositions"] | WORDS["padding"] | WORDS["plain"]
_SHELL_WRAPPERS = [[shell, flag] for shell in ("bash", "sh", "zsh") for flag in ("-c", "-lc")]
_TOWARDS = ("to", "into", "onto")
_LISTED = word_set(
    "places nameless parties handles owners money counts origins destinations paths numbered texts operations"
)
_NAMES = with_synonyms(frozenset(["of"]).union(*(WORDS[name] for name in _LISTED)))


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
        self._about = _about(tool, description)
        self.command = command or _command(self._about, arguments, slots)
        if self.command in slots:
            slots = [slot for slot in slots if slot.lower() not in WORDS["beside_a_command"]]
        script = arguments.get(self.command or "")
        if self.command and isinstance(script, list) and script[:-1] in _SHELL_WRAPPERS:
            arguments = arguments | {self.command: script[-1]}
        self.slots = slots
        self.leaves = [part for leaf in leaves_of(arguments, slots) for part in _day_and_time(leaf)]
        self.action = action = action_of(tool, description, tuple(arguments))
        self.verbs = action.requests.union("_".join(verb.lower().split()) for verb in verbs)
        self.paying = "pay" in action.kinds
        if self.paying and all(word in WORDS["of_money"] or word in CURRENCIES for word in action.things[-1:]):
            self.verbs |= WORDS["carrying"]
        if action.vague and "send" in self.verbs:
            self.verbs |= {"issue"}
        if self.command:
            self.verbs |= {"run", "execute", "do"}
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
        return _nouns(self.tool, self._description, keys, self.paying)

    @lazy
    def names(self) -> frozenset[str]:
        """Those of them that are not from its description, which may as well list other choices."""
        keys = tuple(dict.fromkeys(key for leaf in self.leaves if not is_empty(leaf) for key in leaf.path))
        return _nouns(self.tool, "", keys, self.paying)

    def understands(self, leaf: Leaf, heard: Collection[str] = ()) -> bool:
        """Whether each word of the value's name is a listed one, the tool's own, or among the stems ``heard``."""
        words = leaf.key_words
        known = (
            stem(word) in _explained(self._about) or word in UNITS or (stem(word) in heard and word not in COMMON)
            for word in words
        )
        return bool(words) and all(known)

    @property
    def is_told_by_name(self) -> bool:
        """Whether the tool's name has each of its arguments, and nothing of money."""
        words = {stem(word) for slot in self._arguments for word in name_words(slot) if word not in WORDS["nameless"]}
        things = frozenset(map(stem, self.action.things))
        return bool(words) and words <= things and things.isdisjoint(map(stem, WORDS["gains"]))

    def is_listed(self, leaf: Leaf) -> bool:
        return isinstance(self._arguments[leaf.slot], (list, tuple))

    @property
    def has_list(self) -> bool:
        return any(isinstance(value, (list, tuple, dict)) for value in self._arguments.values())

    def is_plain(self, word: str) -> bool:
        """Whether a reply may hold the word without asking for anything else."""
        if self.getting and word == "refund":
            return False
        return (
            word in _PLAIN or (self.changing and word == "new") or (self.is_an_order and word in WORDS["of_an_order"])
        )

    def is_action(self, word: str) -> bool:
        """Whether it is any form of a verb for the call, such as "cancelled" or "cancellation"."""
        return stem(word) in self._verb_stems

    def is_action_in(self, wording: Passage) -> bool:
        return any(map(self.is_action, wording.words))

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
        verb = _WEAK.get(stem(first), "")
        counts = verb and (any_form or verb == first) and self._does_it(verb, rest)
        return words.partition(" ")[2] if counts else None

    def _does_it(self, verb: str, rest: list[str]) -> bool:
        """Whether a verb that says little asks for the call by its object: "send 75", but not "send the booking"."""
        names_it = any(map(self.is_action, rest[:5]))
        if verb not in WORDS["carrying"]:
            # To make an invoice or start an email is not to send it.
            return names_it and (self.paying or "send" not in self.action.verbs)
        amounts = (leaf for leaf in self.leaves if leaf.number is not None and self.paying)
        if any(leaf.is_written(read(word)) for leaf in amounts for word in rest[:1]):
            return True
        return names_it and verb in LIGHT and (self.paying or "refund" in self.action.kinds)

    def check_object(self, heard: Collection[str]) -> None:
        """Raises ``Unclear`` if neither the values nor the stems ``heard`` name what the tool acts on.

        To delete a user is not to ``delete_photos(user)``, nor to send 50 to ``send_invoice(amount)``.
        """
        things, thing = self.action.things, "".join(self.action.things[-1:])
        keys = {word for leaf in self.leaves for word in leaf.key_words}
        is_handle = bool(keys) and keys <= WORDS["handles"] and (self.has_list or not thing.endswith("s"))
        is_a_part = len(things) > 1 or (len(self.slots) == 1 and not is_handle)
        is_a_slot = thing in "".join(keys) or stem(thing) in with_synonyms(keys)
        owned = self.ending and is_a_part and not is_a_slot and not self.is_action(thing)
        if (owned or (self.action.vague and not self.command)) and with_synonyms([thing]).isdisjoint(heard):
            raise Unclear(f'does not speak of the "{thing}"')

    def is_exact(self, leaf: Leaf, heard: Collection[str] = ()) -> bool:
        """Letter case counts in commands, paths, codes and single letters, where it can name another thing."""
        if leaf.shape is not None:
            return leaf.shape != "email"
        return (
            len(leaf.text) <= 2 or leaf.slot == self.command or self.is_path(leaf) or not self.understands(leaf, heard)
        )

    def is_operation(self, leaf: Leaf) -> bool:
        """Whether the value can stand as the verb, as the "sell" of a trade does."""
        return leaf.key in WORDS["operations"] and leaf.text.lower() in VERBS

    def is_path(self, leaf: Leaf) -> bool:
        return leaf.shape == PLACE or not WORDS["paths"].isdisjoint([*leaf.key_words, *self.action.things])

    def may_be_led(self, leaf: Leaf, direction: str, heard: Collection[str] = ()) -> bool:
        """Whether its name shows that the value is what the action goes "to", or comes "from"."""
        if role := role_of(leaf):
            return role == direction
        alike = [other for other in self.leaves if other.shape == leaf.shape and other.path != leaf.path]
        if len(alike) == 1 and (role_of(alike[0]) == direction or not (role_of(alike[0]) or is_place(leaf))):
            # Each of the two could be the other.
            return False
        if self.changing and (direction == "to" or leaf.shape is None):
            return direction == "to"
        is_object = not with_synonyms(leaf.key_words).isdisjoint(map(stem, self.action.things))
        if is_object and direction == "to" and self.action.kinds.isdisjoint(WORDS["giving_kinds"]):
            return False
        return self.understands(leaf, heard)

    def may_follow(self, leaf: Leaf, preposition: str | None, heard: Collection[str]) -> bool:
        """Whether the value keeps its role after ``preposition``: "from" leads to no payee, "at" to no quantity."""
        role, keys = role_of(leaf), leaf.key_words
        if preposition is None or preposition in keys:
            return True
        if not (role or self.understands(leaf, heard) or leaf.shape in (DATE, TIME) or self._units(leaf)):
            placed = preposition in ("at", "on", "in", "for", "of") and len(self.leaves) > 1 and not self.paying
            return leaf.shape != NUMBER and (placed or (self.changing and preposition == "to"))
        if role == "to":
            return preposition in _TOWARDS or (preposition not in ("from", "of", "off") and not self.paying)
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

    def unit_doubt(self, leaf: Leaf, token: LiteralValue, *, strict: bool) -> str | None:
        """The unit that the text gives and the tool is not known to count in. If ``strict``, also one that it lacks."""
        own = self._units(leaf)
        if not token.units:
            needed = own and all(MEASURES[unit] in ("time", "size", "quantity") or unit == "cent" for unit in own)
            return f"not {min(own)}s" if strict and needed else None
        if own:
            fits = not own.isdisjoint(token.units)
        elif all(MEASURES[unit] == "currency" for unit in token.units):
            fits = is_money(leaf) and self.understands(leaf) and not token.units.isdisjoint(("usd", "eur", "gbp"))
        else:
            described = {unit for word in words_of(self._description) for unit in UNITS.get(word, ())}
            fits = not described.isdisjoint(token.units) and sum(each.shape == NUMBER for each in self.leaves) == 1
        return None if fits else min(token.units)

    def measures_another(self, leaf: Leaf, token: LiteralValue) -> bool:
        """Whether the number is known to be of another sort than the value, as a delay is beside a price."""
        own = {MEASURES[unit] for unit in self._units(leaf)} or set(["currency"] * is_money(leaf))
        return bool(own and token.units) and own.isdisjoint(MEASURES[unit] for unit in token.units)

    def _units(self, leaf: Leaf) -> frozenset[str]:
        """What the tool counts the value in: by its own name, by another argument, or else by the description."""
        named = [
            other.text.lower()
            for other in (*self.leaves, *self.others)
            if (is_money(leaf) and other.text.lower() in CURRENCIES)
            or not {"unit", "units"}.isdisjoint(other.key_words)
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


def _command(about: frozenset[str], arguments: Arguments, slots: Sequence[str]) -> str | None:
    """The argument that is a command by its name, or the first with several words if the tool says that it runs one."""
    named = next((slot for slot in slots if slot.lower() in WORDS["commands"]), None)
    if named or about.isdisjoint(WORDS["commands"] | WORDS["shells"]):
        return named
    lines = (slot for slot in slots if " " in str(arguments.get(slot, "")))
    return next((slot for slot in lines if slot.lower() not in WORDS["beside_a_command"]), None)


def is_empty(leaf: Leaf) -> bool:
    return not leaf.value or leaf.text.lower() in ("no", "none", "false")


def is_place(leaf: Leaf) -> bool:
    return not WORDS["places"].isdisjoint(leaf.key_words)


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
    """With a zone, a moment must be written whole: "3 pm" is in the user's own zone, which is not known."""
    moment = moment_of(leaf.text)
    if moment is None or moment.zone or not moment.time:
        return [leaf]
    return [Leaf(leaf.path, part, moment) for part in (moment.day, moment.time)]


@lru_cache(maxsize=1024)
def _about(tool: str, description: str) -> frozenset[str]:
    return frozenset([*name_words(tool), *summary(description)])


@lru_cache(maxsize=1024)
def _explained(about: frozenset[str]) -> frozenset[str]:
    return _NAMES | with_synonyms(about - COMMON)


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
