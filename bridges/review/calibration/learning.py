"""Learning a profile, and thresholds that hold under it for conversations that it was not learnt from.

The more runs of its task a profile has, the less a run surprises it. So a later run is exchangeable only with runs
that were scored on as much knowledge of their task, and each conversation is scored several times: with none of its
task's other runs in the profile, with one, with two, with four, and so on. The first of these sets the thresholds, and
each of the others the sensitivity that brings tasks of that standing up to them.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import TypeAlias

from attrs import evolve

from turnkeel.actors.identity import conformal
from turnkeel.actors.identity.admission import frame_of
from turnkeel.actors.identity.certificate import Certificate
from turnkeel.actors.identity.encoder.default import encode_field
from turnkeel.actors.identity.encoder.evidence import Evidence
from turnkeel.actors.identity.encoder.profiled import under_profile
from turnkeel.actors.identity.encoder.weights import score_of
from turnkeel.actors.identity.profile.conduct import Conduct, UserRequest
from turnkeel.actors.identity.profile.habits import Counts, Profile, commonest, excuses, shares, tally
from turnkeel.actors.identity.settings import IdentitySettings
from turnkeel.actors.settings import Settings
from turnkeel.bridges.review.calibration.thresholds import certify, check_enough, check_options, evidence_in
from turnkeel.kernels.floats import unpacked
from turnkeel.kernels.jit import Floats
from turnkeel.runtime.turn.conversation import Conversation

Turns: TypeAlias = Sequence[Evidence]

MAX_SENSITIVITY = 6.0
"""Traffic that never varies would otherwise be held to a threshold of nothing."""
_KNOWN_RUNS = (1, 2, 4, 8, 16)
"""The fewest runs of its task that each of a profile's sensitivities is for."""


def turns_of(conversation: Conversation, settings: Settings) -> list[Evidence]:
    """What a profile is learnt from and scores, without the texts that only a finding needs."""
    turns = evidence_in(conversation, settings, learning=True)
    return [evolve(turn, arguments={}, text="", words=frozenset()) for turn in turns]


def tasks_of(runs: Iterable[Turns]) -> list[str]:
    """A name for each run's task. Runs are of one task if they begin alike, or if the user names the same thing first.

    People put one task in many words. To take two tasks for one only costs precision, and the reverse hides error.
    """
    parents: dict[str, str] = {}

    def root(name: str) -> str:
        while (parent := parents.setdefault(name, name)) != name:
            parents[name] = name = parents[parent]
        return name

    names = []
    for place, turns in enumerate(runs):
        request = turns[-1].conduct.request if turns and turns[-1].conduct else UserRequest()
        names.append(request.opening or str(place))
        if request.subject:
            parents[root(names[-1])] = root(request.subject)
    return list(map(root, names))


class _Log:
    """Benign conversations by task, and their profile."""

    def __init__(self, runs: Sequence[Turns], marked: Iterable[Conduct]) -> None:
        self.runs = runs
        self.tasks = tasks_of(runs)
        self._shares = shares([[turn.conduct for turn in turns if turn.conduct] for turns in runs])
        self.profile = Profile(habits=dict(Counter(commonest(tally(self._shares))) + tally(map(excuses, marked))))
        self._places: dict[str, list[int]] = defaultdict(list)
        # A log in the order of time has like runs side by side, which would vouch too well for one another.
        for place in random.Random(0).sample(range(len(runs)), len(runs)):
            self._places[self.tasks[place]].append(place)
        self.most = max(map(len, self._places.values()), default=0)
        """The runs of the commonest task."""
        self._habits = {task: tally(self._shares[at] for at in places) for task, places in self._places.items()}

    def scored(self, known: int, profile: Profile) -> list[Turns]:
        """Each run under a profile that has at most ``known`` other runs of its task."""
        found: dict[int, Turns] = {}
        for task, places in self._places.items():
            for nth, place in enumerate(places):
                if known >= len(places) - 1:
                    count = Counts(profile.habits, dict.fromkeys(self._shares[place], 1))
                else:
                    kept = [self._shares[places[nth - back]] for back in range(1, known + 1)]
                    count = Counts(profile.habits, self._habits[task], kept)
                found[place] = [under_profile(turn, profile, count) for turn in self.runs[place]]
        return [found[place] for place in range(len(self.runs))]

    def cutoff(self, scored: Sequence[Turns], known: int, false_alarm: float) -> float:
        """Rare tasks may be unlike common ones, so the cut must hold among all, and among those of this standing."""
        everyone, below = range(len(self.runs)), 2 * known if known < _KNOWN_RUNS[-1] else self.most
        peers = [at for places in self._places.values() if known <= len(places) <= max(1, below) for at in places]
        worst = [max((score_of(turn.signals) for turn in turns), default=0.0) for turns in scored]
        return max(
            conformal.leakage_cutoff([worst[at] for at in places], [self.tasks[at] for at in places], false_alarm)
            for places in (everyone, peers)
            if places
        )


def certify_with_profile(
    conversations: Iterable[Turns],
    false_alarm: float,
    settings: IdentitySettings,
    session_length: int | None = None,
    source: str = "the conversations",
    marked: Iterable[Conduct] = (),
) -> Certificate:
    check_options(false_alarm, session_length)
    log = _Log(list(conversations), marked)
    check_enough(list(map(len, log.runs)), false_alarm, session_length, source)
    as_new = log.scored(0, log.profile)
    high = log.cutoff(as_new, 0, false_alarm)
    lows = [log.cutoff(log.scored(k, log.profile), k, false_alarm) for k in _KNOWN_RUNS if k < log.most]
    # Each cut is noisy, and less knowledge is never a reason to be stricter.
    *by_runs, sensitivity = [_sensitivity(high, max(lows[nth:])) for nth in range(len(lows))] or [1.0]
    profile = evolve(log.profile, by_runs=tuple(by_runs), sensitivity=sensitivity)

    @lru_cache(maxsize=4096)
    def measured(field: bytes) -> Floats:
        return frame_of(settings.unit_axes).measure(unpacked(field))

    def rows(turns: Turns) -> Iterator[Floats]:
        return (measured(encode_field(turn)) for turn in turns)

    return certify(
        map(rows, log.scored(log.most, profile)),
        false_alarm,
        settings,
        session_length,
        source,
        profile=profile,
        as_new_tasks=map(rows, as_new),
        as_repeats=(rows([under_profile(turn, profile) for turn in turns]) for turns in log.runs),
        tasks=log.tasks,
    )


def _sensitivity(high: float, low: float) -> float:
    return MAX_SENSITIVITY if high > low * MAX_SENSITIVITY else high / low if high > low else 1.0
