"""The ``[notify]`` table."""

from urllib.parse import urlsplit

from attrs import field, frozen


def _address(_: object, __: object, url: str | None) -> None:
    if url is None:
        return
    parts = urlsplit(url)
    is_plain = url.isascii() and url.isprintable() and " " not in url
    if not is_plain or parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError('webhook must be a URL, as in "https://example.com/turnkeel"')
    if parts.username is not None:
        raise ValueError("webhook cannot hold a user or a password; have the receiver check the signature")


@frozen(kw_only=True)
class NotifySettings:
    """How people hear of a held call."""

    webhook: str | None = field(default=None, validator=_address, repr=False)
    """The URL that is posted a notice of each held call.

    Its path may be a secret.
    """
    secret_env: str | None = None
    """The environment variable that holds the key that signs each notice: ``whsec_`` and the key in base64."""

    def __attrs_post_init__(self) -> None:
        if self.secret_env is not None and self.webhook is None:
            raise ValueError('secret_env has no effect alone; add webhook = "https://example.com/turnkeel"')
