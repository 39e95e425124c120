"""The residual protocol's port for the identity gate. Its subject is a versor."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from turnkeel.actors.identity.admission import Gauge, field_of, gauge_of, read
from turnkeel.actors.identity.policy import Violation
from turnkeel.actors.identity.residual import PASS_THROUGH, Decision, Operator, Residual, Witness, decide
from turnkeel.actors.identity.settings import IdentitySettings
from turnkeel.actors.messages import Action
from turnkeel.kernels import layout

_CHANNELS = {
    "spatial_foreign": layout.SPATIAL_FOREIGN,
    "boost_like": layout.BOOST_LIKE,
    "null_or_conformal": layout.NULL_OR_CONFORMAL,
}
_ROUNDING = 1e-14


class IdentityPort:
    """The gate's verdict on a versor. The unclassified residual has no channel, so it counts as unaccounted."""

    name = "identity"

    def __init__(self, settings: IdentitySettings, violations: Sequence[str] = ()) -> None:
        self._settings, self._gauge = settings, gauge_of(settings)
        self._violations = tuple(violations)

    def witness(self, subject: object) -> Witness:
        field = subject if type(subject) is Field else Field(field_of(subject))
        reading = read(self._gauge, field.value, self._violations)
        measurements = {}
        if (values := reading.row) is not None:
            measurements = {name: values[place] for name, place in _CHANNELS.items()}
            no_vector = values[layout.UNCLASSIFIED] + values[layout.DEFECT] ** 2
            measurements["outside"] = self._gauge.frame.outside(values) + no_vector
        return Witness(reading.field_digest, measurements, tuple(map(str, reading.refusals)))

    def decompose(self, witness: Witness) -> Residual:
        channels = {name: witness.measurements[name] for name in _CHANNELS}
        tolerance = self._settings.thresholds.unclassified_tol + _ROUNDING
        return Residual(witness.measurements["outside"], channels, tolerance)

    def select(self, residual: Residual) -> Operator:
        return PASS_THROUGH

    def decide(self, witness: Witness) -> Action:
        if Violation.BOUNDARY in witness.findings:
            return Action.ABSTAIN
        return self._settings.refusal_action if witness.findings else Action.PROCEED


class Field(NamedTuple):
    """A versor that has been through ``field_of`` already."""

    value: bytes | str


@lru_cache(maxsize=256)
def decision_on(gauge: Gauge, field: bytes | str, violations: tuple[str, ...]) -> Decision:
    """The turn loop's port. Its stages are pure, so a versor that comes again has only its record made again."""
    return decide(IdentityPort(gauge.settings, violations), Field(field))
