"""The ``[[rules]]``, ``[[limits]]`` and ``[approvers.NAME]`` tables."""

from typing import Literal

from attrs import frozen


@frozen(kw_only=True)
class Rule:
    name: str
    tools: tuple[str, ...] | None = None
    when: str | None = None
    then: Literal["allow", "ask", "deny"]
    role: str | None = None


@frozen(kw_only=True)
class Limit:
    name: str
    tools: tuple[str, ...] | None = None
    per: Literal["session", "user", "all"]
    window: str | None = None
    calls: int | None = None
    total: float | None = None
    then: Literal["ask", "deny"] = "ask"


@frozen(kw_only=True)
class ApproverSettings:
    roles: tuple[str, ...] = ()
    token_env: str | None = None
    """The variable that holds their token."""
