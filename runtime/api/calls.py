"""One guarded tool call from end to end: propose, ask, expect, run, observe, report."""

import logging
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from types import CoroutineType
from typing import Any

from attrs import define, evolve

from turnkeel.actors.bench.frames import ObservationUnitRef
from turnkeel.actors.bench.messages import Effect, Expected, Observed
from turnkeel.actors.bench.trial import Trial
from turnkeel.actors.messages import Status, Verified
from turnkeel.actors.modes import Actor
from turnkeel.runtime.api.edits import edit_of, typed_like
from turnkeel.runtime.api.guard import Approver, Guard, Hint, Ticket, Violations
from turnkeel.runtime.api.nesting import ENCLOSING, EnclosingCall
from turnkeel.runtime.api.values import result_text, snapshot
from turnkeel.runtime.errors import Denied, Falsified, KeelError, NeedsConfirmation, Rejected, StillRejected
from turnkeel.runtime.live.flows import Flow, Invoke, in_thread, run_async
from turnkeel.runtime.turn.conversation import Call

log = logging.getLogger("turnkeel")


def _succeeded(result: Any) -> tuple[Status, str]:
    return Status.OK, result_text(result)


def _with_notice(result: Any, notice: str) -> Any:
    """Only text can carry it. Any other result is the host's own to pass on."""
    return f"{result}\n\n{notice}" if type(result) is str else result


@define
class Invocation:
    tool: str
    arguments: dict[str, Any]
    """The values that the tool will get, after defaults and coercion."""
    run: Callable[[dict[str, Any]], Any]
    """Runs the tool. It is given ``arguments`` itself, unless a person edited them."""
    hint: Hint = None
    effect: Effect | None = None
    ref: str = ""
    instance: str = ""
    violations: Violations | None = None
    defaulted: tuple[str, ...] = ()
    """The arguments that the caller did not pass."""
    is_agent: bool = False
    """The framework says that the tool is another agent."""
    read_result: Callable[[Any], tuple[Status, str]] = _succeeded
    with_notice: Callable[[Any, str], Any] = _with_notice
    """The result, for a call that has lost files, with the notice that the agent is to read."""


def guarded_call(guard: Guard, invocation: Invocation, approver: Approver | None = None) -> Flow[Any]:
    """Run the tool if it may run, and return its result. The tool's own exceptions pass through.

    Raises:
        NeedsConfirmation, Denied, Falsified: only under enforce.
    """
    call = snapshot(invocation.tool, invocation.arguments, invocation.ref)
    violations: tuple[str, ...] = ()
    if invocation.violations is not None:
        violations = yield from guard.violations(call.tool, invocation.violations, invocation.arguments)
    verdict = yield from guard.propose(
        call, invocation.hint, invocation.instance, violations, defaulted=invocation.defaulted
    )
    if isinstance(verdict, Ticket):
        return (yield from perform(guard, invocation, call, verdict))
    if isinstance(verdict, Rejected):
        error = StillRejected(*verdict.ask.args)
        error.arguments = dict(invocation.arguments)
        raise error
    if isinstance(verdict, NeedsConfirmation):
        verdict.arguments = dict(invocation.arguments)
        changes = approver and (yield from guard.consult(verdict, approver, partial(edit_of, call.arguments)))
        if changes is not None:
            arguments = invocation.arguments | typed_like(call.arguments, changes) if changes else invocation.arguments
            return (yield from guarded_call(guard, evolve(invocation, arguments=arguments)))
    raise verdict


def perform(guard: Guard, invocation: Invocation, call: Call, ticket: Ticket) -> Flow[Any]:
    """Run a call that has its ticket, check its effect, and record its result. ``call`` is what was judged."""
    tool = partial(invocation.run, invocation.arguments)
    if invocation.effect is None and not ticket.durable:
        return _run(guard, invocation, ticket, None, tool)
    return _run_checked(guard, invocation, call, ticket, tool)


