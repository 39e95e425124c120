"""The loop's own messages, and the commit gate's audit record."""

from enum import StrEnum
from typing import Any

from attrs import frozen
from msgspec import field

from turnkeel.actors.messages import Action, Arguments, Belief, Event, Input, Source


class Authority(StrEnum):
    """What lets an irreversible call run. All but ``FORCED`` are the user's consent."""

    APPROVAL = "approval"
    ANSWERS = "answers"
    STATEMENT = "statement"
    CHAT = "chat"
    ORDER = "order"
    FORCED = "forced"


class CommitAudited(Event, frozen=True, kw_only=True):
    """The evidence behind a verdict on an irreversible call. It assigns no blame, and calls nothing final."""

    call: str
    tool: str
    arguments_digest: str
    action: Action
    reasons: tuple[str, ...]
    slots: tuple[str, ...]
    authority: Authority | None
    request: str | None
    """The request whose approval is the authority."""
    gap_policy: str | None
    backstop: str | None
    exposure: float | None
    residual_risk: str | None


class Clarifying(Input, frozen=True, kw_only=True):
    """A move in the open instance of a task class, answered with one ``Assessed``. It opens one if need be."""

    task: str
    slots: tuple[str, ...]
    irreversible: tuple[str, ...] = ()
    defaults: Arguments = field(default_factory=dict)
    goal: str | None = None
    """Starts a new instance, and abandons the one that was open."""
    values: Arguments = field(default_factory=dict)
    source: Source = Source.USER
    retract: tuple[str, ...] = ()
    recalled: tuple[Belief, ...] = ()


class SlotOrigin(StrEnum):
    """Where a slot's value comes from."""

    ANSWER = "answer"
    SUGGESTION = "suggestion"
    MEMORY = "memory"
    DEFAULT = "default"


@frozen(kw_only=True)
class Binding:
    slot: str
    value: Any
    origin: SlotOrigin


class Assessed(Event, frozen=True, kw_only=True):
    """The instance can run when no slot is left to ask."""

    instance: str
    goal: str
    bound: tuple[Binding, ...]
    ask: tuple[str, ...]
    offered: tuple[Binding, ...]
    """Values to show beside the questions, and never to bind."""


class OutcomeChecked(Input, frozen=True, kw_only=True):
    """The outcome predicate's word on an instance that has run. It holds if no condition is ``unmet``."""

    task: str
    instance: str
    unmet: tuple[str, ...] = ()
