"""One session's states, and the steps that are on their way through them."""

import os
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, TypeAlias, TypeVar

from turnkeel.actors.clarify.policy import with_real_outcomes
from turnkeel.actors.commands import Footprint
from turnkeel.actors.messages import Action, Declared, Gap, Input, Opened, Proposed, Query, Settled, Supplied
from turnkeel.actors.transcript.store import Transcript
from turnkeel.runtime.secrets.hiding import Secrets
from turnkeel.runtime.turn.conversation import Conversation
from turnkeel.runtime.turn.history import History
from turnkeel.runtime.turn.loop import Fault, Mail, Rounds, Step, hear, settle, supply_key
from turnkeel.runtime.turn.plan import Plan, core_of

T = TypeVar("T")
Prepare: TypeAlias = Callable[[Proposed, Footprint], Proposed]
"""Adds to a call what no core can work out, such as its effects."""


class Fold:
    """Its first message is ``Opened``; set ``plan`` before any later one.

    ``take`` and ``finish`` are driven by the live actors, or with no event loop by ``run``.
    """

    def __init__(self, plan: Plan, *, forgiving: bool = False) -> None:
        self.plan = plan
        self.forgiving = forgiving
        """A trailing check that crashes starts afresh, since it must not keep a session from going on."""
        self.history = History()
        self.transcript = Transcript()
        self.states: dict[str, Any] = {}
        self.opened: Opened | None = None
        self.listening: tuple[str, ...] = ()
        """The checks that have heard everything since ``opened``. One that is off keeps its state."""
        self.unfinished: list[Step] = []
        """The steps that the trailing checks have yet to hear."""
        self._unheard: list[Step] = []

    def take(self, step: Step, outcome: Action | None = None) -> Rounds:
        """Begin a step. A call is settled at once. Anything else waits for the next call, or for ``finish``."""
        if isinstance(step.message, Input):
            self.transcript.add(step.message)
        self._unheard.append(step)
        self.unfinished.append(step)
        if type(step.message) is Proposed:
            steps, self._unheard = self._unheard, []
            yield from hear(self.plan, self.states, self.plan.leading, steps)
            yield from settle(self.plan, step, outcome)
        if isinstance(step.message, Input):
            self.history.note(step.message, stopped=step.stopped)
        step.turn = self.history.turn

    def finish(self) -> Generator[tuple[str, Mail], None, list[Step]]:
        """Let every check hear the steps that were begun, and return them."""
        steps, self._unheard = self._unheard, []
        yield from hear(self.plan, self.states, self.plan.leading, steps)
        yield from hear(self.plan, self.states, self.plan.trailing, self.unfinished)
        steps, self.unfinished = self.unfinished, []
        self.transcript.trim()
        return steps

    def hidden(self, message: Any, secrets: Secrets) -> Any:
        """``message`` as the checks and the journal may have it."""
        hidden = secrets.hide_message(message, self.history.secrets)
        if type(message) is Proposed and hidden.arguments is not message.arguments and self.opened:
            return with_real_outcomes(self.plan.settings, self.opened, self.history.context, message, hidden)
        return hidden

    def miss(self, step: Step, fault: Fault) -> None:
        """A check does not get a message, and so must rely on nothing that came before it."""
        step.fail(fault)
        if isinstance(step.message, Input):
            gap = Gap(at=step.message.at, reason="fault", dropped=1)
            self.deliver(fault.actor, [(Step(gap), gap)])

    def apply(self, message: Input | Query, supplied: Mapping[str, Any] | None = None) -> Step:
        """Run one message through every check. A core's error propagates."""
        return self._whole(Step(message, [], dict(supplied or {})), None)

    def repeat(self, recorded: Step, *, keep_outcome: bool) -> Step:
        """Run a journaled message again. With ``keep_outcome``, a call runs or not as it did the first time."""
        settled = recorded.first(Settled) if keep_outcome else None
        step = Step(recorded.message, [], recorded.supplied, recorded=recorded if recorded.first(Fault) else None)
        return self._whole(step, settled.enforced if settled else None)

    def run(self, rounds: Generator[tuple[str, Mail], None, T]) -> T:
        while True:
            try:
                check, mail = next(rounds)
            except StopIteration as stop:
                result: T = stop.value
                return result
            self.deliver(check, mail)

    def deliver(self, check: str, mail: Mail) -> None:
        core, states = self.plan.cores[check], self.states
        for step, message in mail:
            if step.failed or step.recorded or step.supplied:
                if check in step.failed:
                    continue
                if fault := _fault_before(step, check, message):
                    self.miss(step, fault)
                    continue
                if (key := supply_key(check, message)) in step.supplied:
                    message = Supplied(message=message, value=step.supplied[key])
            try:
                states[check], events = core.step(states[check], message)
            except Exception:
                self._forgive(check)
            else:
                step.events += events

    def _forgive(self, check: str) -> None:
        """Call it while handling the check's exception."""
        if not (self.forgiving and self.opened) or check in self.plan.leading:
            raise
        self.states[check] = None
        with suppress(Exception):
            self.states[check] = self._started(check, None, self.opened)

    def _started(self, check: str, previous: Any, opened: Opened) -> Any:
        core = core_of(check)
        state = core.start(previous, opened, self.plan.settings)
        if hasattr(core, "attach"):
            core.attach(state, self.transcript)
        return state

    def _whole(self, step: Step, outcome: Action | None) -> Step:
        if type(step.message) is Opened:
            self._open(step)
        else:
            self.run(self.take(step, outcome))
            self.run(self.finish())
        return step

    def _open(self, step: Step) -> None:
        """The checks that go off are told too, so that they can close what they had open."""
        opened, plan, states = step.message, self.plan, self.states
        before, self.listening, self.opened, step.turn = self.listening, plan.active, opened, self.history.turn
        for name in dict.fromkeys([*plan.active, *(name for name in before if name in states)]):
            core = core_of(name)
            heard: list[Input] = [opened] if Opened in core.HANDLES else []
            if name in states and name not in before:
                heard.append(Gap(at=opened.at, reason="it was off", dropped=1))
            try:
                states[name] = self._started(name, states.get(name), opened)
                for message in heard:
                    states[name], events = core.step(states[name], message)
                    step.events += events
            except Exception:
                self._forgive(name)


