"""A message about several things of one kind, cut into steps, each of which is about one of them or about none."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from turnkeel.actors.clarify.consent.grammar import RULES, WORDS
from turnkeel.actors.clarify.consent.shown.values import ShownValues
from turnkeel.actors.clarify.consent.target import Target
from turnkeel.actors.text.actions import VERBS
from turnkeel.actors.text.lazy import lazy
from turnkeel.actors.text.tokens import words_of
from turnkeel.actors.text.values import Leaf, Passage, Span
from turnkeel.actors.text.words import stem

_MOST_STEPS = 200
"""A message with so many is read no further, and is not known to say anything of the call's thing."""
_JOINTS = re.compile(
    r"(?<=[a-zA-Z\d)]{2}[.!?;]) |,? (?:since|because|so|while|whereas) "
    r"|,? (?:and|but|then)(?: then| also| I will| I'll){0,3} (?=(\w+))"
)
_LIST_LINE = re.compile(r"\s|[-*•]")
_WORD = re.compile(r"[A-Za-z]+")
_ASIDE = re.compile(r"\([^()]*\)")


class _Step(NamedTuple):
    wording: Passage
    is_ours: bool | None
    """None if it is about no one thing."""
    opens: bool
    """It names its thing, and does not just go on about it."""


class MessageSteps:
    """``thing`` is one of the call's ids. If the message names no other of its kind, there are no steps."""

    def __init__(self, wording: Passage, thing: Leaf, showing: ShownValues) -> None:
        self._wording, self._thing, self._showing, self._target = wording, thing, showing, showing.target
        self._acts = showing.target.is_action_in
        self._others = showing.others_in(wording, thing)

    @lazy
    def _steps(self) -> list[_Step]:
        return list(islice(self._cut(), _MOST_STEPS)) if self._others else []

    def names_another(self, part: Passage) -> bool:
        return any(map(part.with_singulars.__contains__, self._others))

    @lazy
    def ours(self) -> Passage:
        return _joined(step for step in self._steps if step.is_ours)

    @lazy
    def theirs(self) -> Passage:
        return _joined(step for step in self._steps if step.is_ours is False)

    @lazy
    def common(self) -> Passage:
        return _joined(step for step in self._steps if step.is_ours is None)

    @lazy
    def closing(self) -> Passage:
        """The further lines of the last step, which may as well close the whole list."""
        last = max((at for at, step in enumerate(self._steps) if step.opens), default=0)
        return _joined(self._steps[last + 1 :])

    @lazy
    def without_theirs(self) -> Passage:
        return _joined(step for step in self._steps if step.is_ours is not False) if self.ours.text else self._wording

    @property
    def has_another_action(self) -> bool:
        """Whether the call's action is plainly for another thing, and not for ours."""
        if not (self._acts(self._wording) and self.ours.text) or self._acts(self.ours) or not self._acts(self.theirs):
            return False
        return not self._acts(self.common) or _has_a_deed(self.ours, self._target)

    def puts_forward(self, *, takes_all: bool) -> bool:
        """Whether it is known to say the action of our thing. The user ``takes_all`` by "both" or the like."""
        if self.has_another_action or len(self._steps) == _MOST_STEPS:
            return False
        if not self._steps or (self._places(self._wording) and not self._showing.rivals(self._wording, self._thing)):
            return True
        if acting := [step.wording for step in self._steps if step.is_ours and self._acts(step.wording)]:
            return any(map(self._is_an_object_in, acting))
        first = next((at for at, step in enumerate(self._steps) if step.is_ours), None)
        if first is None or _has_a_deed(self.ours, self._target):
            return False
        for step in reversed(self._steps[:first]):
            if step.is_ours is None and (self._acts(step.wording) or _has_a_deed(step.wording, self._target)):
                return self._acts(step.wording)
        return takes_all or RULES.find("each_of_them", self.common.phrase) is not None

    def _is_an_object_in(self, step: Passage) -> bool:
        """In "cancel A and B" both are, and in "cancel A, a copy of B" only the first."""
        ours = self._places(step)
        theirs = [(token.start, token.end) for token in self._showing.rivals(step, self._thing)]
        if not (ours and theirs):
            return bool(ours) or not self.names_another(step)
        places = sorted(ours + theirs)
        if all(self._only_lists(step.text[end:start]) for (_, end), (start, _) in pairwise(places)):
            return True
        verb = verb_in(step.text, self._target)
        return verb is not None and verb.start() < places[0][0] and places[0] in ours

    def _only_lists(self, between: str) -> bool:
        words = words_of(_ASIDE.sub("", between))
        is_joined = "and" in words or "," in between or "&" in between
        known = (word in WORDS["listing"] or word.isdecimal() or stem(word) in self._target.nouns for word in words)
        return is_joined and all(known)

    def _places(self, wording: Passage) -> list[Span]:
        return wording.find(self._thing, any_case=True, loose=True)

    def _cut(self) -> Iterator[_Step]:
        is_ours, is_apart = None, False
        for line in self._wording.text.splitlines():
            if is_apart and line and not _LIST_LINE.match(line):
                is_ours = None
            is_apart = not line.strip()
            for at, part in enumerate(map(Passage, parts_of(line, self._target))):
                names_ours = bool(self._places(part)) or self._showing.shows(part, self._thing)
                if opens := names_ours or self.names_another(part):
                    is_ours = names_ours
                elif at and part.text.endswith("?"):
                    is_ours = None
                yield _Step(part, is_ours, opens)


def parts_of(line: str, target: Target) -> Iterator[str]:
    """Its sentences, cut again where a reason or another action begins."""
    start = 0
    for joint in _JOINTS.finditer(line):
        if joint[1] is None or target.is_action(joint[1].lower()) or _has_a_deed(Passage(joint[1]), target):
            yield line[start : joint.start()]
            start = joint.end()
    yield line[start:]


def verb_in(text: str, target: Target) -> re.Match[str] | None:
    return next((word for word in _WORD.finditer(text) if target.is_action(word[0].lower())), None)


def _has_a_deed(wording: Passage, target: Target) -> bool:
    """Whether it has a verb for doing something, other than one that goes with such a call."""
    verbs = (word for word in wording.words if word in VERBS or word in WORDS["other_actions"])
    return any(not target.is_plain(word) and stem(word) not in target.nouns for word in verbs)


def _joined(steps: Iterable[_Step]) -> Passage:
    return Passage("\n".join([step.wording.text for step in steps]))
