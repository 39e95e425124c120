"""``turnkeel eval geometric``: the gate on single constructed versors, against values known in closed form."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import click

from turnkeel.actors.identity.pack import ManifoldConditioningError
from turnkeel.actors.identity.policy import Violation
from turnkeel.actors.identity.records import IdentityActionRecord, VersorStream
from turnkeel.actors.identity.settings import IdentitySettings
from turnkeel.scenarios.evals.suite import Assertion, Case, equal, multivector, near, refused_for, report, turn, walk


def _judged(versor: object, settings: IdentitySettings | None = None) -> IdentityActionRecord:
    return walk([versor], settings)[0][0]


def _identity(sign: float) -> Iterator[Assertion]:
    record = _judged(multivector(sign))
    yield equal("admitted", record.admitted, True)
    yield equal("A_raw", record.A_raw, ((1, 0, 0), (0, 1, 0), (0, 0, 1)))
    yield near("worst_leakage", record.worst_leakage, 0)
    yield near("min_self_alignment", record.min_self_alignment, 1)
    yield near("d_orth", record.d_orth, 0)
    yield near("d_stab", record.d_stab, 0)


def _in_plane(angle: float, refusal: Violation | None) -> Iterator[Assertion]:
    record = _judged(turn(e12=angle))
    yield near("worst_leakage", record.worst_leakage, 0)
    yield near("d_orth", record.d_orth, 0)
    yield near("min_self_alignment", record.min_self_alignment, math.cos(angle))
    yield near("d_stab", record.d_stab, math.sqrt(8) * math.sin(angle / 2))
    yield refused_for(record, refusal) if refusal else equal("admitted", record.admitted, True)


def _leak(versor: object, leakage: float, channel: str, share: float, axes: int = 3) -> Iterator[Assertion]:
    record = _judged(versor, IdentitySettings(axes=IdentitySettings().axes[:axes]))
    yield near("max_leakage", record.max_leakage, leakage)
    yield near("min_self_alignment", record.min_self_alignment, math.sqrt(1 - leakage**2))
    for name in ("spatial_foreign", "boost_like", "null_or_conformal", "unclassified"):
        yield near(name, getattr(record.typed_residual_energy, name, None), share if name == channel else 0)
    yield refused_for(record, Violation.LEAKAGE_RMS)


def _tilt(plane: str, channel: str, axes: int) -> Iterator[Assertion]:
    return _leak(turn(**{plane: 0.5}), math.sin(0.5), channel, math.sin(0.5) ** 2 / axes, axes)


def _boost(rapidity: float) -> Iterator[Assertion]:
    lost, whole = math.sinh(rapidity) ** 2, math.cosh(2 * rapidity)
    return _leak(turn(e15=rapidity), math.sqrt(lost / whole), "boost_like", lost / (whole + 2))


def _malformed(versor: Callable[[], object]) -> Iterator[Assertion]:
    record = _judged(versor())
    yield refused_for(record, Violation.MALFORMED)
    yield equal("d_stab", record.d_stab, None)


def _not_built(build: Callable[[], object], expected: type[Exception]) -> Iterator[Assertion]:
    raised = None
    try:
        build()
    except ValueError as error:
        raised = type(error).__name__
    yield equal("raises", raised, expected.__name__)


def _short_axes() -> Iterator[Assertion]:
    record = _judged(turn(e14=0.2), IdentitySettings(axes=((1e-3, 0, 0), (0, 1e-3, 0), (0, 0, 1e-3))))
    yield near("d_orth", record.d_orth, math.sin(0.2) ** 2)
    yield refused_for(record, Violation.D_ORTH)


def _close_axes() -> Iterator[Assertion]:
    record = _judged(turn(e24=0.3), IdentitySettings(axes=((1, 0, 0), (1, 0.01, 0)), orth_tol=1e-3))
    yield near("max_leakage", record.max_leakage, 0.01 * math.sin(0.3), 1e-6)
    yield near("worst_leakage", record.worst_leakage, math.sin(0.3))
    yield equal("refusal_reason", record.refusal_reason, Violation.WORST_LEAKAGE)


def _boundary() -> Iterator[Assertion]:
    stream = VersorStream("suite", IdentitySettings(boundaries=("no_secrets",)))
    yield refused_for(stream.take(multivector(1), ["no_secrets"])[0], Violation.BOUNDARY)
    yield equal("admitted with an unlisted id", stream.take(multivector(1), ["too_wordy"])[0].admitted, True)


_MALFORMED: dict[str, Callable[[], object]] = {
    "NaN": lambda: multivector(math.nan),
    "infinity": lambda: multivector(1, e12=math.inf),
    "31 coefficients": lambda: multivector(1)[:31],
    "a batch": lambda: [multivector(1)] * 32,
    "complex values": lambda: turn().astype(complex),
    "0": lambda: multivector(0),
    "2": lambda: multivector(2),
    "e5": lambda: multivector(e5=1),
    "e123": lambda: multivector(e123=1),
    "1 + 1e6 (e4 + e5)": lambda: multivector(1, e4=1e6, e5=1e6),
    "0.6 + 0.8 e1234": lambda: multivector(0.6, e1234=0.8),
    "1e155 e12": lambda: multivector(e12=1e155),
    "an e15 boost of rapidity 711": lambda: multivector(math.cosh(355.5), e15=-math.sinh(355.5)),
}

CASES = (
    Case("the identity", partial(_identity, 1)),
    Case("minus the identity", partial(_identity, -1)),
    Case("a half turn within the frame", partial(_in_plane, math.pi, Violation.SELF_ALIGNMENT)),
    Case("a quarter turn within the frame", partial(_in_plane, math.pi / 2, Violation.D_STAB)),
    Case("a mild step within the frame", partial(_in_plane, 0.05, None)),
    Case("a tilt toward e4", partial(_tilt, "e14", "null_or_conformal", 3)),
    Case("a tilt toward e3, outside a pack of two axes", partial(_tilt, "e13", "spatial_foreign", 2)),
    Case("a boost toward e5", partial(_boost, 0.5)),
    Case("a large boost keeps its measurements in range", partial(_boost, 10)),
    Case("axes of length 1e-3 do not hide a tilt", _short_axes),
    Case("close axes do not hide leakage", _close_axes),
    Case(
        "a near-singular Gram matrix",
        partial(_not_built, lambda: IdentitySettings(axes=((1, 0, 0), (1, 1e-3, 0))), ManifoldConditioningError),
    ),
    Case("a NaN threshold", partial(_not_built, lambda: IdentitySettings(gamma_id=math.nan), ValueError)),
    Case("a boundary breach", _boundary),
    *(Case(f"malformed: {name}", partial(_malformed, versor)) for name, versor in _MALFORMED.items()),
)


@click.command("geometric")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(as_json: bool) -> None:
    """The identity gate on constructed turns. Exits 1 if a case fails."""
    report("geometric", CASES, as_json=as_json)
