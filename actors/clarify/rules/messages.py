"""What a call uses up of the counts that sessions share, and what it gives back."""

from typing import ClassVar

from msgspec import field

from turnkeel.actors.messages import Event


class Counted(Event, frozen=True, kw_only=True):
    """A call runs, and counts under ``limits``."""

    durable: ClassVar[bool] = True

    call: str
    exposure: float
    limits: tuple[str, ...]
    within: tuple[str, ...]
    """Those that it was let through for fitting. If it no longer fits one, the store refuses it."""
    keys: dict[str, str] = field(default_factory=dict)
    """As the call has them."""


class Released(Event, frozen=True, kw_only=True):
    """A call that was let through never began, so its draw and its counts are given back."""

    durable: ClassVar[bool] = True

    call: str
    proposed: float
    """When it was proposed."""
    backstop: str
    draw: float
    exposure: float
    limits: tuple[str, ...]
    keys: dict[str, str] = field(default_factory=dict)


class BackstopLow(Event, frozen=True, kw_only=True):
    """A call leaves the backstop with less than a fifth of its capacity, or is denied for want of it."""

    durable: ClassVar[bool] = True

    backstop: str
    left: float
    capacity: float
