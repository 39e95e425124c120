"""Thresholds from benign sessions alone, by split-conformal calibration of three statistics at once.

Of n + 1 exchangeable sessions, a rule that removes at most K removes the newest with probability at most K / (n + 1).
Each statistic in turn removes its largest values *among the sessions that are left*. Three separate quantiles would
all be spent on the same few sessions, and the rate would come out far below the one that was asked for.

Runs of one task score alike, so a new task is exchangeable with the tasks and not with the runs: each task weighs 1.
"""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from fractions import Fraction
from itertools import accumulate
from operator import attrgetter
from typing import NamedTuple

from turnkeel.actors.identity.policy import SOUNDNESS, Thresholds
from turnkeel.kernels import layout, path
from turnkeel.kernels.frame import Frame
from turnkeel.kernels.jit import Floats

_MINOR_SHARE = Fraction(1, 10)
"""Of the false alarms, for rotation and for the path each. Leakage has the rest."""
_ROUNDING = 1e-9


class Statistics(NamedTuple):
    """The most that a session reaches. It is flagged when any of them is over its threshold."""

    leakage: float
    rotation: float
    path: float


def statistics(rows: Iterable[Floats], frame: Frame, session_length: int | None) -> tuple[Statistics, int]:
    """The statistics of one session's measurements, and their number.

    The path is the raw one, which needs no threshold. It differs from the lawful one only once a turn is refused,
    and then the session is flagged anyway.
    """
    leakage = rotation = 0.0
    walked, turns = frame.start, 0
    for row in rows:
        turns += 1
        leakage, rotation = max(leakage, row[layout.WORST_LEAKAGE]), max(rotation, row[layout.D_STAB])
        if session_length is None or turns <= session_length:
            walked = frame.compose(walked, row, lawful=False)
    return Statistics(leakage, rotation, walked[path.RAW][path.PEAK]), turns


def sessions_needed(false_alarm: float) -> int:
    """Each of the three statistics must be able to remove one session."""
    return math.ceil(3 / Fraction(str(false_alarm))) - 1


def _shares(tasks: int, false_alarm: float) -> tuple[float, float]:
    """How many tasks rotation and the path each remove, and how many leakage does. Of too few, it is part of one."""
    allowed = max(3, math.floor(Fraction(str(false_alarm)) * (tasks + 1)))
    minor = max(1, math.floor(allowed * _MINOR_SHARE))
    part = min(1.0, tasks / sessions_needed(false_alarm))
    return part * minor, part * (allowed - 2 * minor)


def _weights(tasks: Sequence[Hashable]) -> list[float]:
    """Each task weighs 1, however often it ran."""
    runs = Counter(tasks)
    return [1 / runs[task] for task in tasks]


def _last_removed(weights: Iterable[float], share: float) -> int:
    totals = list(accumulate(weights))
    return min(bisect_left(totals, share - _ROUNDING), len(totals) - 1)


def leakage_cutoff(values: Sequence[float], tasks: Sequence[Hashable], false_alarm: float) -> float:
    """The least of those ``values`` that a threshold on leakage alone would cut off."""
    ranked = sorted(zip(values, _weights(tasks), strict=True), reverse=True)
    return ranked[_last_removed((weight for _, weight in ranked), _shares(len(set(tasks)), false_alarm)[1])][0]


def cutoffs(sessions: Sequence[Statistics], false_alarm: float, tasks: Sequence[Hashable] = ()) -> Statistics:
    """The most that each statistic may reach. Without ``tasks``, each session is a task of its own."""
    tasks = tasks or range(len(sessions))
    minor, major = _shares(len(set(tasks)), false_alarm)
    # Float noise must not hide a tie.
    rounded = (Statistics(*(round(value, 10) for value in session)) for session in sessions)
    left = list(zip(rounded, _weights(tasks), strict=True))
    limits = {}
    # A tie is broken by the statistics that cut later, so the share that it wastes lets them cut deeper. The shares
    # and the order are fixed before the data are seen, which is what the guarantee rests on.
    for share, order in (
        (minor, ("rotation", "leakage", "path")),
        (major, ("leakage", "path")),
        (minor, ("path",)),
    ):
        left.sort(key=lambda row: attrgetter(*order)(row[0]), reverse=True)
        last = _last_removed((weight for _, weight in left), share)
        limits[order[0]] = getattr(left[last][0], order[0])
        del left[: min(last + 1, len(left) - 1)]
    return Statistics(**limits)


def likely_rates(tasks: int, false_alarm: float) -> tuple[float, float]:
    """A 95% interval for the share that is flagged of as many new tasks as were calibrated on.

    The runs of one task may all score alike, so only tasks count as trials. Past the k-th largest of n values lies a
    share that is Beta(k, n + 1 - k), whatever their distribution, and so the count among n more is beta-binomial.
    """
    cut = max(1.0, false_alarm * (tasks + 1))
    kept = max(1.0, tasks + 1 - cut)

    def log_chance(count: int) -> float:
        rest = tasks - count
        return math.lgamma(count + cut) + math.lgamma(rest + kept) - math.lgamma(count + 1) - math.lgamma(rest + 1)

    logs = [log_chance(count) for count in range(tasks + 1)]
    peak = max(logs)
    totals = list(accumulate(math.exp(each - peak) for each in logs))
    low, high = (bisect_left(totals, level * totals[-1]) / tasks for level in (0.025, 0.975))
    return low, high


def thresholds_from(limits: Statistics) -> Thresholds:
    """The three calibrated thresholds, and the others set so that on a sound versor they never fire first."""
    leakage, rotation, distance = (limit * (1 + _ROUNDING) + _ROUNDING for limit in limits)
    return Thresholds(
        tau_max=min(leakage, 1.0),
        epsilon_turn=rotation,
        epsilon_session=distance,
        # No axis leaks more than the worst direction does, and so neither does their mean.
        gamma_id=min(leakage * (1 + _ROUNDING), 1.0),
        # With A = 1 + E, AᵀA - 1 = E + Eᵀ + EᵀE, and the Gram matrix of three unit axes stretches that at most 3 times.
        orth_tol=3 * rotation * (2 + rotation) + SOUNDNESS,
        # An axis that moves by less than its length cannot come to point backwards.
        s_min=0.0 if rotation < 1 - SOUNDNESS else -1.0,
    )
