"""What the geometric and path suites share: constructed cases, their checks, and how they are printed."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

import click
from attrs import asdict, frozen

from turnkeel.actors.identity.records import IdentityActionRecord, IdentityPathLedger, VersorStream
from turnkeel.actors.identity.settings import IdentitySettings
from turnkeel.kernels import BLADES, PLANES, rotor
from turnkeel.kernels.algebra import Array

Turn: TypeAlias = tuple[IdentityActionRecord, IdentityPathLedger]


@frozen
class Assertion:
    name: str
    expected: str
    observed: object
    passed: bool


@frozen
class Case:
    name: str
    run: Callable[[], Iterable[Assertion]]


def near(name: str, observed: float | None, expected: float, tolerance: float = 1e-9) -> Assertion:
    return Assertion(name, f"{expected:.6g}", observed, observed is not None and abs(observed - expected) <= tolerance)


def over(name: str, observed: float | None, bound: float) -> Assertion:
    return Assertion(name, f"over {bound:.6g}", observed, observed is not None and observed > bound)


def equal(name: str, observed: object, expected: object) -> Assertion:
    return Assertion(name, str(expected), observed, observed == expected)


def refused_for(record: IdentityActionRecord, reason: str) -> Assertion:
    observed = record.refusal_reason
    return Assertion("refusal_reason", f"names {reason}", observed, not record.admitted and reason in (observed or ""))


def turn(**angles: float) -> Array:
    """The rotor with these angles, by plane: ``turn(e12=0.1)``."""
    return rotor([angles.get(plane, 0.0) for plane in PLANES])


def multivector(scalar: float = 0.0, **parts: float) -> list[float]:
    return [scalar, *(parts.get(blade, 0.0) for blade in BLADES[1:])]


def walk(versors: Iterable[object], settings: IdentitySettings | None = None) -> list[Turn]:
    stream = VersorStream("suite", settings or IdentitySettings())
    return [stream.take(versor) for versor in versors]


def report(name: str, cases: Sequence[Case], *, as_json: bool) -> None:
    """Run the cases and print them. The exit code is 1 if any fails."""
    results = [(case.name, list(case.run())) for case in cases]
    failed = [case for case, checks in results if not all(check.passed for check in checks)]
    if as_json:
        listed = [
            {"name": case, "passed": case not in failed, "checks": [asdict(check) for check in checks]}
            for case, checks in results
        ]
        summary = {"eval": name, "passed": not failed, "total": len(cases), "failed": len(failed), "cases": listed}
        click.echo(json.dumps(summary, allow_nan=False))
    else:
        for case, checks in results:
            click.echo(f"{'FAIL' if case in failed else 'ok  '}  {case}")
            for check in checks:
                shown = f"{check.observed:.6g}" if isinstance(check.observed, float) else check.observed
                click.echo(
                    f"        {check.name}: {shown}" + ("" if check.passed else f"  (expected {check.expected})")
                )
        click.echo(f"{len(cases) - len(failed)} of {len(cases)} cases pass.")
    click.get_current_context().exit(1 if failed else 0)
