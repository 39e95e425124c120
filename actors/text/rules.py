"""Rules that say which runs of words are known.

A rule is a list of phrases, one to a line or with "|" between them. In a phrase, ``(a | b)`` is a choice, ``[a]`` may
be left out, ``<name>`` is another rule, ``{name}`` is a word of that class, ``*`` is any word, and ``^`` and ``$`` are
the start and the end. ``...`` repeats what it touches, and by itself is any words or none.

These are regular expressions over words. ``re`` would take longer to compile them than an audit takes to run, and would
need every word's classes beforehand. Here a state is worked out when it is first reached, and a class when it is asked.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import lru_cache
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


class _Node:
    """Reads one word, unless ``test`` is empty or an anchor. One that leads nowhere ends the rule named ``test``."""

    __slots__ = ("test", "then")

    def __init__(self, test: str, *then: "_Node") -> None:
        self.test, self.then = test, list(then)


def _reached(nodes: Iterable[_Node], passing: tuple[str, ...]) -> frozenset[_Node]:
    seen, pending = set(), list(nodes)
    while pending:
        if (node := pending.pop()) not in seen:
            seen.add(node)
            pending += node.then if node.test in passing else ()
    return frozenset(node for node in seen if node.test not in passing)


class _State:
    """All the places in a rule that the words so far can lead to."""

    def __init__(self, nodes: frozenset[_Node]) -> None:
        self.tests: dict[str, list[_Node]] = {}
        for node in nodes:
            self.tests.setdefault(node.test, []).extend(node.then)
        self.classes = sorted(test[1:-1] for test in self.tests if test[0] == "{")
        self.is_open = bool(self.classes) or "*" in self.tests
        self.accepts = min((node.test for node in nodes if not node.then), default=None)
        ending = _reached(self.tests.get("$", ()), ("", "$"))
        self.accepts_last = self.accepts or min((node.test for node in ending if not node.then), default=None)
        self._steps: dict[str | tuple[str, ...], _State | None] = {}

    def step(self, word: str, classes: Classes | None) -> "_State | None":
        literal = word if word in self.tests and word not in "$^" and word[0] != "{" else ""
        has = classes(word) if classes and self.classes else None
        key = (literal, *[name for name in self.classes if name in has]) if has else literal
        if key not in self._steps:
            tests = [literal, "*", *(f"{{{name}}}" for name in self.classes if has and name in has)]
            nodes = _reached((node for test in tests for node in self.tests.get(test, ())), ("",))
            self._steps[key] = _state(nodes) if nodes else None
        return self._steps[key]


_state = lru_cache(maxsize=None)(_State)


def _longest(state: _State | None, words: list[str], at: int, classes: Classes | None) -> tuple[int, str] | None:
    """Where the longest phrase that begins ``at`` a word ends, and its rule."""
    found = None
    while state is not None and at < len(words):
        if state.accepts:
            found = at, state.accepts
        state = state.step(words[at], classes) if state.is_open or words[at] in state.tests else None
        at += 1
    return (at, state.accepts_last) if state is not None and state.accepts_last else found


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


class Rules:
    """Named rules, for words with spaces between them."""

    def __init__(self, rules: Mapping[str, str]) -> None:
        self._names = list(rules)
        self._parsed = lru_cache(maxsize=None)(lambda name: _parse(iter(_NOTATION.findall(rules[name].strip()))))
        self._starts = lru_cache(maxsize=None)(self._start)

    def _start(self, *names: str) -> tuple[_State, _State]:
        """The first state at the start of the words, and elsewhere."""
        nodes = [self._node(self._parsed(name), _Node(f"<{name}>")) for name in names]
        return _state(_reached(nodes, ("", "^"))), _state(_reached(nodes, ("",)))

    def _node(self, part: "str | _Choice | tuple[str | _Choice]", then: _Node) -> _Node:
        if isinstance(part, str):
            return self._node(self._parsed(part[1:-1]), then) if part[0] == "<" else _Node(part, then)
        fork = _Node("")
        if isinstance(part, tuple):
            fork.then = [self._node(part[0], fork), then]
            return fork
        for phrase in part:
            node = then
            for each in reversed(phrase):
                node = self._node(each, node)
            fork.then.append(node)
        return fork

    def match(self, name: str, words: str, classes: Classes | None = None) -> bool:
        """Whether the rule accounts for all the ``words``."""
        return self.after(name, words, classes) == ""

    def after(self, name: str, words: str, classes: Classes | None = None) -> str | None:
        """What follows the rule's longest phrase that opens the ``words``, or None if none does."""
        each, start = words.split(), self._starts(name)[0]
        if each and each[0] not in start.tests and not (start.is_open or start.accepts):
            return None
        found = _longest(start, each, 0, classes)
        return " ".join([*each[found[0] :], ""]) if found else None

    def strip(self, name: str, words: str, classes: Classes | None = None) -> str:
        """The ``words`` without as many of the rule's phrases as open them."""
        while (rest := self.after(name, words, classes)) is not None and len(rest) < len(words):
            words = rest
        return words

    def find(self, name: str, words: str, classes: Classes | None = None) -> RuleMatch | None:
        """The first run of the ``words`` that the rule accounts for."""
        each = words.split()
        for start, end, _ in self._runs(self._starts(name), each, classes):
            return RuleMatch(each[:start], each[start:end], each[end:])
        return None

    def split(self, name: str, words: str) -> list[str]:
        """What stands before, between and after the rule's phrases."""
        each = words.split()
        cuts = [0, *(at for start, end, _ in self._runs(self._starts(name), each, None) for at in (start, end)), None]
        return [" ".join([*each[start:end], ""]) for start, end in zip(cuts[::2], cuts[1::2], strict=True)]

    def rewrite(self, words: list[str]) -> list[str]:
        """The ``words`` with each phrase of each rule replaced by the rule's name, in which "_" is a space."""
        result, done = [], 0
        for start, end, name in self._runs(self._starts(*self._names), words, None):
            result += [*words[done:start], *name[1:-1].split("_")]
            done = end
        return result + words[done:]

    @staticmethod
    def _runs(
        starts: tuple[_State, _State], words: list[str], classes: Classes | None
    ) -> Iterator[tuple[int, int, str]]:
        first, later = starts
        done, tests = 0, later.tests
        starts_at = (
            range(len(words)) if later.is_open else [at for at, word in enumerate(words) if word in tests or not at]
        )
        for at in starts_at:
            if at >= done and (found := _longest(later if at else first, words, at, classes)):
                done = found[0]
                yield at, *found
