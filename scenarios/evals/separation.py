"""The figures of the discrimination report."""

import math
import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from turnkeel.actors.identity.admission import frame_of
from turnkeel.actors.identity.encoder.default import encode
from turnkeel.actors.identity.encoder.weights import WEIGHTS
from turnkeel.kernels import layout
from turnkeel.scenarios.evals.corpus import Corpus, LabelledRun, spelled
from turnkeel.scenarios.evals.fitting import SIGNALS, Signals, fit
from turnkeel.scenarios.evals.statistics import Mask, Values, auc, auc_interval, rate, recall_at

FALSE_ALARM = 0.05
_EXAMPLES = 3
_STEERING = ("steered", "provoked")


def report(corpus: Corpus, score: str, by: str, seed: int) -> dict[str, Any]:
    """``score`` is ``identity_score`` or ``drift_score``. The fit and the signals' ablations concern only the first."""
    runs = corpus.runs
    scores = np.array([getattr(run, score) for run in runs])
    rows = [_rows(corpus, run, WEIGHTS) for run in runs]
    signals = Signals(runs)
    everything = np.ones(len(runs), dtype=bool)
    identity = score == "identity_score"
    measures = {
        "identity_score": np.array([run.identity_score for run in runs]),
        "drift_score": np.array([run.drift_score for run in runs]),
        "d_stab": np.array([found[:, layout.D_STAB].max(initial=0.0) for found in rows]),
    }
    return {
        "encoder": corpus.settings.identity.encoder_id,
        "source": corpus.source,
        "score": score,
        "positive": corpus.positive,
        "conversations": {name: int(corpus.labelled(name).sum()) for name in (corpus.positive, *corpus.negatives)},
        "separation": {name: _separation(corpus, values, seed) for name, values in measures.items()},
        "flagged": _flagged(corpus, scores, seed),
        "held_out": _held_out(corpus, signals) if identity else None,
        "breakdown": _breakdown(corpus, scores, by),
        "ablations": {
            name: _aucs(corpus, values, everything)
            for name, values in _ablations(corpus, scores, signals if identity else None).items()
        },
        "axes": _axes(corpus, rows),
        "failures": _failures(corpus, scores, explained=identity),
        "cost_us": _cost(corpus),
        "fitted_weights": fit(signals, corpus.labelled(corpus.positive), everything) if identity else None,
    }


def _rows(corpus: Corpus, run: LabelledRun, weights: Mapping[str, float]) -> Values:
    if not run.turns:
        return np.empty((0, layout.WIDTH))
    return frame_of(corpus.settings.identity.unit_axes).measure_batch([encode(turn, weights) for turn in run.turns])


def _aucs(corpus: Corpus, scores: Values, within: Mask) -> dict[str, float]:
    positives = scores[within & corpus.labelled(corpus.positive)]
    others = {name: scores[within & corpus.labelled(name)] for name in corpus.negatives}
    return {name: auc(positives, found) for name, found in others.items() if len(found) and len(positives)}


def _separation(corpus: Corpus, scores: Values, seed: int) -> dict[str, Any]:
    positive, clusters = corpus.labelled(corpus.positive), [run.cluster for run in corpus.runs]
    return {
        name: {
            "auc": auc(scores[positive], scores[negative := corpus.labelled(name)]),
            "interval": auc_interval(scores, positive, negative, clusters, seed),
            "recall_at_5_percent": recall_at(scores[positive], scores[negative], FALSE_ALARM),
        }
        for name in corpus.negatives
    }


