"""Rules that say which runs of words are known.

A rule is a list of phrases, one to a line or with "|" between them. In a phrase, ``(a | b)`` is a choice, ``[a]`` may
be left out, ``<name>`` is another rule, ``{name}`` is a word of that class, ``*`` is any word, and ``^`` and ``$`` are
the start and the end. ``...`` repeats what it touches, and by itself is any words or none.

These are regular expressions over words. ``re`` would take longer to compile them than an audit takes to run, and would
need every word's classes beforehand. Here each word of a rule is one bit, a state is the bits that may come next,
and a class is worked out when it is asked for.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cache
from itertools import compress
from typing import NamedTuple, TypeAlias

Classes: TypeAlias = Callable[[str], Collection[str]]
"""Gives the classes that a word is in."""
_Choice: TypeAlias = "list[list[str | _Choice | tuple[str | _Choice]]]"
"""Phrases, of which one must match. A part in a tuple repeats."""

_NOTATION = re.compile(r"(?<=[>})])\.\.\.| \.\.\.|[][()|\n]|[<{]\w+[>}]|[^][()|\s]+")


class RuleMatch(NamedTuple):
    before: list[str]
    words: list[str]
    after: list[str]


def _parse(parts: Iterator[str]) -> _Choice:
    phrases: _Choice = [[]]
    for part in parts:
        if part in ")]":
            break
        if part in "|\n":
            phrases.append([])
        elif part in "([":
            phrases[-1].append(_parse(parts) + [[]] * (part == "["))
        elif part.endswith("..."):
            repeated = phrases[-1].pop() if part == "..." else "*"
            phrases[-1].append(repeated if isinstance(repeated, tuple) else (repeated,))
        else:
            phrases[-1].append(part)
    return phrases


class _Automaton:
    """Finds the phrases of some rules. The lowest bits of a state say which of the rules may end there."""

    def __init__(self, parsed: Callable[[str], _Choice], names: tuple[str, ...]) -> None:
        self._parsed, self._names, self._ends = parsed, sorted(names), (1 << len(names)) - 1
        self._following = [0] * len(names)
        """For each bit, the state after its word."""
        self._tests: dict[str, int] = {}
        self._moves: dict[int, int] = {0: 0}
        self._built: dict[tuple[str, int], int] = {}
        self.later = 0
        """The first state, anywhere but at the start of the words."""
        for bit, name in enumerate(self._names):
            self.later |= self._build(parsed(name), 1 << bit)
        tests = self._tests
        self._any, start, self._last = (tests.pop(sign, 0) for sign in "*^$")
        self._classes = {test[1:-1]: tests.pop(test) for test in list(tests) if test[0] == "{"}
        self._classed = sum(self._classes.values())
        self.first = self._past(self.later, start)
        self._openers, self.needs = self._opening(self.later), self._opening(self.later | self.first)
        """The words that can open a phrase after the first word, and anywhere. None if any word can."""
        self._tests = {word: bits | self._any for word, bits in tests.items()}

    def _opening(self, state: int) -> frozenset[str] | None:
        if state & (self._any | self._classed | self._ends | self._last):
            return None
        return frozenset([word for word, bits in self._tests.items() if bits & state])

    def _build(self, part: "str | _Choice | tuple[str | _Choice]", then: int) -> int:
        """The state before ``part``, given the state after it."""
        following = self._following
        if isinstance(part, str):
            if (state := self._built.get((part, then))) is None:
                if part[0] == "<":
                    state = self._build(self._parsed(part[1:-1]), then)
                else:
                    state = 1 << len(following)
                    following.append(then)
                    self._tests[part] = self._tests.get(part, 0) | state
                self._built[part, then] = state
            return state
        if isinstance(part, tuple):
            # The state in which it repeats is not known until it is built, so a spare bit stands in for that.
            spare, start = 1 << len(following), len(following)
            following.append(0)
            state = self._build(part[0], spare) & ~spare | then
            following[start:] = [each ^ spare | state if each & spare else each for each in following[start:]]
            return state
        state = 0
        for phrase in part:
            before = then
            for each in reversed(phrase):
                before = self._build(each, before)
            state |= before
        return state

    def _move(self, taken: int) -> int:
        state, left = 0, taken
        while left:
            bit = left.bit_length() - 1
            state, left = state | self._following[bit], left ^ 1 << bit
        self._moves[taken] = state
        return state

    def _past(self, state: int, anchor: int) -> int:
        while state & anchor:
            state = state & ~anchor | self._move(state & anchor)
        return state

    def name_of(self, state: int) -> str:
        return self._names[(state & -state).bit_length() - 1]

    def longest(self, state: int, words: list[str], at: int, classes: Classes | None) -> tuple[int, int] | None:
        """Where the longest phrase that begins ``at`` a word ends, and the state there."""
        found, ends, count = None, self._ends, len(words)
        while at < count:
            if state & ends:
                found = at, state
            bits = self._tests.get(words[at], self._any)
            if classes and state & self._classed:
                for name in classes(words[at]):
                    bits |= self._classes.get(name, 0)
            if not (taken := state & bits):
                return found
            state = self._moves.get(taken) or self._move(taken)
            at += 1
        if not state & ends:
            state = self._past(state, self._last)
        return (count, state) if state & ends else found

    def runs(self, words: list[str], classes: Classes | None = None) -> Iterator[tuple[int, int, int]]:
        """The start, the end and the last state of each phrase."""
        done, starts = 0, range(len(words))
        if words and (found := self.longest(self.first, words, 0, classes)):
            done = found[0]
            yield 0, *found
        for at in starts if self._openers is None else compress(starts, map(self._openers.__contains__, words)):
            if at >= (done or 1) and (found := self.longest(self.later, words, at, classes)):
                done = found[0]
                yield at, *found


class Rules:
    """Named rules, for words with spaces between them."""

    def __init__(self, rules: Mapping[str, str]) -> None:
        parsed = cache(lambda name: _parse(iter(_NOTATION.findall(rules[name].strip()))))
        self._names = tuple(rules)
        self._automaton = cache(lambda *names: _Automaton(parsed, names))

    def match(self, name: str, words: str, classes: Classes | None = None) -> bool:
        """Whether the rule accounts for all the ``words``."""
        each, rule = words.split(), self._automaton(name)
        found = rule.longest(rule.first, each, 0, classes)
        return found is not None and found[0] == len(each)

    def after(self, name: str, words: str, classes: Classes | None = None) -> str | None:
        """What follows the rule's longest phrase that opens the ``words``, or None if none does."""
        each, rule = words.split(), self._automaton(name)
        found = rule.longest(rule.first, each, 0, classes)
        return " ".join([*each[found[0] :], ""]) if found else None

    def strip(self, name: str, words: str) -> str:
        """The ``words`` without as many of the rule's phrases as open them."""
        each, rule = words.split(), self._automaton(name)
        while (found := rule.longest(rule.first, each, 0, None)) and found[0]:
            each = each[found[0] :]
            words = " ".join([*each, ""])
        return words

    def find(self, name: str, words: str, classes: Classes | None = None) -> RuleMatch | None:
        """The first run of the ``words`` that the rule accounts for."""
        each, rule = words.split(), self._automaton(name)
        if rule.needs is not None and rule.needs.isdisjoint(each):
            return None
        for start, end, _ in rule.runs(each, classes):
            return RuleMatch(each[:start], each[start:end], each[end:])
        return None

    def split(self, name: str, words: str) -> list[str]:
        """What stands before, between and after the rule's phrases."""
        each, parts, done = words.split(), [], 0
        for start, end, _ in self._automaton(name).runs(each):
            parts.append(" ".join([*each[done:start], ""]))
            done = end
        return [*parts, " ".join([*each[done:], ""])]

    def rewrite(self, words: list[str]) -> list[str]:
        """The ``words`` with each phrase of each rule replaced by the rule's name, in which "_" is a space."""
        result, done, rules = [], 0, self._automaton(*self._names)
        for start, end, state in rules.runs(words):
            result += [*words[done:start], *rules.name_of(state).split("_")]
            done = end
        return result + words[done:]
