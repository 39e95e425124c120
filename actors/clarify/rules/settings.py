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


def _window(_: Any, __: Any, value: str | None) -> None:
    if value is not None:
        seconds_in(value)


@frozen(kw_only=True)
class Rule:
    name: str = field(validator=_filled)
    tools: tuple[str, ...] | None = field(default=None, validator=_filled)
    """Names or globs. None is every tool."""
    when: str | None = field(default=None, validator=_filled)
    """An expression in CEL. None is always."""
    then: Literal["allow", "ask", "deny"]
    role: str | None = field(default=None, validator=_filled)
    """Who may approve what the rule asks about."""


@frozen(kw_only=True)
class Limit:
    """Deployments that share a store and a ``name`` share the count."""

    name: str = field(validator=_filled)
    tools: tuple[str, ...] | None = field(default=None, validator=_filled)
    per: Literal["session", "user", "all"]
    window: str | None = field(default=None, validator=_window)
    """How far back calls count. None is for ever."""
    calls: int | None = field(default=None, validator=_not_negative)
    total: float | None = field(default=None, validator=_not_negative)
    """Of the calls' exposure."""
    then: Literal["ask", "deny"] = "ask"


@frozen(kw_only=True)
class ApproverSettings:
    roles: tuple[str, ...] = ()
    token_env: str | None = None
    """The variable that holds their token."""
