"""The turn loop with no I/O: who hears what, and in which order. The live actors and the offline fold both drive it.

Messages flow one way, through the checks in the registry's order. Each hears the earlier checks' rulings, then the
input, then their other events. No check hears a later one, so each can take many steps at once with the same result.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

from attrs import Factory, define

from turnkeel.actors.handoff import handoff
from turnkeel.actors.messages import Action, Event, Proposed, Ruling, Settled, Supplied
from turnkeel.runtime.turn.plan import Plan

E = TypeVar("E", bound=Event)
_PROCEED = Action.PROCEED


class Fault(Event, frozen=True, kw_only=True):
    """A check did not take a message. It hears no more of that step, and then a ``Gap``. Replay does the same."""

    actor: str
    message: str
    detail: str


@define
class Step:
    """One input and all that came of it: one journal record."""

    message: Any
    events: list[Event] = Factory(list)
    supplied: dict[str, Any] = Factory(dict)
    """What outside code contributed, by ``supply_key``."""
    turn: int = 0
    stopped: bool = False
    """The message proposed a call, and the call may not run."""
    announced: bool = False
    """The checks are told how the call was settled."""
    failed: tuple[str, ...] = ()
    recorded: "Step | None" = None
    """The journal's record of the same message, whose faults are to be repeated."""

    def all(self, kind: type[E]) -> list[E]:
        return [event for event in self.events if isinstance(event, kind)]

    def first(self, kind: type[E]) -> E | None:
        for event in self.events:
            if isinstance(event, kind):
                return event
        return None

    def fail(self, check: str, message: object, detail: str) -> None:
        heard = message.message if isinstance(message, Supplied) else message
        self.events.append(Fault(actor=check, message=type(heard).__name__, detail=detail))
        self.failed += (check,)


Mail: TypeAlias = list[tuple[Step, Any]]
Round: TypeAlias = Iterator[tuple[str, Mail]]
"""Each check's name with its mail. Deliver one before taking the next, since it is made of the earlier answers."""


def supply_key(check: str, message: object) -> str:
    return f"{check}.{type(message).__name__}"


def hear(plan: Plan, checks: Sequence[str], steps: Sequence[Step]) -> Round:
    """Take ``steps`` through ``checks``."""
    for check in checks:
        inputs, events, weighs, events_if_announced = plan.routes[check]
        mail: Mail = []
        for step in steps:
            said = step.events
            if weighs:
                for event in said:
                    if type(event) is Ruling:
                        mail.append((step, event))
            if type(step.message) in inputs:
                mail.append((step, step.message))
            if wanted := events_if_announced if step.announced else events:
                for event in said:
                    if type(event) in wanted:
                        mail.append((step, event))
        if mail:
            yield check, mail


def settle(plan: Plan, step: Step, outcome: Action | None = None) -> Round:
    """Fuse the leading checks' rulings on a call, and tell them what came of it.

    ``outcome`` is the one that the journal holds. A restart is given it, because what ran has run, whatever today's
    code would have said.
    """
    call: Proposed = step.message
    rulings, is_approved = {}, False
    for event in step.events:
        if type(event) is Ruling:
            rulings[event.actor] = event
            is_approved |= event.approved
    enforced = action = Action.ABSTAIN if step.failed else handoff(rulings, plan.ruling)
    if outcome is not None:
        enforced = outcome
    elif action is not _PROCEED:
        enforced = _enforced(plan, step, rulings)
    settled = Settled(call=call.call, tool=call.tool, action=action, enforced=enforced)
    step.events.append(settled)
    step.announced = enforced is not _PROCEED or is_approved or plan.needs_store(call)
    if step.announced:
        for check in plan.leading:
            if check in plan.told:
                yield check, [(step, settled)]
    # A check may also fail on hearing the outcome.
    step.stopped = enforced is not _PROCEED or (
        not plan.essential.isdisjoint(step.failed) and not _beyond_stopping(plan, call)
    )


def _enforced(plan: Plan, step: Step, rulings: Mapping[str, Ruling]) -> Action:
    if _beyond_stopping(plan, step.message):
        return Action.PROCEED
    return handoff(rulings, plan.enforcing) if plan.essential.isdisjoint(step.failed) else Action.ABSTAIN


def _beyond_stopping(plan: Plan, call: Proposed) -> bool:
    return call.past or plan.lags(call.tool)
