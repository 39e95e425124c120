"""What the three adapters share: the keel, the conversation as the model sees it, and one whole tool call."""

import logging
import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from contextvars import ContextVar
from functools import partial
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

from turnkeel.actors.bench.messages import Effect
from turnkeel.actors.messages import Gap, Instructed, Noted, Status
from turnkeel.actors.modes import Actor, Mode
from turnkeel.bridges.adapters.admission import Admission, Admitted
from turnkeel.bridges.adapters.attempts import Attempt, Decision, Ran, Site, Told, Values
from turnkeel.bridges.adapters.recall import MORE_THAN_TEXT, Past, recall
from turnkeel.bridges.keel import Keel
from turnkeel.runtime.api.calls import Invocation, perform
from turnkeel.runtime.api.guard import Guard, Ticket
from turnkeel.runtime.api.keel import guard_for
from turnkeel.runtime.api.values import result_text
from turnkeel.runtime.errors import Denied, Falsified, KeelError, NeedsConfirmation, SessionError, UnknownRequest
from turnkeel.runtime.journal.sessions import SessionKey
from turnkeel.runtime.live.flows import Flow, Invoke, in_thread, run_async, run_sync
from turnkeel.runtime.turn.transcript import Call, Item, Role

log = logging.getLogger("turnkeel")

C = TypeVar("C")
T = TypeVar("T")
KeelLike: TypeAlias = Keel | str | os.PathLike[str]
Name: TypeAlias = str | Callable[[C], str | None] | None
Notify: TypeAlias = Callable[[KeelError], Any]

_CALLER: ContextVar[SessionKey | None] = ContextVar("turnkeel.caller", default=None)
"""The session whose tool is running. An agent that starts inside a tool is a sub-agent."""


class Recent(Generic[T]):
    """A set that forgets its oldest members."""

    def __init__(self, size: int = 10_000) -> None:
        self._size = size
        self._members: OrderedDict[T, None] = OrderedDict()
        self._lock = threading.Lock()

    def __contains__(self, member: T) -> bool:
        return member in self._members

    def add(self, member: T) -> None:
        with self._lock:
            self._members[member] = None
            if len(self._members) > self._size:
                self._members.popitem(last=False)

    def take(self, member: T) -> bool:
        with self._lock:
            return self._members.pop(member, False) is None


class Place(NamedTuple):
    """Whose conversation a hook is called in."""

    key: SessionKey
    nested: bool
    """It is a sub-agent's, so neither its prompt nor its replies are words with the user."""


def keel_of(keel: KeelLike) -> Keel:
    if isinstance(keel, Keel):
        return keel
    if not isinstance(keel, (str, os.PathLike)):
        raise TypeError(f"pass a Keel or the path of a config, not a {type(keel).__name__}")
    opened = Keel(keel)
    # Now, and not in the first hook, where loading the kernels would block the host's event loop.
    opened._open()
    return opened


