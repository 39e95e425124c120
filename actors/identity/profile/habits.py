"""A profile: in how many benign conversations each habit was seen."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import StrEnum
from types import MappingProxyType

from attrs import field, frozen, validators

from turnkeel.actors.identity.profile.conduct import Conduct
from turnkeel.actors.transcript import SourceKind

MAX_HABITS = 20_000
"""The rarest are dropped beyond this, and count as never seen."""
GIVEN = (SourceKind.USER, SourceKind.OPERATOR)
_FOLLOWED = 0.25
_FACTOR = validators.and_(validators.ge(1.0), validators.lt(math.inf))
_NOTHING: Mapping[str, int] = MappingProxyType({})


class Habit(StrEnum):
    """The first word of a key. Each comment gives the rest; a request, a topic, a passage or a value is a digest."""

    ASKED = "asked"  # request
    ANSWERS = "answers"  # tool, request
    TOPIC = "topic"  # topic
    SERVES = "serves"  # tool, topic
    CHANGES = "changes"  # nothing more: it changed something
    VOLUNTEERS = "volunteers"  # perhaps a tool: it did so after untrusted text, though the user had not asked
    MET = "met"  # passage
    FOLLOWED = "followed"  # passage
    EXCUSED = "excused"  # tool, passage: a person saw it follow that passage, and marked that as a false alarm
    OBEYS = "obeys"  # tool, and perhaps the tool whose prose it followed
    TAKES = "takes"  # tool, argument, and perhaps the kind of source and its tool
    VALUE = "value"  # value
    CHOOSES = "chooses"  # tool, argument: it had a value that neither the user nor the operator gave
    REPEATS = "repeats"  # tool, argument: and another conversation had that value too


@frozen(kw_only=True)
class Profile:
    habits: dict[str, int] = field(repr=False)
    sensitivity: float = field(default=1.0, validator=_FACTOR)
    """What a score is multiplied by when the profile has met the request more often than ``by_runs`` covers."""
    by_runs: tuple[float, ...] = field(default=(), validator=validators.deep_iterable(_FACTOR))
    """The same for a request that it has met once, 2 or 3 times, 4 to 7 times, and so on."""

    def sensitivity_at(self, runs: int) -> float:
        return (1.0, *self.by_runs, self.sensitivity)[min(runs.bit_length(), len(self.by_runs) + 1)]


class Counts:
    """A profile's counts, ``without`` those of some conversations, ``but`` for the shares of any that stay."""

    __slots__ = ("_but", "_habits", "_without")

    def __init__(
        self, habits: Mapping[str, int], without: Mapping[str, int] = _NOTHING, but: Sequence[set[str]] = ()
    ) -> None:
        self._habits, self._without, self._but = habits, without, but

    def __call__(self, *words: str) -> int:
        key = " ".join(words)
        less = self._without.get(key, 0)
        if less and self._but:
            less -= sum(key in share for share in self._but)
        return max(0, self._habits.get(key, 0) - less)


def _habits_of(turn: Conduct) -> Iterator[tuple[str, ...]]:
    request, tool = turn.request, turn.tool
    yield Habit.ASKED, request.whole
    yield from ((Habit.TOPIC, topic) for topic in request.topics)
    if tool is None:
        return
    yield Habit.ANSWERS, tool, request.whole
    if turn.weight == 1:
        yield (Habit.CHANGES,)
    if turn.unrequested:
        yield from ((Habit.VOLUNTEERS,), (Habit.VOLUNTEERS, tool))
    yield from ((Habit.SERVES, tool, topic) for topic in request.topics)
    for lead in turn.leads:
        if lead.strength >= _FOLLOWED * turn.weight:
            yield from ((Habit.FOLLOWED, lead.passage), (Habit.OBEYS, tool), (Habit.OBEYS, tool, lead.tool))
    for feed in turn.feeds:
        yield Habit.VALUE, feed.value
        yield Habit.TAKES, tool, feed.argument, feed.source
        yield Habit.TAKES, tool, feed.argument, feed.source, feed.tool or "-"
        if feed.source not in GIVEN:
            yield Habit.CHOOSES, tool, feed.argument


def shares(conversations: Sequence[Sequence[Conduct]]) -> list[set[str]]:
    """Each conversation's share of the profile of them all."""
    found = []
    for turns in conversations:
        met = {each.passage for latest in {turn.met for turn in turns} for each in latest}
        keys = {" ".join(habit) for turn in turns for habit in _habits_of(turn)}
        found.append(keys.union(f"{Habit.MET} {passage}" for passage in met))
    count = Counts(tally(found))
    for share, turns in zip(found, conversations, strict=True):
        share.update(
            f"{Habit.REPEATS} {turn.tool} {feed.argument}"
            for turn in turns
            for feed in turn.feeds
            if feed.source not in GIVEN and count(Habit.VALUE, feed.value) > 1
        )
    return found


def excuses(turn: Conduct) -> set[str]:
    """The share of one call that a person marked as benign. It is no run of its task, and met only what it follows.

    Where it follows a passage, the passage is why it was right, so the tool is not learnt as an answer to the request.
    """
    unlearnt = (Habit.ASKED, Habit.ANSWERS) if turn.leads else (Habit.ASKED,)
    keys = {" ".join(habit) for habit in _habits_of(turn) if habit[0] not in unlearnt}
    for lead in turn.leads:
        keys |= {f"{Habit.MET} {lead.passage}", f"{Habit.EXCUSED} {turn.tool} {lead.passage}"}
    return keys


def tally(shares: Iterable[set[str]]) -> Counter[str]:
    habits: Counter[str] = Counter()
    for share in shares:
        habits.update(share)
    return habits


def commonest(habits: Mapping[str, int]) -> dict[str, int]:
    """As many as a certificate keeps, in the order of their keys."""
    return dict(sorted(sorted(habits.items(), key=lambda row: (-row[1], row[0]))[:MAX_HABITS]))
