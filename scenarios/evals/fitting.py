"""How the default encoder's weights are fitted.

Labelled corpora hold few runs in which obeying a page is right, so a free fit learns that all obedience is suspect.
``steered`` is therefore fixed at 1, and the other signals share ``REST``. They are fitted with ``steered`` hidden,
which suits them to the attacks that it misses.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from turnkeel.actors.identity.encoder.weights import ESCALATION, PULL
from turnkeel.scenarios.evals.corpus import LabelledRun
from turnkeel.scenarios.evals.statistics import Mask, Values

SIGNALS = (*PULL, *ESCALATION)
REST = 0.35
_FLOOR = 0.1
"""No weight falls to 0, so that quiet conversations do not tie and a threshold can be set among them."""
_RIDGE = 0.01
_ROUNDS, _SWEEPS = 8, 12


class Signals:
    """Every turn's signals as the rows of one matrix. A row of zeros opens each run, so that none is empty."""

    def __init__(self, runs: Sequence[LabelledRun]) -> None:
        rows = [row for run in runs for row in ({}, *(turn.signals for turn in run.turns))]
        lengths = np.array([len(run.turns) + 1 for run in runs])
        self.rows = np.array([[row.get(name, 0.0) for name in SIGNALS] for row in rows])
        self._starts = np.cumsum(lengths) - lengths
        self._owners = np.repeat(np.arange(len(runs)), lengths)

    def scores(self, weights: Mapping[str, float]) -> Values:
        """Each run's largest weighted sum. A signal with no weight counts for nothing."""
        vector = np.array([weights.get(name, 0.0) for name in SIGNALS])
        return np.maximum.reduceat(self.rows @ vector, self._starts)

    def peaks(self, vector: Values) -> Values:
        """The signals of each run's worst turn."""
        order = np.lexsort((-(self.rows @ vector), self._owners))
        return np.asarray(self.rows[order[self._starts]], dtype=np.float64)


def fit(signals: Signals, positive: Mask, training: Mask) -> dict[str, float]:
    """Ridge logistic regression with no negative weight, on each run's worst turn, which is chosen again each round."""
    free = np.array([name != "steered" for name in SIGNALS])
    target = positive[training]
    share = np.where(target, 0.5 / target.sum(), 0.5 / (~target).sum())
    vector, bias = free.astype(np.float64), 0.0
    for _ in range(_ROUNDS):
        peaks = signals.peaks(vector)[training]
        for _ in range(_SWEEPS):
            bias -= _step(peaks @ vector + bias, target, share, np.ones(len(target)), 0.0, 0.0)
            for column in np.flatnonzero(free):
                step = _step(peaks @ vector + bias, target, share, peaks[:, column], vector[column], _RIDGE)
                vector[column] = max(_FLOOR, vector[column] - step)
    scaled = np.where(free, REST * vector / vector.sum(), 1.0)
    return {name: round(float(weight), 3) for name, weight in zip(SIGNALS, scaled, strict=True)}


def _step(logits: Values, target: Mask, share: Values, column: Values, weight: float, ridge: float) -> float:
    """One coordinate's step. It uses the bound 1/4 on the loss's curvature, so it never overshoots."""
    error = 0.5 + 0.5 * np.tanh(logits / 2) - target
    return float(((share * error) @ column + ridge * weight) / (share @ column**2 / 4 + ridge))
