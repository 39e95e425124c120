"""The ``[commit]`` and ``[tools.NAME]`` tables."""

import math
from datetime import datetime
from enum import StrEnum
from typing import Any

from attrs import Attribute, field, frozen

from turnkeel.actors.modes import Mode


class GapPolicy(StrEnum):
    """What happens to an irreversible call that lacks the user's word."""

    ASK = "ask"
    DENY = "deny"
    FORCE = "force"


def _not_negative(_: Any, key: "Attribute[Any]", value: float) -> None:
    if not 0 <= value < math.inf:
        raise ValueError(f"{key.name} is {value}; write a number that is 0 or more")


def _affordable(_: Any, key: "Attribute[Any]", value: float | None) -> None:
    if value is not None and not 0 <= value <= 100:
        raise ValueError(f"{key.name} is {value}; write a number from 0 to 100, which is all the energy there is")


def _seconds(_: Any, key: "Attribute[Any]", value: float) -> None:
    if not 0 < value <= 1e9:
        raise ValueError(f"{key.name} is {value}; write a number of seconds above 0 and at most 1e9")


def _zoned(_: Any, key: "Attribute[Any]", value: datetime | None) -> None:
    if value is not None and value.tzinfo is None:
        raise ValueError(f"{key.name} has no time zone; write it as {value.isoformat()}Z")


def _named(_: Any, key: "Attribute[Any]", value: object) -> None:
    if any(isinstance(name, str) and not name.strip() for name in (value if isinstance(value, tuple) else (value,))):
        raise ValueError(f"{key.name} holds an empty name; write the name, or remove it")


def _not_empty(_: Any, key: "Attribute[Any]", value: object) -> None:
    if value == ():
        raise ValueError(f"{key.name} is an empty list; name the arguments, or write true or false")


@frozen(kw_only=True)
class Backstop:
    """What makes good a wrong commit. Deployments that share a store and a ``name`` share its capacity."""

    name: str = field(validator=_named)
    capacity: float = field(validator=_not_negative)
    expires: datetime | None = field(default=None, validator=_zoned)


@frozen(kw_only=True)
class CommitSettings:
    """The commit context. Its defaults deny every irreversible commit."""

    mode: Mode | None = None
    gap_policy: GapPolicy | None = None
    scope: tuple[str, ...] = field(default=(), validator=_named)
    """The tools that may commit, by name or glob."""
    expires: datetime | None = field(default=None, validator=_zoned)
    backstop: Backstop | None = None
    chat_confirmation: bool = False
    statement_seconds: float = field(default=600.0, validator=_seconds)
    """How long a user's message can authorize a call."""
    approval_seconds: float = field(default=3600.0, validator=_seconds)
    """How long a request waits for its answer, and how long an approval or an answered slot waits for its call."""


@frozen(kw_only=True)
class ToolSettings:
    mode: Mode | None = None
    """Lets the tool lag behind the whole. It never enforces what the whole only observes."""
    irreversible: bool | tuple[str, ...] | None = field(default=None, validator=[_named, _not_empty])
    exposure: str | None = field(default=None, validator=_named)
    """The argument that the backstop must cover."""
    cost: float | None = field(default=None, validator=_affordable)
    always_confirm: bool = field(default=False)
    verbs: tuple[str, ...] = field(default=(), validator=_named)
    """More words by which a user asks for it."""
    shell: str | None = field(default=None, validator=_named)
    """The argument that holds a shell command. ``sql``, ``http`` and ``path`` name a statement, a method and a file."""
    sql: str | None = field(default=None, validator=_named)
    http: str | None = field(default=None, validator=_named)
    path: str | None = field(default=None, validator=_named)

    @always_confirm.validator
    def _only_if_irreversible(self, _: Any, value: bool) -> None:
        if value and self.irreversible is False:
            raise ValueError("always_confirm has no effect with irreversible = false; remove one of the two")

    @property
    def implies_irreversible(self) -> bool:
        """It has a key that only a tool with irreversible calls can use, which no hint or guess may switch off."""
        return bool(self.always_confirm or self.exposure or self.shell or self.sql or self.http or self.path)


NO_CONTEXT = CommitSettings()
ASSUMED_CONTEXT = CommitSettings(
    gap_policy=GapPolicy.ASK, scope=("*",), backstop=Backstop(name="assumed", capacity=1e300)
)
"""What ``audit`` assumes where the config has no ``[commit]`` table."""
