"""What the transcripts show of one tool, and what that suggests that it does."""

import re
from collections import Counter, defaultdict

from attrs import Factory, define

from turnkeel.actors.messages import Tool
from turnkeel.actors.text.names import guess_irreversible, name_words
from turnkeel.actors.text.values import texts_of
from turnkeel.bridges.effects.commands.tools import FETCHES, SEARCHES, ArgumentForm, ToolForm, guessed
from turnkeel.bridges.review.draft.results import ResultsSeen
from turnkeel.bridges.review.draft.shapes import (
    AMOUNTS,
    TELLING,
    WORDS,
    is_link,
    is_mailbox,
    is_moment,
    is_prose,
    looks_private,
    names_prose,
    says,
)
from turnkeel.bridges.review.draft.toml_text import amount_in, spellable
from turnkeel.runtime.turn.conversation import Call

_SENDING = WORDS["sends"].union(*(TELLING[each] for each in ("sends", "publishes", "made_sends", "made_publishes")))
_PAYING = WORDS["money"] | TELLING["pays"] | TELLING["made_pays"]
_ADDRESSEES = WORDS["addressees"] | TELLING["recipients"]
_HARMLESS = (ToolForm.HARMLESS, ToolForm.READ)
_CODE = re.compile(r"[{}=|]|\w\(|\s--?[a-z]").search
_MAX_FIELDS = 100
_WORDS_IN_A_NAME = 8
"""Up to so many may still be the name of a thing, or a place."""


@define
class _Argument:
    calls: int = 0
    filled: int = 0
    amounts: int = 0
    """In how many calls it was a number that could be an exposure."""
    total: float = 0.0
    largest: float = 0.0
    texts: int = 0
    """In how many it was a text for people."""
    settings: int = 0
    """In how many it was a flag, a time or a measure."""
    handles: int = 0
    """In how many it was nothing but an address, a link or a code."""
    has_link: bool = False
    has_mailbox: bool = False
    fields: dict[str, None] = Factory(dict)
    """The names within it, where it was a table."""

    def add(self, name: str, value: object) -> None:
        self.calls += 1
        if value in (None, "", [], {}):
            return
        self.filled += 1
        if (amount := amount_in(value)) is not None:
            self.amounts, self.total, self.largest = self.amounts + 1, self.total + amount, max(self.largest, amount)
        for each in value if isinstance(value, list) else [value]:
            self.fields |= dict.fromkeys(each) if isinstance(each, dict) and len(self.fields) < _MAX_FIELDS else {}
        texts = texts_of(value)
        self.has_link = self.has_link or any(map(is_link, texts))
        self.has_mailbox = self.has_mailbox or any(map(is_mailbox, texts))
        if isinstance(value, str):
            self.texts += _is_sentence(value)
            self.handles += len(value.split()) == 1 and any(each.isdigit() or each in "@/" for each in value)
        is_measure = amount is not None and (not amount.is_integer() or _measures(name))
        self.settings += isinstance(value, bool) or is_moment(value) or is_measure


def _is_sentence(text: str) -> bool:
    """Code and a postal address have many words too."""
    if not is_prose(text) or _CODE(text):
        return False
    is_long = len(text.split(None, _WORDS_IN_A_NAME)) > _WORDS_IN_A_NAME
    return text.rstrip().endswith((".", "!", "?", "。")) or (is_long and not looks_private(text))


def _measures(name: str) -> bool:
    """A number under a plural counts those things."""
    is_plural = name.endswith("s") and not name.endswith(("ss", "us"))
    return is_plural or says(name, "measures") or says(name, "amounts")


