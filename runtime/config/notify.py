"""The ``[notify]`` table."""

from enum import StrEnum
from typing import Any
from urllib.parse import urlsplit

from attrs import Attribute, field, frozen


class NotifyFormat(StrEnum):
    JSON = "json"
    SLACK = "slack"


def _address(_: object, setting: "Attribute[Any]", url: str | None) -> None:
    if url is None:
        return
    parts = urlsplit(url)
    is_plain = url.isascii() and url.isprintable() and " " not in url
    if not is_plain or parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError(f'{setting.name} must be a URL, as in "https://example.com/turnkeel"')
    if parts.username is not None:
        raise ValueError(f"{setting.name} cannot hold a user or a password; a receiver can check the signature")


@frozen(kw_only=True)
class NotifySettings:
    """Where events are posted."""

    webhook: str | None = field(default=None, validator=_address, repr=False)
    """The URL that is posted each event.

    Its path may be a secret.
    """
    secret_env: str | None = None
    """The environment variable that holds the key that signs each notice: ``whsec_`` and the key in base64."""
    format: NotifyFormat = NotifyFormat.JSON
    """With ``slack``, each event is a message for an incoming webhook of Slack's."""
    desk: str | None = field(default=None, validator=_address)
    """The URL at which people reach the desk, to which a message in Slack links."""

    def __attrs_post_init__(self) -> None:
        given = {"secret_env": self.secret_env, "format": self.format is NotifyFormat.SLACK, "desk": self.desk}
        if self.webhook is None and (name := next((name for name, value in given.items() if value), None)):
            raise ValueError(f'{name} has no effect alone; add webhook = "https://example.com/turnkeel"')
        if self.desk is not None and self.format is not NotifyFormat.SLACK:
            raise ValueError('desk is for the links in Slack; add format = "slack", or remove it')
