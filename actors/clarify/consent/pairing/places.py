"""Whether each of a call's values has its place in the message that showed it."""

import re

from turnkeel.actors.clarify.consent.pairing.periods import is_of_another_day, is_the_other_end
from turnkeel.actors.clarify.consent.pairing.roles import (
    Denials,
    denials_in,
    is_ruled_out,
    is_the_old_one,
    is_the_wrong_way,
    stands_in,
    without_the_old,
)
from turnkeel.actors.clarify.consent.pairing.steps import MessageSteps, parts_of, verb_in
from turnkeel.actors.clarify.consent.shown.ids import is_identifier
from turnkeel.actors.clarify.consent.shown.values import ShownValues
from turnkeel.actors.clarify.consent.writing import written_out
from turnkeel.actors.text.lazy import lazy
from turnkeel.actors.text.literals import DATE, NUMBER, TIME
from turnkeel.actors.text.tokens import words_of
from turnkeel.actors.text.values import Leaf, Passage
from turnkeel.actors.text.words import COMMON, is_past, stem

_PARTS = re.compile(r"\n|[;,] |[.!?]\s| and | or ")
_DATED_PARTS = re.compile(r"\n|; |[.!?]\s| and | or | then ")
"""Not at a comma, which stands within "May 20, 2027"."""
_NAME = re.compile(r"`[^`]+`|(?<= )[A-Z][a-z]+|\b[a-z]+[-_./][a-z][\w./-]*")
_ROW = re.compile(r"^(?:#+ (.+)((?:\n(?!#).+)*)|[ *•|-]*+(?:\d[.)] )?\**([^\n:|*—]{1,40})\**[:|—](.*))", re.MULTILINE)
"""A heading with its paragraph, or a line that opens with a label."""


