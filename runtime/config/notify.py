"""The ``[notify]`` table."""

from attrs import frozen


@frozen(kw_only=True)
class NotifySettings:
    webhook: str | None = None
    secret_env: str | None = None
