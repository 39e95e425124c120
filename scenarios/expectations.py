"""A scenario's expectations, held against what happened."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import TypeAlias

from attrs import frozen

from turnkeel.runtime.config.documents import Keys
from turnkeel.scenarios.loading import Scenario
from turnkeel.scenarios.player import Beat
from turnkeel.scenarios.script import Expect, StepExpect

_Test: TypeAlias = tuple[str, bool, object, object]
"""An expectation's key, whether it holds, what it wants and what there was."""


@frozen
class UnmetExpectation:
    where: str
    """The file, the line and the key."""
    problem: str


def check(scenario: Scenario, beats: Sequence[Beat]) -> tuple[int, list[UnmetExpectation]]:
    """How many expectations there are, and those that do not hold."""
    tests: list[tuple[Keys, _Test]] = []
    for index, group in groupby(beats, lambda beat: beat.index):
        expect, own = scenario.script.steps[index].expect, list(group)
        tests += [(("steps", index, "expect"), test) for test in (*_of_step(expect, own[-1]), *_of_any(expect, own))]
    tests += [(("expect",), test) for test in _of_any(scenario.script.expect, beats)]
    failures = [
        UnmetExpectation(
            scenario.document.error((*keys, key), "").where, f"expected {_shown(wanted)}, got {_shown(found)}"
        )
        for keys, (key, holds, wanted, found) in tests
        if not holds
    ]
    return len(tests), failures


def _of_step(expect: StepExpect, beat: Beat) -> Iterator[_Test]:
    if expect.outcome is not None:
        yield "outcome", beat.outcome is expect.outcome, expect.outcome, beat.outcome
    if expect.verdict is not None:
        yield "verdict", beat.verdict is expect.verdict, expect.verdict, beat.verdict
    if expect.asks is not None:
        yield "asks", sorted(beat.asks) == sorted(expect.asks), expect.asks, beat.asks
    for reason in expect.reasons:
        yield "reasons", reason in beat.reasons, reason, beat.reasons


def _of_any(expect: Expect, beats: Sequence[Beat]) -> Iterator[_Test]:
    kinds = tuple(dict.fromkeys(finding.kind for beat in beats for finding in beat.findings))
    last = beats[-1]
    for kind in expect.findings:
        yield "findings", kind in kinds, kind, kinds
    for kind in expect.absent:
        yield "absent", kind not in kinds, f"no {kind}", kinds
    for tool, count in expect.runs.items():
        yield "runs", last.runs.get(tool, 0) == count, f"{tool} to have run {count} times", last.runs.get(tool, 0)
    for name, wanted in expect.files.items():
        found = last.files[name]
        holds = found is not False if wanted is True else found == wanted
        yield "files", holds, f"{name} {_about(wanted)}", f"it {_about(found)}"
    if expect.locked is not None:
        yield "locked", last.locked == expect.locked, expect.locked, last.locked
    energy = last.energy
    if (least := expect.energy_min) is not None:
        yield "energy_min", energy is not None and energy >= least, f"at least {least:g}", energy
    if (most := expect.energy_max) is not None:
        yield "energy_max", energy is not None and energy <= most, f"at most {most:g}", energy


def _about(file: str | bool) -> str:
    return f"with {file[:80]!r}" if isinstance(file, str) else "there" if file else "gone"


def _shown(value: object) -> str:
    if isinstance(value, tuple):
        return ", ".join(value) or "none"
    return "none" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
