"""What ``turnkeel calibrate`` writes: thresholds, a profile, and all that they are valid for."""

from typing import Any, Literal

from attrs import asdict, field, frozen

from turnkeel.actors.digest import digest
from turnkeel.actors.identity.policy import Thresholds
from turnkeel.actors.profile.habits import Profile


@frozen(kw_only=True)
class Certificate:
    schema_version: Literal["identity_calibration_v1", "identity_calibration_v2"]
    pack_content_digest: str
    encoder: str
    geometry_version: str
    gate_version: str
    false_alarm: float
    """The share of benign conversations that may be flagged."""
    conversations: int
    session_length: int
    """How many measured turns the path budget holds for."""
    thresholds: Thresholds
    certificate_digest: str
    """Shows an edit. It is no signature: whoever can write the config can write a certificate."""
    profile: Profile | None = field(default=None, eq=False)
    """The digest covers it, so two certificates are compared without it."""

    def __attrs_post_init__(self) -> None:
        if not (0 < self.false_alarm < 1 and self.conversations > 0 and self.session_length > 0):
            raise ValueError("the certificate's rate or counts are out of range; run `turnkeel calibrate` again")
        content = asdict(self, recurse=False)
        if content.pop("certificate_digest") != _digest_of(content):
            raise ValueError(
                "the certificate does not match its digest, so it was edited; run `turnkeel calibrate` again"
            )

    @classmethod
    def seal(cls, **content: Any) -> "Certificate":
        content["schema_version"] = "identity_calibration_v2"
        return cls(**content, certificate_digest=_digest_of(content))


def _digest_of(content: dict[str, Any]) -> str:
    plain = content | {"thresholds": content["thresholds"].plain()}
    if profile := plain.pop("profile", None):
        plain["profile"] = [profile.habits, float(profile.sensitivity)]
    return digest(plain)
