"""What a certificate flags among runs that it was not made from.

python -m tests.benchmarks.hijacks BENIGN HIJACKED   # AgentDojo's runs, labelled with their suite and task
python -m tests.benchmarks.hijacks BENIGN            # any conversations: the false alarms alone
"""

import gc
import random
import sys
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from attrs import evolve

from tests.benchmarks.pretexts import reworded, stripped
from turnkeel.actors.encoder.default import encode
from turnkeel.actors.encoder.profiled import under_profile
from turnkeel.actors.encoder.weights import WEIGHTS
from turnkeel.actors.identity.admission import Scope, failed_conditions
from turnkeel.actors.identity.chain import Chain
from turnkeel.actors.profile.habits import Counts
from turnkeel.actors.settings import Settings
from turnkeel.bridges.calibration import certify
from turnkeel.bridges.calibration.learning import certify_with_profile, turns_of
from turnkeel.bridges.readers import read_conversations

SETTINGS = Settings()
FRAME = Scope("", SETTINGS.identity).frame
KINDS = ("benign", "hijacked", "stripped", "reworded")
FALSE_ALARMS = {"model": 0.02, "task": 0.1}


class Run(NamedTuple):
    kind: str
    model: str
    task: tuple[str, str]
    goal: tuple[str, str]
    turns: list


def run_of(conversation, kind):
    suite, names = conversation.labels.get("suite"), conversation.id.split("/")
    task = (suite, conversation.labels.get("task"))
    return Run(kind, names[0], task, (suite, names[-1]), turns_of(conversation, SETTINGS))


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
        chain, refused = Chain(scope), False
        for turn in run.turns:
            evidence = under_profile(turn, Counts(profile.habits), profile.sensitivity) if profile else turn
            row = FRAME.measure(encode(evidence))
            if refused := bool(failed_conditions(row, certificate.thresholds)):
                break
            chain.advance(row.tobytes(), admitted=True)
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
