"""What the three adapters share: the keel, the conversation as the model sees it, and one whole tool call."""

import logging
import os
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Generic, NamedTuple, TypeAlias, TypedDict, TypeVar, Unpack

from cachetools import FIFOCache

from turnkeel.actors.bench.messages import Effect
from turnkeel.actors.clarify.rules.patterns import covers
from turnkeel.actors.clarify.tools import is_irreversible, lags, limits_for
from turnkeel.actors.messages import Gap, Instructed, Noted, Status, Tool
from turnkeel.actors.modes import Actor, Mode
from turnkeel.bridges.agents.adapters.admission import Admission, AdmittedCall, record_answer
from turnkeel.bridges.agents.adapters.attempts import (
    HumanDecision,
    ModelCall,
    PendingCall,
    SubstituteResult,
    ToolOutput,
    Values,
)
from turnkeel.bridges.agents.adapters.interrupted import CallStanding, standing_of
from turnkeel.bridges.agents.adapters.resuming import MORE_THAN_TEXT, CallHistory, CallSite, recall
from turnkeel.bridges.agents.retry import second_chance
from turnkeel.bridges.keel import Keel
from turnkeel.runtime.api.calls import Invocation, perform
from turnkeel.runtime.api.guard import Guard, Ticket, Violations
from turnkeel.runtime.api.keel import guard_for
from turnkeel.runtime.api.nesting import ENCLOSING
from turnkeel.runtime.api.values import result_text
from turnkeel.runtime.errors import Denied, Falsified, KeelError, NeedsConfirmation, SessionError, UnknownRequest
from turnkeel.runtime.journal.sessions import SessionKey
from turnkeel.runtime.live.flows import Flow, Invoke, run_async, run_sync
from turnkeel.runtime.turn.conversation import Call, Item, Role

log = logging.getLogger("turnkeel")

C = TypeVar("C")
K = TypeVar("K")
T = TypeVar("T")
KeelLike: TypeAlias = Keel | str | os.PathLike[str]


class Options(TypedDict, Generic[C], total=False):
    """What every adapter takes. ``C`` is the framework's context for a run."""

    session: str | Callable[[C], str | None] | None
    user: str | Callable[[C], str | None] | None
    context: Mapping[str, Any] | Callable[[C], Mapping[str, Any] | None] | None
    """What the rules see as ``context``."""
    effects: Mapping[str, Effect] | None
    """What each tool does, by name, for the bench to check."""
    violations: Mapping[str, Violations] | None
    """The host's own check of each tool's arguments, by name, as in ``session.tool``."""
    notify: Callable[[KeelError], Any] | None
    """Is given each ``NeedsConfirmation``, ``Denied`` and ``Falsified``. What it raises ends the run."""


class RecentMap(Generic[K, T]):
    """A cache behind a lock, since a framework calls its hooks from any thread."""

    def __init__(self, size: int = 10_000) -> None:
        self._items: FIFOCache[K, T] = FIFOCache(size)
        self._lock = threading.Lock()

    def __contains__(self, key: K) -> bool:
        return key in self._items

    def ensure(self, key: K, make: Callable[[], T]) -> T:
        """The value of ``key``. If it has none, one thread makes it and the others wait."""
        with self._lock:
            if key not in self._items:
                self._items[key] = make()
            return self._items[key]

    def take(self, key: K) -> T | None:
        with self._lock:
            return self._items.pop(key, None)


class SessionAddress(NamedTuple):
    """Whose conversation a hook is called in."""

    key: SessionKey
    nested: bool
    """It is a sub-agent's, so neither its prompt nor its replies are words with the user."""
    context: Any = None
    agent: str = ""
    """For the rules, as the context is."""


def keel_of(keel: KeelLike) -> Keel:
    if isinstance(keel, Keel):
        return keel
    if not isinstance(keel, (str, os.PathLike)):
        raise TypeError(f"pass a Keel or the path of a config, not a {type(keel).__name__}")
    opened = Keel(keel)
    # Now, and not in the first hook, where loading the kernels would block the host's event loop.
    opened._open()
    return opened


def _check_options(options: Options[Any]) -> None:
    if unknown := sorted(options.keys() - Options.__annotations__):
        raise TypeError(f"there is no option {unknown[0]!r}; use {', '.join(Options.__annotations__)}")
    for name, kind, words in (("session", str, "string"), ("user", str, "string"), ("context", Mapping, "mapping")):
        value = options.get(name)
        if not (value is None or isinstance(value, kind) or callable(value)):
            raise TypeError(f"{name} is a {words}, or a function of the run's context, not {value!r}")
    for tool, effect in (options.get("effects") or {}).items():
        if not isinstance(effect, Effect):
            raise TypeError(f"effects[{tool!r}] needs `expect` and `observe`; see turnkeel.bench")
    checks = options.get("violations") or {}
    if not isinstance(checks, Mapping) or not all(map(callable, checks.values())):
        raise TypeError("violations maps a tool's name to a function of its arguments")


