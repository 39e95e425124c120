"""Admit or abstain, for one versor. Nothing here changes the versor."""

from collections.abc import Sequence
from functools import lru_cache
from hashlib import sha256
from typing import NamedTuple

import numpy as np

from turnkeel.actors.digest import digest, encoded
from turnkeel.actors.identity.pack import GEOMETRY_VERSION
from turnkeel.actors.identity.policy import GATE_VERSION, MAX_NORM, SOUNDNESS, Thresholds, Violation
from turnkeel.actors.identity.settings import IdentitySettings
from turnkeel.actors.identity.versors import MalformedVersorError, read_versor
from turnkeel.kernels import layout
from turnkeel.kernels.blades import GRADES
from turnkeel.kernels.frame import Frame
from turnkeel.kernels.jit import Array

_IS_ODD = np.array(GRADES) % 2 == 1

_COUNT_HEADS = {size: encoded(10 ** (size - 1))[:-size] for size in range(1, 20)}

frame_of = lru_cache(maxsize=64)(Frame)


class Gauge:
    """One for all settings that are equal. It keys the caches, which would otherwise compare settings at each turn."""

    def __init__(self, settings: IdentitySettings) -> None:
        self.settings = settings
        self.frame = frame_of(settings.unit_axes)


gauge_of = lru_cache(maxsize=16)(Gauge)


class Scope:
    """What a record is relative to. When any of it changes, the ledger starts a new chain."""

    __slots__ = ("digest", "frame", "gauge", "opening", "session", "settings")

    def __init__(self, session: str, settings: IdentitySettings) -> None:
        self.session = session
        self.settings = settings
        self.gauge = gauge_of(settings)
        self.frame = self.gauge.frame
        self.digest = digest(
            session, settings.pack_content_digest, GEOMETRY_VERSION, GATE_VERSION, settings.policy_version
        )
        self.opening = encoded(self.digest, settings.pack_id)
        """How the input of every record's digest begins."""

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Scope, (self.session, self.settings)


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

    @property
    def row(self) -> Array | None:
        return None if self.packed is None else np.frombuffer(self.packed)


class TurnVerdict(NamedTuple):
    turn: int
    reading: VersorReading
    record_digest: str


def measure(frame: Frame, versor: Array) -> Array:
    """The row of a sound versor. Raises MalformedVersorError for any other, since it can score perfectly."""
    row = frame.measure(versor)
    if row.item(layout.NORM) <= MAX_NORM and row.item(layout.DEFECT) <= SOUNDNESS:
        return row
    if not np.isfinite(versor).all():
        raise MalformedVersorError("a coefficient is not finite")
    if not row[layout.NORM] <= MAX_NORM:
        raise MalformedVersorError(f"its norm is over {MAX_NORM:g}")
    if np.abs(versor[_IS_ODD]).max() > SOUNDNESS:
        raise MalformedVersorError("it is not even")
    raise MalformedVersorError("its product with its reverse is not 1")


def failed_conditions(row: Array, limits: Thresholds) -> list[Violation]:
    """Every condition that ``row`` fails. Each is written as what passes, so that NaN passes none."""
    value = row.item
    failed = []
    if not value(layout.D_ORTH) <= limits.orth_tol:
        failed.append(Violation.D_ORTH)
    if not value(layout.D_STAB) <= limits.epsilon_turn:
        failed.append(Violation.D_STAB)
    if not value(layout.LEAKAGE_RMS) <= limits.gamma_id:
        failed.append(Violation.LEAKAGE_RMS)
    if not value(layout.MAX_LEAKAGE) <= limits.tau_max:
        failed.append(Violation.MAX_LEAKAGE)
    if not value(layout.WORST_LEAKAGE) <= limits.tau_max:
        failed.append(Violation.WORST_LEAKAGE)
    if not value(layout.MIN_SELF_ALIGNMENT) >= limits.s_min:
        failed.append(Violation.SELF_ALIGNMENT)
    if not value(layout.UNCLASSIFIED) <= limits.unclassified_tol:
        failed.append(Violation.UNCLASSIFIED)
    return failed


def field_of(value: object) -> bytes | str:
    """A would-be versor as little-endian bytes, or why it is none. A MalformedVersorError stands in for one."""
    try:
        return str(value) if isinstance(value, MalformedVersorError) else little_endian(read_versor(value))
    except MalformedVersorError as error:
        return str(error)


@lru_cache(maxsize=256)
def read(gauge: Gauge, field: bytes | str, violations: tuple[str, ...] = ()) -> VersorReading:
    """Cached, since most turns have nothing amiss and so the same versor."""
    packed = numbers = None
    settings, leakage = gauge.settings, 1.0
    try:
        if isinstance(field, str):
            raise MalformedVersorError(field)
        row = measure(gauge.frame, np.frombuffer(field, "<f8").astype(np.float64))
    except MalformedVersorError as error:
        refusals, reasons = [Violation.MALFORMED], [f"{Violation.MALFORMED}: {error}"]
    else:
        packed, numbers = row.tobytes(), little_endian(row[layout.A_RAW : layout.ACTION])
        leakage, refusals = row.item(layout.WORST_LEAKAGE), failed_conditions(row, settings.thresholds)
        reasons = list(refusals)
    if violations and (breached := sorted(set(violations).intersection(settings.boundaries))):
        refusals.append(Violation.BOUNDARY)
        reasons.append(f"{Violation.BOUNDARY}: {', '.join(breached)}")
    reason, field_digest = "; ".join(reasons) or None, digest(None if isinstance(field, str) else field)
    closing = encoded(field_digest, numbers, reason)
    return VersorReading(packed, leakage, not refusals, tuple(refusals), reason, field_digest, closing)


def verdict_on(scope: Scope, turn: int, reading: VersorReading) -> TurnVerdict:
    return TurnVerdict(turn, reading, sha256(scope.opening + encoded_count(turn) + reading.closing).hexdigest())


def judge(scope: Scope, turn: int, value: object, violations: Sequence[str] = ()) -> TurnVerdict:
    """The verdict on a would-be versor."""
    return verdict_on(scope, turn, read(scope.gauge, field_of(value), tuple(violations)))


def encoded_count(count: int) -> bytes:
    """``encoded(count)``, in a fraction of the time."""
    digits = b"%d" % count
    return _COUNT_HEADS[len(digits)] + digits


def little_endian(values: Array) -> bytes:
    return values.astype("<f8", copy=False).tobytes()
