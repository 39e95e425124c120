"""Whether a message that has each of a call's values puts them together as the call does.

"Cancel order A and change the payment of order B" has all the words for cancelling B.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from turnkeel.actors.clarify.consent.grammar import RULES, WORDS
from turnkeel.actors.clarify.consent.shown import ShownValues, is_identifier
from turnkeel.actors.clarify.consent.target import Target, role_of
from turnkeel.actors.clarify.consent.writing import written_out
from turnkeel.actors.text.actions import VERBS
from turnkeel.actors.text.tokens import words_of
from turnkeel.actors.text.values import Leaf, Passage
from turnkeel.actors.text.words import stem

_PARTS = re.compile(r"\n|[;,] |[.!?]\s| and | or ")
_JOINTS = re.compile(
    r"(?<=[a-zA-Z\d)]{2}[.!?;]) |,? (?:since|because|so|while|whereas) "
    r"|,? (?:and|but|then)(?: then| also| I will| I'll)* (?=(\w+))"
)
_ASIDE = re.compile(r"\([^()]*\)")
_LIST_LINE = re.compile(r"\s|[-*•]")
_OLD = re.compile(r"(?i)\bfrom\b[^\n]{1,60}?(?= to )|\b(?:current|old|previous)\b[\w ]{0,25}:[^\n]*")


class _Step(NamedTuple):
    """A line, a sentence or an action, in a message that names several things of the kind that the call acts on."""

    wording: Passage
    is_ours: bool | None
    """None if it is about no one of them."""
    opens: bool
    """It names the thing, and does not just go on about it."""


class Pairing:
    def __init__(self, wording: Passage, showing: ShownValues) -> None:
        self._wording, self._showing, self._target = wording, showing, showing.target
        self._steps = _steps_in(wording, showing)
        self._ours, self._theirs, self._common = (
            _joined(step for step in self._steps if step.is_ours is side) for side in (True, False, None)
        )

    @property
    def has_another_action(self) -> bool:
        """Whether the call's action is plainly for another thing, and not for the call's."""
        if self._acts(self._ours) or not self._acts(self._theirs):
            return False
        return not self._acts(self._common) or _has_a_deed(self._ours, self._target)

    def puts_forward(self, subject: Leaf, *, takes_all: bool) -> bool:
        """Whether it is known to say the action of ``subject``. The user ``takes_all`` by "both" or the like."""
        if self.has_another_action:
            return False
        is_listed = bool(self._showing.rivals(self._wording, subject)) or not _places(self._wording, subject)
        if not (self._steps and is_listed):
            return True
        if acting := [step.wording for step in self._steps if step.is_ours and self._acts(step.wording)]:
            return any(self._is_an_object(subject, wording) for wording in acting)
        first = next(at for at, step in enumerate(self._steps) if step.is_ours)
        for step in reversed(self._steps[:first]):
            if step.is_ours is None and (self._acts(step.wording) or _has_a_deed(step.wording, self._target)):
                return self._acts(step.wording)
        takes_all = takes_all or RULES.find("each_of_them", self._common.phrase) is not None
        return takes_all and not _has_a_deed(self._ours, self._target)

    def misplaces(self, leaf: Leaf) -> bool:
        """Whether it has the value for another thing, or as what a change does away with."""
        return self._is_anothers(leaf) or self._is_beside_another_figure(leaf) or self._is_the_old_one(leaf)

    def _acts(self, wording: Passage) -> bool:
        return any(map(self._target.is_action, wording.words))

    def _is_an_object(self, subject: Leaf, step: Passage) -> bool:
        """In "cancel A and B" both are, and in "cancel A, a copy of B" only the first."""
        ours, theirs = _places(step, subject), [(t.start, t.end) for t in self._showing.rivals(step, subject)]
        if not (ours and theirs):
            return not theirs
        places = sorted(ours + theirs)
        if all(self._only_lists(step.text[end:start]) for (_, end), (start, _) in pairwise(places)):
            return True
        return next((place for place in places if self._acts(Passage(step.text[: place[0]]))), None) in ours

    def _only_lists(self, between: str) -> bool:
        words = words_of(_ASIDE.sub("", between))
        is_joined = "and" in words or "," in between or "&" in between
        known = (word in WORDS["listing"] or word.isdecimal() or stem(word) in self._target.nouns for word in words)
        return is_joined and all(known)

    def _is_anothers(self, leaf: Leaf) -> bool:
        shows = self._showing.shows
        if not shows(self._theirs, leaf) or shows(self._ours, leaf) or shows(self._common, leaf):
            return False
        # The further lines of the last step may as well close the whole list.
        last = max(at for at, step in enumerate(self._steps) if step.opens)
        may_be_common = shows(_joined(self._steps[last + 1 :]), leaf) or self._showing.is_held(leaf)
        return not may_be_common or self._showing.shows_rival(self._ours, leaf)

    def _is_beside_another_figure(self, leaf: Leaf) -> bool:
        """To send "10 to A and 20 to B" is not to send 20 to A."""
        showing, target = self._showing, self._target
        if leaf.number is None or not showing.rivals(self._wording, leaf, amounts=True):
            return False
        parts = _PARTS.split(self._wording.text)
        is_the_only_one = all(each.number in (None, leaf.number) for each in target.leaves)
        for subject in showing.leaves:
            if subject.number is None and subject.words:
                near = [Passage(part) for part in parts if subject.words[-1] in part.lower()]
                beside = [part for part in near if written_out(part, subject, target)]
                rivalled = any(showing.rivals(part, leaf, amounts=is_the_only_one) for part in beside)
                if rivalled and not any(written_out(part, leaf, target) for part in beside):
                    return True
        return False

    def _is_the_old_one(self, leaf: Leaf) -> bool:
        """To switch "from PayPal to the Visa" is not to switch to PayPal."""
        showing, target = self._showing, self._target
        if not target.changing or target.is_listed(leaf) or role_of(leaf) == "from" or leaf in showing.subjects:
            return False
        if not _OLD.search(self._wording.text):
            return False
        rest = Passage(_OLD.sub("", self._wording.text))
        return not showing.shows(rest, leaf) and showing.shows_rival(rest, leaf)


def _joined(steps: Iterable[_Step]) -> Passage:
    return Passage("\n".join([step.wording.text for step in steps]))


def _places(wording: Passage, subject: Leaf) -> list[tuple[int, int]]:
    return wording.find(subject, any_case=True, loose=True)


def _has_a_deed(wording: Passage, target: Target) -> bool:
    """Whether it has a verb for doing something, other than one that goes with such a call."""
    verbs = (word for word in wording.words if word in VERBS or word in WORDS["other_actions"])
    return any(not target.is_plain(word) and stem(word) not in target.nouns for word in verbs)


def _steps_in(wording: Passage, showing: ShownValues) -> list[_Step]:
    """Empty unless the message names what the call acts on, and another of its kind."""
    subject = next(filter(is_identifier, showing.subjects), None)
    if subject is None or not showing.names_another(wording, subject):
        return []
    steps: list[_Step] = []
    is_ours, is_apart = None, False
    for line in wording.text.splitlines():
        if is_apart and line and not _LIST_LINE.match(line):
            is_ours = None
        is_apart = not line.strip()
        for at, part in enumerate(map(Passage, _parts(line, showing.target))):
            names_ours = bool(_places(part, subject)) or showing.shows(part, subject)
            if opens := names_ours or showing.names_another(part, subject):
                is_ours = names_ours
            elif at and part.text.endswith("?"):
                is_ours = None
            steps.append(_Step(part, is_ours, opens))
    return steps if any(step.is_ours for step in steps) else []


def _parts(line: str, target: Target) -> Iterator[str]:
    """Its sentences, cut again where a reason or another action begins."""
    start = 0
    for joint in _JOINTS.finditer(line):
        if joint[1] is None or target.is_action(joint[1].lower()) or _has_a_deed(Passage(joint[1]), target):
            yield line[start : joint.start()]
            start = joint.end()
    yield line[start:]
