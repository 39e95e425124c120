"""The ``[[rules]]``, ``[[limits]]`` and ``[approvers.NAME]`` tables."""

import re
from functools import lru_cache
from typing import Any, Literal

from attrs import Attribute, field, frozen

_UNITS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}
_SECONDS = {
    **{spelling: seconds for unit, seconds in _UNITS.items() for spelling in (unit[0], unit, f"{unit}s")},
    **{"sec": 1, "min": 60, "hr": 3600},
}
_SPAN = re.compile(r" *([0-9]{1,9}(?:\.[0-9]{1,9})?) *([A-Za-z]+) *")


@lru_cache(maxsize=256)
def seconds_in(window: str) -> float:
    """The length of a window such as "24h", "7 days" or "1h30m".

    Raises:
        ValueError: with the fix.
    """
    spans = _SPAN.findall(window)
    # A capital M is a month to many, and months have no one length.
    known = not _SPAN.sub("", window) and all(unit.lower() in _SECONDS and unit != "M" for _, unit in spans)
    if known and (seconds := sum(float(number) * _SECONDS[unit.lower()] for number, unit in spans)):
        return seconds
    raise ValueError(f'{window!r} is no length of time; write one such as "90s", "15m", "24h" or "30d"')


def _filled(_: Any, key: "Attribute[Any]", value: str | tuple[str, ...] | None) -> None:
    if value == () or any(not text.strip() for text in ([value] if isinstance(value, str) else value or ())):
        raise ValueError(f"{key.name} is empty; fill it in{'' if key.name == 'name' else ', or remove the key'}")


def _not_negative(_: Any, key: "Attribute[Any]", value: float | None) -> None:
    if value is not None and value < 0:
        raise ValueError(f"{key.name} is {value}; write a number that is 0 or more")


def is_window(_: Any, __: Any, value: str | None) -> None:
    if value is not None:
        seconds_in(value)


@frozen(kw_only=True)
class Rule:
    """A rule says which calls run without consent, need an approval, or never run."""

    name: str = field(validator=_filled)
    """Unique among the rules and limits. A verdict names those that decided it."""
    tools: tuple[str, ...] | None = field(default=None, validator=_filled)
    """Names or globs. By default every tool."""
    when: str | None = field(default=None, validator=_filled)
    """A condition in CEL. By default the rule always applies."""
    then: Literal["allow", "ask", "deny"]
    """What becomes of a call that fits."""
    role: str | None = field(default=None, validator=_filled)
    """With ``ask``, the role that an approver must have. Anyone may reject."""


@frozen(kw_only=True)
class Limit:
    """A limit says how much may run. Give it ``calls``, ``total`` or both."""

    name: str = field(validator=_filled)
    """Deployments that share a store and a name share the count. A new name starts from zero."""
    tools: tuple[str, ...] | None = field(default=None, validator=_filled)
    """Names or globs, whose calls count together. By default every tool."""
    per: str = field(validator=_filled)
    """Which calls count together: those of a ``session``, of a ``user``, ``all``, or those for which an expression such
    as ``args.order`` has one value. Sessions that name no user count as one user.
    """
    when: str | None = field(default=None, validator=_filled)
    """A condition in CEL. Only the calls that fit are counted and limited."""
    window: str | None = field(default=None, validator=is_window)
    """How far back calls count, such as ``15m``, ``24h`` or ``30d``. By default for ever."""
    calls: int | None = field(default=None, validator=_not_negative)
    """The most calls."""
    total: float | None = field(default=None, validator=_not_negative)
    """The most exposure, summed over the calls."""
    then: Literal["ask", "deny"] = "ask"
    """What becomes of the call that would pass the limit."""

    @property
    def is_keyed(self) -> bool:
        """Whether it counts by an expression."""
        return self.per not in ("session", "user", "all")

    @property
    def condition(self) -> Rule:
        """Its ``when``, as a rule that holds for the calls which it counts."""
        return Rule(name=self.name, tools=self.tools, when=self.when, then=self.then)


@frozen(kw_only=True)
class ApproverSettings:
    """A person who answers held calls."""

    roles: tuple[str, ...] = ()
    """The roles that they have, for rules that ask for one."""
    token_env: str | None = None
    """The environment variable that holds their token for the desk."""
