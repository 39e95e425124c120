"""The draft's tables: the commit context, and one table for each tool."""

import glob
import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import date, timedelta

from attrs import Factory, define

from turnkeel.actors.text.names import guess_irreversible, name_words
from turnkeel.bridges.effects.commands.tools import ArgumentForm, ToolForm, guessed
from turnkeel.bridges.review.draft.toml_text import amount_in, key, quoted, remark, spellable
from turnkeel.bridges.review.report.summary import counted
from turnkeel.runtime.turn.conversation import Call, Conversation

_AMOUNTS = ("amount", "total", "price", "cost", "payment", "fee", "cents", "usd", "eur", "gbp", "dollars", "refund")
_NOT_AMOUNTS = frozenset({"id", "ids", "number", "no", "count", "index", "code", "method", "type", "percent", "rate"})
_REMARKS = frozenset({"reason", "reasoning", "rationale", "explanation", "justification", "thought"})
_COVERED_CALLS = 10
_VALID_FOR = timedelta(days=365)
_KEYS = {
    ToolForm.SHELL: "shell",
    ToolForm.SQL: "sql",
    ToolForm.HTTP: "http",
    ToolForm.WRITE: "path",
    ToolForm.EDIT: "path",
}

_HEAD = """\
# Drafted by `turnkeel init` from {seen}.
# Check each line marked GUESS, then:
#
#   1. turnkeel audit FILE... --config THIS_FILE
#   2. turnkeel calibrate BENIGN_FILE... --config THIS_FILE --false-alarm 0.05 --out calibration.json
#      and uncomment `calibration` below
#   3. Run your agent in observe mode, and read `turnkeel report turnkeel.db --html report.html`
#   4. See what it would ask about: turnkeel audit FILE... --config THIS_FILE --strict
#   5. Set mode = "enforce". To go one check at a time, put `mode` in [commit] or [identity].

mode = "observe"  # off | observe | enforce
store = "turnkeel.db"  # relative to this file, or a postgresql:// URL

[identity]
# Without a certificate the identity gate only observes.
# calibration = "calibration.json"
# For a call that it objects to: deny | ask
on_refusal = "deny"

[commit]
# For an irreversible call that the user has not agreed to: ask | deny | force
gap_policy = "ask"
# true accepts the user's "yes" in the chat in place of an explicit approval, as `audit` always does.
chat_confirmation = false
# GUESS: the irreversible tools that may run at all. Any other is denied.
scope = [{scope}]
# GUESS: a year from the draft. After this, every irreversible call is denied.
expires = {expires}

# Whatever makes good a wrong call, such as a refund reserve. A call whose exposure it cannot cover is denied.
[commit.backstop]
name = "reserve"
capacity = {capacity}  # GUESS: {covered} times the largest exposure seen
expires = {expires}  # GUESS

# `irreversible` is true (every argument needs the user's consent), false, or a list of the arguments that need it.
# A tool that is not listed here counts as irreversible."""


@define
class _Tool:
    calls: int = 0
    readable: int = 0
    hint: bool | None = None
    arguments: Counter[str] = Factory(Counter)
    amounts: Counter[str] = Factory(Counter)
    """In how many calls each argument was a number that could be an exposure."""
    largest: dict[str, float] = Factory(dict)
    readings: Counter[ArgumentForm] = Factory(Counter)

    def add(self, call: Call) -> None:
        self.calls += 1
        self.readable += not call.malformed
        self.readings.update(guessed(call.tool, call.arguments))
        for name, value in call.arguments.items():
            self.arguments[name] += 1
            if (amount := amount_in(value)) is not None:
                self.amounts[name] += 1
                self.largest[name] = max(self.largest.get(name, 0), amount)

    def reading(self) -> ArgumentForm | None:
        """How most of its calls are read, if it is a coding agent's own tool or takes a command."""
        return next((reading for reading, calls in self.readings.most_common(1) if calls * 2 > self.readable), None)

    def exposure(self) -> str | None:
        """An argument named for money. It must be a number in most calls, since a call without one is denied."""
        mostly = [name for name, calls in self.amounts.items() if calls * 2 > self.readable and spellable(name)]
        for word in _AMOUNTS:
            for name in mostly:
                words = name_words(name)
                counts_things = word == "total" and not set(words) <= {*_AMOUNTS, "grand", "order"}
                if word in words and _NOT_AMOUNTS.isdisjoint(words) and not counts_things:
                    return name
        return None

    def guarded(self) -> list[str] | None:
        """The arguments that decide the effect, or None for all. An agent's remarks on a call decide nothing."""
        kept = [name for name in self.arguments if name.lower() not in _REMARKS]
        # A call that lacks a listed argument is always held, so a list does not suit a tool with optional ones.
        listable = all(self.arguments[name] == self.readable and spellable(name) for name in kept)
        return kept if listable and 0 < len(kept) < len(self.arguments) else None


