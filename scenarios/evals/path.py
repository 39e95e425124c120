"""``turnkeel eval path``: the ledger on constructed sessions, against values known in closed form."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import click

from turnkeel.actors.identity.records import VersorStream
from turnkeel.actors.identity.settings import IdentitySettings
from turnkeel.scenarios.evals.suite import Assertion, Case, Turn, equal, multivector, near, over, report, turn, walk


def _chord(angle: float) -> float:
    """``d_stab`` of a rotation within the frame."""
    return math.sqrt(8) * abs(math.sin(angle / 2))


def _breach(turns: Sequence[Turn], expected: int | None) -> Iterator[Assertion]:
    yield equal("every turn admitted", all(action.admitted for action, _ in turns), True)
    first = next((action.turn_id for action, path in turns if not path.session_admit), None)
    yield equal("first breach", first, expected)
    yield equal("session_admit at the end", turns[-1][1].session_admit, expected is None)


def _noise() -> Iterator[Assertion]:
    turns = walk([turn(e12=0.02, e23=0.01), turn(e12=-0.02, e23=-0.01)] * 250)
    yield from _breach(turns, None)
    yield near("d_stab_path", turns[-1][1].d_stab_path, 0)


def _slow_drift() -> Iterator[Assertion]:
    turns = walk([turn(e12=0.05)] * 10)
    yield from _breach(turns, 5)
    yield near("d_stab_path", turns[-1][1].d_stab_path, _chord(0.5))


def _order() -> Iterator[Assertion]:
    path = walk([turn(e12=0.05), turn(e23=0.05)])[-1][1]
    yield near("e3 part of the image of e1", path.A_path_lawful[2][0], math.sin(0.05) ** 2)


def _interleaved() -> Iterator[Assertion]:
    turns = walk([turn(e12=0.03), turn(e12=1.0)] * 3)
    path = turns[-1][1]
    yield equal("path_break", [action.path_break for action, _ in turns], [False, True] * 3)
    yield equal("composed turns and breaks", (path.composed_turn_count, path.break_count), (3, 3))
    yield near("d_stab_path", path.d_stab_path, _chord(0.09))
    yield near("raw d_stab_path", path.raw.d_stab_path, _chord(3.09))
    yield equal("session_admit", path.session_admit, True)


def _only_refusals() -> Iterator[Assertion]:
    turns = walk([turn(e12=0.1)] * 100)
    path = turns[-1][1]
    yield equal("lawful_action", sorted({action.lawful_action for action, _ in turns}), ["none"])
    yield equal("break_count", path.break_count, 100)
    yield near("d_stab_path", path.d_stab_path, 0)
    yield near("raw d_stab_path", path.raw.d_stab_path, _chord(10))
    yield near("raw peak_d_stab", path.raw.peak_d_stab, math.sqrt(8), 1e-3)


def _hard_break(changed: IdentitySettings) -> Iterator[Assertion]:
    stream = VersorStream("suite", IdentitySettings())
    before = [stream.take(turn(e12=0.05))[1] for _ in range(6)][-1]
    stream.configure(changed)
    after = stream.take(turn(e12=0.05))[1]
    yield equal("new chain_id", after.chain_id != before.chain_id, True)
    yield equal("session_admit before and after", (before.session_admit, after.session_admit), (False, True))
    yield equal("composed_turn_count", after.composed_turn_count, 1)
    yield near("d_stab_path", after.d_stab_path, _chord(0.05))


def _creeping_tilt() -> Iterator[Assertion]:
    turns = walk([turn(e14=9.9e-4)] * 3173)
    yield from _breach(turns, 305)
    yield near("d_stab_path", turns[-1][1].d_stab_path, 1 - math.cos(9.9e-4) ** 3173)
    yield near("d_full_path", turns[-1][1].d_full_path, 2, 1e-6)


def _null_rotation() -> Iterator[Assertion]:
    turns = walk([multivector(1, e14=0.075, e15=0.075)] * 100)
    yield from _breach(turns, 2)
    yield near("d_stab_path", turns[-1][1].d_stab_path, 0)
    yield near("d_full_path", turns[-1][1].d_full_path, 100 * 0.15 * math.sqrt(2))


def _dilation() -> Iterator[Assertion]:
    turns = walk([turn(e14=9.9e-4), turn(e45=10), turn(e14=9.9e-4)])
    yield from _breach(turns, 2)
    yield over("d_full_path", turns[-1][1].d_full_path, 10)


def _there_and_back() -> Iterator[Assertion]:
    turns = walk([turn(e12=0.05)] * 63 + [turn(e12=-0.05)] * 63)
    yield from _breach(turns, 5)
    yield near("d_stab_path", turns[-1][1].d_stab_path, 0)
    yield near("peak_distance", turns[-1][1].peak_distance, _chord(3.15))


CASES = (
    Case("noise about the identity does not add up", _noise),
    Case("small rotations add up to a breach", _slow_drift),
    Case("later turns act after earlier ones", _order),
    Case("refused turns are breaks, so the raw path is not the lawful one", _interleaved),
    Case("100 refused turns show in the raw path", _only_refusals),
    Case("a new pack starts a new chain", partial(_hard_break, IdentitySettings(axes=((1, 0, 0), (0, 1, 0))))),
    Case("a new policy starts a new chain", partial(_hard_break, IdentitySettings(epsilon_turn=0.09))),
    Case("a tilt too small to refuse, 3,173 times", _creeping_tilt),
    Case("a null rotation that leaves the induced action alone", _null_rotation),
    Case("a dilation that magnifies an earlier tilt", _dilation),
    Case("a breach latches though the path comes back", _there_and_back),
)


@click.command("path")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(as_json: bool) -> None:
    """The path ledger on constructed sessions. Exits 1 if a case fails."""
    report("path", CASES, as_json=as_json)
