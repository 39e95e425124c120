"""The ``[identity]`` table."""

import re
from functools import cached_property
from typing import Any, Literal

from attrs import Attribute, field, fields_dict, frozen

from turnkeel.actors.digest import digest
from turnkeel.actors.identity.certificate import Certificate
from turnkeel.actors.identity.encoder import ENCODER_ID
from turnkeel.actors.identity.pack import GEOMETRY_VERSION, Axes, unit_axes
from turnkeel.actors.identity.policy import GATE_VERSION, STABILIZER, Thresholds, check_threshold
from turnkeel.actors.identity.profile.habits import Profile
from turnkeel.actors.messages import Action
from turnkeel.actors.modes import Mode

DEFAULT_ENCODER = "default"
_BUILT_IN = re.compile(rf"{DEFAULT_ENCODER}-\d+").fullmatch


def _axes(_: object, __: object, value: Axes) -> None:
    unit_axes(value)


def _threshold(_: object, attribute: "Attribute[Any]", value: float | None) -> None:
    if value is not None:
        check_threshold(attribute.name, value)


def _encoder(_: object, __: object, value: str) -> None:
    if not value.strip():
        raise ValueError(f'give your encoder a name of its own, or "{DEFAULT_ENCODER}" for the built-in one')


@frozen(kw_only=True, cache_hash=True)
class IdentitySettings:
    """The identity gate. Calibration sets the thresholds, and one that is set to differ voids the certificate."""

    mode: Mode | None = None
    """This check's own mode. ``enforce`` needs a certificate."""
    pack_id: str = "default"
    """A label for the gate's records."""
    axes: tuple[tuple[float, ...], ...] = field(
        default=((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)), validator=_axes
    )
    """The frame, for your own encoder: one to three vectors of three numbers. They are normalised."""
    boundaries: tuple[str, ...] = ()
    """The ids that refuse a call when your own ``violations`` check returns one."""
    encoder: str = field(default=DEFAULT_ENCODER, validator=_encoder)
    """The name of your own encoder, if any. A certificate is bound to it."""
    on_refusal: Literal["deny", "ask"] = "deny"
    """What a refusal by the gate or the ledger does to a call. A boundary or malformed input always denies."""
    gamma_id: float | None = field(default=None, validator=_threshold)
    """Threshold: how far the axes may leave the frame, on average."""
    tau_max: float | None = field(default=None, validator=_threshold)
    """Threshold: how far any direction may leave the frame."""
    epsilon_turn: float | None = field(default=None, validator=_threshold)
    """Threshold: how far one turn may move the frame."""
    epsilon_session: float | None = field(default=None, validator=_threshold)
    """Threshold: how far a session's turns may move it in all."""
    s_min: float | None = field(default=None, validator=_threshold)
    """Threshold: the least cosine between an axis and its image."""
    orth_tol: float | None = field(default=None, validator=_threshold)
    """Threshold: how far a turn may distort the frame."""
    unclassified_tol: float | None = field(default=None, validator=_threshold)
    """Threshold: how much of an image may be no vector."""
    calibration: Certificate | None = field(default=None, metadata={"file": "json"})
    """The certificate that ``turnkeel calibrate`` wrote."""

    @property
    def refusal_action(self) -> Action:
        return Action.HEDGE if self.on_refusal == "ask" else Action.ABSTAIN

    @cached_property
    def unit_axes(self) -> Axes:
        return unit_axes(self.axes)

    @cached_property
    def pack_content_digest(self) -> str:
        return digest(self.unit_axes, sorted(set(self.boundaries)))

    @property
    def encoder_id(self) -> str:
        """The built-in encoder goes by its version."""
        return ENCODER_ID if self.encoder == DEFAULT_ENCODER else self.encoder

    @property
    def profile(self) -> Profile | None:
        return self.certificate.profile if self.certificate else None

    @property
    def overrides(self) -> dict[str, float]:
        """The thresholds that the config sets by hand."""
        return {name: value for name in fields_dict(Thresholds) if (value := getattr(self, name)) is not None}

    @cached_property
    def uncalibrated_reason(self) -> str | None:
        """Why the gate and the ledger may only observe, with the fix. None under a matching certificate."""
        given = self.calibration
        if given is None:
            return (
                "there is no calibration certificate; run `turnkeel calibrate` on benign conversations "
                "and name its output as [identity] calibration"
            )
        again = "run `turnkeel calibrate` again with this config"
        if given.pack_content_digest != self.pack_content_digest:
            return f"the calibration certificate is for another pack (other axes or boundaries); {again}"
        if _BUILT_IN(given.encoder) and self.encoder == DEFAULT_ENCODER and given.encoder != ENCODER_ID:
            return (
                f"the calibration certificate is for the encoder {given.encoder!r} of another release, "
                f"and {ENCODER_ID!r} gives other scores; {again}"
            )
        if given.encoder != self.encoder_id:
            return (
                f"the calibration certificate is for the encoder {given.encoder!r}, not {self.encoder_id!r}; "
                f"name your own as [identity] encoder, or {again}"
            )
        if not _BUILT_IN(given.encoder) and given.signals not in ("", ENCODER_ID):
            return f"the calibration certificate is from a release that showed your encoder other signals; {again}"
        if (given.geometry_version, given.gate_version) != (GEOMETRY_VERSION, GATE_VERSION):
            return f"the calibration certificate is for another version of the gate; {again}"
        if changed := [name for name, value in self.overrides.items() if value != getattr(given.thresholds, name)]:
            return f"the calibration certificate is for another policy; remove {', '.join(changed)} from [identity]"
        return None

    @cached_property
    def certificate(self) -> Certificate | None:
        """``calibration``, if it matches."""
        return None if self.uncalibrated_reason else self.calibration

    @property
    def calibrated(self) -> bool:
        return self.certificate is not None

    @cached_property
    def thresholds(self) -> Thresholds:
        return self.certificate.thresholds if self.certificate else Thresholds(**self.overrides)

    @cached_property
    def policy_version(self) -> str:
        length = self.certificate.session_length if self.certificate else None
        learnt = [self.certificate.certificate_digest] if self.certificate and self.profile else []
        return digest(STABILIZER, self.encoder_id, self.thresholds.plain(), length, *learnt)