class Pairing:
    def __init__(self, wording: Passage, showing: ShownValues) -> None:
        self._wording, self._showing, self._target = wording, showing, showing.target
        subject = next(filter(is_identifier, showing.subjects), None)
        self._steps = MessageSteps(wording, subject, showing) if subject else None

    @property
    def has_another_action(self) -> bool:
        """Whether the call's action is plainly for another thing than the one that it acts on."""
        return self._steps is not None and self._steps.has_another_action

    def has_in_place(self, leaf: Leaf, *, is_chosen: bool, takes_all: bool) -> bool:
        """A thing ``is_chosen`` if the talk has settled on it. The user ``takes_all`` by "both" or the like."""
        steps, showing, is_subject = self._steps, self._showing, leaf in self._showing.subjects
        own = steps.without_theirs if steps else self._wording
        if is_the_old_one(own, leaf, showing) or is_the_wrong_way(own, leaf, showing) or self._is_in_another_row(leaf):
            return False
        if (
            is_ruled_out(self._wording, self._denials, leaf, showing)
            or is_the_other_end(own, leaf)
            or is_of_another_day(own, leaf, showing)
        ):
            return False
        if self._labels_a_row_of_another_action(leaf) or (not is_subject and self._is_anothers(leaf)):
            return False
        if not is_identifier(leaf):
            return not self._is_beside_a_rival(leaf) and (is_chosen or not self._is_only_mentioned(leaf))
        if steps is None or not is_subject:
            steps = MessageSteps(without_the_old(own, self._target), leaf, showing)
            # A way to pay needs no verb of its own where it stands with its order, and a postcode is no thing.
            is_chosen = is_chosen or (leaf.shape == NUMBER and "id" not in leaf.key_words)
            is_chosen = is_chosen or (showing.writes_any(steps.ours) and not steps.names_another(steps.ours))
        if is_chosen or self._target.is_listed(leaf):
            return not steps.has_another_action
        return steps.puts_forward(takes_all=takes_all)

    @lazy
    def _denials(self) -> Denials | None:
        return denials_in(self._wording)

    @lazy
    def _objects(self) -> list[Passage]:
        """What follows the call's verb, each time that the message has it."""
        verbs = ((part, verb_in(part, self._target)) for part in parts_of(self._wording.text, self._target))
        return [Passage(part[verb.start() :]) for part, verb in verbs if verb and not is_past(verb[0].lower())]

    @lazy
    def _rows(self) -> list[tuple[Leaf | None, Passage]]:
        """Each labelled row, with the value that its label is. Empty unless one is a value."""
        values = {leaf.text.lower(): leaf for leaf in self._showing.leaves if not self._target.is_listed(leaf)}
        rows = [(head or label, body or rest) for head, body, label, rest in _ROW.findall(self._wording.text)]
        if values.keys().isdisjoint(label.strip().lower() for label, _ in rows):
            return []
        return [(values.get(label.strip().lower()), Passage(rest)) for label, rest in rows]

    def _has(self, part: Passage, leaf: Leaf) -> bool:
        return stands_in(part, self._wording, leaf, self._showing)

    def _is_only_mentioned(self, leaf: Leaf) -> bool:
        """In "web-east takes over while I reboot web-west", the action has an object of its own. For prose only."""
        showing = self._showing
        if self._target.is_listed(leaf) or leaf not in showing.telling or "\n" in self._wording.text.strip():
            return False
        if any(self._has(each, leaf) for each in self._objects):
            return False
        if leaf.shape is not None:
            return any(showing.rivals(each, leaf) for each in self._objects)
        names = (name for each in self._objects for name in _NAME.findall(each.text))
        return any(not (word in COMMON or stem(word) in showing.written) for name in names for word in words_of(name))

    def _is_in_another_row(self, leaf: Leaf) -> bool:
        """Where one value labels a row, any other that stands in a row must stand in that one, and alone."""
        ours = [rest for label, rest in self._rows if label not in (None, leaf)]
        if not ours or self._target.is_listed(leaf) or not any(self._has(rest, leaf) for _, rest in self._rows):
            return False
        rests = (without_the_old(rest, self._target) for rest in ours)
        return not any(self._has(rest, leaf) and not self._showing.rivals(rest, leaf) for rest in rests)

    def _labels_a_row_of_another_action(self, leaf: Leaf) -> bool:
        acting = {label for label, rest in self._rows if verb_in(rest.text, self._target)}
        return bool(acting) and leaf not in acting and any(label is leaf for label, _ in self._rows)

    def _is_anothers(self, leaf: Leaf) -> bool:
        steps, showing = self._steps, self._showing
        if steps is None or not (steps.ours.text and steps.theirs.text):
            return False
        if not showing.shows(steps.theirs, leaf) or any(showing.shows(own, leaf) for own in (steps.ours, steps.common)):
            return False
        may_be_common = showing.shows(steps.closing, leaf) or showing.is_held(leaf)
        return not may_be_common or showing.shows_rival(steps.ours, leaf)

    def _is_beside_a_rival(self, leaf: Leaf) -> bool:
        """To send "10 to A and 20 to B" is not to send 20 to A, and so with days and times."""
        showing, target = self._showing, self._target
        is_dated = leaf.shape in (DATE, TIME) and not target.is_listed(leaf)
        if (leaf.number is None and not is_dated) or not showing.rivals(self._wording, leaf, amounts=True):
            return False
        if "respectively" in self._wording.words:
            return True
        parts = list(map(Passage, (_DATED_PARTS if is_dated else _PARTS).split(self._wording.text)))
        is_the_only_one = all(each.number in (None, leaf.number) for each in target.leaves)
        for thing in (each for each in showing.leaves if each.number is None and each.words and each is not leaf):
            near = parts if thing in showing.subjects else [part for part in parts if thing.words[-1] in part.lower]
            beside = [part for part in near if showing.shows(part, thing)]
            rivalled = any(showing.rivals(part, leaf, amounts=is_the_only_one) for part in beside)
            if rivalled and not any(written_out(part, leaf, target) for part in beside):
                return True
        return False