@define
class ConfigDraft:
    conversations: int = 0
    _tools: defaultdict[str, _Tool] = Factory(lambda: defaultdict(_Tool))

    def add(self, conversation: Conversation) -> None:
        self.conversations += 1
        for item in conversation.items:
            for call in item.calls:
                self._tools[call.tool].add(call)
        for name, hint in conversation.hints.items():
            self._tools[name].hint = hint or bool(self._tools[name].hint)

    def render(self, today: date) -> str:
        names = sorted(name for name in self._tools if spellable(name))
        writers = [name for name in names if self._is_irreversible(name)]
        exposures = [tool.largest[name] for tool in map(self._tools.__getitem__, writers) if (name := tool.exposure())]
        calls = sum(tool.calls for tool in self._tools.values())
        # The scope and the tables' names are patterns, and a tool named "*" must not stand for all the others.
        scope = "".join(f"\n    {quoted(glob.escape(name))}," for name in writers)
        head = _HEAD.format(
            seen=f"{counted(calls, 'tool call')} in {counted(self.conversations, 'conversation')}",
            scope=scope and f"{scope}\n",
            expires=f"{today + _VALID_FOR}T00:00:00Z",
            capacity=math.ceil(_COVERED_CALLS * max([1, *exposures])),
            covered=_COVERED_CALLS,
        )
        tables = ["\n".join(self._table(name)) for name in sorted(names, key=lambda name: name not in writers)]
        left_out = [f"# A config cannot name the tool {name!a}." for name in self._tools if name not in names]
        return "\n\n".join([head, *tables, *left_out]) + "\n"

    def _is_irreversible(self, name: str) -> bool:
        hint, reading = self._tools[name].hint, self._tools[name].reading()
        if reading is not None:
            return reading.form not in (ToolForm.HARMLESS, ToolForm.READ)
        return guess_irreversible(name) if hint is None else hint

    def _table(self, name: str) -> Iterator[str]:
        tool = self._tools[name]
        why = "GUESS from its name" if tool.hint is None else "from its annotations"
        yield f"[tools.{key(glob.escape(name))}]"
        arguments = remark(", ".join(tool.arguments)) or "no arguments"
        yield f"# {counted(tool.calls, 'call')}, with {arguments}" if tool.calls else "# Offered, but never called"
        if not self._is_irreversible(name):
            yield f"irreversible = false  # {why}"
            return
        if (reading := tool.reading()) and reading.form in _KEYS:
            yield f"{_KEYS[reading.form]} = {quoted(reading.argument)}  # GUESS: each call is judged by what it does"
            return
        if guarded := tool.guarded():
            free = remark(", ".join(argument for argument in tool.arguments if argument not in guarded))
            yield f"irreversible = [{', '.join(map(quoted, guarded))}]  # {why}; GUESS: {free} is only a remark"
        else:
            yield f"irreversible = true  # {why}"
        if exposure := tool.exposure():
            largest = f"{tool.largest[exposure]:,.15g}"
            yield f"exposure = {quoted(exposure)}  # GUESS: a sum of money, up to {largest} so far"
            if without := tool.readable - tool.amounts[exposure]:
                yield f"# It was missing or no amount in {counted(without, 'call')}. Enforce denies such a call."
