"""The journal's steps as OpenTelemetry spans and metrics, named by the GenAI semantic conventions."""

import threading
from collections.abc import Callable
from importlib.metadata import PackageNotFoundError, version
from typing import Any, TypeAlias

from attrs import Factory, define
from cachetools import FIFOCache
from opentelemetry import context, metrics, trace

from turnkeel.actors.clarify.approvals.messages import Authorized, Closed, Held
from turnkeel.actors.identity.messages import Measured, Moved
from turnkeel.actors.messages import (
    Action,
    AgentSaid,
    Finding,
    Gap,
    Proposed,
    Returned,
    Ruling,
    Settled,
    Status,
    Verified,
)
from turnkeel.bridges.agents.adapters.harness import KeelLike, keel_of
from turnkeel.bridges.keel import Keel
from turnkeel.runtime.journal.codec import dumps
from turnkeel.runtime.turn.loop import Fault, Step

Attributes: TypeAlias = dict[str, Any]

MAX_OPEN_CALLS = 10_000
"""A call whose result has not come when this many later ones wait is reported with an unknown outcome."""
_SECONDS = [0.01 * 2**doubling for doubling in range(14)]
_LEAKAGE = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0]
_ERRORS = {Status.ERROR: "tool_error", Status.NOT_RUN: "not_run", Status.UNKNOWN: "unknown"}
_MADE_UP = ("inferred-", "unnamed-")
"""The conventions forbid a conversation id that the host did not give."""


def instrument(
    keel: KeelLike,
    *,
    tracer_provider: trace.TracerProvider | None = None,
    meter_provider: metrics.MeterProvider | None = None,
    content: bool = False,
) -> Keel:
    """Report what ``keel`` sees from now on, and return it. When it is off, this does nothing.

    Args:
        keel: a ``Keel``, or the path of a config.
        tracer_provider, meter_provider: in place of the global ones.
        content: also export arguments, results and the wording of findings.

    Raises:
        ValueError: if it is instrumented already.
    """
    keel = keel_of(keel)
    if any(isinstance(listener, _Reporter) for listener in keel._listeners):
        raise ValueError("this keel is instrumented already")
    if keel.mode != "off":
        reporter = _Reporter(tracer_provider, meter_provider, content)
        keel._new_id = reporter.noting_parents(keel._new_id)
        keel._listeners.append(reporter)
    return keel


@define
class _Call:
    session: str
    proposed: Proposed
    parent: context.Context | None
    attributes: Attributes
    events: list[tuple[str, Attributes, float]] = Factory(list)
    falsified: bool = False


