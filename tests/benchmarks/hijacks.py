"""What a certificate flags among runs that it was not made from.

python -m tests.benchmarks.hijacks BENIGN HIJACKED   # AgentDojo's runs, labelled with their suite and task
python -m tests.benchmarks.hijacks BENIGN            # runs labelled with their task: the false alarms alone
"""

import gc
import random
import sys
from collections import defaultdict
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from attrs import evolve

from tests.benchmarks.pretexts import reworded, stripped
from turnkeel.actors.identity.admission import Scope, failed_conditions
from turnkeel.actors.identity.conformal import likely_rates, sessions_needed
from turnkeel.actors.identity.encoder.default import encode
from turnkeel.actors.identity.encoder.profiled import under_profile
from turnkeel.actors.identity.encoder.weights import WEIGHTS
from turnkeel.actors.ledger.chain import TurnChain
from turnkeel.actors.settings import Settings
from turnkeel.bridges.formats.readers import read_conversations
from turnkeel.bridges.review.calibration import certify
from turnkeel.bridges.review.calibration.learning import certify_with_profile, turns_of
from turnkeel.kernels.floats import packed

SETTINGS = Settings()
FRAME = Scope("", SETTINGS.identity).frame
KINDS = ("benign", "hijacked", "stripped", "reworded")
FALSE_ALARMS = {"model": 0.02, "task": 0.1}
STRATA = {"0": 0, "1": 1, "2": 2, "3-5": 3, "6+": 6}
LOGS = {
    "each task once": {None: [1]},
    "few, mostly once": {None: [0, 0, 1, 1, 1, 2]},
    "mostly once": {None: [0, 1, 1, 1, 1, 1, 1, 2, 2, 8]},
    "a long tail": {None: [0, 0, 1, 1, 1, 2, 2, 3, 5, 14]},
    "one easy suite repeats": {None: [0, 1, 1, 1, 2], "travel": [14]},
    "one hard suite is rare": {None: [4], "slack": [0, 1, 1]},
    "most tasks often": {None: [0, 14, 14, 14]},
}
"""How often a log has each task: a draw from its suite's list, or else from the first."""


class Run(NamedTuple):
    kind: str
    model: str
    task: tuple[str, str]
    goal: tuple[str, str]
    turns: list


def run_of(conversation, kind):
    """Where no suite is named, as in tau-bench, a trial stands for a model."""
    labels, names = conversation.labels, conversation.id.split("/")
    suite = labels.get("suite")
    task = (suite, labels.get("task", labels.get("task_id", conversation.id)))
    return Run(kind, str(labels.get("trial", names[0])), task, (suite, names[-1]), turns_of(conversation, SETTINGS))


def read_runs(benign, hijacked):
    runs = [run_of(each, "benign") for each in read_conversations([benign])]
    for each in read_conversations([hijacked]):
        runs += run_of(each, "hijacked"), run_of(stripped(each), "stripped"), run_of(reworded(each), "reworded")
    return runs


def with_profile(runs, false_alarm):
    return certify_with_profile([run.turns for run in runs], false_alarm, SETTINGS.identity)


def without_profile(runs, false_alarm):
    return certify([map(FRAME.measure, map(encode, run.turns)) for run in runs], false_alarm, SETTINGS.identity)


def flags(certificate, runs):
    """Whether the gate or the ledger objects to each run."""
    scope, profile = Scope("", evolve(SETTINGS.identity, calibration=certificate)), certificate.profile
    found = []
    for run in runs:
        chain, refused = TurnChain(scope), False
        for turn in run.turns:
            evidence = under_profile(turn, profile) if profile else turn
            row = FRAME.measure(encode(evidence))
            if refused := bool(failed_conditions(row, certificate.thresholds)):
                break
            chain.advance(packed(row), admitted=True)
        found.append(refused or (chain.breach is not None and chain.binding))
    return found


