import math

import numpy as np
import pytest

from turnkeel.actors.identity.admission import failed_conditions
from turnkeel.actors.identity.conformal import (
    Statistics,
    cutoffs,
    likely_rates,
    sessions_needed,
    statistics,
    thresholds_from,
)
from turnkeel.actors.identity.pack import unit_axes
from turnkeel.kernels import layout, rotor
from turnkeel.kernels.frame import Frame


def flagged_when_left_out(sessions, rate):
    """Each session in turn is the new one. This count over their number is the exact false-alarm rate."""
    count = 0
    for i, session in enumerate(sessions):
        limits = cutoffs(sessions[:i] + sessions[i + 1 :], rate)
        count += any(value > limit + 1e-9 for value, limit in zip(session, limits, strict=True))
    return count


@pytest.mark.parametrize(("rate", "needed"), [(0.5, 5), (0.3, 9), (0.1, 29), (0.07, 42), (0.05, 59), (0.01, 299)])
def test_sessions_needed(rate, needed):
    assert sessions_needed(rate) == needed


@pytest.mark.parametrize("correlated", [False, True])
@pytest.mark.parametrize(("rate", "total"), [(0.05, 60), (0.05, 100), (0.2, 150), (0.9, 10)])
def test_without_ties_the_rate_is_exactly_the_one_asked_for(rate, total, correlated):
    values = np.random.default_rng(total).random((total, 3))
    sessions = (values[:, [0, 0, 0]] if correlated else values).tolist()
    assert flagged_when_left_out(sessions, rate) == round(rate * total)


@pytest.mark.parametrize("rate", [0.2, 0.35, 0.5, 0.75])
def test_with_ties_the_rate_is_never_over(rate):
    random = np.random.default_rng(0)
    for _ in range(60):
        total, levels = random.integers(15, 25), random.integers(1, 15, size=3)
        sessions = (random.integers(levels, size=(total, 3)) / 15).tolist()
        assert flagged_when_left_out(sessions, rate) <= math.floor(rate * total + 1e-9)


@pytest.mark.parametrize("live", [(1, 0, 1), (0, 1, 1), (0, 0, 1)])
def test_what_constant_statistics_cannot_spend_goes_to_the_other(live):
    sessions = (np.random.default_rng(0).random((100, 1)) * live).tolist()
    assert flagged_when_left_out(sessions, 0.1) == 10


def test_leakage_gets_most_of_the_rate():
    values = np.random.default_rng(0).random((999, 3))
    over = (values > np.array(cutoffs([Statistics(*row) for row in values], 0.1)) - 1e-9).sum(axis=0)
    assert over[0] >= 80
    assert max(over[1:]) <= 12


def test_a_task_counts_once_however_often_it_ran():
    sessions = np.random.default_rng(0).random((99, 3)).tolist()
    tasks = [task for task in range(99) for _ in range(1 + task % 7 * 3)]
    assert cutoffs([sessions[task] for task in tasks], 0.1, tasks) == cutoffs(sessions, 0.1)


@pytest.mark.parametrize(("tasks", "rate"), [(20, 0.05), (60, 0.05), (200, 0.1)])
@pytest.mark.parametrize("spread", [0.0, 0.3, 3.0])
def test_the_interval_covers_the_rate_on_new_tasks_however_alike_their_runs_are(tasks, rate, spread):
    random, (low, high), covered = np.random.default_rng(tasks), likely_rates(tasks, rate), 0
    for _ in range(100):
        seen, new = (random.normal(size=(2, tasks, 1, 1)) + spread * random.normal(size=(2, tasks, 4, 3))).reshape(
            2, -1, 3
        )
        limits = cutoffs(seen.tolist(), rate, [run // 4 for run in range(len(seen))])
        covered += low <= (new > limits).any(axis=1).mean() <= high
    assert covered >= 90
    assert high - low < 4.5 * math.sqrt(2 * rate / tasks)


def test_all_zero_statistics_admit_float_noise_and_nothing_more():
    limits = thresholds_from(cutoffs([Statistics(0, 0, 0)] * 59, 0.05))
    frame = Frame(unit_axes([[1, 2, 3], [3, 1, 0], [0, 1, 7]]))
    assert not failed_conditions(frame.measure(rotor(np.zeros(10))), limits)
    assert failed_conditions(frame.measure(rotor(1e-6 * np.eye(10)[2])), limits)


@pytest.mark.parametrize(
    "axes", [np.eye(3), [[1, 0, 0], [1, 0.1, 0], [1, 0, 0.1]], [[1, 1, 0], [0, 1, 0]], [[1, 2, 3]]]
)
def test_derived_thresholds_never_fire_first(axes):
    frame, random = Frame(unit_axes(axes)), np.random.default_rng(0)
    for _ in range(500):
        angles = random.normal(size=10) * 10 ** random.uniform(-6, 0.3) * (random.random(10) < random.random())
        row = frame.measure(rotor(angles))
        tightest = Statistics(row[layout.WORST_LEAKAGE], row[layout.D_STAB], 0)
        assert not failed_conditions(row, thresholds_from(tightest))


def test_the_path_statistic_stops_at_the_session_length_and_the_others_do_not():
    frame = Frame(np.eye(3).tolist())
    rows = [frame.measure(rotor(angle * np.eye(10)[2])) for angle in (0.1, 0.1, 0.5)]
    found, turns = statistics(rows, frame, 2)
    assert (found, turns) == (pytest.approx((math.sin(0.5), 1 - math.cos(0.5), 2 * math.sin(0.1))), 3)
