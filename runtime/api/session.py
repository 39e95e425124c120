"""One conversation with one user, as the host sees it."""

import functools
import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar, cast

from turnkeel.actors.bench.messages import Effect
from turnkeel.actors.clarify.loop import Loop
from turnkeel.actors.drive.messages import Rested
from turnkeel.actors.messages import AgentSaid, Cleared, UserSaid
from turnkeel.runtime.api.calls import Invocation, edit_of, guarded_call
from turnkeel.runtime.api.guard import Guard
from turnkeel.runtime.api.signatures import Signature
from turnkeel.runtime.api.tasks import Task, TaskClass
from turnkeel.runtime.api.values import result_text
from turnkeel.runtime.errors import NeedsConfirmation
from turnkeel.runtime.live.flows import Flow, in_thread, run_async, run_sync
from turnkeel.runtime.live.inbox import Need
from turnkeel.runtime.turn.history import mark_of
from turnkeel.runtime.turn.transcript import Item, Role

if TYPE_CHECKING:
    from turnkeel.runtime.api.keel import Runtime

F = TypeVar("F", bound=Callable[..., Any])


def is_async(function: Any) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)


def name_of(function: Any) -> str:
    while isinstance(function, functools.partial) and not hasattr(function, "__name__"):
        function = function.func
    return getattr(function, "__name__", type(function).__name__)


def wrapping(function: F, flow_of: Callable[[tuple[Any, ...], dict[str, Any]], Flow[Any]]) -> F:
    """A function like ``function``, sync or async as it is, that runs a flow in its place."""

    def sync(*args: Any, **kwargs: Any) -> Any:
        return run_sync(flow_of(args, kwargs))

    async def awaited(*args: Any, **kwargs: Any) -> Any:
        return await run_async(flow_of(args, kwargs))

    return cast(F, functools.wraps(function)(awaited if is_async(function) else sync))


class Session:
    """Get one from ``Keel.session``.

    Inside ``async with Keel(...)``, every method but ``tool`` and ``task`` returns an awaitable, in every mode.
    """

    def __init__(self, runtime: "Runtime", id: str, user: str, guard: Guard | None) -> None:
        self.id = id
        self.user = user
        self._runtime = runtime
        self._guard = guard
        """None when turnkeel is off."""
        self._wrapped: set[str] = set()
        self._loop: Loop | None = None

    def tool(
        self,
        function: F,
        *,
        effect: Effect | None = None,
        violations: Callable[[Mapping[str, Any]], Iterable[str]] | None = None,
    ) -> F:
        """Guard ``function``, which the config knows by its ``__name__``. When off, this is ``function`` itself.

        ``effect`` declares what a call does, for the bench to check. ``violations`` is your own check of a call's
        arguments: an id that it returns refuses the call if ``[identity] boundaries`` lists it.

        Under enforce, the result raises ``NeedsConfirmation`` or ``Denied`` in place of running, and ``Falsified``
        after a run that did not have its effect.
        """
        guard, approver = self._guard, self._runtime._approver
        if guard is None:
            return function
        name, declared = name_of(function), Signature(function)
        self._wrapped.add(name)

        def flow_of(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Flow[Any]:
            signature = declared
            try:
                given = signature.bind(args, kwargs)
            except TypeError as error:
                # A decorator may supply an argument itself, so that the signature which it shows is not its own.
                if guard.enforcing and not hasattr(function, "__wrapped__"):
                    raise TypeError(f"{name}() {error}") from None
                signature = Signature(function, loose=True)
                given = signature.bind(args, kwargs)

            def run(arguments: dict[str, Any]) -> Any:
                if arguments is given or not guard.enforcing:
                    return function(*args, **kwargs)
                return signature.call(arguments)

            invocation = Invocation(name, signature.coerce(given), run, effect=effect, violations=violations)
            return guarded_call(guard, invocation, approver)

        return wrapping(function, flow_of)

    def task(self, kind: TaskClass) -> Task:
        """This session's open instance of ``kind``. Only under enforce is it durable, and are beliefs recalled."""
        self._loop = self._loop or Loop(self.id, self.user)
        return Task(kind, self._runtime, self._guard, self._loop)

    def user_said(self, text: str) -> Any:
        """Record the user's own words. Never pass it text from a tool or a page: it can authorise a call."""
        return self._run(lambda guard: _say(guard, Role.USER, text))

    def agent_said(self, text: str) -> Any:
        """Record what the agent told the user. Drift and confirmation in the chat are read from this."""
        return self._run(lambda guard: _say(guard, Role.ASSISTANT, text))

    def confirm(self, request: str, arguments: Mapping[str, Any] | None = None) -> Any:
        """Approve one run of a held call. With ``arguments``, approve the call with those changed, and no other.

        Raises:
            UnknownRequest: if it is not waiting in this session; ``ExpiredRequest`` if it waited too long.
        """

        def confirming(guard: Guard) -> Flow[None]:
            edited = None
            if arguments is not None:
                held = {ask.id: ask.arguments for ask in (yield from self._pending(guard))}
                edited = edit_of(held.get(request, dict(arguments)), arguments)
            yield from guard.decide(request, True, edited)

        return self._run(confirming)

    def reject(self, request: str) -> Any:
        """Refuse a held call. Raises as ``confirm`` does."""
        return self._run(lambda guard: guard.decide(request, False))

    def pending(self) -> Any:
        """The held calls that wait for an answer, each a ``NeedsConfirmation``. They outlive a restart."""
        return self._run(self._pending, [])

    def input_slot(self) -> Any:
        """The drive box's text; empty when it is off."""
        return self._run(lambda guard: guard.slot(self._wrapped), "")

    def rest(self) -> Any:
        """Let the agent rest, which restores energy."""
        return self._run(lambda guard: guard.send(Rested(at=guard.clock())))

    def clear_breach(self, reason: str) -> Any:
        """As the operator, clear a latched path breach. This is journaled, and starts a new chain."""

        def clearing(guard: Guard) -> Flow[None]:
            cleared = Cleared(at=guard.clock(), reason=_text(guard, reason))
            yield from guard.ask(cleared, Need.DURABLE) if guard.enforcing else guard.send(cleared)

        return self._run(clearing)

    def _pending(self, guard: Guard) -> Flow[list[NeedsConfirmation]]:
        if not guard.enforcing:
            return []
        store, timeout = self._runtime._store, guard.plan.settings.timeout
        requests = yield in_thread(lambda: store.get().requests(guard.clock(), self.id), timeout)
        held = [request.held for request in requests if request.user == self.user]
        return [NeedsConfirmation(h.request, h.tool, h.arguments, h.slots, h.offered, h.expires, self.id) for h in held]

    def _run(self, flow_of: Callable[[Guard], Flow[Any]], when_off: Any = None) -> Any:
        return self._runtime._run(_constant(when_off) if self._guard is None else flow_of(self._guard))


def _constant(value: Any) -> Flow[Any]:
    yield from ()
    return value


def _say(guard: Guard, role: Role, text: object) -> Flow[None]:
    """Marked, so that a wrapped step which is sent the same message does not count it again."""
    item = Item(role=role, text=_text(guard, text))
    kind = UserSaid if role is Role.USER else AgentSaid
    return guard.send(kind(at=guard.clock(), text=item.text, mark=mark_of(item)))


def _text(guard: Guard, text: object) -> str:
    if isinstance(text, str):
        return str.__str__(text)
    if guard.enforcing:
        raise TypeError(f"pass the message's text as a str, not a {type(text).__name__}")
    return result_text(text)
