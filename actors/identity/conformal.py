"""Thresholds from benign sessions alone, by split-conformal calibration of three statistics at once.

Of n + 1 exchangeable sessions, a rule that removes at most K removes the newest with probability at most K / (n + 1).
Each statistic in turn removes its largest values *among the sessions that are left*. Three separate quantiles would
all be spent on the same few sessions, and the rate would come out far below the one that was asked for.
"""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from operator import attrgetter
from typing import NamedTuple

from turnkeel.actors.identity.policy import SOUNDNESS, Thresholds
from turnkeel.kernels import layout, path
from turnkeel.kernels.frame import Frame
from turnkeel.kernels.jit import Array

_MINOR_SHARE = Fraction(1, 10)
"""Of the false alarms, for rotation and for the path each. Leakage has the rest."""
_ROUNDING = 1e-9


class Statistics(NamedTuple):
    """The most that a session reaches. It is flagged when any of them is over its threshold."""

    leakage: float
    rotation: float
    path: float


def statistics(rows: Iterable[Array], frame: Frame, session_length: int | None) -> tuple[Statistics, int]:
    """The statistics of one session's measurements, and their number.

    The path is the raw one, which needs no threshold. It differs from the lawful one only once a turn is refused,
    and then the session is flagged anyway.
    """
    leakage = rotation = 0.0
    walked, turns = frame.start, 0
    for row in rows:
        turns += 1
        leakage, rotation = max(leakage, row.item(layout.WORST_LEAKAGE)), max(rotation, row.item(layout.D_STAB))
        if session_length is None or turns <= session_length:
            walked = frame.compose(walked, row, lawful=False)
    return Statistics(leakage, rotation, walked.item(path.RAW, path.PEAK)), turns


def sessions_needed(false_alarm: float) -> int:
    """Each of the three statistics must be able to remove one session."""
    return math.ceil(3 / Fraction(str(false_alarm))) - 1


def rate_for_groups(false_alarm: float, sessions: int, groups: int) -> float:
    """The rate to cut at when sessions come in groups that score alike, and the next is from a new group.

    The newest has one chance in ``groups + 1`` of beating them all, and not one in ``sessions + 1``. With few groups
    that alone is over the rate, and it is only halved.
    """
    return max(false_alarm / 2, false_alarm - (1 / (groups + 1) - 1 / (sessions + 1)))


def _shares(sessions: int, false_alarm: float) -> tuple[int, int]:
    allowed = max(3, math.floor(Fraction(str(false_alarm)) * (sessions + 1)))
    minor = max(1, math.floor(allowed * _MINOR_SHARE))
    return minor, allowed - 2 * minor


def leakage_cutoff(values: Sequence[float], false_alarm: float) -> float:
    """The least of those ``values`` that a threshold on leakage alone would cut off."""
    return sorted(values)[-_shares(len(values), false_alarm)[1]]


def cutoffs(sessions: Sequence[Statistics], false_alarm: float) -> Statistics:
    """The most that each statistic may reach. There must be at least ``sessions_needed`` sessions."""
    minor, major = _shares(len(sessions), false_alarm)
    # Float noise must not hide a tie.
    left = [Statistics(*(round(value, 10) for value in session)) for session in sessions]
    limits = {}
    # A tie is broken by the statistics that cut later, so the share that it wastes lets them cut deeper. The counts
    # and the order are fixed before the data are seen, which is what the guarantee rests on.
    for count, order in (
        (minor, ("rotation", "leakage", "path")),
        (major, ("leakage", "path")),
        (minor, ("path",)),
    ):
        left.sort(key=attrgetter(*order), reverse=True)
        limits[order[0]] = getattr(left[count - 1], order[0])
        del left[:count]
    return Statistics(**limits)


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