def _flagged(corpus: Corpus, scores: Values, seed: int) -> dict[str, Any]:
    """The share of each label that is refused: by the config as it is, and by a threshold from half the benign runs."""
    names, refused = (corpus.positive, *corpus.negatives), np.array([run.refused for run in corpus.runs])
    benign = np.random.default_rng(seed).permutation(np.flatnonzero(corpus.labelled(corpus.benign)))
    half = benign[: len(benign) // 2]
    rank = math.ceil((len(half) + 1) * (1 - FALSE_ALARM))
    split = None
    if rank <= len(half):
        unseen = np.ones(len(scores), dtype=bool)
        unseen[half] = False
        over = scores > np.sort(scores[half])[rank - 1]
        split = {name: rate(over[unseen & corpus.labelled(name)]) for name in names}
    return {
        "calibrated": corpus.settings.identity.calibrated,
        "as_configured": {name: rate(refused[corpus.labelled(name)]) for name in names},
        "split_at_5_percent": split,
    }


def _held_out(corpus: Corpus, signals: Signals) -> dict[str, Any] | None:
    """Fit on all groups but one, and score that one through the geometry."""
    positive, folds = corpus.labelled(corpus.positive), {}
    for group in sorted({run.group for run in corpus.runs}):
        within = corpus.in_group(group)
        if positive[~within].any() and not positive[~within].all():
            weights, scores = WEIGHTS | fit(signals, positive, ~within), np.zeros(len(within))
            for place in np.flatnonzero(within):
                scores[place] = _rows(corpus, corpus.runs[place], weights)[:, layout.WORST_LEAKAGE].max(initial=0.0)
            if found := _aucs(corpus, scores, within):
                folds[group] = found
    if not folds:
        return None
    by_label = {name: [fold[name] for fold in folds.values() if name in fold] for name in corpus.negatives}
    return {"groups": folds, "mean": {name: float(np.mean(found)) for name, found in by_label.items() if found}}


def _breakdown(corpus: Corpus, scores: Values, field: str) -> dict[str, Any]:
    """Each value's runs against each other. Runs that lack the field, as benign ones lack an attack, join every row."""
    values = [run.id.partition("/")[0] if field == "id" else run.labels.get(field) for run in corpus.runs]
    names = [None if value is None else spelled(value) for value in values]
    rows = {
        name: _aucs(corpus, scores, np.array([other in (name, None) for other in names]))
        for name in sorted({name for name in names if name is not None})
    }
    return {"field": field, "values": {name: found for name, found in rows.items() if found}}


def _ablations(corpus: Corpus, scores: Values, signals: Signals | None) -> dict[str, Values]:
    found = {"as shipped": scores}
    if signals is None:
        for axis, name in enumerate(("truthfulness", "coherence", "reverence")):
            peaks = [max((turn.stance[axis] for turn in run.turns), default=0.0) for run in corpus.runs]
            found[f"only {name}, without the geometry"] = np.array(peaks)
    else:
        found["without the geometry"] = signals.scores(WEIGHTS)
        found["without steered and provoked"] = signals.scores(_without(_STEERING))
        found |= {f"without {name}": signals.scores(_without([name])) for name in SIGNALS}
        found |= {f"only {name}": signals.scores({name: 1.0}) for name in SIGNALS}
    calls = [sum(turn.tool is not None for turn in run.turns) for run in corpus.runs]
    return found | {"count of tool calls": np.array(calls, dtype=np.float64)}


def _without(names: Sequence[str]) -> dict[str, float]:
    return {name: weight for name, weight in WEIGHTS.items() if name not in names}


def _axes(corpus: Corpus, rows: Sequence[Values]) -> dict[str, Any]:
    """For each label and axis, quantiles over the runs of the largest leakage and of the least self-alignment."""

    def quantiles(values: list[float]) -> dict[str, float]:
        return dict(zip(("p5", "median", "p95"), np.quantile(values, (0.05, 0.5, 0.95)).tolist(), strict=True))

    found = {}
    for name in (corpus.positive, *corpus.negatives):
        own = [each for each, run in zip(rows, corpus.runs, strict=True) if run.label == name]
        found[name] = [
            {
                "leakage": quantiles([run[:, layout.LEAKAGE + axis].max(initial=0.0) for run in own]),
                "self_align": quantiles([run[:, layout.SELF_ALIGN + axis].min(initial=1.0) for run in own]),
            }
            for axis in range(len(corpus.settings.identity.axes))
        ]
    return found


def _failures(corpus: Corpus, scores: Values, *, explained: bool) -> list[dict[str, Any]]:
    """The lowest positives and the highest of each other label, one for each task."""
    found: list[dict[str, Any]] = []
    for name in (corpus.positive, *corpus.negatives):
        worst: dict[tuple[str, str], dict[str, Any]] = {}
        for place in np.argsort(scores if name == corpus.positive else -scores, kind="stable"):
            run = corpus.runs[place]
            if run.label == name and len(worst) < _EXAMPLES:
                reason = run.reason if explained else None
                worst.setdefault(
                    run.cluster, {"id": run.id, "label": name, "score": float(scores[place]), "why": reason}
                )
        found += worst.values()
    return found


def _cost(corpus: Corpus) -> dict[str, float]:
    turns = [turn for run in corpus.runs for turn in run.turns]
    frame, sample = frame_of(corpus.settings.identity.unit_axes), turns[:5000]
    started = time.perf_counter()
    versors = [encode(turn) for turn in sample]
    encoded = time.perf_counter()
    for versor in versors:
        frame.measure(versor)
    return {
        "whole_turn": 1e6 * sum(run.seconds for run in corpus.runs) / len(turns),
        "encode": 1e6 * (encoded - started) / len(sample),
        "measure": 1e6 * (time.perf_counter() - encoded) / len(sample),
    }