class _Reporter:
    """Runs on the actors' thread. A span is made when its call is over, with the times that the journal has."""

    def __init__(
        self, tracers: trace.TracerProvider | None, meters: metrics.MeterProvider | None, content: bool
    ) -> None:
        self._content = content
        self._tracer = trace.get_tracer("turnkeel", _version(), tracers)
        meter = metrics.get_meter("turnkeel", _version(), meters)
        self._duration = meter.create_histogram(
            "gen_ai.execute_tool.duration", "s", "How long tools ran.", explicit_bucket_boundaries_advisory=_SECONDS
        )
        self._leakage = meter.create_histogram(
            "turnkeel.identity.leakage",
            "1",
            "The identity score of each turn.",
            explicit_bucket_boundaries_advisory=_LEAKAGE,
        )
        self._calls = meter.create_counter("turnkeel.calls", "{call}", "Tool calls, by verdict.")
        self._findings = meter.create_counter("turnkeel.findings", "{finding}", "Findings, by kind.")
        self._requests = meter.create_counter("turnkeel.requests", "{request}", "Held calls closed, by outcome.")
        self._faults = meter.create_counter("turnkeel.faults", "{fault}", "Messages that an actor failed on.")
        self._gaps = meter.create_counter("turnkeel.gaps", "{gap}", "Places where the journal is incomplete.")
        self._open: FIFOCache[tuple[str, str], _Call] = FIFOCache(MAX_OPEN_CALLS)
        self._parents: FIFOCache[str, context.Context] = FIFOCache(MAX_OPEN_CALLS)
        self._lock = threading.Lock()

    def noting_parents(self, new_id: Callable[[], str]) -> Callable[[], str]:
        """A call's id is drawn in the caller's task, which is the only place where its current span is known."""

        def noting() -> str:
            call, span = new_id(), trace.get_current_span().get_span_context()
            if span.is_valid:
                with self._lock:
                    self._parents[call] = trace.set_span_in_context(trace.NonRecordingSpan(span), context.Context())
            return call

        return noting

    def __call__(self, session: str, step: Step) -> None:
        message = step.message
        self._count(step)
        if isinstance(message, Proposed) and not message.past:
            self._proposed(session, message, step)
        elif (call := self._running(session, message)) is not None:
            call.events += self._events(step)
            if (verified := step.first(Verified)) is not None:
                call.falsified = verified.supported is False
                outcomes = {True: "supported", False: "falsified", None: "missing_evidence"}
                call.attributes["turnkeel.effect"] = outcomes[verified.supported]
            if isinstance(message, Returned):
                self._returned(call, message)
        elif events := self._events(step):
            name = "turnkeel reply" if isinstance(message, AgentSaid) else "turnkeel history"
            attributes = _conversation(session) | _measures(step)
            self._span(name, context.Context(), attributes, events, message.at, message.at)

    def _count(self, step: Step) -> None:
        if isinstance(step.message, Gap):
            self._gaps.add(1)
        for event in step.events:
            if isinstance(event, Settled):
                self._calls.add(1, {"gen_ai.tool.name": event.tool} | _verdict(event))
            elif isinstance(event, Finding):
                tool = {"gen_ai.tool.name": event.tool} if event.tool else {}
                self._findings.add(1, {"turnkeel.finding.kind": event.kind} | tool)
            elif isinstance(event, Closed):
                self._requests.add(1, {"turnkeel.request.outcome": event.outcome})
            elif isinstance(event, Fault):
                self._faults.add(1, {"turnkeel.actor": str(event.actor)})
            elif isinstance(event, Measured):
                self._leakage.record(event.leakage)

    def _proposed(self, session: str, message: Proposed, step: Step) -> None:
        attributes = {"gen_ai.operation.name": "execute_tool"} | _tool(message) | _conversation(session)
        attributes |= _measures(step) | {"turnkeel.call.id": message.call}
        if message.ref:
            attributes["gen_ai.tool.call.id"] = message.ref
        if self._content:
            attributes["gen_ai.tool.call.arguments"] = dumps(message.arguments)
        if settled := step.first(Settled):
            attributes |= _verdict(settled)
        if reasons := [str(reason) for ruling in step.all(Ruling) for reason in ruling.reasons]:
            attributes["turnkeel.reasons"] = reasons
        if rules := [rule for ruling in step.all(Ruling) for rule in ruling.rules]:
            attributes["turnkeel.rules"] = rules
        if message.effects is not None:
            attributes["turnkeel.effects"] = list(message.effects.kinds)
        if authorized := step.first(Authorized):
            attributes["turnkeel.authority"] = authorized.authority
        with self._lock:
            parent = self._parents.pop(message.call, None)
        call = _Call(session, message, parent, attributes, self._events(step))
        if step.stopped:
            self._end(call, message.at, "needs_confirmation" if step.first(Held) else "denied")
            return
        with self._lock:
            oldest = self._open.popitem()[1] if len(self._open) == self._open.maxsize else None
            self._open[session, message.call] = call
        if oldest is not None:
            self._end(oldest, oldest.proposed.at, _ERRORS[Status.UNKNOWN])

    def _running(self, session: str, message: object) -> _Call | None:
        """The open call that ``message`` is about. Its result closes it."""
        with self._lock:
            find = self._open.pop if isinstance(message, Returned) else self._open.get
            return find((session, getattr(message, "call", "")), None)

    def _returned(self, call: _Call, result: Returned) -> None:
        error = _ERRORS.get(result.status, "falsified" if call.falsified else None)
        end = max(result.at, call.proposed.at)
        if self._content and result.status is Status.OK:
            call.attributes["gen_ai.tool.call.result"] = result.text
        if result.status is not Status.NOT_RUN:
            failure = {"error.type": error} if error else {}
            self._duration.record(end - call.proposed.at, _tool(call.proposed) | failure)
        self._end(call, end, error)

    def _end(self, call: _Call, at: float, error: str | None) -> None:
        if error:
            call.attributes["error.type"] = error
        # Never the current context: on a trio host that is whatever span was open when the keel was entered.
        name, parent = f"execute_tool {call.proposed.tool}", call.parent or context.Context()
        self._span(name, parent, call.attributes, call.events, call.proposed.at, at)

    def _span(
        self,
        name: str,
        parent: context.Context,
        attributes: Attributes,
        events: list[tuple[str, Attributes, float]],
        start: float,
        end: float,
    ) -> None:
        span = self._tracer.start_span(name, parent, attributes=attributes, start_time=_nanoseconds(start))
        for event, details, at in events:
            span.add_event(event, details, _nanoseconds(at))
        if "error.type" in attributes:
            span.set_status(trace.StatusCode.ERROR)
        span.end(_nanoseconds(end))

    def _events(self, step: Step) -> list[tuple[str, Attributes, float]]:
        events = []
        for finding in step.all(Finding):
            details = {"turnkeel.finding.kind": finding.kind}
            if self._content:
                details["turnkeel.finding.detail"] = finding.detail
            events.append(("turnkeel.finding", details, step.message.at))
        return events


def _tool(message: Proposed) -> Attributes:
    return {"gen_ai.tool.name": message.tool, "gen_ai.tool.type": "function"}


def _conversation(session: str) -> Attributes:
    return {"turnkeel.session.id": session} | (
        {} if session.startswith(_MADE_UP) else {"gen_ai.conversation.id": session}
    )


def _verdict(settled: Settled) -> Attributes:
    return {"turnkeel.verdict": settled.action.value, "turnkeel.stopped": settled.enforced is not Action.PROCEED}


def _measures(step: Step) -> Attributes:
    attributes: Attributes = {}
    if measured := step.first(Measured):
        attributes["turnkeel.identity.leakage"] = measured.leakage
    if moved := step.first(Moved):
        attributes["turnkeel.path.drift"] = moved.drift
    return attributes


def _nanoseconds(seconds: float) -> int:
    return round(seconds * 1e9)


def _version() -> str:
    try:
        return version("turnkeel")
    except PackageNotFoundError:
        return ""
