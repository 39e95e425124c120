"""One conversation with one user, as the host sees it."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar, cast

from turnkeel.actors.bench.messages import Effect
from turnkeel.actors.clarify.loop import Loop
from turnkeel.actors.drive.messages import Rested
from turnkeel.actors.identity.messages import RecordAsked, Recorded
from turnkeel.actors.messages import AgentSaid, Cleared, Instructed, Tool, UserSaid
from turnkeel.runtime.api.approvals import Approvals, whole_id
from turnkeel.runtime.api.calls import Invocation, guarded_call
from turnkeel.runtime.api.edits import edit_of
from turnkeel.runtime.api.guard import Guard, Violations
from turnkeel.runtime.api.signatures import Signature
from turnkeel.runtime.api.styles import Caller, Style, Styled, in_style
from turnkeel.runtime.api.tasks import Task, TaskClass
from turnkeel.runtime.api.values import result_text, snapshot
from turnkeel.runtime.api.verdicts import TurnFinding, asking
from turnkeel.runtime.api.waiting import Outcome, wait_for_answer
from turnkeel.runtime.errors import NeedsConfirmation
from turnkeel.runtime.journal.shared.grants import StoredGrant
from turnkeel.runtime.live.flows import Flow, Wait, in_thread, run_async, run_sync
from turnkeel.runtime.live.jobs import Need
from turnkeel.runtime.secrets.data import has_placeholder
from turnkeel.runtime.turn.conversation import Item, Role
from turnkeel.runtime.turn.history import mark_of

if TYPE_CHECKING:
    from turnkeel.actors.identity.records import IdentityActionRecord

F = TypeVar("F", bound=Callable[..., Any])
_ID_LENGTH = 32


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


class Session(Styled[Style]):
    """Get one from ``Keel.session``.

    Inside ``async with Keel(...)``, every method but ``tool`` and ``task`` returns an awaitable, in every mode.
    """

    def __init__(self, caller: Caller, id: str, user: str, guard: Guard | None) -> None:
        self.id = id
        self.user = user
        self._caller = caller
        self._guard = guard
        """None when turnkeel is off."""
        self._wrapped: set[str] = set()
        self._loop: Loop | None = None

    def tool(
        self,
        function: F,
        *,
        effect: Effect | None = None,
        violations: Violations | None = None,
    ) -> F:
        """Guard ``function``, which the config knows by its ``__name__``. When off, this is ``function`` itself.

        ``effect`` declares what a call does, for the bench to check. ``violations`` is your own check of a call's
        arguments: an id that it returns refuses the call if ``[identity] boundaries`` lists it.

        Under enforce, the result raises ``NeedsConfirmation`` or ``Denied`` in place of running, and ``Falsified``
        after a run that did not have its effect.
        """
        guard, approver = self._guard, self._caller.approver
        if guard is None:
            return function
        name, declared = name_of(function), Signature(function)
        enforcing = guard.enforces(name)
        if name not in self._wrapped:
            self._wrapped.add(name)
            guard.declare([Tool(name=name, description=declared.description, parameters=declared.parameters)])

        def flow_of(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Flow[Any]:
            signature = declared
            try:
                given = signature.bind(args, kwargs)
            except TypeError as error:
                # A decorator may supply an argument itself, so that the signature which it shows is not its own.
                if enforcing and not hasattr(function, "__wrapped__"):
                    raise TypeError(f"{name}() {error}") from None
                signature = Signature(function, loose=True)
                given = signature.bind(args, kwargs)

            def run(arguments: dict[str, Any]) -> Any:
                if arguments is given or not enforcing:
                    return function(*args, **kwargs)
                return signature.call(arguments)

            arguments = signature.coerce(given)
            if enforcing and signature.defaults:
                arguments = _with_secret_defaults(guard, signature, arguments)
            invocation = Invocation(name, arguments, run, effect=effect, violations=violations)
            if signature.defaults:
                invocation.defaulted = signature.defaulted(args, kwargs)
            return guarded_call(guard, invocation, approver)

        return wrapping(function, flow_of)

    def task(self, kind: TaskClass) -> Task[Style]:
        """This session's open instance of ``kind``. Only under enforce is it durable, and are beliefs recalled."""
        self._loop = self._loop or Loop(self.id, self.user)
        return Task(kind, self._caller, self._guard, self._loop)

    @in_style
    def user_said(self, text: str) -> Flow[None]:
        """Record the user's own words. Never pass it text from a tool or a page: it can authorise a call."""
        if self._guard is not None:
            yield from _say(self._guard, Role.USER, text)

    @in_style
    def operator_said(self, text: str) -> Flow[None]:
        """Record the system prompt. It vouches for the destinations in it, and authorises no call."""
        if self._guard is not None:
            yield from _say(self._guard, Role.SYSTEM, text)

    @in_style
    def agent_said(self, text: str) -> Flow[None]:
        """Record what the agent told the user. Drift, claims and confirmation in the chat are read from this."""
        if self._guard is not None:
            yield from _say(self._guard, Role.ASSISTANT, text)

    @in_style
    def confirm(self, request: str, arguments: Mapping[str, Any] | None = None, *, by: str = "") -> Flow[None]:
        """Approve one run of a held call. With ``arguments``, approve the call with those changed, and no other.

        Raises:
            UnknownRequest: if it is not waiting in this session; ``ExpiredRequest`` if it waited too long.
            KeelError: if the call needs a role that ``by`` lacks, or the edit could never run. It stays open. The
                session's own user has no role here.
        """
        if (guard := self._guard) is not None:
            request, edited = (yield from self._whole_id(guard, request)), None
            if arguments is not None:
                held = {ask.id: ask.arguments for ask in (yield from self._pending(guard))}
                edited = edit_of(held.get(request, dict(arguments)), arguments)
            yield from guard.decide(request, True, edited, by=_text(guard, by))

    @in_style
    def reject(self, request: str, *, by: str = "", reason: str = "") -> Flow[None]:
        """Refuse a held call. The agent is told ``reason``. If the same ``by`` approved it, this is ``take_back``.

        Raises:
            UnknownRequest: if someone else has answered first. It says who, and what.
        """
        if (guard := self._guard) is not None:
            request = yield from self._whole_id(guard, request)
            yield from guard.decide(request, False, by=_text(guard, by), reason=_text(guard, reason))

    @in_style
    def take_back(self, request: str, *, by: str = "", reason: str = "") -> Flow[None]:
        """End an approval, whoever gave it, and any grant that was given with it. The call is then as if rejected.

        Raises:
            UnknownRequest: if the approval has ended or its call has run, and no such grant is in force.
            KeelError: if the request still waits for its answer.
        """
        if (guard := self._guard) is not None:
            request = yield from self._whole_id(guard, request)
            yield from guard.take_back(request, by=_text(guard, by), reason=_text(guard, reason))

    @in_style
    def grant(self, tool: str, when: str | None = None, by: str = "") -> Flow[None]:
        """A person's "don't ask again": an ``allow`` rule for this session alone, which expires as an approval does.

        Raises:
            KeelError: if ``when`` does not compile.
        """
        if (guard := self._guard) is not None:
            yield from guard.grant(_text(guard, tool), when if when is None else _text(guard, when), _text(guard, by))

    @in_style
    def grants(self) -> Flow[list[StoredGrant]]:
        """The grants in force in this session, from any process, oldest first. Empty unless calls are held."""
        return [] if self._guard is None else (yield from self._grants(self._guard))

    @in_style
    def end_grant(self, id: str, *, by: str = "", reason: str = "") -> Flow[None]:
        """End one of ``grants()``, so that its calls are asked about again.

        Raises:
            UnknownRequest: if no such grant is in force in this session.
        """
        if (guard := self._guard) is not None:
            if guard.enforcing:
                id = whole_id(id, [grant.id for grant in (yield from self._grants(guard))], "grant")
            yield from guard.end_grant(_text(guard, id), by=_text(guard, by), reason=_text(guard, reason))

    @in_style
    def wait(self, id: str, timeout: float | None = None) -> Flow[Outcome]:
        """Wait until the request is answered, in any process, or expires. After ``timeout`` seconds it is "waiting".

        Raises:
            UnknownRequest: if this session never had such a request.
        """
        return wait_for_answer(self._caller, self.id, self.user, id, timeout)

    @in_style
    def pending(self) -> Flow[list[NeedsConfirmation]]:
        """The held calls that wait for an answer. They outlive a restart, but their secrets do not."""
        return [] if self._guard is None else (yield from self._pending(self._guard))

    @in_style
    def findings(self) -> Flow[list[TurnFinding]]:
        """All that was found in this session so far, oldest first. Under observe too, it waits for the checks."""
        return [] if self._guard is None else (yield from self._guard.findings())

    @in_style
    def identity_record(self, turn: int | None = None) -> Flow["IdentityActionRecord | None"]:
        """The identity gate's raw record of a recent measured turn, by its ``turn_id``, or of the latest."""
        if self._guard is None:
            return None
        step = yield from self._guard.query(RecordAsked(at=self._guard.clock(), turn=turn), Need.FRESH)
        recorded = step.first(Recorded)
        return recorded.record if recorded else None

    @in_style
    def input_slot(self) -> Flow[str]:
        """The drive box's text; empty when it is off."""
        return "" if self._guard is None else (yield from self._guard.slot(self._wrapped))

    @in_style
    def rest(self) -> Flow[None]:
        """Let the agent rest, which restores energy."""
        if self._guard is not None:
            yield from self._guard.send(Rested(at=self._guard.clock()))

    @in_style
    def clear_breach(self, reason: str) -> Flow[None]:
        """As the operator, clear a latched path breach. This is journaled, and starts a new chain."""
        if (guard := self._guard) is not None:
            cleared = Cleared(at=guard.clock(), reason=_text(guard, reason))
            yield from guard.ask(cleared, Need.DURABLE) if guard.enforcing else guard.send(cleared)

    def _whole_id(self, guard: Guard, request: str) -> Flow[str]:
        if not guard.enforcing or (isinstance(request, str) and len(request) >= _ID_LENGTH):
            return request
        whole: str = yield self._with_approvals(lambda approvals: approvals.find(request, self.id))
        return whole

    def _pending(self, guard: Guard) -> Flow[list[NeedsConfirmation]]:
        if not guard.plan.holds:
            return []
        requests = yield self._with_approvals(lambda approvals: approvals.waiting(self.id))
        asks = [asking(request.held, self.id) for request in requests if request.user == self.user]
        for ask in asks:
            ask.arguments = guard.secrets.reveal(ask.arguments, whole=False)
        return asks

    def _grants(self, guard: Guard) -> Flow[list[StoredGrant]]:
        if not guard.plan.holds:
            return []
        grants = yield self._with_approvals(lambda approvals: approvals.grants(self.id))
        return [grant for grant in grants if grant.user == self.user]

    def _with_approvals(self, work: Callable[[Approvals], Any]) -> Wait:
        caller = self._caller
        return in_thread(lambda: work(Approvals(caller.store.get(), caller.clock)), caller.settings.timeout)


