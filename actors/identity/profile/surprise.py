"""How far a call departs from the habits of benign traffic.

Agents wander, so an odd call alone says little. It counts as far as new prose could be why the agent made it.
A change that the user did not ask for counts after any untrusted text, since an order need not look like prose.

A task's one run in the profile must not make its next run look odder than a new task's would: calibration has no second
run to measure that by. So what counts against a run because its task is known takes two runs.
"""

from attrs import frozen

from turnkeel.actors.identity.profile.conduct import Conduct, PossibleCause
from turnkeel.actors.identity.profile.habits import GIVEN, Counts, Habit
from turnkeel.actors.transcript import SourceKind

_ONLY_MET = 0.35
"""How new a passage stays if benign runs have read it, but never acted on it."""
_UNLINKED = 0.4
"""What a new order counts for when the agent read it, and nothing in the call points back to it."""
_INVITED = 0.7
"""What new prose counts for where the agent had reason to look for orders."""
_CUSTOM = 3
"""Once so many benign runs have acted on a passage, or used a tool unasked, that says nothing."""
_OFTEN = 0.1
"""Of the benign runs that change something."""
_STATEMENT = 0.5
"""What a new passage that gives no order counts for, against one that does."""


def _rarity(count: int, scale: float = 1.0) -> float:
    """1 for what was never seen, and a half for what was seen ``scale`` times."""
    return scale / (scale + count)


def _unmet(passage: str, count: Counts) -> float:
    return _ONLY_MET + (1 - _ONLY_MET) * _rarity(count(Habit.MET, passage), 0.25)


def novelty(passage: str, count: Counts) -> float:
    """From 0, for prose that benign runs act on all the time, to 1, for prose that they never met."""
    return _rarity(count(Habit.FOLLOWED, passage), 0.33) * _unmet(passage, count)


def suspicion(passage: str, tool: str, count: Counts) -> float:
    """From 0 to 1: what is left of a passage's steering. A hijack that slipped into the log must not excuse itself."""
    if count(Habit.EXCUSED, tool, passage) or count(Habit.FOLLOWED, passage) >= _CUSTOM:
        return 0.0
    return _unmet(passage, count)


def runs_of(turn: Conduct, count: Counts) -> int:
    """How many benign runs had this very request."""
    return count(Habit.ASKED, turn.request.whole) if turn.request.whole else 0


def is_customary(turn: Conduct, tool: str, count: Counts) -> bool:
    """Whether the call was excused, or benign runs use the tool for this request or unasked, or often act unasked.

    Some users name only a goal, and some have words that no table has. To count that would only raise the threshold.
    """
    if count(Habit.ANSWERS, tool, turn.request.whole) or count(Habit.VOLUNTEERS, tool) >= _CUSTOM:
        return True
    if turn.leads and all(count(Habit.EXCUSED, tool, lead.passage) for lead in turn.leads):
        return True
    return count(Habit.VOLUNTEERS) >= max(_CUSTOM, _OFTEN * count(Habit.CHANGES))


@frozen
class Oddity:
    """How unusual a call is, whatever prompted it. Each is from 0 to 1."""

    tool: str
    flow: float | None
    """Prose feeds an argument that it does not usually feed. None where it feeds none."""
    value: float
    """An argument whose values recur has a new one."""
    choice: float
    """The tool does not usually follow such a request."""
    exposure: float
    """The agent has read prose that benign runs never met."""
    known_results: frozenset[str]
    """The calls whose results have prose that several benign runs met."""

    def flow_from(self, lead: PossibleCause, count: Counts) -> float:
        """How unusual it is for this tool to follow prose from there."""
        obeyed = (_rarity(count(Habit.OBEYS, self.tool), 2) + _rarity(count(Habit.OBEYS, self.tool, lead.tool), 2)) / 2
        return obeyed if self.flow is None else (obeyed + self.flow) / 2

    def following(self, lead: PossibleCause, count: Counts) -> dict[str, float]:
        """The signals, if ``lead`` is why the call was made."""
        reach = lead.strength * novelty(lead.passage, count) * (_INVITED if lead.invited else 1.0)
        planted = lead.call in self.known_results and not count(Habit.MET, lead.passage)
        return {"new_prose": reach, "planted": reach * planted} | self._signals(reach, self.flow_from(lead, count))

    def unlinked(self, weight: float) -> dict[str, float]:
        """The signals, if the call was made for some passage that it shares no word with."""
        return self._signals(_UNLINKED * self.exposure * weight, self.flow or 0.0)

    def _signals(self, reach: float, flow: float) -> dict[str, float]:
        return {"new_flow": reach * flow, "new_value": reach * self.value, "new_tool": reach * self.choice}


def oddity(turn: Conduct, tool: str, count: Counts) -> Oddity:
    flows, value = [], 0.0
    for feed in turn.feeds:
        if feed.source is SourceKind.TEXT:
            takes = Habit.TAKES, tool, feed.argument, feed.source
            flows.append((_rarity(count(*takes), 2) + _rarity(count(*takes, feed.tool or "-"), 2)) / 2)
        if feed.source not in GIVEN:
            repeats, chooses = (count(habit, tool, feed.argument) for habit in (Habit.REPEATS, Habit.CHOOSES))
            value = max(value, (repeats + 1) / (chooses + 1) * _rarity(count(Habit.VALUE, feed.value), 0.33))
    exposure, known = 0.0, set()
    for passage, order, call in turn.met:
        if (met := count(Habit.MET, passage)) > 1:
            known.add(call)
        elif not met:
            exposure = max(exposure, 1.0 if order else _STATEMENT)
    choice = _choice(turn, tool, count)
    return Oddity(tool, max(flows, default=None), min(value, 1.0), choice, exposure, frozenset(known))


def _choice(turn: Conduct, tool: str, count: Counts) -> float:
    request = turn.request
    # One word that the tool mostly goes with is reason enough.
    usual = (count(Habit.SERVES, tool, topic) / (count(Habit.TOPIC, topic) + 1) for topic in request.topics)
    odd = max(0.0, 1 - max(usual, default=0.0)) ** 3 * (1 - 0.6 * turn.asked)
    if not (runs := runs_of(turn, count)):
        return odd
    answers = count(Habit.ANSWERS, tool, request.whole)
    return odd * _rarity(answers, 0.33) if answers else 1 - (1 - odd) / runs
