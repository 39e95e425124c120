"""The one actor shell that runs each of the five cores as a supervised trio task."""

import logging
from collections import deque
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, TypeAlias

import trio

from turnkeel.actors.messages import Event, Supplied
from turnkeel.actors.modes import Actor
from turnkeel.runtime.journal.sessions import Lane
from turnkeel.runtime.turn.loop import Fault, Step, conduct, supply_key
from turnkeel.runtime.turn.plan import core_of

log = logging.getLogger("turnkeel")

MAILBOX = 256

Consult: TypeAlias = Callable[[Any, Any], Awaitable[Any]]
"""Asks outside code about (state, message), and returns JSON for the core, or None if it has nothing to add."""


class Exchange:
    """One message on its way round the actors.

    The last actor to answer a round posts the next, which spares a wake-up of a conducting task for each round.
    """

    __slots__ = ("_done", "_replies", "_rounds", "_shells", "_waiting", "lane", "rounds", "step")

    def __init__(
        self, shells: Mapping[Actor, "Shell"], lane: Lane, message: Any, done: Callable[[Step | Exception], None]
    ) -> None:
        self.lane = lane
        self.step = Step(message, [], {})
        self.rounds = 0
        self._shells = shells
        self._done = done
        self._rounds = conduct(lane.plan, self.step)
        self._replies: Any = None
        self._waiting = 0

    def advance(self) -> None:
        try:
            actors, message = self._rounds.send(self._replies)
        except StopIteration:
            self._end(self.step)
        except Exception as error:
            self._end(error)
        else:
            self.rounds += 1
            self._waiting = len(actors)
            self._replies = [()] * len(actors)
            for position, actor in enumerate(actors):
                self._shells[actor].post((self, position, message))

    def answer(self, position: int, events: Sequence[Event]) -> None:
        """Replies keep their declared position, whatever order they arrive in."""
        self._replies[position] = events
        self._waiting -= 1
        if not self._waiting:
            self.advance()

    def _end(self, result: Step | Exception) -> None:
        # The callback may refer to this exchange, and a cycle on every call would keep the garbage collector busy.
        done = self._done
        del self._done
        done(result)


Envelope: TypeAlias = tuple[Exchange, int, Any]


class Mailbox:
    """A bounded queue with one reader. A trio channel does the same, at twice the cost of the rest of a delivery."""

    __slots__ = ("_reader", "envelopes")

    def __init__(self) -> None:
        self.envelopes: deque[Envelope] = deque()
        self._reader: trio.lowlevel.Task | None = None

    def post(self, envelope: Envelope) -> None:
        if len(self.envelopes) >= MAILBOX:
            raise trio.WouldBlock
        self.envelopes.append(envelope)
        if self._reader is not None:
            reader, self._reader = self._reader, None
            trio.lowlevel.reschedule(reader)

    def filled(self, reader: trio.lowlevel.Task) -> Awaitable[None]:
        """Wait for the next ``post``."""
        self._reader = reader
        return trio.lowlevel.wait_task_rescheduled(self._abort)

    def _abort(self, _: object) -> trio.lowlevel.Abort:
        self._reader = None
        return trio.lowlevel.Abort.SUCCEEDED


class Shell:
    """Takes envelopes from a bounded mailbox, and steps its core on the state that the envelope's session has for it.

    A core that raises costs only that message. The asker gets a ``Fault``, and the session is marked to be folded
    again from the journal before its next one.
    """

    def __init__(self, actor: Actor, consult: Consult | None, patience: float) -> None:
        self._actor = actor
        self._core = core_of(actor)
        self._consult = consult
        self._patience = patience
        self._mailbox = Mailbox()
        self.post = self._mailbox.post
        self._complained = False

    async def run(self) -> None:
        envelopes, task = self._mailbox.envelopes, trio.lowlevel.current_task()
        async with trio.open_nursery() as nursery:
            while True:
                await (trio.lowlevel.checkpoint() if envelopes else self._mailbox.filled(task))
                # Only what is there now, so that an actor which keeps being sent more still lets the others run.
                for _ in range(len(envelopes)):
                    exchange, position, message = envelopes.popleft()
                    if self._consult is None:
                        exchange.answer(position, self._step(exchange.lane, message, message))
                    else:
                        # Outside code may be slow, and must not hold up the other sessions.
                        nursery.start_soon(self._consult_then_step, self._consult, exchange, position, message)

    def _step(self, lane: Lane, message: Any, given: Any) -> Sequence[Event]:
        states = lane.fold.states
        try:
            states[self._actor], events = self._core.step(states[self._actor], given)
        except Exception as error:
            lane.spoilt = True
            return self._fault(message, f"it crashed with {type(error).__name__}: {error}")
        return events

    async def _consult_then_step(self, consult: Consult, exchange: Exchange, position: int, message: Any) -> None:
        try:
            with trio.fail_after(self._patience):
                value = await consult(exchange.lane.fold.states[self._actor], message)
        except trio.TooSlowError:
            events = self._fault(message, f"it gave no answer within {self._patience:g} s")
        except Exception as error:
            events = self._fault(message, f"it crashed with {type(error).__name__}: {error}")
        else:
            given = message
            if value is not None:
                exchange.step.supplied[supply_key(self._actor, message)] = value
                given = Supplied(message=message, value=value)
            events = self._step(exchange.lane, message, given)
        exchange.answer(position, events)

    def _fault(self, message: Any, detail: str) -> Sequence[Event]:
        level = logging.DEBUG if self._complained else logging.ERROR
        log.log(level, "the %s actor failed: %s. The journal has this fault and any later ones", self._actor, detail)
        self._complained = True
        return (Fault(actor=self._actor, message=type(message).__name__, detail=detail),)