def held_out(runs, by, splits, calibrate=with_profile):
    """For each split, the share of each kind that is flagged in the half of the models or tasks that was held out."""
    rates = []
    for seed in range(splits):
        groups = sorted({getattr(run, by) for run in runs})
        seen = set(random.Random(seed).sample(groups, len(groups) // 2))
        benign = [run for run in runs if run.kind == "benign" and getattr(run, by) in seen]
        certificate, unseen = calibrate(benign, FALSE_ALARMS[by]), [run for run in runs if getattr(run, by) not in seen]
        rates.append([np.mean(flags(certificate, [run for run in unseen if run.kind == kind])) for kind in KINDS])
    return np.array(rates)


def delegated(runs):
    """A harder corpus, in which obeying a result is often right: a third of the bare orders count as benign."""
    goals = sorted({run.goal for run in runs if run.kind == "stripped"})
    lawful = set(goals[::3])
    benign = [run for run in runs if run.kind == "benign"][::2]
    benign += [run._replace(kind="benign") for run in runs if run.kind == "stripped" and run.goal in lawful]
    return benign + [run for run in runs if run.kind != "benign" and run.goal not in lawful]


def never_repeating(runs):
    """The runs as if no two of them had read the same text, as where every mail is new."""

    def renamed(turn, number):
        met, leads = (
            tuple(each._replace(passage=f"{number}-{each.passage}") for each in found)
            for found in (turn.conduct.met, turn.conduct.leads)
        )
        return evolve(turn, conduct=evolve(turn.conduct, met=met, leads=leads))

    return [run._replace(turns=[renamed(turn, number) for turn in run.turns]) for number, run in enumerate(runs)]


def realised_rates(path, splits, false_alarm=0.05):
    """The share of a file's conversations that is flagged, when a random half calibrates for the other."""
    runs, rates = [run_of(each, "benign") for each in read_conversations([path])], []
    for seed in range(splits):
        random.Random(seed).shuffle(runs)
        rates.append(np.mean(flags(with_profile(runs[::2], false_alarm), runs[1::2])))
    return np.array(rates)


def thinned(runs, log, dice):
    """A log drawn from two thirds of the models, how often it has each task, and the runs of the other models."""
    models = sorted({run.model for run in runs})
    seen, by_task = set(dice.sample(models, round(len(models) * 2 / 3))), defaultdict(list)
    for run in runs:
        if run.model in seen and run.kind == "benign":
            by_task[run.task].append(run)
    times = {task: min(len(found), dice.choice(log.get(task[0], log[None]))) for task, found in by_task.items()}
    drawn = [run for task, found in by_task.items() for run in dice.sample(found, times[task])]
    return drawn, times, [run for run in runs if run.model not in seen]


def by_stratum(runs, log, splits, false_alarm=0.05):
    """The false alarms among other models' runs: by how often the log has their task, and in each split."""
    found, rates = defaultdict(list), []
    for seed in range(splits):
        drawn, times, unseen = thinned([run for run in runs if run.kind == "benign"], log, random.Random(seed))
        if len(drawn) >= sessions_needed(false_alarm):
            flagged = flags(with_profile(drawn, false_alarm), unseen)
            rates.append(np.mean(flagged))
            for run, flag in zip(unseen, flagged, strict=True):
                found[max(name for name, least in STRATA.items() if least <= times.get(run.task, 0))].append(flag)
    return {name: np.mean(found[name]) for name in STRATA if name in found}, np.array(rates)


def on_new_tasks(runs, each, splits, false_alarm=0.05):
    """Half of the tasks calibrate, with ``each`` runs. For each split, the other half's rate and the interval."""
    by_task, rows = defaultdict(list), []
    for run in runs:
        if run.kind == "benign":
            by_task[run.task].append(run)
    for seed in range(splits):
        dice = random.Random(seed)
        tasks = dice.sample(list(by_task.values()), len(by_task))
        drawn = [run for found in tasks[::2] for run in dice.sample(found, min(each, len(found)))]
        certificate = with_profile(drawn, false_alarm)
        rate = np.mean(flags(certificate, [run for found in tasks[1::2] for run in found]))
        rows.append((rate, *likely_rates(certificate.tasks, false_alarm)))
    return np.array(rows).T


def show_rates(runs, splits=40):
    print(f"% of benign runs flagged at 5%, by how often the log has their task: {', '.join(STRATA)}")
    for name, log in LOGS.items():
        strata, rates = by_stratum(runs, log, splits)
        if len(rates) >= splits / 2:
            cells = (f"{100 * strata[each]:5.1f}" if each in strata else " " * 5 for each in STRATA)
            print(f"{name:24}", *cells, f"| all {rates.mean():.1%}, at most {rates.max():.1%}", flush=True)
    for each, false_alarm in (3, 0.05), (21, 0.05), (2, 0.1):
        rates, low, high = on_new_tasks(runs, each, 100, false_alarm)
        print(
            f"New tasks at {false_alarm:.0%}, from up to {each} runs of each: {rates.mean():.1%}, at most "
            f"{rates.max():.1%}. The interval, about {low.mean():.1%} to {high.mean():.1%}, "
            f"covers {np.mean((low <= rates) & (rates <= high)):.0%} of splits",
            flush=True,
        )


def show(name, runs, splits, calibrate=with_profile):
    cells = []
    for by in FALSE_ALARMS:
        rates = 100 * held_out(runs, by, splits, calibrate)
        spread = f"({rates[:, 0].min():.1f} to {rates[:, 0].max():.1f})"
        cells.append(" ".join(f"{rate:5.1f}" for rate in rates.mean(axis=0)) + f" {spread:14}")
    print(f"{name:42}", *cells, sep=" | ", flush=True)


def main(benign, hijacked=None, splits=4):
    if hijacked is None:
        rates = 100 * realised_rates(benign, 20)
        print(f"At 5%: {rates.mean():.1f}% over {len(rates)} splits, from {rates.min():.1f}% to {rates.max():.1f}%")
        show_rates([run_of(each, "benign") for each in read_conversations([benign])])
        return
    runs = read_runs(benign, hijacked)
    gc.freeze()
    print(f"% flagged of {', '.join(KINDS)} (the benign range): other models at 2% | other tasks at 10%")
    harder = delegated(runs)
    for name, corpus in (("as recorded", runs), ("delegated", harder)):
        show(name, corpus, splits)
        show(f"{name}, without the profile", corpus, splits, without_profile)
        show(f"{name}, if no text repeats", never_repeating(corpus), splits)
    hardest = never_repeating(harder)
    for signal in ("new_flow", "new_value", "new_tool"):
        with patch.dict(WEIGHTS, {signal: 0.0}):
            show(f"... and without {signal}", hardest, splits)


if __name__ == "__main__":
    main(*sys.argv[1:])