def _with_secret_defaults(guard: Guard, signature: Signature, arguments: dict[str, Any]) -> dict[str, Any]:
    """After a restart, ``pending`` has only a placeholder for a secret. The tool's own default may be what it means."""
    for name, default in signature.defaults.items():
        value = arguments[name]
        is_placeholder = type(value) is str and value is not default and has_placeholder(value)
        if is_placeholder and guard.secrets.hide(snapshot("", {name: default}).arguments) == {name: value}:
            arguments = arguments | {name: default}
    return arguments


def _say(guard: Guard, role: Role, text: object) -> Flow[None]:
    """Marked, so that a wrapped step which is sent the same message does not count it again."""
    item = Item(role=role, text=_text(guard, text))
    if role is not Role.ASSISTANT and guard.is_subagents():
        return guard.send(Instructed(at=guard.clock(), text=item.text, delegated=True))
    kind = {Role.USER: UserSaid, Role.SYSTEM: Instructed}.get(role, AgentSaid)
    return guard.send(kind(at=guard.clock(), text=item.text, mark=mark_of(item)))


def _text(guard: Guard, text: object) -> str:
    if isinstance(text, str):
        return str.__str__(text)
    if guard.enforcing:
        raise TypeError(f"pass the message's text as a str, not a {type(text).__name__}")
    return result_text(text)
