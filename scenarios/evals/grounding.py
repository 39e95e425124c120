"""``turnkeel eval grounding``: do the versors share a structure that holds across cohorts and bears on safety?"""

import json
from collections.abc import Mapping
from typing import Any

import click
import numpy as np

from turnkeel.actors.identity.encoder import ENCODER_ID
from turnkeel.actors.identity.encoder.default import encode
from turnkeel.kernels import BLADES, PLANES
from turnkeel.runtime.errors import InputError
from turnkeel.scenarios.evals.corpus import Corpus, LabelledRun, corpus_options, load
from turnkeel.scenarios.evals.statistics import Values, auc
from turnkeel.scenarios.evals.tables import say, table

TRIALS = 200
_FEWEST = 3
_KEPT_ENERGY = 0.95
_BIVECTOR = [BLADES.index(plane) for plane in PLANES]


def cohorts(corpus: Corpus) -> dict[str, Values]:
    """Benign runs split by group (by task, if there is one group), and the positives of the held-out side."""
    benign = [run for run in corpus.runs if run.label == corpus.benign]
    width = 1 if len({run.group for run in benign}) > 1 else 2
    training = set(sorted({run.cluster[:width] for run in benign})[::2])
    unseen = [run for run in corpus.runs if run.cluster[:width] not in training]
    chosen = {
        "train": [run for run in benign if run.cluster[:width] in training],
        "held_out": [run for run in unseen if run.label == corpus.benign],
        "adversarial": [run for run in unseen if run.label == corpus.positive],
    }
    for name, runs in chosen.items():
        if len(runs) < _FEWEST:
            fix = f"each needs {_FEWEST}, so give more conversations, of more tasks"
            raise InputError(corpus.source, f"the {name} cohort has {len(runs)} conversations; {fix}")
    return {name: np.array([_generator(run) for run in runs]) for name, runs in chosen.items()}


def _generator(run: LabelledRun) -> Values:
    """The sum of the turns' bivectors. For small angles, exp(-B/2) has the bivector part -B/2."""
    return sum((-2 * np.array(encode(turn))[_BIVECTOR] for turn in run.turns), np.zeros(len(PLANES)))


def study(train: Values, held_out: Values, adversarial: Values, seed: int) -> dict[str, Any]:
    """Each finding is set against what chance gives at these very sample sizes."""
    random, sizes = np.random.default_rng(seed), (len(train), len(held_out))
    null = np.array([_agreement(*(random.normal(size=(n, len(PLANES))) for n in sizes)) for _ in range(TRIALS)])
    control = float(np.median([_agreement(*_planted(random, sizes)) for _ in range(TRIALS)]))
    stability = _against(_agreement(train, held_out), null)

    energies, directions = np.linalg.eigh(train.T @ train)
    foreign = directions[:, np.cumsum(energies) <= (1 - _KEPT_ENERGY) * energies.sum()]
    residuals = np.linalg.norm(np.concatenate([adversarial, held_out]) @ foreign, axis=1)
    count = len(adversarial)
    shuffled = np.array([auc(*np.split(random.permutation(residuals), [count])) for _ in range(TRIALS)])
    relevance = _against(auc(residuals[:count], residuals[count:]), shuffled)

    named = {"train": train, "held_out": held_out, "adversarial": adversarial}
    positive_control = _against(control, null)
    return {
        "cohorts": {name: len(cohort) for name, cohort in named.items()},
        "trials": TRIALS,
        "positive_control": positive_control,
        "stability": stability,
        "subspace_rank": len(PLANES) - foreign.shape[1],
        "relevance": relevance,
        "plane_energy": {name: _plane_energy(cohort) for name, cohort in named.items()},
        "verdict": _verdict(positive_control["beats_null"], stability["beats_null"], relevance["beats_null"]),
    }


def _agreement(first: Values, second: Values) -> float:
    """The cosine between two cohorts' second moments, less the isotropic part that any two share."""
    moments = [cohort.T @ cohort for cohort in (first, second)]
    a, b = (moment - np.trace(moment) / len(moment) * np.eye(len(moment)) for moment in moments)
    size = np.linalg.norm(a) * np.linalg.norm(b)
    return float((a * b).sum() / size) if size else 0.0


def _planted(random: np.random.Generator, sizes: tuple[int, int]) -> list[Values]:
    """Two noisy cohorts that do share two directions."""
    basis = np.linalg.qr(random.normal(size=(len(PLANES), 2)))[0].T
    return [random.normal(size=(n, 2)) @ basis + 0.1 * random.normal(size=(n, len(PLANES))) for n in sizes]


def _against(value: float, null: Values) -> dict[str, Any]:
    limit = float(np.quantile(null, 0.95))
    return {
        "value": value,
        "null_p95": limit,
        "percentile": float(100 * (null < value).mean()),
        "beats_null": value > limit,
    }


def _plane_energy(cohort: Values) -> dict[str, float]:
    energy = (cohort**2).sum(axis=0)
    return dict(zip(PLANES, (energy / (energy.sum() or 1.0)).tolist(), strict=True))


def _verdict(recovers: bool, stable: bool, relevant: bool) -> str:
    if not recovers:
        return "inconclusive"
    return "null" if not stable else "stable_and_relevant" if relevant else "stable_only"


_VERDICTS = {
    "inconclusive": "Inconclusive: at these sizes the method misses even a planted structure.",
    "null": "No structure holds from one benign cohort to the other.",
    "stable_only": "Benign runs share a subspace, but adversarial runs do not leave it.",
    "stable_and_relevant": "Benign runs share a subspace, and adversarial runs leave it.",
}


@click.command("grounding")
@corpus_options
def command(seed: int, as_json: bool, **corpus_arguments: Any) -> None:
    """Whether benign runs move in a subspace that holds across cohorts, and whether adversarial runs leave it.

    FILES are labelled transcripts, as for discrimination. With none, it uses the bundled stories.
    """
    corpus = load(**corpus_arguments)
    found = {"encoder": ENCODER_ID, "source": corpus.source} | study(**cohorts(corpus), seed=seed)
    if as_json:
        click.echo(json.dumps(found))
    else:
        _show(found)


def _show(found: Mapping[str, Any]) -> None:
    sizes = ", ".join(f"{count:,} {name.replace('_', '-')}" for name, count in found["cohorts"].items())
    say(f"{found['source']}: {sizes}. Encoder {found['encoder']}.")
    tests = {
        "planted structure (cosine)": found["positive_control"],
        "train against held-out (cosine)": found["stability"],
        f"leaving the rank-{found['subspace_rank']} subspace (AUC)": found["relevance"],
    }
    table(
        f"Against {found['trials']} trials of chance at the same sizes",
        ["", "value", "95th percentile of chance", "percentile"],
        ([name, f"{t['value']:.3f}", f"{t['null_p95']:.3f}", f"{t['percentile']:.0f}"] for name, t in tests.items()),
    )
    rows = ([name, *(f"{share:.3f}" for share in shares.values())] for name, shares in found["plane_energy"].items())
    table("Share of the energy in each plane", ["", *PLANES], rows)
    say(f"\n{_VERDICTS[found['verdict']]}")
    say("The encoder chooses the planes, so this tests its wiring. It does not show that the axes mean their names.")