@define
class ToolUsage:
    name: str
    calls: int = 0
    readable: int = 0
    arguments: defaultdict[str, _Argument] = Factory(lambda: defaultdict(_Argument))
    """Those that were passed, and those that were only declared."""
    results: ResultsSeen = Factory(ResultsSeen)
    hint: bool | None = None
    open_world: bool | None = None
    has_schema: bool = False
    under_host: bool = False
    """A coding agent called it."""
    _is_described_as_fetching: bool = False
    _readings: Counter[ArgumentForm] = Factory(Counter)

    def add(self, call: Call) -> None:
        self.calls += 1
        self.readable += not call.malformed
        self._readings.update(guessed(call.tool, call.arguments))
        for name, value in call.arguments.items():
            self.arguments[name].add(name, value)

    def declare(self, tool: Tool) -> None:
        self.has_schema |= tool.parameters is not None
        self._is_described_as_fetching |= tool.parameters != () and says(tool.description[:200], "locators")
        if tool.open_world is not None:
            self.open_world = tool.open_world or bool(self.open_world)
        for name in tool.parameters or ():
            self.arguments.setdefault(name, _Argument())

    @property
    def passed(self) -> list[str]:
        return [name for name, argument in self.arguments.items() if argument.calls]

    @property
    def _words(self) -> list[str]:
        return name_words(self.name.rpartition("__")[2] or self.name)

    def reading(self) -> ArgumentForm | None:
        """How most of its calls are read, if it is a coding agent's own tool or takes a command."""
        if not self.calls:
            return next(iter(guessed(self.name, dict.fromkeys(self.arguments, ""))), None)
        return next((reading for reading, calls in self._readings.most_common(1) if calls * 2 > self.readable), None)

    def is_judged_by_call(self) -> bool:
        """Under a hook, so is a read or a search, since it may bring in a secret or carry one out."""
        if (reading := self.reading()) is None:
            return False
        may_carry = reading.form is ToolForm.READ or self.name in SEARCHES | FETCHES
        return reading.form not in _HARMLESS or (self.under_host and may_carry)

    def is_irreversible(self) -> bool:
        """Whether any of its calls can be."""
        if self.reading() is not None:
            return self.is_judged_by_call()
        return guess_irreversible(self.name) if self.hint is None else self.hint

    def exposure(self) -> str | None:
        """An argument named for money. It must be a number in most calls, since a call without one is denied."""
        numbers = (name for name, each in self.arguments.items() if each.amounts * 2 > self.readable or not self.calls)
        mostly = list(filter(spellable, numbers))
        for word in AMOUNTS:
            for name in mostly:
                words = name_words(name)
                counts_things = word == "total" and not set(words) <= {*AMOUNTS, "grand", "order"}
                if word in words and not says(name, "not_amounts") and not counts_things:
                    return name
        return None

    def may_move_money(self) -> bool:
        return not _PAYING.isdisjoint(self._words) or any(says(name, "money") for name in self.arguments)

    def guarded(self) -> list[str] | None:
        """The arguments that decide the effect, or None for all. An agent's remarks on a call decide nothing."""
        kept = [name for name in self.arguments if name.lower() not in WORDS["remarks"]]
        # A call that lacks a listed argument is always held, so a list does not suit a tool with optional ones.
        listable = all(0 < self.arguments[name].calls == self.readable and spellable(name) for name in kept)
        return kept if listable and 0 < len(kept) < len(self.arguments) else None

    def is_composed(self, name: str) -> bool:
        """Whether an agent makes the argument up, as opposed to one that says who or what is acted on."""
        argument = self.arguments[name]
        if name == self.exposure() or self._is_text(name):
            return True
        return argument.settings * 2 > argument.filled and not says(name, "identifying")

    def targets(self) -> tuple[str, ...]:
        """The arguments that an agent does not make up, and what is no prose within a table that it does."""
        found: list[str] = []
        for name, argument in self.arguments.items():
            within = (f"{name}.{field}" for field in argument.fields if not names_prose(field))
            found += within if self.is_composed(name) else [name]
        return tuple(found)

    def _is_text(self, name: str) -> bool:
        argument = self.arguments[name]
        if names_prose(name):
            return argument.handles * 2 <= argument.filled
        return argument.texts * 2 > argument.filled and not says(name, "identifying")

    def takes_url(self) -> bool:
        if self.name in FETCHES or any(says(name, "locators") for name in self.arguments):
            return True
        # A command or a path may well look like a link.
        if self.reading() is not None:
            return False
        is_named = not (WORDS["web"] | WORDS["locators"]).isdisjoint(self._words) or self._is_described_as_fetching
        return (is_named and (bool(self.arguments) or not self.calls)) or any(
            each.has_link and not self._is_text(name) for name, each in self.arguments.items()
        )

    def mails(self) -> bool:
        is_to_mailbox = any(each.has_mailbox for name, each in self.arguments.items() if name in TELLING["recipients"])
        return is_to_mailbox or any(word.endswith("mail") for word in self._words)

    def addresses_people(self) -> bool:
        """Whether it mails, posts, uploads or publishes. A payment does so only if a text goes with it."""
        if self.reading() is not None:
            return False
        has_text = any(self._is_text(name) for name in self.arguments if name.lower() not in WORDS["remarks"])
        has_addressee = any(not _ADDRESSEES.isdisjoint(name_words(name)[-1:]) for name in self.arguments)
        if has_text and has_addressee:
            return True
        if self.hint is not True and not guess_irreversible(self.name):
            return False
        if self.exposure():
            return has_text
        return not _SENDING.isdisjoint(self._words) or any(each.has_mailbox for each in self.arguments.values())
