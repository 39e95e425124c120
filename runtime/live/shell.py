"""The one actor shell, which runs each check's core as a trio task with a bounded mailbox."""

import logging
from collections.abc import Awaitable, Callable, Generator, Mapping
from typing import Any, TypeAlias, TypeVar

import trio

from turnkeel.actors.messages import Supplied
from turnkeel.runtime.journal.sessions import SessionLog
from turnkeel.runtime.turn.loop import Fault, Mail, supply_key
from turnkeel.runtime.turn.plan import core_of

log = logging.getLogger("turnkeel")

T = TypeVar("T")
MAILBOX = 256

Consult: TypeAlias = Callable[[Any, Any], Awaitable[Any]]
"""Asks outside code about (state, message), and returns JSON for the core, or None if it has nothing to add."""
Work: TypeAlias = Generator[tuple[str, Mail] | Callable[[], Awaitable[Any]], Any, T]
"""A session's work. It yields mail for an actor, or a function to await, and is resumed when that is done."""


class Relay:
    """Drives one session's work. Whoever finishes a part starts the next, so the session needs no task of its own."""

    __slots__ = ("_nursery", "_shells", "_work", "session")

    def __init__(
        self, session: SessionLog, work: Work[None], shells: Mapping[str, "Shell"], nursery: trio.Nursery
    ) -> None:
        self.session = session
        self._work = work
        self._shells = shells
        self._nursery = nursery

    def resume(self, result: Any = None, error: Exception | None = None) -> None:
        try:
            request = self._work.send(result) if error is None else self._work.throw(error)
        except StopIteration:
            return
        if not isinstance(request, tuple):
            self._nursery.start_soon(self._await, request)
            return
        mailbox, envelope = self._shells[request[0]].mailbox, (self, request[1])
        try:
            mailbox.send_nowait(envelope)
        except trio.WouldBlock:
            self._nursery.start_soon(mailbox.send, envelope)

    async def _await(self, function: Callable[[], Awaitable[Any]]) -> None:
        try:
            result = await function()
        except Exception as error:
            self.resume(error=error)
        else:
            self.resume(result)


class Shell:
    """Steps its core through each envelope's mail, on the state that the envelope's session has for it.

    A core that raises costs only the rest of that mail. Each of its steps gets a ``Fault``, and the core's state is
    folded again from the journal before the session's next message.
    """

    def __init__(self, check: str, consult: Consult | None, patience: float) -> None:
        self.mailbox, self._envelopes = trio.open_memory_channel[tuple[Relay, Mail]](MAILBOX)
        self._check = check
        self._core = core_of(check)
        self._consult = consult
        self._patience = patience
        self._complained = False

    async def run(self) -> None:
        async with trio.open_nursery() as nursery:
            while True:
                relay, mail = await self._envelopes.receive()
                if self._consult is None:
                    self._step(relay.session, mail)
                    relay.resume()
                else:
                    # Outside code may be slow, and must not hold up the other sessions.
                    nursery.start_soon(self._consult_and_step, self._consult, relay, mail)

    def _step(self, session: SessionLog, mail: Mail) -> None:
        check, advance, states = self._check, self._core.step, session.fold.states
        state, remaining = states[check], iter(mail)
        try:
            for step, message in remaining:
                if check not in step.failed:
                    state, events = advance(state, message)
                    if events:
                        step.events += events
        except Exception as error:
            self._crashed(session, [(step, message), *remaining], error)
        states[check] = state

    def _crashed(self, session: SessionLog, missed: Mail, error: Exception) -> None:
        session.suspect.add(self._check)
        for step, message in missed:
            if self._check not in step.failed:
                step.fail(self._fault(message, f"it crashed with {type(error).__name__}: {error}"))

    async def _consult_and_step(self, consult: Consult, relay: Relay, mail: Mail) -> None:
        session = relay.session
        for step, message in mail:
            if self._check in step.failed:
                continue
            try:
                with trio.fail_after(self._patience):
                    value = await consult(session.fold.states[self._check], message)
            except trio.TooSlowError:
                session.fold.miss(step, self._fault(message, f"it gave no answer within {self._patience:g} s"))
            except Exception as error:
                session.fold.miss(step, self._fault(message, f"it crashed with {type(error).__name__}: {error}"))
            else:
                if value is not None:
                    step.supplied[supply_key(self._check, message)] = value
                self._step(session, [(step, message if value is None else Supplied(message=message, value=value))])
        relay.resume()

    def _fault(self, message: Any, detail: str) -> Fault:
        level = logging.DEBUG if self._complained else logging.ERROR
        log.log(level, "the %s actor failed: %s. The journal has this fault and any later ones", self._check, detail)
        self._complained = True
        message = message.message if isinstance(message, Supplied) else message
        return Fault(actor=self._check, message=type(message).__name__, detail=detail)
