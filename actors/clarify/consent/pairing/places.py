"""Whether each of a call's values has its place in the message that showed it."""

import re

from turnkeel.actors.clarify.consent.pairing.steps import MessageSteps
from turnkeel.actors.clarify.consent.shown import ShownValues, is_identifier
from turnkeel.actors.clarify.consent.target import role_of
from turnkeel.actors.clarify.consent.writing import written_out
from turnkeel.actors.text.literals import DATE, NUMBER, TIME
from turnkeel.actors.text.values import Leaf, Passage

_PARTS = re.compile(r"\n|[;,] |[.!?]\s| and | or ")
_DATED_PARTS = re.compile(r"\n|; |[.!?]\s| and | or | then ")
_OLD = re.compile(
    r"(?i)\bfrom\b[^\n]{1,60}?(?= to )|\b(?:current|old|previous)\b[\w ]{0,25}:[^\n]*|(?<=: )[^\n:]{1,40}?(?=→|➜|->)"
)
_LED = re.compile(r"(?i)\b(?:(from|out of)|to|into)\b((?:(?! (?:from|to|into|out of) )[^\n,;!?]){1,60})")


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
        steps, is_subject = self._steps, leaf in self._showing.subjects
        own = steps.without_theirs if steps else self._wording
        if not is_subject and (self._is_anothers(leaf) or self._is_the_old_one(own, leaf)):
            return False
        if not is_identifier(leaf):
            return not self._is_beside_a_rival(leaf)
        if self._is_the_wrong_way(own, leaf):
            return False
        if steps is None or not is_subject:
            steps = MessageSteps(self._without_the_old(own), leaf, self._showing)
            # A way to pay needs no verb of its own where it stands with its order, and a postcode is no thing.
            is_chosen |= leaf.shape == NUMBER and "id" not in leaf.key_words
            is_chosen |= self._showing.writes_any(steps.ours) and not self._showing.names_another(steps.ours, leaf)
        if is_chosen or self._target.is_listed(leaf):
            return not steps.has_another_action
        return steps.puts_forward(takes_all=takes_all)

    def _without_the_old(self, wording: Passage) -> Passage:
        return Passage(_OLD.sub("", wording.text)) if self._target.changing and _OLD.search(wording.text) else wording

    def _is_anothers(self, leaf: Leaf) -> bool:
        steps, showing = self._steps, self._showing
        if steps is None or not (steps.ours.text and steps.theirs.text):
            return False
        if (
            showing.shows(steps.ours, leaf)
            or showing.shows(steps.common, leaf)
            or not showing.shows(steps.theirs, leaf)
        ):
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

    def _is_the_old_one(self, wording: Passage, leaf: Leaf) -> bool:
        """To switch "from PayPal to the Visa" is not to switch to PayPal."""
        showing, target = self._showing, self._target
        if target.is_listed(leaf) or role_of(leaf) == "from" or (rest := self._without_the_old(wording)) is wording:
            return False
        is_there = showing.shows(wording, leaf) or wording.find(leaf, any_case=True)
        return bool(is_there) and not showing.shows(rest, leaf)

    def _is_the_wrong_way(self, wording: Passage, leaf: Leaf) -> bool:
        """Where a call moves something between two things that are only described, each must follow its own word."""
        role, showing = role_of(leaf), self._showing
        ends = {role_of(each) for each in showing.leaves if is_identifier(each)} if role else set()
        if not ends >= {"from", "to"} or self._target.is_listed(leaf) or written_out(wording, leaf, self._target):
            return False
        led = [Passage(words) for source, words in _LED.findall(wording.text) if bool(source) == (role == "from")]
        return not any(showing.shows(each, leaf) for each in led)
