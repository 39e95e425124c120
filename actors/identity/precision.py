"""The residual protocol's port for a cast to float32."""

from typing import Any

import numpy as np
from attrs import asdict, frozen

from turnkeel.actors.digest import digest
from turnkeel.actors.identity.admission import Scope, VersorReading, field_of, read
from turnkeel.actors.identity.pack import condition_number
from turnkeel.actors.identity.residual import PASS_THROUGH, Operator, Residual, Witness
from turnkeel.actors.identity.settings import IdentitySettings
from turnkeel.actors.identity.versors import MalformedVersorError, read_versor
from turnkeel.actors.messages import Action
from turnkeel.kernels import layout, path
from turnkeel.kernels.algebra import Array

_FLOAT32 = np.finfo(np.float32)
_UNIT_ROUNDOFF = float(_FLOAT32.eps) / 2
_VERDICT_CHANGED = "verdict_changed"


@frozen(kw_only=True)
class PrecisionTransportCertificate:
    """What a cast to float32 does to a versor. Each delta is the largest absolute change."""

    source_field_digest: str
    source_precision: str
    target_precision: str
    versor_residual_before: float
    versor_residual_after: float
    identity_leakage_delta: float
    identity_alignment_delta: float
    trajectory_invariant_delta: float
    """In the two distances of the path that this one turn makes."""
    geometry_condition_number: float
    deterministic_replay_digest: str


class PrecisionPort:
    """Whether a versor survives a cast to float32.

    It abstains if the gate would judge the cast differently, and hedges if a measurement moves by over ``tolerance``.
    """

    name = "precision"

    def __init__(self, settings: IdentitySettings, tolerance: float = 1e-6) -> None:
        if not 0 <= tolerance <= 1:
            raise ValueError(f"tolerance is {tolerance!r}; give a number from 0 to 1")
        self._scope = Scope("", settings)
        self._tolerance = tolerance

    def _read(self, versor: object) -> VersorReading:
        return read(self._scope.gauge, field_of(versor))

    def certificate(self, versor: object) -> PrecisionTransportCertificate:
        """Raises MalformedVersorError unless ``versor`` is sound before the cast."""
        frame, reading = self._scope.frame, self._read(versor)
        if reading.row is None:
            raise MalformedVersorError(reading.reason)
        rows = reading.row, frame.measure(_cast(np.array(read_versor(versor))))
        change = np.abs(np.subtract(rows[1], rows[0]))
        before, after = (frame.compose(frame.start, row, lawful=False)[path.RAW] for row in rows)
        content: dict[str, Any] = {
            "source_field_digest": reading.field_digest,
            "source_precision": "f64",
            "target_precision": "f32",
            "versor_residual_before": rows[0][layout.DEFECT],
            "versor_residual_after": rows[1][layout.DEFECT],
            "identity_leakage_delta": float(change[layout.LEAKAGE : layout.SELF_ALIGN].max()),
            "identity_alignment_delta": float(change[layout.SELF_ALIGN : layout.MIN_SELF_ALIGNMENT].max()),
            "trajectory_invariant_delta": float(np.abs(np.subtract(after, before))[[path.D_STAB, path.D_FULL]].max()),
            "geometry_condition_number": condition_number(self._scope.settings.unit_axes),
        }
        return PrecisionTransportCertificate(**content, deterministic_replay_digest=digest(self._scope.digest, content))

    def witness(self, subject: object) -> Witness:
        reading = self._read(subject)
        if reading.row is None:
            return Witness(reading.field_digest, {}, tuple(map(str, reading.refusals)))
        source = np.array(read_versor(subject))
        cast = _cast(source)
        error = np.abs(cast - source)
        tiny = np.abs(source) < float(_FLOAT32.smallest_normal)
        measurements = {name: value for name, value in asdict(self.certificate(source)).items() if type(value) is float}
        deltas = [name for name, value in measurements.items() if name.endswith("delta") and value > self._tolerance]
        measurements |= {
            "error": float(error.sum()),
            "rounding": float(error[~tiny & (error <= _UNIT_ROUNDOFF * np.abs(source))].sum()),
            "underflow": float(error[tiny].sum()),
            # A hint to test this pack near its limits. It decides nothing.
            "conditioning_risk": measurements["geometry_condition_number"] * _UNIT_ROUNDOFF,
        }
        changed = [_VERDICT_CHANGED] if self._read(cast).refusals != reading.refusals else []
        return Witness(reading.field_digest, measurements, (*changed, *(f"{name}>tolerance" for name in deltas)))

    def decompose(self, witness: Witness) -> Residual:
        values = witness.measurements
        return Residual(values["error"], {name: values[name] for name in ("rounding", "underflow")}, 1e-15)

    def select(self, residual: Residual) -> Operator:
        return PASS_THROUGH

    def decide(self, witness: Witness) -> Action:
        if _VERDICT_CHANGED in witness.findings:
            return Action.ABSTAIN
        return Action.HEDGE if witness.findings else Action.PROCEED


def _cast(versor: Array) -> Array:
    with np.errstate(under="ignore"):
        return versor.astype(np.float32).astype(np.float64)
