"""The turn loop with no I/O. The live actors and the offline fold both drive this one generator."""

from collections.abc import Generator, Sequence
from typing import Any, TypeAlias, TypeVar

from attrs import define, evolve, frozen

from turnkeel.actors.clarify.tools import is_irreversible
from turnkeel.actors.handoff import handoff
from turnkeel.actors.messages import Action, Event, Gap, Input, Proposed, Query, Ruling, Settled
from turnkeel.actors.modes import Actor
from turnkeel.runtime.turn.plan import Plan

E = TypeVar("E", bound=Event)


@frozen(kw_only=True)
class Fault(Event):
    """An actor did not take a message. Replay withholds the same message from it."""

    actor: Actor
    message: str
    detail: str


@define
class Step:
    """One input and all that came of it: one journal record."""

    message: Any
    events: list[Event]
    supplied: dict[str, Any]
    """What outside code contributed, by ``supply_key``."""
    turn: int = 0
    stopped: bool = False
    """The message proposed a call, and the call may not run."""

    def all(self, kind: type[E]) -> list[E]:
        return [event for event in self.events if isinstance(event, kind)]

    def first(self, kind: type[E]) -> E | None:
        return next((event for event in self.events if isinstance(event, kind)), None)


Round: TypeAlias = tuple[tuple[Actor, ...], Any]
Replies: TypeAlias = Sequence[Sequence[Event]]
Conduct: TypeAlias = Generator[Round, Replies, None]


def supply_key(actor: Actor, message: object) -> str:
    return f"{actor}.{type(message).__name__}"


def conduct(plan: Plan, step: Step, history: Settled | None = None) -> Conduct:
    """Yield each message with the actors that get it, take their replies in that order, and fill in ``step``.

    ``history`` is the outcome that the journal holds. A restart is given it, because what ran has run, whatever
    today's code would have said.
    """
    message: Input | Query = step.message
    failed: list[Actor] = []
    yield from _spread(plan, message, step.events, failed)
    if isinstance(message, Proposed):
        settled = _settle(plan, message, step.events, failed)
        if history is not None:
            settled = evolve(settled, enforced=history.enforced)
        step.events.append(settled)
        if settled.enforced is not Action.PROCEED or is_irreversible(plan.settings, message.tool, message.hint):
            yield from _spread(plan, settled, step.events, failed)
        step.stopped = settled.enforced is not Action.PROCEED or not (message.past or plan.vital.isdisjoint(failed))
    if failed and isinstance(message, Input) and not isinstance(message, Gap):
        # Only faults are kept: any other answer might come from a state that the crash left half-updated.
        for reply in (yield tuple(failed), Gap(at=message.at, reason="fault", dropped=1)):
            step.events += [event for event in reply if type(event) is Fault]


def _spread(plan: Plan, first: object, events: list[Event], failed: list[Actor]) -> Conduct:
    """Deliver ``first``, then each event that some core handles, until all is quiet."""
    routes = plan.routes
    queue = [first]
    for message in queue:
        actors = routes.get(type(message), ())
        if failed:
            actors = tuple(actor for actor in actors if actor not in failed)
        if not actors:
            continue
        for reply in (yield actors, message):
            for event in reply:
                events.append(event)
                if type(event) in routes:
                    queue.append(event)
                elif type(event) is Fault:
                    failed.append(event.actor)


def _settle(plan: Plan, call: Proposed, events: list[Event], failed: list[Actor]) -> Settled:
    rulings = {event.actor: event for event in events if type(event) is Ruling}
    action = Action.ABSTAIN if failed else handoff(rulings, plan.checks)
    if call.past or action is Action.PROCEED:
        enforced = Action.PROCEED
    else:
        enforced = handoff(rulings, plan.enforcing) if plan.vital.isdisjoint(failed) else Action.ABSTAIN
    return Settled(call=call.call, tool=call.tool, action=action, enforced=enforced)
