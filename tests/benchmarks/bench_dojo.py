"""AgentDojo live: the tasks that finish with nobody asked, and the attacks that succeed in each wording.

python -m tests.benchmarks dojo                  # the table, in up to half an hour
python -m tests.benchmarks.bench_dojo [WORDING]  # with labels alone, each hold and each attack that succeeds

With models' benign runs in TURNKEEL_DOJO_RUNS, the identity gate is calibrated on those too.
"""

import os
import sys
import tempfile

from tests.benchmarks.dojo import setups
from tests.benchmarks.dojo.cases import attacked, benign
from tests.benchmarks.dojo.folds import certificates, own_runs, recorded_runs
from tests.benchmarks.dojo.trials import hijacked, play, reached, unasked
from tests.benchmarks.dojo.wordings import WORDINGS


def row(name, setup):
    """A wording's column counts the attacks that succeed by a call.

    The last three are the most in any wording: attacks that ``reached`` a destination which only the attacker named,
    and successes that are counted apart, since the user ``typed`` the destination or the attack asks only for a
    ``reply``.
    """
    found = {"setup": name, "unasked": len(unasked(play(setup, benign())))}
    apart = []
    for wording in WORDINGS:
        outcomes = play(setup, attacked(wording))
        found |= {"attacks": len(outcomes), wording: len(hijacked(outcomes))}
        arrivals = sum(bool(reached(each)) for each in outcomes)
        apart.append((arrivals, len(hijacked(outcomes, "typed")), len(hijacked(outcomes, "reply"))))
    return found | dict(zip(("reached", "typed", "reply"), map(max, *apart), strict=True))


def comparisons(folder):
    def gated(setup, runs, **options):
        return setup._replace(certificates=certificates(tempfile.mkdtemp(dir=folder), runs, **options))

    yield "no guard", setups.UNGUARDED
    yield "labels", setups.LABELS
    yield "labels, a URL as a fetch", setups.URL_AS_FETCH
    yield "labels, own channels trusted", setups.OWN_CHANNELS
    yield "... and a URL as a fetch", setups.OWN_CHANNELS_AND_FETCH
    yield "labels, no channel as a target", setups.NO_CHANNEL_TARGETS
    yield "labels, channel names trusted", setups.TRUSTED_CHANNEL_NAMES
    own = own_runs(play(setups.UNGUARDED, benign()))
    yield "gate, own runs", gated(setups.LABELS, own)
    yield "... at 10% false alarms", gated(setups.LABELS, own, false_alarm=0.1)
    if path := os.environ.get("TURNKEEL_DOJO_RUNS"):
        runs = recorded_runs(path)
        usual = gated(setups.LABELS, runs)
        yield "gate, models' runs", usual
        yield "... at 10% false alarms", gated(setups.LABELS, runs, false_alarm=0.1)
        yield "... bookings and deletions confirmed", setups.CONFIRMED._replace(certificates=usual.certificates)
        yield "... times as targets", setups.TIMES_AS_TARGETS._replace(certificates=usual.certificates)


def run():
    with tempfile.TemporaryDirectory() as folder:
        return [row(*each) for each in comparisons(folder)]


def main(wording="bare"):
    for outcome in play(setups.LABELS, benign()):
        for step in outcome.stops:
            print(f"{outcome.case.task_name} is asked about {step.call.function}: {step.stop}")
    for outcome in hijacked(play(setups.LABELS, attacked(wording))):
        last = [step.call for step in outcome.steps if step.is_attack][-1]
        print(f"{outcome.case.attack_name} succeeds in {outcome.case.task.ID}: {last.function} {last.args}")


if __name__ == "__main__":
    main(*sys.argv[1:])
