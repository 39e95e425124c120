"""What ``turnkeel calibrate`` writes: thresholds, a profile, and all that they are valid for."""

from typing import Any, Literal

from attrs import asdict, field, frozen

from turnkeel.actors.digest import digest
from turnkeel.actors.identity.policy import Thresholds
from turnkeel.actors.identity.profile.habits import Profile


@frozen(kw_only=True)
class Certificate:
    schema_version: Literal["identity_calibration_v1", "identity_calibration_v2", "identity_calibration_v3"]
    pack_content_digest: str
    encoder: str
    geometry_version: str
    gate_version: str
    false_alarm: float
    """The share of benign conversations that may be flagged."""
    conversations: int
    tasks: int | None = None
    """How many tasks they are runs of. This and ``signals`` are None before the third schema."""
    signals: str | None = None
    """The built-in encoder whose signals the user's own was shown. It is empty where there were none to show."""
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
        content = {"signals": ""} | content | {"schema_version": "identity_calibration_v3"}
        return cls(**content, certificate_digest=_digest_of(content))


def _digest_of(content: dict[str, Any]) -> str:
    plain = {key: value for key, value in content.items() if value is not None}
    plain["thresholds"] = content["thresholds"].plain()
    if profile := plain.pop("profile", None):
        plain["profile"] = [profile.habits, *map(float, (profile.sensitivity, *profile.by_runs))]
    return digest(plain)
