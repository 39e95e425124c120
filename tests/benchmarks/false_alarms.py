"""The realised false-alarm rate over random splits: ``python tests/benchmarks/false_alarms.py FILE...``.

Each split calibrates at 5% on half of a file's conversations, and puts the other half through the gate and the ledger.
"""

import sys

import numpy as np
from attrs import evolve

from turnkeel.actors.identity.admission import Scope, failed_conditions
from turnkeel.actors.identity.chain import Chain
from turnkeel.bridges.calibration import certify, measurements
from turnkeel.bridges.readers import read_conversations
from turnkeel.runtime.config.loading import load_config


def flagged(rows, identity):
    chain = Chain(Scope("", identity))
    for row in rows:
        if failed_conditions(row, identity.thresholds):
            return True
        chain.advance(row.tobytes(), admitted=True)
    return chain.breach is not None and chain.binding


def realised_rates(path, splits, false_alarm=0.05):
    settings, random = load_config(None).settings, np.random.default_rng(0)
    sessions = [list(measurements(conversation, settings)) for conversation in read_conversations([path])]
    rates = []
    for _ in range(splits):
        seen, unseen = np.array_split(random.permutation(len(sessions)), 2)
        certificate = certify((sessions[i] for i in seen), false_alarm, settings.identity)
        identity = evolve(settings.identity, calibration=certificate)
        rates.append(np.mean([flagged(sessions[i], identity) for i in unseen]))
    return np.array(rates)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        found = 100 * realised_rates(name, 200)
        low, high = np.percentile(found, [5, 95])
        print(f"{name}: mean {found.mean():.2f}% over {len(found)} splits; nine in ten from {low:.1f}% to {high:.1f}%")