class Harness(Generic[C]):
    def __init__(self, keel: KeelLike, **options: Unpack[Options[C]]) -> None:
        _check_options(options)
        self.keel = keel_of(keel)
        self.settings = self.keel._config.settings
        self.holding = self.settings.mode_of(Actor.COMMIT) is Mode.ENFORCE
        self._options = options
        self._effects = dict(options.get("effects") or {})
        self._checks = dict(options.get("violations") or {})
        self._notify: Callable[[KeelError], Any] = options.get("notify") or (lambda _: None)
        self._untried: RecentMap[tuple[str, CallSite], bool] = RecentMap()
        """Calls that the model has just made. Only the others need be looked for in the journal."""

    @property
    def enforcing(self) -> bool:
        return guard_for(self.keel, "any").enforcing

    def may_hold(self, tool: str, hint: bool | None) -> bool:
        """Whether some call of ``tool`` could be held. Which ones are is for the gate to say."""
        settings = self.settings
        if not self.holding or lags(settings, tool):
            return False
        is_ruled = any(rule.then == "ask" and covers(rule.tools, tool) for rule in settings.rules)
        is_asked = is_ruled or bool(limits_for(settings, tool)) or settings.identity.on_refusal == "ask"
        return is_asked or settings.flow is not None or is_irreversible(settings, tool, hint)

    def guard(self, place: SessionAddress) -> Guard:
        guard = guard_for(self.keel, place.key.id, place.key.user, inferred=place.key.inferred)
        guard.agent = place.agent
        return guard

    def place(self, context: C, own: SessionKey, *, nested: bool = False, agent: str | None = None) -> SessionAddress:
        """The host's word on the session and the user, or else the calling agent's, or else the framework's ``own``."""
        if (caller := ENCLOSING.get()) is not None:
            caller.has_subagent = True
        key = own if caller is None else caller.session
        given = (self._options.get("session"), self._options.get("user"), self._options.get("context"))
        try:
            session, user, facts = (each(context) if callable(each) else each for each in given)
        except Exception:
            if self.enforcing:
                raise
            log.exception("the session, the user or the context could not be had")
            session = user = facts = None
        if session:
            key = key._replace(id=str(session), inferred=False)
        return SessionAddress(
            key._replace(user=str(user or key.user)), nested or caller is not None, facts, agent or ""
        )

    def read(self, place: SessionAddress, read: Callable[[], T]) -> T | None:
        """What cannot be read cannot be judged: under enforce that is an error, and under observe a gap."""
        try:
            return read()
        except Exception as error:
            guard = self.guard(place)
            if guard.enforcing:
                raise Denied("the step", ("unreadable",), f"it cannot be read: {error}") from error
            guard.tell(Gap(at=guard.clock(), reason=f"a step could not be read: {error}", dropped=1))
            return None

    def hear(self, place: SessionAddress, history: Callable[[], Iterable[Item]], tools: Sequence[Tool]) -> Flow[None]:
        """Take in what the model is sent."""
        guard, items = self.guard(place), self.read(place, lambda: list(history())) or []
        guard.declare(tools)
        if not place.nested:
            yield from guard.catch_up(items)
        elif not any(item.role is Role.ASSISTANT for item in items):
            # Its system prompt too may be filled in from the call that started it.
            guard.tell(Instructed(at=guard.clock(), text="\n".join(item.text for item in items), delegated=True))

    def prompting(
        self, place: SessionAddress, history: Callable[[], Iterable[Item]], tools: Sequence[Tool]
    ) -> Flow[str]:
        """As ``hear``, before the request is made. Returns the slot, if it is to be appended."""
        yield from self.hear(place, history, tools)
        guard = self.guard(place)
        return (yield from guard.slot([tool.name for tool in tools])) if guard.injecting else ""

    def replied(self, place: SessionAddress, item: Item, reply: str, *, just_made: bool = True) -> Flow[None]:
        """Take in the model's reply, which ``reply`` identifies. Its calls are judged as they reach their tools."""
        guard = self.guard(place)
        for call in item.calls if guard.enforcing and just_made else ():
            self._untried.ensure((place.key.id, CallSite.of(ModelCall(call, reply), guard)), lambda: True)
        if not place.nested:
            yield from guard.reply(item, skip=[call.tool for call in item.calls])

    def finishing(self, place: SessionAddress) -> Flow[str]:
        """The fact with which to send the agent back from its last reply, or "" if it may finish."""
        return "" if place.nested else (yield from second_chance(self.guard(place)))

    def judge(self, place: SessionAddress, call: Call) -> Flow[KeelError | None]:
        """Why a call that no tool of ours will run may not run. If it may, its result is read from the history."""
        guard = self._situated(place)
        try:
            found = yield from guard.violations(call.tool, self._checks.get(call.tool), call.arguments)
            verdict = yield from guard.propose(call, violations=found)
        except Denied as denied:
            verdict = denied
        if isinstance(verdict, Ticket):
            guard.expect_in_history([verdict])
            return None
        yield Invoke(partial(self._notify, verdict))
        return verdict

    def call(self, place: SessionAddress, attempt: PendingCall) -> Flow[ToolOutput | SubstituteResult]:
        """Run the tool if it may run. Its exceptions pass through, and so does the framework's pause."""
        admitted = yield from self.admit(place, attempt)
        return (
            admitted if isinstance(admitted, SubstituteResult) else (yield from self.perform(place, attempt, admitted))
        )

    def admit(self, place: SessionAddress, attempt: PendingCall) -> Flow[AdmittedCall | SubstituteResult]:
        guard = self._situated(place)
        site = CallSite.of(attempt.origin, guard) if guard.enforcing else CallSite("", "")
        is_new = not guard.enforcing or self._untried.take((place.key.id, site))
        try:
            past = CallHistory() if is_new and not attempt.resumed else (yield from self.recall(place, attempt.origin))
            if guard.enforcing:
                site = past.site or site.stored(attempt.origin, guard)
            check, approver = self._checks.get(attempt.tool), self.keel._approver
            return (yield from Admission(guard, attempt, site, check, approver, self._notify).settle(past))
        except SessionError:
            raise
        except (NeedsConfirmation, Denied) as error:
            refusal: KeelError = error
        except KeelError as error:
            refusal = Denied(attempt.tool, ("unavailable",), f"its checks could not be completed ({error})")
        yield Invoke(partial(self._notify, refusal))
        return SubstituteResult(str(refusal))

    def perform(
        self, place: SessionAddress, attempt: PendingCall, admitted: AdmittedCall
    ) -> Flow[ToolOutput | SubstituteResult]:
        def run(arguments: Values) -> Any:
            return (run_async if attempt.awaited else run_sync)(_running(attempt, arguments))

        def read_result(result: Any) -> tuple[Status, str]:
            if isinstance(result, _Signal):
                return result.status, result_text(result.error)
            try:
                return attempt.read_result(result)
            except Exception:
                return Status.OK, result_text(result)

        def with_notice(result: Any, notice: str) -> Any:
            notes.append(f"{notice}\n\n")
            return result

        effect, notes = self._effects.get(attempt.tool), [admitted.note]
        invocation = Invocation(
            attempt.tool, admitted.arguments, run, effect=effect, ref=attempt.ref, is_agent=attempt.is_agent
        )
        invocation.read_result, invocation.with_notice = read_result, with_notice
        guard = self.guard(place)
        try:
            result = yield from perform(guard, invocation, admitted.call, admitted.ticket)
        except (Denied, Falsified) as error:
            if error.tool != attempt.tool:
                raise
            if isinstance(error, Falsified):
                log.warning("session %r: %s", place.key.id, error)
            yield Invoke(partial(self._notify, error))
            return SubstituteResult("".join(notes) + str(error))
        if guard.enforcing and attempt.is_text is not None and not attempt.is_text(result):
            guard.tell(Noted(at=guard.clock(), key=MORE_THAN_TEXT, value=admitted.ticket.call))
        if isinstance(result, _Signal):
            raise result.error
        return ToolOutput(result, "".join(notes))

    def reject(self, place: SessionAddress, origin: ModelCall, reason: str) -> Flow[None]:
        """Record a rejection that the framework has acted on by itself. It takes back any approval given elsewhere."""
        guard = self.guard(place)
        if guard.enforcing and (held := (yield from self.recall(place, origin)).request) is not None:
            with suppress(UnknownRequest):
                yield from record_answer(guard, held.request, HumanDecision(False, reason=reason))

    def standing(self, place: SessionAddress, origin: ModelCall) -> Flow[CallStanding | None]:
        """Of a call that was left with no result. None if turnkeel did not pause it."""
        if not self.holding:
            return None
        return (yield from standing_of(self.guard(place), (yield from self.recall(place, origin))))

    def recall(self, place: SessionAddress, origin: ModelCall) -> Flow[CallHistory]:
        """Raises KeelError under enforce, if the store is away or the session is another user's."""
        guard = self.guard(place)
        try:
            return (yield from recall(guard, CallSite.of(origin, guard)))
        except KeelError as error:
            if guard.enforcing:
                raise
            log.warning("session %r could not be read back: %s", guard.key.id, error)
            return CallHistory()

    def _situated(self, place: SessionAddress) -> Guard:
        guard = self.guard(place)
        if place.context is not None:
            guard.situate(place.context)
        return guard


class _Signal(NamedTuple):
    error: BaseException
    status: Status


def _running(attempt: PendingCall, arguments: Values) -> Flow[Any]:
    try:
        return (yield Invoke(partial(attempt.run, arguments)))
    except tuple(attempt.signals) as error:
        return _Signal(error, next(status for kind, status in attempt.signals.items() if isinstance(error, kind)))