def _fault_before(step: Step, check: str, message: object) -> Fault | None:
    faults: Sequence[Fault] = step.recorded.all(Fault) if step.recorded else ()
    return next((f for f in faults if f.actor == check and f.message == type(message).__name__), None)


def fold_conversation(
    conversation: Conversation,
    plan: Plan,
    session: str | None = None,
    *,
    for_journal: bool = True,
    key: bytes = b"",
    prepare: Prepare | None = None,
    at: float = 0.0,
    user: str = "",
) -> Iterator[Step]:
    """Every step of a recorded conversation, from ``Opened`` on. No core reads a mark, so only a journal needs them.

    The step of a call that may use up a limit or the backstop is given before the next call is prepared. Secrets
    are hidden as they are live, under ``key``.
    """
    fold, secrets = Fold(plan), Secrets(key or os.urandom(32), plan.settings.journal.redact)
    yield fold.apply(Opened(at=at, session=session or conversation.id, user=user, policy=plan.policy))
    if declared := fold.history.news(fold.hidden(Declared(at=at, tools=conversation.tools), secrets)):
        yield fold.apply(declared)
    marker = partial(secrets.mark_of, bare=not for_journal)
    for message in fold.history.inputs(conversation.items, at, conversation.hints, marker):
        real = prepare(message, fold.history.footprint) if prepare and type(message) is Proposed else message
        step = Step(fold.hidden(real, secrets))
        for check, mail in fold.take(step):
            fold.deliver(check, mail)
        if step.announced and (plan.settings.limits or not step.message.past):
            yield from fold.run(fold.finish())
    yield from fold.run(fold.finish())
