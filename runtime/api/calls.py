"""One guarded tool call from end to end: propose, ask, expect, run, observe, report."""

import inspect
import logging
from collections.abc import Awaitable, Callable, Iterable, Mapping
from functools import partial
from typing import Any, TypeAlias

from attrs import define, evolve

from turnkeel.actors.bench.frames import ObservationUnitRef
from turnkeel.actors.bench.messages import Effect, Expected, Observed
from turnkeel.actors.bench.trial import Trial
from turnkeel.actors.messages import Arguments, Status, Verified
from turnkeel.actors.modes import Actor
from turnkeel.runtime.api.guard import Guard, Hint, Ticket
from turnkeel.runtime.api.signatures import coerced
from turnkeel.runtime.api.values import result_text, snapshot
from turnkeel.runtime.errors import Denied, Falsified, KeelError, NeedsConfirmation, UnknownRequest
from turnkeel.runtime.live.flows import Flow, Invoke, in_thread, run_async
from turnkeel.runtime.turn.transcript import Call

log = logging.getLogger("turnkeel")

_SCALARS = {bool: ("bool",), int: ("int", "float"), float: ("float",)}

Answer: TypeAlias = bool | Mapping[str, Any] | None
Approver: TypeAlias = Callable[[NeedsConfirmation], Answer | Awaitable[Answer]]
"""Is shown a held call. True confirms it, False rejects it, a mapping edits it, and None leaves it waiting."""


def _succeeded(result: Any) -> tuple[Status, str]:
    return Status.OK, result_text(result)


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
    violations: Callable[[Mapping[str, Any]], Iterable[str]] | None = None
    read_result: Callable[[Any], tuple[Status, str]] = _succeeded


def edit_of(held: Arguments, changes: Mapping[str, Any]) -> Arguments:
    """The held arguments with a person's ``changes`` laid over them."""
    edited = snapshot("", changes)
    if edited.malformed:
        raise KeelError(f"the edit cannot be used: {edited.malformed}")
    if unknown := sorted(edited.arguments.keys() - held.keys()):
        raise KeelError(f"the call has no argument {unknown[0]!r}; edit one of {', '.join(held) or 'none'}")
    return held | _typed_like(held, edited.arguments)


def _typed_like(held: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A number that a person typed as text becomes the number that the call would be judged on."""
    typed = dict(changes)
    for name, value in changes.items():
        for scalar in _SCALARS.get(type(held.get(name)), ()):
            typed[name] = coerced(value, scalar) if isinstance(typed[name], str) else typed[name]
    return typed


def guarded_call(guard: Guard, invocation: Invocation, approver: Approver | None = None) -> Flow[Any]:
    """Run the tool if it may run, and return its result. The tool's own exceptions pass through.

    Raises:
        NeedsConfirmation, Denied, Falsified: only under enforce.
    """
    call = snapshot(invocation.tool, invocation.arguments, invocation.ref)
    verdict = yield from guard.propose(call, invocation.hint, invocation.instance, _violations(guard, invocation))
    if isinstance(verdict, NeedsConfirmation):
        verdict.arguments = dict(invocation.arguments)
        if approver is not None:
            invocation = yield from _consult(guard, invocation, call, verdict, approver)
            return (yield from guarded_call(guard, invocation))
    if not isinstance(verdict, Ticket):
        raise verdict
    return (yield from perform(guard, invocation, call, verdict))


def perform(guard: Guard, invocation: Invocation, call: Call, ticket: Ticket) -> Flow[Any]:
    """Run a call that has its ticket, check its effect, and record its result. ``call`` is what was judged."""
    trial = None if invocation.effect is None or Actor.BENCH not in guard.plan.active else Trial(invocation.effect)
    try:
        if trial is not None:
            trial = yield from _expect(guard, ticket, trial, invocation.arguments)
        if ticket.durable and snapshot(invocation.tool, invocation.arguments, invocation.ref) != call:
            raise Denied(call.tool, ("arguments_changed",), "its arguments changed while it was being checked")
    except BaseException:
        guard.withdraw(ticket)
        raise
    return (yield from _run(guard, invocation, ticket, trial, partial(invocation.run, invocation.arguments)))


def _run(
    guard: Guard, invocation: Invocation, ticket: Ticket, trial: Trial | None, tool: Callable[[], Any]
) -> Flow[Any]:
    try:
        result = yield Invoke(tool)
    except Exception as error:
        yield from guard.finish(ticket, Status.ERROR, result_text(error))
        raise
    except BaseException as error:
        yield from guard.finish(ticket, Status.UNKNOWN, result_text(error))
        raise
    if inspect.iscoroutine(result):
        # A sync function handed back a coroutine, so its work is still to come.
        return run_async(_run(guard, invocation, ticket, trial, lambda: result))
    status, text = invocation.read_result(result)
    verified = None
    try:
        if trial is not None and status is Status.OK:
            verified = yield from _observe(guard, ticket, trial, invocation.arguments)
    except BaseException:
        yield from guard.finish(ticket._replace(durable=False), status, text)
        raise
    yield from guard.finish(ticket, status, text)
    if verified is not None and verified.supported is False:
        raise Falsified(ticket.tool, verified.detail, result)
    return result


def _violations(guard: Guard, invocation: Invocation) -> tuple[str, ...]:
    if invocation.violations is None:
        return ()
    try:
        return tuple(map(str, invocation.violations(invocation.arguments)))
    except Exception as error:
        if guard.enforcing:
            raise Denied(invocation.tool, ("fault",), f"its own check failed with {result_text(error)}") from error
        log.exception("the check of %s failed", invocation.tool)
        return ()


def _consult(
    guard: Guard, invocation: Invocation, call: Call, ask: NeedsConfirmation, approver: Approver
) -> Flow[Invocation]:
    """Put the held call to the approver, and return the call that it approves."""
    answer = yield Invoke(partial(approver, ask), blocks=not inspect.iscoroutinefunction(approver))
    if answer is None:
        raise ask
    if isinstance(answer, (bool, Mapping)):
        edited = None if isinstance(answer, bool) else edit_of(call.arguments, answer)
        try:
            yield from guard.decide(ask.id, answer is not False, edited)
        except UnknownRequest:
            pass  # It expired, or was answered elsewhere. Proposing the call again finds out which.
        except KeelError as error:
            raise Denied(ask.tool, ("unavailable",), f"the answer could not be recorded ({error})") from error
        if isinstance(answer, Mapping):
            return evolve(invocation, arguments=invocation.arguments | _typed_like(call.arguments, answer))
        if not answer:
            raise Denied(ask.tool, ("rejected",), "the user rejected it")
        return invocation
    if inspect.iscoroutine(answer):
        answer.close()
        raise TypeError(f"{ask.tool} is a sync tool, so its approver cannot be async")
    raise TypeError(f"an approver returns True, False, a mapping of edits or None, not {answer!r}")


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
    if error and Actor.BENCH in guard.plan.vital:
        raise Denied(ticket.tool, ("missing_evidence",), f"its effect could not have been checked ({error})")
    return None if error else trial


def _observe(guard: Guard, ticket: Ticket, trial: Trial, arguments: Mapping[str, Any]) -> Flow[Verified | None]:
    units, error = yield from _probe(guard, trial.observe, arguments)
    observed = Observed(at=guard.clock(), call=ticket.call, tool=ticket.tool, units=units, error=error)
    if Actor.BENCH not in guard.plan.vital:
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