class Harness(Generic[C]):
    """``C`` is the framework's context, from which the host may name the session and the user."""

    def __init__(
        self, keel: Keel, session: Name[C], user: Name[C], effects: Mapping[str, Effect] | None, notify: Notify | None
    ) -> None:
        for name, value in (("session", session), ("user", user)):
            if not (value is None or isinstance(value, str) or callable(value)):
                raise TypeError(f"{name} is a string, or a function of the run's context, not {value!r}")
        for tool, effect in (effects or {}).items():
            if not isinstance(effect, Effect):
                raise TypeError(f"effects[{tool!r}] needs `expect` and `observe`; see turnkeel.bench")
        self.keel = keel
        self._session = session
        self._user = user
        self._effects = dict(effects or {})
        self._notify: Notify = notify or (lambda _: None)
        self._untried: Recent[tuple[str, Site]] = Recent()
        """Calls that the model has just made. Only the others need be looked for in the journal."""

    @property
    def enforcing(self) -> bool:
        return guard_for(self.keel, "any").enforcing

    @property
    def holding(self) -> bool:
        """Whether the commit gate enforces."""
        return self.keel._settings.mode_of(Actor.COMMIT) is Mode.ENFORCE

    def guard(self, place: Place) -> Guard:
        return guard_for(self.keel, place.key.id, place.key.user, inferred=place.key.inferred)

    def place(self, context: C, own: SessionKey, *, nested: bool = False) -> Place:
        """The host's word on the session and the user, or else the calling agent's, or else the framework's ``own``."""
        caller = _CALLER.get()
        key = caller or own
        try:
            session, user = (name(context) if callable(name) else name for name in (self._session, self._user))
        except Exception:
            if self.enforcing:
                raise
            log.exception("the session or the user could not be named")
            session = user = None
        if session:
            key = key._replace(id=str(session), inferred=False)
        return Place(key._replace(user=str(user or key.user)), nested or caller is not None)

    def read(self, place: Place, read: Callable[[], T]) -> T | None:
        """What cannot be read cannot be judged: under enforce that is an error, and under observe a gap."""
        try:
            return read()
        except Exception as error:
            guard = self.guard(place)
            if guard.enforcing:
                raise Denied("the step", ("unreadable",), f"it cannot be read: {error}") from error
            guard.tell(Gap(at=guard.clock(), reason=f"a step could not be read: {error}", dropped=1))
            return None

    def prompting(self, place: Place, history: Callable[[], Iterable[Item]], tools: Collection[str]) -> Flow[str]:
        """Take in what the model is about to be sent. Returns the slot, if it is to be appended."""
        guard, items = self.guard(place), self.read(place, lambda: list(history())) or []
        if not place.nested:
            yield from guard.catch_up(items)
        elif not any(item.role is Role.ASSISTANT for item in items):
            guard.tell(Instructed(at=guard.clock(), text="\n".join(item.text for item in items)))
        return (yield from guard.slot(tools)) if guard.injecting else ""

    def replied(self, place: Place, item: Item, reply: str) -> Flow[None]:
        """Take in the model's reply, which ``reply`` identifies. Its calls are judged as they reach their tools."""
        guard = self.guard(place)
        if guard.enforcing:
            for call in item.calls:
                self._untried.add((place.key.id, Site.of(call, reply)))
        if not place.nested:
            yield from guard.reply(item, skip=[call.tool for call in item.calls])

    def judge(self, place: Place, call: Call) -> Flow[KeelError | None]:
        """Why a call that no tool of ours will run may not run. If it may, its result is read from the history."""
        verdict = yield from self.guard(place).propose(call)
        if isinstance(verdict, Ticket):
            return None
        yield Invoke(partial(self._notify, verdict))
        return verdict

    def call(self, place: Place, attempt: Attempt) -> Flow[Ran | Told]:
        """Run the tool if it may run. Its exceptions pass through, and so does the framework's pause."""
        admitted = yield from self.admit(place, attempt)
        return admitted if isinstance(admitted, Told) else (yield from self.perform(place, attempt, admitted))

    def admit(self, place: Place, attempt: Attempt) -> Flow[Admitted | Told]:
        guard = self.guard(place)
        untried = self._untried.take((place.key.id, attempt.site))
        recalling = partial(self.recall, place, attempt.site)
        admission = Admission(guard, attempt, recalling, self.keel._approver, self._notify)
        try:
            past = (yield from recalling()) if attempt.resumed or (guard.enforcing and not untried) else Past()
            return (yield from admission.settle(past))
        except SessionError:
            raise
        except (NeedsConfirmation, Denied) as error:
            refusal: KeelError = error
        except KeelError as error:
            refusal = Denied(attempt.tool, ("unavailable",), f"its checks could not be completed ({error})")
        yield Invoke(partial(self._notify, refusal))
        return Told(str(refusal))

    def perform(self, place: Place, attempt: Attempt, admitted: Admitted) -> Flow[Ran | Told]:
        def run(arguments: Values) -> Any:
            return (run_async if attempt.awaited else run_sync)(_running(place.key, attempt, arguments))

        def read_result(result: Any) -> tuple[Status, str]:
            if isinstance(result, _Signal):
                return result.status, result_text(result.error)
            try:
                return attempt.read_result(result)
            except Exception:
                return Status.OK, result_text(result)

        effect = self._effects.get(attempt.tool)
        invocation = Invocation(attempt.tool, admitted.arguments, run, effect=effect, ref=attempt.ref)
        invocation.read_result = read_result
        guard = self.guard(place)
        try:
            result = yield from perform(guard, invocation, admitted.call, admitted.ticket)
        except (Denied, Falsified) as error:
            if error.tool != attempt.tool:
                raise
            if isinstance(error, Falsified):
                log.warning("session %r: %s", place.key.id, error)
            yield Invoke(partial(self._notify, error))
            return Told(admitted.note + str(error))
        if guard.enforcing and attempt.is_text is not None and not attempt.is_text(result):
            guard.tell(Noted(at=guard.clock(), key=MORE_THAN_TEXT, value=admitted.ticket.call))
        if isinstance(result, _Signal):
            raise result.error
        return Ran(result, admitted.note)

    def reject(self, place: Place, site: Site) -> Flow[None]:
        """Record a rejection that the framework has acted on by itself."""
        guard = self.guard(place)
        if guard.enforcing and (past := (yield from self.recall(place, site))).request is not None:
            attempt = Attempt(
                site=site, tool=past.request.tool, ref="", given={}, arguments={}, validate=dict, run=dict
            )
            attempt.decision = Decision(False)
            admission = Admission(guard, attempt, partial(self.recall, place, site), None, self._notify)
            with suppress(Denied, UnknownRequest):
                yield from admission.settle(past)

    def recall(self, place: Place, site: Site) -> Flow[Past]:
        """Raises KeelError under enforce, if the store is away or the session is another user's."""
        guard, store = self.guard(place), self.keel._store
        yield from guard.flush()
        try:
            timeout = guard.plan.settings.timeout
            past: Past = yield in_thread(lambda: recall(store.get().session_rows(guard.key.id), site), timeout)
        except Exception as error:
            if guard.enforcing:
                raise
            log.warning("session %r could not be read back: %s", guard.key.id, error)
            return Past()
        return past


class _Signal(NamedTuple):
    error: BaseException
    status: Status


def _running(key: SessionKey, attempt: Attempt, arguments: Values) -> Flow[Any]:
    token = _CALLER.set(key)
    try:
        return (yield Invoke(partial(attempt.run, arguments)))
    except tuple(attempt.signals) as error:
        return _Signal(error, next(status for kind, status in attempt.signals.items() if isinstance(error, kind)))
    finally:
        _CALLER.reset(token)
