"""The ``[commit]``, ``[flow]`` and ``[tools.NAME]`` tables."""

import math
from datetime import datetime
from decimal import Decimal
from enum import StrEnum
from typing import Any

from attrs import Attribute, field, frozen

from turnkeel.actors.clarify.rules.settings import is_window
from turnkeel.actors.modes import Mode


class GapPolicy(StrEnum):
    """What happens to an irreversible call that lacks the user's consent."""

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


def _exposure(owner: Any, key: "Attribute[Any]", value: str | float | None) -> None:
    if isinstance(value, (int, float)):
        _not_negative(owner, key, value)
    _named(owner, key, value)


def _not_empty(_: Any, key: "Attribute[Any]", value: object) -> None:
    if value == ():
        raise ValueError(f"{key.name} is an empty list; name the arguments, or write true or false")


@frozen(kw_only=True)
class Backstop:
    """The reserve that would make good a wrong call. Each forced commit draws its exposure from it."""

    name: str = field(validator=_named)
    """Deployments that share a store and a name share the reserve."""
    capacity: float = field(validator=_not_negative)
    """The most that may be drawn within the window."""
    window: str | None = field(default=None, validator=is_window)
    """How long a draw counts, such as ``24h`` or ``30d``. By default for ever, so that it never refills."""
    expires: datetime | None = field(default=None, validator=_zoned)
    """When the reserve ends, with a time zone."""

    def left_after(self, drawn: float) -> float:
        """Of the numbers as they were written, so that 0.1 and 0.2 fit a capacity of 0.3."""
        return max(float(Decimal(repr(self.capacity)) - Decimal(repr(drawn))), 0.0)


@frozen(kw_only=True)
class CommitSettings:
    """The commit gate. Without a gap policy, a scope and a backstop, every irreversible call is denied."""

    mode: Mode | None = None
    """This check's own mode. By default it has the mode at the top."""
    gap_policy: GapPolicy | None = None
    """What becomes of an irreversible call that lacks consent: it is held, refused, or run on the backstop."""
    scope: tuple[str, ...] = field(default=(), validator=_named)
    """The tools that may make irreversible calls, by name or glob."""
    expires: datetime | None = field(default=None, validator=_zoned)
    """When all irreversible calls begin to be denied, with a time zone."""
    backstop: Backstop | None = None
    chat_confirmation: bool = False
    """Take a yes in the chat as consent to a call that the agent has just shown."""
    user_is_owner: bool = True
    """``false`` where the user is a customer. Their words are then untrusted, and authorise nothing."""
    statement_seconds: float = field(default=600.0, validator=_seconds)
    """How long a user's message counts as consent."""
    approval_seconds: float = field(default=3600.0, validator=_seconds)
    """How long a request waits for its answer, and how long an approval or a grant then lasts."""


@frozen(kw_only=True)
class FlowSettings:
    """This table turns the flow check on. It is part of the commit gate, and has that gate's mode."""

    trusted: tuple[str, ...] = field(default=(), validator=_named)
    """Destinations that are always vouched for, by name or glob, as in ``["*@shop.example", "*.shop.example"]``."""


@frozen(kw_only=True)
class ToolSettings:
    """One tool, by name or glob. A tool has one table: that of its exact name, or else of the longest pattern."""

    mode: Mode | None = None
    """Under enforce, ``observe`` lets no check stop this tool, and ``off`` also leaves its calls uncounted.

    It never enforces what the whole only observes.
    """
    irreversible: bool | tuple[str, ...] | None = field(default=None, validator=[_named, _not_empty])
    """The arguments that need consent, ``true`` for all, or ``false`` for a reversible tool. The agent is free to
    choose any that a list leaves out. By default a tool is irreversible unless its annotations say otherwise.
    """
    exposure: str | float | None = field(default=None, validator=_exposure)
    """The argument whose amount the backstop must cover. A call without a valid one is denied. Or a fixed amount: 1 by
    default, and 0 for a tool that draws nothing.
    """
    untrusted: bool | tuple[str, ...] | None = field(default=None, validator=_named)
    """The fields of its results that an outsider can write, ``true`` for all, or ``false`` for none. By default all,
    unless its annotations say that its world is closed.
    """
    private: bool | tuple[str, ...] = field(default=False, validator=_named)
    """The fields of its results that no tool may send without consent, or ``true`` for all."""
    targets: bool | tuple[str, ...] | None = field(default=None, validator=_named)
    """The arguments that say who or what it acts on, or ``[]`` for none. By default its irreversible arguments."""
    sends: bool | None = None
    """Its arguments leave the organisation. By default only if its annotations say that its world is open."""
    cost: float | None = field(default=None, validator=_affordable)
    """The energy that a call costs in the drive box, from 0 to 100."""
    always_confirm: bool = field(default=False)
    """Nothing but an approval runs this tool."""
    verbs: tuple[str, ...] = field(default=(), validator=_named)
    """More verbs by which a user asks for it, as in ``["wind down"]``."""
    shell: str | None = field(default=None, validator=_named)
    """The argument that holds a shell command or an argv list, so that each call is judged by what it would do."""
    sql: str | None = field(default=None, validator=_named)
    """The argument that holds a SQL statement."""
    http: str | None = field(default=None, validator=_named)
    """The argument that holds an HTTP method."""
    path: str | None = field(default=None, validator=_named)
    """The argument that names a file which the call writes."""

    @always_confirm.validator
    def _only_if_irreversible(self, _: Any, value: bool) -> None:
        if value and self.irreversible is False:
            raise ValueError("always_confirm has no effect with irreversible = false; remove one of the two")

    @property
    def amount(self) -> str | None:
        """The argument that is its exposure, if one is."""
        return self.exposure if isinstance(self.exposure, str) else None

    @property
    def implies_irreversible(self) -> bool:
        """It has a key that only a tool with irreversible calls can use, which no hint or guess may switch off."""
        return bool(self.always_confirm or self.exposure or self.shell or self.sql or self.http or self.path)


NO_CONTEXT = CommitSettings()
ASSUMED_CONTEXT = CommitSettings(
    gap_policy=GapPolicy.ASK, scope=("*",), backstop=Backstop(name="assumed", capacity=1e300)
)
"""What ``audit`` assumes where the config has no ``[commit]`` table."""
