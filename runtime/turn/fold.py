"""The offline fold: one session through the same cores as the live actors, with no event loop."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from turnkeel.actors.commands import Footprint
from turnkeel.actors.messages import Declared, Event, Input, Opened, Proposed, Query, Settled, Supplied
from turnkeel.actors.modes import Actor
from turnkeel.runtime.turn.history import History, bare_mark, mark_of
from turnkeel.runtime.turn.loop import Fault, Step, conduct, supply_key
from turnkeel.runtime.turn.plan import Plan, core_of
from turnkeel.runtime.turn.transcript import Conversation

Prepare: TypeAlias = Callable[[Proposed, Footprint], Proposed]
"""Adds to a call what no core can work out, such as its effects."""


class Fold:
    """A session's five states. Its first message is ``Opened``; set ``plan`` before any later one."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.history = History()
        self.states: dict[Actor, Any] = {}

    def apply(
        self,
        message: Input | Query,
        supplied: Mapping[str, Any] | None = None,
        faults: Sequence[Fault] = (),
        settled: Settled | None = None,
    ) -> Step:
        """Run one message. The other arguments repeat what the journal holds for it. A core's error propagates."""
        step = Step(message, [], dict(supplied) if supplied else {})
        if isinstance(message, Opened):
            self.states = {
                actor: core_of(actor).start(self.states.get(actor), message, self.plan.settings)
                for actor in self.plan.active
            }
        rounds, states = conduct(self.plan, step, settled), self.states
        try:
            actors, sent = next(rounds)
            while True:
                replies = []
                for actor in actors:
                    if faults or supplied:
                        events = self._reply_again(actor, sent, step, faults)
                    else:
                        states[actor], events = core_of(actor).step(states[actor], sent)
                    replies.append(events)
                actors, sent = rounds.send(replies)
        except StopIteration:
            pass
        if isinstance(message, Input):
            self.history.note(message, stopped=step.stopped)
        step.turn = self.history.turn
        return step

    def repeat(self, recorded: Step, *, keep_outcome: bool) -> Step:
        """Run a journaled message again. With ``keep_outcome``, a call runs or not as it did the first time."""
        settled = recorded.first(Settled) if keep_outcome else None
        return self.apply(recorded.message, recorded.supplied, recorded.all(Fault), settled)

    def _reply_again(self, actor: Actor, message: Any, step: Step, faults: Sequence[Fault]) -> Sequence[Event]:
        for fault in faults:
            if fault.actor is actor and fault.message == type(message).__name__:
                return (fault,)
        if step.supplied and (key := supply_key(actor, message)) in step.supplied:
            message = Supplied(message=message, value=step.supplied[key])
        self.states[actor], events = core_of(actor).step(self.states[actor], message)
        return events


def fold_conversation(
    conversation: Conversation,
    plan: Plan,
    session: str | None = None,
    *,
    for_journal: bool = True,
    prepare: Prepare | None = None,
) -> Iterator[Step]:
    """Every step of a recorded conversation, from ``Opened`` on. No core reads a mark, so only a journal needs them."""
    fold = Fold(plan)
    yield fold.apply(Opened(at=0.0, session=session or conversation.id, user="", policy=plan.policy))
    if conversation.tools:
        yield fold.apply(Declared(at=0.0, tools=conversation.tools))
    for message in fold.history.inputs(
        conversation.items, 0.0, conversation.hints, mark_of if for_journal else bare_mark
    ):
        if prepare is not None and type(message) is Proposed:
            message = prepare(message, fold.history.footprint)
        yield fold.apply(message)
