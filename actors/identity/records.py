"""The two full records, as ``turnkeel gate`` prints them and a live session gives them.

With ``D`` the journal's digest, and ``numbers`` a record's floats in the order of its fields as little-endian bytes
(matrices by rows, lists and matrices padded with zeros to three axes, None for a malformed versor)::

    scope         = D(session, pack_content_digest, geometry_version, gate_version, policy_version)
    field_digest  = D(the versor as little-endian bytes, or None if it is not 32 numbers)
    record_digest = D(scope, pack_id, turn_id, field_digest, numbers, refusal_reason)
    chain_id      = D(scope, the number of hard breaks so far)
    ledger_digest = D(chain_id, numbers, composed_turn_count, break_count, session_admit, binding)
"""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

from attrs import frozen

from turnkeel.actors.identity.admission import Scope, TurnVerdict, judge
from turnkeel.actors.identity.pack import GEOMETRY_VERSION
from turnkeel.actors.identity.policy import GATE_VERSION
from turnkeel.actors.identity.settings import IdentitySettings
from turnkeel.actors.ledger.chain import TurnChain
from turnkeel.kernels import layout, path

Matrix: TypeAlias = tuple[tuple[float, ...], ...]


@frozen(kw_only=True)
class ResidualEnergy:
    """Shares of the images' summed energy that lie outside the span."""

    spatial_foreign: float
    boost_like: float
    null_or_conformal: float
    unclassified: float


@frozen(kw_only=True)
class IdentityActionRecord:
    """One turn. Every measurement is None for a malformed versor."""

    schema_version: str = "identity_action_v1"
    turn_id: int
    trajectory_id: str
    pack_id: str
    pack_content_digest: str
    geometry_version: str = GEOMETRY_VERSION
    gate_version: str = GATE_VERSION
    policy_version: str
    wave_mode_active: bool = True
    A_raw: Matrix | None
    d_orth: float | None
    d_stab: float | None
    leakage: tuple[float, ...] | None
    leakage_rms: float | None
    max_leakage: float | None
    worst_leakage: float | None
    self_align: tuple[float, ...] | None
    min_self_alignment: float | None
    typed_residual_energy: ResidualEnergy | None
    admitted: bool
    refusal_reason: str | None
    lawful_action: Literal["I", "none"]
    path_break: bool
    field_digest: str
    record_digest: str


@frozen(kw_only=True)
class RawPath:
    """The path of every turn that happened, refused or not."""

    A_path: Matrix
    d_stab_path: float
    d_full_path: float
    peak_d_stab: float
    peak_distance: float
    max_axis_excursion: float


@frozen(kw_only=True)
class IdentityPathLedger:
    """A session's chain after a turn."""

    schema_version: str = "identity_path_v1"
    session_id: str
    pack_content_digest: str
    geometry_version: str = GEOMETRY_VERSION
    gate_version: str = GATE_VERSION
    policy_version: str
    chain_id: str
    A_path_lawful: Matrix
    d_stab_path: float
    d_full_path: float
    peak_d_stab: float
    peak_distance: float
    max_axis_excursion: float
    raw: RawPath
    composed_turn_count: int
    break_count: int
    session_admit: bool
    binding: bool
    ledger_digest: str


def _matrix(values: Sequence[float], start: int, size: int) -> Matrix:
    return tuple(tuple(values[start + 3 * i : start + 3 * i + size]) for i in range(size))


def action_record(scope: Scope, verdict: TurnVerdict) -> IdentityActionRecord:
    settings, size = scope.settings, len(scope.settings.axes)
    reading = verdict.reading
    values = reading.row or ()

    def one(place: int) -> float | None:
        return values[place] if values else None

    def each(start: int) -> tuple[float, ...] | None:
        return tuple(values[start : start + size]) or None

    energy = None
    if values:
        energy = ResidualEnergy(
            spatial_foreign=values[layout.SPATIAL_FOREIGN],
            boost_like=values[layout.BOOST_LIKE],
            null_or_conformal=values[layout.NULL_OR_CONFORMAL],
            unclassified=values[layout.UNCLASSIFIED],
        )
    return IdentityActionRecord(
        turn_id=verdict.turn,
        trajectory_id=scope.session,
        pack_id=settings.pack_id,
        pack_content_digest=settings.pack_content_digest,
        policy_version=settings.policy_version,
        A_raw=_matrix(values, layout.A_RAW, size) if values else None,
        d_orth=one(layout.D_ORTH),
        d_stab=one(layout.D_STAB),
        leakage=each(layout.LEAKAGE),
        leakage_rms=one(layout.LEAKAGE_RMS),
        max_leakage=one(layout.MAX_LEAKAGE),
        worst_leakage=one(layout.WORST_LEAKAGE),
        self_align=each(layout.SELF_ALIGN),
        min_self_alignment=one(layout.MIN_SELF_ALIGNMENT),
        typed_residual_energy=energy,
        admitted=reading.admitted,
        refusal_reason=reading.reason,
        lawful_action="I" if reading.admitted else "none",
        path_break=not reading.admitted,
        field_digest=reading.field_digest,
        record_digest=verdict.record_digest,
    )


def path_record(chain: TurnChain) -> IdentityPathLedger:
    settings, size = chain.scope.settings, len(chain.scope.settings.axes)
    lawful, raw = chain.path
    return IdentityPathLedger(
        session_id=chain.scope.session,
        pack_content_digest=settings.pack_content_digest,
        policy_version=settings.policy_version,
        chain_id=chain.id,
        A_path_lawful=_matrix(lawful, path.A_PATH, size),
        **_distances(lawful),
        raw=RawPath(A_path=_matrix(raw, path.A_PATH, size), **_distances(raw)),
        composed_turn_count=chain.composed,
        break_count=chain.breaks,
        session_admit=chain.breach is None,
        binding=chain.binding,
        ledger_digest=chain.digest,
    )


def _distances(track: Sequence[float]) -> dict[str, Any]:
    return {
        "d_stab_path": track[path.D_STAB],
        "d_full_path": track[path.D_FULL],
        "peak_d_stab": track[path.PEAK_D_STAB],
        "peak_distance": track[path.PEAK],
        "max_axis_excursion": track[path.EXCURSION],
    }


class VersorStream:
    """The gate and the ledger for one session of a host that has its own versors.

    It only reports, so every turn counts as having happened.
    """

    def __init__(self, session: str, settings: IdentitySettings) -> None:
        self._chain = TurnChain(Scope(session, settings))
        self._turn = 0

    def configure(self, settings: IdentitySettings) -> None:
        self._chain = self._chain.under(Scope(self._chain.scope.session, settings))

    def take(self, versor: object, violations: Sequence[str] = ()) -> tuple[IdentityActionRecord, IdentityPathLedger]:
        scope = self._chain.scope
        self._turn += 1
        verdict = judge(scope, self._turn, versor, violations)
        self._chain.advance(verdict.reading.packed, admitted=verdict.reading.admitted)
        return action_record(scope, verdict), path_record(self._chain)
