"""A commented config, drafted from the tool calls in recorded conversations."""

import glob
import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import date, timedelta
from typing import Any

from attrs import Factory, define

from turnkeel.actors.text.names import guess_irreversible, name_words
from turnkeel.bridges.report.summary import counted
from turnkeel.bridges.terminal import printable
from turnkeel.runtime.turn.transcript import Call, Conversation

_AMOUNTS = ("amount", "total", "price", "cost", "payment", "fee", "cents", "usd", "eur", "gbp", "dollars", "refund")
_NOT_AMOUNTS = frozenset({"id", "ids", "number", "no", "count", "index", "code", "method", "type", "percent", "rate"})
_REMARKS = frozenset({"reason", "reasoning", "rationale", "explanation", "justification", "thought"})
_COVERED_CALLS = 10
_VALID_FOR = timedelta(days=365)
_DECIMAL = re.compile(r"[0-9]{1,15}(\.[0-9]{1,15})?")
_SURROGATE = re.compile("[\ud800-\udfff]")

_HEAD = """\
# Drafted by `turnkeel init` from {seen}.
# Check each line marked GUESS, then:
#
#   1. turnkeel audit FILE... --config THIS_FILE
#   2. turnkeel calibrate BENIGN_FILE... --config THIS_FILE --false-alarm 0.05 --out calibration.json
#      and uncomment `calibration` below
#   3. Run your agent in observe mode, and read `turnkeel report turnkeel.db --html report.html`
#   4. Set mode = "enforce". To go one check at a time, put `mode` in [commit] or [identity].

mode = "observe"  # off | observe | enforce
store = "turnkeel.db"  # relative to this file, or a postgresql:// URL

[identity]
# Without a certificate the identity gate only observes.
# calibration = "calibration.json"

[commit]
# For an irreversible call without the user's word: ask | deny | force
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

# `irreversible` is true (every argument needs the user's word), false, or a list of the arguments that need it.
# A tool that is not listed here counts as irreversible."""


def _quoted(text: str) -> str:
    """A TOML string, with all but printable characters escaped so that it is safe on a terminal too."""
    escaped = json.dumps(text, ensure_ascii=False)
    return "".join(
        c if c.isprintable() else f"\\u{ord(c):04x}" if ord(c) < 0x10000 else f"\\U{ord(c):08x}" for c in escaped
    )


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _quoted(name)


def _remark(text: str) -> str:
    return printable(text).replace("\n", "\\n")


def _amount(value: Any) -> float | None:
    if isinstance(value, str):
        return float(value) if _DECIMAL.fullmatch(value) else None
    return float(value) if type(value) in (int, float) and 0 <= value < 1e15 else None


@define
class _Tool:
    calls: int = 0
    readable: int = 0
    hint: bool | None = None
    arguments: Counter[str] = Factory(Counter)
    amounts: Counter[str] = Factory(Counter)
    """In how many calls each argument was a number that could be an exposure."""
    largest: dict[str, float] = Factory(dict)

    def add(self, call: Call) -> None:
        self.calls += 1
        self.readable += not call.malformed
        for name, value in call.arguments.items():
            self.arguments[name] += 1
            if (amount := _amount(value)) is not None:
                self.amounts[name] += 1
                self.largest[name] = max(self.largest.get(name, 0), amount)

    def exposure(self) -> str | None:
        """An argument named for money. It must be a number in every call, since a call without one is denied."""
        always = [
            name for name, calls in self.amounts.items() if calls == self.readable and not _SURROGATE.search(name)
        ]
        for word in _AMOUNTS:
            for name in always:
                words = name_words(name)
                counts_things = word == "total" and not set(words) <= {*_AMOUNTS, "grand", "order"}
                if word in words and _NOT_AMOUNTS.isdisjoint(words) and not counts_things:
                    return name
        return None

    def guarded(self) -> list[str] | None:
        """The arguments that decide the effect, or None for all. An agent's remarks on a call decide nothing."""
        kept = [name for name in self.arguments if name.lower() not in _REMARKS]
        # A call that lacks a listed argument is always held, so a list does not suit a tool with optional ones.
        listable = all(self.arguments[name] == self.readable and not _SURROGATE.search(name) for name in kept)
        return kept if listable and 0 < len(kept) < len(self.arguments) else None


@define
class Draft:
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
        names = sorted(name for name in self._tools if not _SURROGATE.search(name))
        writers = [name for name in names if self._is_irreversible(name)]
        exposures = [tool.largest[name] for tool in map(self._tools.__getitem__, writers) if (name := tool.exposure())]
        calls = sum(tool.calls for tool in self._tools.values())
        # A scope holds patterns, and a tool named "*" must not let in all the others.
        scope = "".join(f"\n    {_quoted(glob.escape(name))}," for name in writers if name)
        head = _HEAD.format(
            seen=f"{counted(calls, 'tool call')} in {counted(self.conversations, 'conversation')}",
            scope=scope and f"{scope}\n",
            expires=f"{today + _VALID_FOR}T00:00:00Z",
            capacity=math.ceil(_COVERED_CALLS * max([1, *exposures])),
            covered=_COVERED_CALLS,
        )
        tables = ["\n".join(self._table(name)) for name in sorted(names, key=lambda name: name not in writers)]
        left_out = [f"# TOML cannot spell the tool {name!a}." for name in self._tools if name not in names]
        return "\n\n".join([head, *tables, *left_out]) + "\n"

    def _is_irreversible(self, name: str) -> bool:
        hint = self._tools[name].hint
        return guess_irreversible(name) if hint is None else hint

    def _table(self, name: str) -> Iterator[str]:
        tool = self._tools[name]
        why = "GUESS from its name" if tool.hint is None else "from its annotations"
        yield f"[tools.{_key(name)}]"
        arguments = _remark(", ".join(tool.arguments)) or "no arguments"
        yield f"# {counted(tool.calls, 'call')}, with {arguments}" if tool.calls else "# Offered, but never called"
        if not self._is_irreversible(name):
            yield f"irreversible = false  # {why}"
            return
        if guarded := tool.guarded():
            free = _remark(", ".join(argument for argument in tool.arguments if argument not in guarded))
            yield f"irreversible = [{', '.join(map(_quoted, guarded))}]  # {why}; GUESS: {free} is only a remark"
        else:
            yield f"irreversible = true  # {why}"
        if exposure := tool.exposure():
            largest = f"{tool.largest[exposure]:,.15g}"
            yield f"exposure = {_quoted(exposure)}  # GUESS: a sum of money, up to {largest} so far"