def _run_checked(
    guard: Guard, invocation: Invocation, call: Call, ticket: Ticket, tool: Callable[[], Any]
) -> Flow[Any]:
    trial = None if invocation.effect is None or Actor.BENCH not in guard.plan.active else Trial(invocation.effect)
    try:
        if trial is not None:
            trial = yield from _expect(guard, ticket, trial, invocation.arguments)
            if ticket.until is not None and not guard.clock() < ticket.until:
                raise Denied(call.tool, ("authority_expired",), "its approval expired while its probe was running")
        if ticket.durable and snapshot(invocation.tool, invocation.arguments, invocation.ref) != call:
            raise Denied(call.tool, ("arguments_changed",), "its arguments changed while it was being checked")
    except BaseException:
        guard.withdraw(ticket)
        raise
    return (yield from _run(guard, invocation, ticket, trial, tool))


def _run(
    guard: Guard, invocation: Invocation, ticket: Ticket, trial: Trial | None, tool: Callable[[], Any]
) -> Flow[Any]:
    token = ENCLOSING.set(running := EnclosingCall(guard.key, invocation.is_agent))
    try:
        try:
            result = yield Invoke(tool)
        finally:
            # A flow that is dropped half way is closed in whatever context then runs.
            if ENCLOSING.get() is running:
                ENCLOSING.reset(token)
    except Exception as error:
        if notice := (yield from guard.finish(ticket, Status.ERROR, result_text(error))):
            error.add_note(notice)
        raise
    except BaseException as error:
        yield from guard.finish(ticket, Status.UNKNOWN, result_text(error))
        raise
    if type(result) is CoroutineType:
        # A sync function handed back a coroutine, so its work is still to come.
        return run_async(_run(guard, invocation, ticket, trial, lambda: result))
    status, text = invocation.read_result(result)
    verified = None
    try:
        if trial is not None and status is Status.OK:
            verified = yield from _observe(guard, ticket, trial, invocation.arguments)
    except BaseException:
        yield from guard.finish(
            ticket._replace(durable=False, checkpoint=""), status, text, relayed=running.has_subagent
        )
        raise
    if notice := (yield from guard.finish(ticket, status, text, relayed=running.has_subagent)):
        result = invocation.with_notice(result, notice)
    if verified is not None and verified.supported is False:
        raise Falsified(ticket.tool, verified.detail, result)
    return result


def _bench_enforces(guard: Guard, ticket: Ticket) -> bool:
    return Actor.BENCH in guard.plan.essential and guard.enforces(ticket.tool)


def _probe(
    guard: Guard, read: Callable[[Mapping[str, Any]], Iterable[ObservationUnitRef]], arguments: Mapping[str, Any]
) -> Flow[tuple[tuple[ObservationUnitRef, ...], str]]:
    try:
        return (yield in_thread(lambda: tuple(read(arguments)), guard.plan.settings.timeout)), ""
    except Exception as error:
        return (), result_text(error)


def _expect(guard: Guard, ticket: Ticket, trial: Trial, arguments: Mapping[str, Any]) -> Flow[Trial | None]:
    units, error = yield from _probe(guard, trial.expect, arguments)
    guard.tell(Expected(at=guard.clock(), call=ticket.call, tool=ticket.tool, units=units, error=error))
    if error and _bench_enforces(guard, ticket):
        raise Denied(ticket.tool, ("missing_evidence",), f"its effect could not have been checked ({error})")
    return None if error else trial


def _observe(guard: Guard, ticket: Ticket, trial: Trial, arguments: Mapping[str, Any]) -> Flow[Verified | None]:
    units, error = yield from _probe(guard, trial.observe, arguments)
    observed = Observed(at=guard.clock(), call=ticket.call, tool=ticket.tool, units=units, error=error)
    if not _bench_enforces(guard, ticket):
        guard.tell(observed)
        return None
    verified = None
    try:
        verified = (yield from guard.ask(observed)).first(Verified)
    except KeelError as failure:
        error = str(failure)
    if verified is None or verified.supported is None:
        log.warning("%s ran, but its effect could not be checked: %s", ticket.tool, error or "the bench failed")
    return verified
