"""Task instances: what to ask, what to bind, and what a verified run adds to the belief log."""

from collections.abc import Collection
from typing import Any

from attrs import Factory, define, frozen

from turnkeel.actors.bounded import keep
from turnkeel.actors.clarify.approvals.requests import ApprovalRequest
from turnkeel.actors.clarify.messages import Assessed, Binding, Clarifying, OutcomeChecked, SlotOrigin
from turnkeel.actors.digest import digest, fingerprint
from turnkeel.actors.messages import Arguments, Belief, Believed, Event, Finding, Proposed, Returned, Source, Status

MAX_WAITING = 256
"""Runs that may await their result at once. The oldest is dropped, and is then simply not remembered."""


@frozen
class Given:
    """A value given in this instance. It is kept apart from the log, so that nothing carried can pass for it."""

    value: Any
    source: Source
    at: float


@define
class Instance:
    id: str
    goal: str
    given: dict[str, Given] = Factory(dict)


@define
class TaskRun:
    """A call that is under way, with what it teaches if it is verified."""

    instance: str
    """Set for a run of the facade, whose outcome predicate is still to come."""
    beliefs: list[Belief]
    verified: bool = True


@define
class Loop:
    session: str
    user: str
    begun: int = 0
    open: dict[str, Instance] = Factory(dict)
    """By task class."""
    runs: dict[str, TaskRun] = Factory(dict)
    """By call."""
    returned: dict[str, TaskRun] = Factory(dict)
    """By instance."""

    def clarify(self, move: Clarifying, irreversible: Collection[str], since: float, *, ask: bool) -> list[Event]:
        """Apply a move and assess the instance.

        An answer to an irreversible slot counts if it was given after ``since``. Unless ``ask`` is set, a suggestion
        for one is bound, and the commit gate's gap policy deals with it.
        """
        instance = self.open.get(move.task)
        if instance is None or move.goal is not None:
            instance = self.open[move.task] = Instance(self._name(), move.goal or "")
        events: list[Event] = []
        carried = {b.slot: b for b in move.recalled if (b.user, b.task) == (self.user, move.task) and not b.retracted}
        for slot in move.retract:
            instance.given.pop(slot, None)
            carried.pop(slot, None)
            events.append(Believed(belief=self._belief(move.task, instance.id, slot, None, Source.USER, True)))
        for slot, value in move.values.items():
            earlier = instance.given.get(slot)
            if move.source is Source.USER or earlier is None or earlier.source is not Source.USER:
                instance.given[slot] = Given(value, move.source, move.at)

        bound, asked, offered = [], [], []
        for slot in move.slots:
            given = instance.given.get(slot)
            best = _best(slot, given, carried.get(slot), move.defaults)
            fresh = given is not None and (given.at > since if given.source is Source.USER else not ask)
            if best is not None and (fresh or slot not in irreversible):
                bound.append(best)
            else:
                asked.append(slot)
                offered += [best] if best else []
        assessed = Assessed(
            instance=instance.id, goal=instance.goal, bound=tuple(bound), ask=tuple(asked), offered=tuple(offered)
        )
        return [*events, assessed]

    def answered(self, call: Proposed, since: float) -> set[str]:
        """The slots of ``call`` whose very values the user gave in its instance."""
        instance = self.open.get(call.tool) if call.instance else None
        return {
            slot
            for slot, given in (instance.given.items() if instance else ())
            if given.source is Source.USER and given.at > since and _passes(call, slot, given)
        }

    def correct(self, request: ApprovalRequest, instead: Arguments | None, at: float) -> None:
        """A person rejected or edited a call, which overrides what they answered before.

        If it was the open instance's own run, the next run proposes the edit.
        """
        if instance := self.open.get(request.tool):
            for slot in request.slots:
                instance.given.pop(slot, None)
            if instead is not None and request.instance == instance.id:
                instance.given.update({slot: Given(value, Source.USER, at) for slot, value in instead.items()})

    def spend(self, call: Proposed, slots: Collection[str]) -> None:
        """A wrapped tool makes the call that the open instance was answered for, so those answers are used up."""
        instance = self.open.get(call.tool)
        if instance and all(slot in instance.given and _passes(call, slot, instance.given[slot]) for slot in slots):
            for slot in slots:
                del instance.given[slot]

    def lapse(self) -> None:
        """Messages were lost, and a retraction may have been among them."""
        self.open.clear()
        self.runs.clear()
        self.returned.clear()

    def run(self, call: Proposed, from_user: Collection[str]) -> None:
        """``call`` runs, which ends its instance. Defaults and carried values teach nothing new."""
        if call.instance:
            instance = self.open.pop(call.tool, None) or Instance(call.instance, "")
            name = instance.id
            sources = {slot: given.source for slot, given in instance.given.items() if _passes(call, slot, given)}
        else:
            name, sources = self._name(), dict.fromkeys(call.arguments, Source.INFERENCE)
        beliefs = [
            self._belief(call.tool, name, slot, call.arguments[slot], Source.USER if slot in from_user else source)
            for slot, source in sources.items()
        ]
        # Anonymous sessions would otherwise share one memory.
        keep(self.runs, call.call, TaskRun(call.instance, beliefs if self.user else []), MAX_WAITING)

    def verify(self, call: str, supported: bool) -> None:
        if run := self.runs.get(call):
            run.verified = supported

    def finish(self, result: Returned) -> list[Event]:
        run = self.runs.pop(result.call, None)
        if run is None or result.status is not Status.OK or not run.verified:
            return []
        if run.instance:
            keep(self.returned, run.instance, run, MAX_WAITING)
            return []
        return [Believed(belief=belief) for belief in run.beliefs]

    def conclude(self, outcome: OutcomeChecked) -> list[Event]:
        run = self.returned.pop(outcome.instance, None)
        if outcome.unmet:
            detail = f"it ran, but its outcome does not hold: {'; '.join(outcome.unmet)}"
            return [Finding(kind="outcome_unmet", tool=outcome.task, detail=detail)]
        return [Believed(belief=belief) for belief in run.beliefs] if run else []

    def forget(self, task: str, slots: Collection[str]) -> None:
        """A run that is still under way must not bring back what was retracted meanwhile."""
        for run in (*self.runs.values(), *self.returned.values()):
            run.beliefs = [belief for belief in run.beliefs if belief.task != task or belief.slot not in slots]

    def _name(self) -> str:
        self.begun += 1
        return digest(self.session, self.user, self.begun)[:32]

    def _belief(self, task: str, name: str, slot: str, value: Any, source: Source, retracted: bool = False) -> Belief:
        return Belief(
            user=self.user, task=task, slot=slot, value=value, source=source, instance=name, retracted=retracted
        )


def _best(slot: str, given: Given | None, carried: Belief | None, defaults: Arguments) -> Binding | None:
    if given is not None:
        origin = SlotOrigin.ANSWER if given.source is Source.USER else SlotOrigin.SUGGESTION
        return Binding(slot=slot, value=given.value, origin=origin)
    if carried is not None:
        return Binding(slot=slot, value=carried.value, origin=SlotOrigin.MEMORY)
    return Binding(slot=slot, value=defaults[slot], origin=SlotOrigin.DEFAULT) if slot in defaults else None


def _passes(call: Proposed, slot: str, given: Given) -> bool:
    return slot in call.arguments and fingerprint(call.arguments[slot]) == fingerprint(given.value)
