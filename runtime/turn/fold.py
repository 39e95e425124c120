"""One session's states, and the steps that are on their way through them."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, TypeAlias

from msgspec import structs

from turnkeel.actors.clarify.flow.labels import labels_for
from turnkeel.actors.clarify.policy import with_keys, with_own_keys, with_real_outcomes
from turnkeel.actors.commands import Footprint
from turnkeel.actors.messages import Action, Declared, Gap, Input, Opened, Proposed, Query, Settled, Supplied
from turnkeel.actors.modes import Actor
from turnkeel.actors.transcript.store import Transcript
from turnkeel.runtime.secrets.hiding import Secrets
from turnkeel.runtime.turn.conversation import Conversation
from turnkeel.runtime.turn.history import History
from turnkeel.runtime.turn.loop import Fault, Mail, Round, Step, hear, settle, supply_key
from turnkeel.runtime.turn.plan import Plan, core_of

Prepare: TypeAlias = Callable[[Proposed, Footprint, Transcript, Secrets], Proposed]
"""Adds to a call what no core can work out, such as its effects."""


class Fold:
    """Its first message is ``Opened``; set ``plan`` before any later one.

    ``take`` and ``finish`` say which check hears what. The live actors hand that to ``deliver``, and so does ``run``.
    """

    def __init__(self, plan: Plan, *, forgiving: bool = False) -> None:
        self.plan = plan
        self.forgiving = forgiving
        """``mend`` starts a trailing check afresh, since it must not keep a session from going on."""
        self.history = History()
        self.transcript = Transcript()
        self.states: dict[str, Any] = {}
        self.opened: Opened | None = None
        self.listening: tuple[str, ...] = ()
        """The checks that have heard everything since ``opened``. One that is off keeps its state."""
        self.broken: dict[str, Exception] = {}
        """The checks whose cores raised, and whose states are therefore of no use."""
        self.unfinished: list[Step] = []
        """The steps that the trailing checks have yet to hear."""
        self._unheard: list[Step] = []

    def take(self, step: Step, outcome: Action | None = None) -> Round:
        """Begin a step. A call is settled at once. Anything else waits for the next call, or for ``finish``."""
        message, plan = step.message, self.plan
        if is_input := isinstance(message, Input):
            self.transcript.add(message)
        self._unheard.append(step)
        self.unfinished.append(step)
        if type(message) is Proposed:
            steps, self._unheard = self._unheard, []
            yield from hear(plan, plan.leading, steps)
            yield from settle(plan, step, outcome)
        if is_input:
            self.history.note(message, stopped=step.stopped)
        step.turn = self.history.turn

    def finish(self) -> Round:
        """Let every check hear the steps that were begun. ``unfinished`` is then a new list."""
        steps, self._unheard = self._unheard, []
        yield from hear(self.plan, self.plan.leading, steps)
        yield from hear(self.plan, self.plan.trailing, self.unfinished)
        self.unfinished = []
        self.transcript.trim()

    def run(self, round: Round) -> None:
        for check, mail in round:
            self.deliver(check, mail)

    def deliver(self, check: str, mail: Mail) -> None:
        """The one place where a core is stepped.

        A core that raises is ``broken``. That step and each later one gets a ``Fault`` in place of its answer, which
        stops a call if the check has a veto. A live session is then folded again from its records.
        """
        advance, states, broken = core_of(check).step, self.states, self.broken
        for step, message in mail:
            if broken or step.failed or step.recorded or step.supplied:
                message = self._as_heard(check, step, message)
                if message is None:
                    continue
            try:
                states[check], events = advance(states[check], message)
            except Exception as error:
                broken[check] = error
                step.fail(check, message, crashed_with(error))
            else:
                if events:
                    step.events += events

    def miss(self, check: str, step: Step, message: Any, detail: str) -> None:
        """A check does not get a message, and so must rely on nothing that came before it."""
        step.fail(check, message, detail)
        if isinstance(step.message, Input):
            gap = Gap(at=step.message.at, reason="fault", dropped=1)
            self.deliver(check, [(Step(gap), gap)])

    def mend(self) -> None:
        """For a fold that cannot be made again from records: raise what broke a check, unless it is forgiven."""
        for check, error in list(self.broken.items()):
            if not (self.forgiving and self.opened) or check in self.plan.leading:
                raise error
            del self.broken[check]
            self.states[check] = None
            with suppress(Exception):
                self._start(check, self.opened)

    def hidden(self, message: Any, secrets: Secrets) -> Any:
        """``message`` as the checks and the journal may have it."""
        hidden = secrets.hide_message(message, self.history.secrets)
        if type(message) is not Proposed or not self.opened:
            return hidden
        settings, tool = self.plan.settings, message.tool
        if settings.flow and secrets.has_seen_any and labels_for(settings, tool, self.history.open_world(tool)).sends:
            encoded = tuple(name for name, value in hidden.arguments.items() if secrets.is_disguised_in(value))
            hidden = structs.replace(hidden, encoded_secrets=encoded) if encoded else hidden
        if hidden.arguments is message.arguments:
            return hidden
        situation = settings, self.opened, self.history.context
        if any(limit.is_keyed for limit in settings.limits):
            # What a session takes for a secret depends on what it has read, and must not change how a call is counted.
            hidden = with_own_keys(*situation, secrets.fresh().hide(message.arguments), hidden)
        return with_real_outcomes(*situation, message, hidden)

    def keyed(self, call: Proposed) -> Proposed:
        """A hidden ``call`` with the values by which its limits count it, for the store to look up."""
        if Actor.COMMIT not in self.listening or not any(limit.is_keyed for limit in self.plan.settings.limits):
            return call
        steps, self._unheard = self._unheard, []
        self.run(hear(self.plan, self.plan.leading, steps))
        return call if Actor.COMMIT in self.broken else with_keys(self.states[Actor.COMMIT], call)

    def apply(self, message: Input | Query, supplied: Mapping[str, Any] | None = None) -> Step:
        """Run one message through every check. Raises as ``mend`` does."""
        return self._whole(Step(message, [], dict(supplied or {})), None)

    def repeat(self, recorded: Step, *, keep_outcome: bool) -> Step:
        """Run a journaled message again. With ``keep_outcome``, a call runs or not as it did the first time."""
        settled = recorded.first(Settled) if keep_outcome else None
        step = Step(recorded.message, [], recorded.supplied, recorded=recorded if recorded.first(Fault) else None)
        return self._whole(step, settled.enforced if settled else None)

    def _as_heard(self, check: str, step: Step, message: Any) -> Any:
        """``message`` with what outside code made of it, or None if a fault keeps it from the check."""
        if check in step.failed:
            return None
        if fault := _recorded_fault(step, check, message):
            self.miss(check, step, message, fault.detail)
            return None
        if check in self.broken:
            step.fail(check, message, crashed_with(self.broken[check]))
            return None
        key = supply_key(check, message)
        return Supplied(message=message, value=step.supplied[key]) if key in step.supplied else message

    def _whole(self, step: Step, outcome: Action | None) -> Step:
        if type(step.message) is Opened:
            self._open(step)
        else:
            self.run(self.take(step, outcome))
            self.run(self.finish())
        if self.broken:
            self.mend()
        return step

    def _open(self, step: Step) -> None:
        """The checks that go off are told too, so that they can close what they had open."""
        opened, active, states = step.message, self.plan.active, self.states
        before, self.listening, self.opened, step.turn = self.listening, active, opened, self.history.turn
        for check in dict.fromkeys([*active, *(check for check in before if check in states)]):
            mail: Mail = [(step, opened)] if Opened in core_of(check).HANDLES else []
            if check in states and check not in before:
                mail.append((step, Gap(at=opened.at, reason="it was off", dropped=1)))
            try:
                self._start(check, opened)
            except Exception as error:
                self.broken[check] = error
            else:
                self.deliver(check, mail)

    def _start(self, check: str, opened: Opened) -> None:
        core = core_of(check)
        state = self.states[check] = core.start(self.states.get(check), opened, self.plan.settings)
        if hasattr(core, "attach"):
            core.attach(state, self.transcript)


def crashed_with(error: Exception) -> str:
    return f"it crashed with {type(error).__name__}: {error}"


def _recorded_fault(step: Step, check: str, message: object) -> Fault | None:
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
    stamp: Callable[[Proposed], Proposed] | None = None,
    at: float = 0.0,
    user: str = "",
) -> Iterator[Step]:
    """Every step of a recorded conversation, from ``Opened`` on. No core reads a mark, so only a journal needs them.

    The step of a call that may use up a limit or the backstop is given before ``stamp`` adds the next one's counts.
    Secrets are hidden as they are live, under ``key``.
    """
    fold, secrets = Fold(plan), Secrets(key or os.urandom(32), plan.settings.journal.redact)
    yield fold.apply(Opened(at=at, session=session or conversation.id, user=user, policy=plan.policy))
    if declared := fold.history.news(fold.hidden(Declared(at=at, tools=conversation.tools), secrets)):
        yield fold.apply(declared)
    marker = partial(secrets.mark_of, bare=not for_journal)
    for message in fold.history.inputs(conversation.items, at, conversation.hints, marker):
        if prepare and type(message) is Proposed:
            message = prepare(message, fold.history.footprint, fold.transcript, secrets)
        hidden = fold.hidden(message, secrets)
        step = Step(stamp(fold.keyed(hidden)) if stamp and type(message) is Proposed else hidden)
        fold.run(fold.take(step))
        if step.announced and (plan.settings.limits or not step.message.past):
            yield from _finished(fold)
    yield from _finished(fold)


def _finished(fold: Fold) -> list[Step]:
    steps = fold.unfinished
    fold.run(fold.finish())
    fold.mend()
    return steps
