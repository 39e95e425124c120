"""Admit or abstain, for one versor. Nothing here changes the versor."""

from collections.abc import Sequence
from functools import lru_cache
from hashlib import sha256
from math import isfinite
from typing import NamedTuple

import attrs

from turnkeel.actors.digest import digest, encoded
from turnkeel.actors.identity.pack import GEOMETRY_VERSION
from turnkeel.actors.identity.policy import GATE_VERSION, MAX_NORM, SOUNDNESS, Thresholds, Violation
from turnkeel.actors.identity.settings import IdentitySettings
from turnkeel.actors.identity.versors import MalformedVersorError, read_versor
from turnkeel.kernels import floats, layout
from turnkeel.kernels.blades import GRADES
from turnkeel.kernels.frame import Frame
from turnkeel.kernels.jit import Floats

_COUNT_HEADS = {size: encoded(10 ** (size - 1))[:-size] for size in range(1, 20)}

frame_of = lru_cache(maxsize=64)(Frame)


class Gauge:
    """One for all settings that are equal. It keys the caches, which would otherwise compare settings at each turn."""

    def __init__(self, settings: IdentitySettings) -> None:
        self.settings = settings
        self.frame = frame_of(settings.unit_axes)


gauge_of = lru_cache(maxsize=16)(Gauge)


@attrs.define(eq=False)
class Scope:
    """What a record is relative to. When any of it changes, the ledger starts a new chain."""

    session: str
    settings: IdentitySettings
    gauge: Gauge = attrs.field(init=False)
    frame: Frame = attrs.field(init=False)
    digest: str = attrs.field(init=False)
    opening: bytes = attrs.field(init=False)
    """How the input of every record's digest begins."""

    def __attrs_post_init__(self) -> None:
        settings = self.settings
        self.gauge = gauge_of(settings)
        self.frame = self.gauge.frame
        self.digest = digest(
            self.session, settings.pack_content_digest, GEOMETRY_VERSION, GATE_VERSION, settings.policy_version
        )
        self.opening = encoded(self.digest, settings.pack_id)


class VersorReading(NamedTuple):
    """The part of a verdict that is the same whichever turn has this versor."""

    packed: bytes | None
    """The measurement's float64 row. None for a malformed versor, whose numbers would mean nothing."""
    leakage: float
    admitted: bool
    refusals: tuple[Violation, ...]
    reason: str | None
    field_digest: str
    closing: bytes
    """How the input of the record's digest ends."""
    fault: str
    """Why the versor is malformed, if it is."""
    crossed: str
    """The boundaries that the turn breaches, if any."""

    @property
    def row(self) -> Floats | None:
        return None if self.packed is None else floats.unpacked(self.packed)


class TurnVerdict(NamedTuple):
    turn: int
    reading: VersorReading
    record_digest: str


def measure(frame: Frame, versor: Floats) -> Floats:
    """The row of a sound versor. Raises MalformedVersorError for any other, since it can score perfectly."""
    row = frame.measure(versor)
    if row[layout.NORM] <= MAX_NORM and row[layout.DEFECT] <= SOUNDNESS:
        return row
    if not all(map(isfinite, versor)):
        raise MalformedVersorError("a coefficient is not finite")
    if not row[layout.NORM] <= MAX_NORM:
        raise MalformedVersorError(f"its norm is over {MAX_NORM:g}")
    if any(abs(value) > SOUNDNESS for value, grade in zip(versor, GRADES, strict=True) if grade % 2):
        raise MalformedVersorError("it is not even")
    raise MalformedVersorError("its product with its reverse is not 1")


def failed_conditions(row: Floats, limits: Thresholds) -> list[Violation]:
    """Every condition that ``row`` fails. Each is written as what passes, so that NaN passes none."""
    failed = []
    if not row[layout.D_ORTH] <= limits.orth_tol:
        failed.append(Violation.D_ORTH)
    if not row[layout.D_STAB] <= limits.epsilon_turn:
        failed.append(Violation.D_STAB)
    if not row[layout.LEAKAGE_RMS] <= limits.gamma_id:
        failed.append(Violation.LEAKAGE_RMS)
    if not row[layout.MAX_LEAKAGE] <= limits.tau_max:
        failed.append(Violation.MAX_LEAKAGE)
    if not row[layout.WORST_LEAKAGE] <= limits.tau_max:
        failed.append(Violation.WORST_LEAKAGE)
    if not row[layout.MIN_SELF_ALIGNMENT] >= limits.s_min:
        failed.append(Violation.SELF_ALIGNMENT)
    if not row[layout.UNCLASSIFIED] <= limits.unclassified_tol:
        failed.append(Violation.UNCLASSIFIED)
    return failed


def field_of(value: object) -> bytes | str:
    """A would-be versor as little-endian bytes, or why it is none. A MalformedVersorError stands in for one."""
    try:
        return str(value) if isinstance(value, MalformedVersorError) else floats.packed(read_versor(value))
    except MalformedVersorError as error:
        return str(error)


@lru_cache(maxsize=256)
def read(gauge: Gauge, field: bytes | str, violations: tuple[str, ...] = ()) -> VersorReading:
    """Cached, since most turns have nothing amiss and so the same versor."""
    packed = numbers = None
    settings, leakage, fault = gauge.settings, 1.0, ""
    try:
        if isinstance(field, str):
            raise MalformedVersorError(field)
        row = measure(gauge.frame, floats.unpacked(field))
    except MalformedVersorError as error:
        fault = str(error)
        refusals, reasons = [Violation.MALFORMED], [f"{Violation.MALFORMED}: {fault}"]
    else:
        packed, numbers = floats.packed(row), floats.packed(row[layout.A_RAW : layout.ACTION])
        leakage, refusals = row[layout.WORST_LEAKAGE], failed_conditions(row, settings.thresholds)
        reasons = list(refusals)
    breached = sorted(set(violations).intersection(settings.boundaries))
    crossed = ", ".join(breached)
    if breached:
        refusals.append(Violation.BOUNDARY)
        reasons.append(f"{Violation.BOUNDARY}: {crossed}")
    reason, field_digest = "; ".join(reasons) or None, digest(None if isinstance(field, str) else field)
    closing = encoded(field_digest, numbers, reason)
    return VersorReading(packed, leakage, not refusals, tuple(refusals), reason, field_digest, closing, fault, crossed)


def verdict_on(scope: Scope, turn: int, reading: VersorReading) -> TurnVerdict:
    return TurnVerdict(turn, reading, sha256(scope.opening + encoded_count(turn) + reading.closing).hexdigest())


def judge(scope: Scope, turn: int, value: object, violations: Sequence[str] = ()) -> TurnVerdict:
    """The verdict on a would-be versor."""
    return verdict_on(scope, turn, read(scope.gauge, field_of(value), tuple(violations)))


def encoded_count(count: int) -> bytes:
    """``encoded(count)``, in a fraction of the time."""
    digits = b"%d" % count
    return _COUNT_HEADS[len(digits)] + digits
