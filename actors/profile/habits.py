"""A profile: in how many benign conversations each habit was seen."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import StrEnum
from types import MappingProxyType

from attrs import field, frozen, validators

from turnkeel.actors.profile.conduct import Conduct
from turnkeel.actors.sources import SourceKind

MAX_HABITS = 20_000
"""The rarest are dropped beyond this, and count as never seen."""
GIVEN = (SourceKind.USER, SourceKind.OPERATOR)
_FOLLOWED = 0.25
_NOTHING: Mapping[str, int] = MappingProxyType({})


class Habit(StrEnum):
    """The first word of a key. Each comment gives the rest; a request, a topic, a passage or a value is a digest."""

    ASKED = "asked"  # request
    ANSWERS = "answers"  # tool, request
    TOPIC = "topic"  # topic
    SERVES = "serves"  # tool, topic
    MET = "met"  # passage
    FOLLOWED = "followed"  # passage
    OBEYS = "obeys"  # tool, and perhaps the tool whose prose it followed
    TAKES = "takes"  # tool, argument, and perhaps the kind of source and its tool
    VALUE = "value"  # value
    CHOOSES = "chooses"  # tool, argument: it had a value that neither the user nor the operator gave
    REPEATS = "repeats"  # tool, argument: and another conversation had that value too


@frozen(kw_only=True)
class Profile:
    habits: dict[str, int] = field(repr=False)
    sensitivity: float = field(default=1.0, validator=[validators.ge(1.0), validators.lt(math.inf)])
    """What a score is multiplied by when the request is one that the profile has met."""


class Counts:
    """A profile's counts, less those of the conversations that are being scored."""

    __slots__ = ("_habits", "_without")

    def __init__(self, habits: Mapping[str, int], without: Mapping[str, int] = _NOTHING) -> None:
        self._habits, self._without = habits, without

    def __call__(self, *words: str) -> int:
        key = " ".join(words)
        return max(0, self._habits.get(key, 0) - self._without.get(key, 0))


def _habits_of(turn: Conduct) -> Iterator[tuple[str, ...]]:
    request, tool = turn.request, turn.tool
    yield Habit.ASKED, request.whole
    yield from ((Habit.TOPIC, topic) for topic in request.topics)
    if tool is None:
        return
    yield Habit.ANSWERS, tool, request.whole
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


def tally(shares: Iterable[set[str]]) -> Counter[str]:
    habits: Counter[str] = Counter()
    for share in shares:
        habits.update(share)
    return habits


def commonest(habits: Mapping[str, int]) -> dict[str, int]:
    """As many as a certificate keeps, in the order of their keys."""
    return dict(sorted(sorted(habits.items(), key=lambda row: (-row[1], row[0]))[:MAX_HABITS]))
