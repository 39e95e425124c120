"""The actors: each check as a trio task with a bounded mailbox."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeAlias

import trio
from attrs import Factory, define

from turnkeel.runtime.turn.fold import Fold, crashed_with
from turnkeel.runtime.turn.loop import Mail, Round, supply_key
from turnkeel.runtime.turn.plan import Plan

MAILBOX = 256

Consult: TypeAlias = Callable[[Any, Any], Awaitable[Any]]
"""Asks outside code about (state, message), and returns JSON for the core, or None if it has nothing to add."""


@define
class _Envelope:
    """One session's mail on its way round the actors. Each hands it on to the next, and the last to the sender."""

    fold: Fold
    round: Round
    back: trio.Event = Factory(trio.Event)
    error: Exception | None = None


class Actors:
    def __init__(self, plan: Plan, consults: Mapping[str, Consult]) -> None:
        self._consults = consults
        # Outside code gives up a little before the caller does, so that the journal can say which actor it was.
        self._patience = plan.settings.timeout * 0.8
        self._mailboxes = {check: trio.open_memory_channel[tuple[_Envelope, Mail]](MAILBOX) for check in plan.active}
        self._nursery: trio.Nursery

    def start(self, nursery: trio.Nursery) -> None:
        self._nursery = nursery
        for check in self._mailboxes:
            nursery.start_soon(self._act, check)

    async def post(self, fold: Fold, round: Round) -> None:
        """Have each check in ``round`` take its mail, in turn."""
        envelope = _Envelope(fold, round)
        self._hand_on(envelope)
        if not envelope.back.is_set():
            await envelope.back.wait()
        if envelope.error:
            raise envelope.error

    def _hand_on(self, envelope: _Envelope) -> None:
        try:
            check, mail = next(envelope.round)
        except Exception as error:
            envelope.error = None if isinstance(error, StopIteration) else error
            envelope.back.set()
            return
        mailbox = self._mailboxes[check][0]
        try:
            mailbox.send_nowait((envelope, mail))
        except trio.WouldBlock:
            self._nursery.start_soon(mailbox.send, (envelope, mail))

    async def _act(self, check: str) -> None:
        async for envelope, mail in self._mailboxes[check][1]:
            if check in self._consults:
                # Outside code may be slow, and must not hold up the other sessions.
                self._nursery.start_soon(self._consult, check, envelope, mail)
            else:
                envelope.fold.deliver(check, mail)
                self._hand_on(envelope)

    async def _consult(self, check: str, envelope: _Envelope, mail: Mail) -> None:
        fold = envelope.fold
        for step, message in mail:
            if check not in step.failed and check not in fold.broken:
                try:
                    with trio.fail_after(self._patience):
                        value = await self._consults[check](fold.states[check], message)
                except trio.TooSlowError:
                    fold.miss(check, step, message, f"it gave no answer within {self._patience:g} s")
                except Exception as error:
                    fold.miss(check, step, message, crashed_with(error))
                else:
                    if value is not None:
                        step.supplied[supply_key(check, message)] = value
            fold.deliver(check, [(step, message)])
        self._hand_on(envelope)
