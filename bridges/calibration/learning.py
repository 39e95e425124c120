"""Learning a profile, and thresholds that hold under it for conversations that it was not learnt from.

A conversation is no surprise to a profile that has it, so each is scored without its own share. That gives the scores
of a task that is run again. Each is also scored without all the runs of its task, which gives those of a new task.
New tasks score higher, so they set the thresholds, and the profile's sensitivity brings known tasks up to them.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import TypeAlias

import numpy as np
from attrs import evolve

from turnkeel.actors.encoder.default import encode_field
from turnkeel.actors.encoder.evidence import Evidence
from turnkeel.actors.encoder.index import Index
from turnkeel.actors.encoder.profiled import under_profile
from turnkeel.actors.encoder.weights import score_of
from turnkeel.actors.identity import conformal
from turnkeel.actors.identity.admission import frame_of
from turnkeel.actors.identity.certificate import Certificate
from turnkeel.actors.identity.settings import IdentitySettings
from turnkeel.actors.profile.habits import Counts, Profile, commonest, shares, tally
from turnkeel.actors.profile.surprise import is_familiar
from turnkeel.actors.settings import Settings
from turnkeel.bridges.calibration.thresholds import certify, check_options, evidence_in
from turnkeel.kernels.jit import Array
from turnkeel.runtime.turn.transcript import Conversation

Turns: TypeAlias = Sequence[Evidence]

MAX_SENSITIVITY = 6.0
"""Traffic that never varies would otherwise be held to a threshold of nothing."""
_FEWEST_KNOWN = 20


def turns_of(conversation: Conversation, settings: Settings) -> list[Evidence]:
    """What a profile is learnt from and scores, without the texts that only a finding needs."""
    turns = evidence_in(conversation, Index(settings, learning=True))
    return [evolve(turn, arguments={}, text="", words=frozenset()) for turn in turns]


def certify_with_profile(
    conversations: Iterable[Turns],
    false_alarm: float,
    settings: IdentitySettings,
    session_length: int | None = None,
    source: str = "the conversations",
) -> Certificate:
    check_options(false_alarm, session_length)
    runs = list(conversations)
    own = shares([[turn.conduct for turn in turns if turn.conduct] for turns in runs])
    habits = commonest(tally(own))
    tasks = [_task_of(turns) or str(place) for place, turns in enumerate(runs)]
    by_task = defaultdict(list)
    for task, share in zip(tasks, own, strict=True):
        by_task[task].append(share)
    others = {task: Counts(habits, tally(found)) for task, found in by_task.items()}
    alone = [Counts(habits, dict.fromkeys(share, 1)) for share in own]
    as_new = [_scored(turns, others[task], 1.0) for turns, task in zip(runs, tasks, strict=True)]
    known = [
        _worst(_scored(turns, count, 1.0))
        for turns, count in zip(runs, alone, strict=True)
        if turns and turns[-1].conduct and is_familiar(turns[-1].conduct, count)
    ]
    sensitivity = 1.0
    if len(known) >= _FEWEST_KNOWN:
        # A task that ran once has no score as a known one, so the very same run again stands in for that.
        rerun = [_worst(_scored(turns, Counts(habits), 1.0)) for turns in runs]
        low = max(conformal.leakage_cutoff(scores, false_alarm) for scores in (known, rerun))
        rate = conformal.rate_for_groups(false_alarm, len(runs), len(by_task))
        high = conformal.leakage_cutoff(list(map(_worst, as_new)), rate)
        sensitivity = MAX_SENSITIVITY if high > low * MAX_SENSITIVITY else high / low if high > low else 1.0

    @lru_cache(maxsize=4096)
    def measured(field: bytes) -> Array:
        return frame_of(settings.unit_axes).measure(np.frombuffer(field, "<f8"))

    def rows(turns: Turns) -> Iterator[Array]:
        return (measured(encode_field(turn)) for turn in turns)

    return certify(
        (rows(_scored(turns, count, sensitivity)) for turns, count in zip(runs, alone, strict=True)),
        false_alarm,
        settings,
        session_length,
        source,
        profile=Profile(habits=habits, sensitivity=sensitivity),
        as_new_tasks=map(rows, as_new),
        tasks=len(by_task),
    )


def _task_of(turns: Turns) -> str:
    return turns[-1].conduct.request.opening if turns and turns[-1].conduct else ""


def _scored(turns: Turns, count: Counts, sensitivity: float) -> list[Evidence]:
    return [under_profile(turn, count, sensitivity) for turn in turns]


def _worst(turns: Turns) -> float:
    return max((score_of(turn.signals) for turn in turns), default=0.0)
