"""Prometheus metrics. Every label comes from a fixed set, so none can hold a key or a model's text."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest

from turnkeel.actors.messages import Finding, Gap, Settled
from turnkeel.runtime.turn.loop import Fault, Step

CONTENT_TYPE = b"text/plain; version=0.0.4; charset=utf-8"
_SECONDS = (0.01, 0.05, 0.25, 1, 2.5, 5, 10, 30, 60, 180, 600)


class Metrics:
    def __init__(self) -> None:
        registry = self._registry = CollectorRegistry()
        self.open = 0
        Gauge("turnkeel_open_requests", "Requests in progress.", registry=registry).set_function(lambda: self.open)
        self._requests = Counter("turnkeel_requests", "Requests that ended.", ["route", "status"], registry=registry)
        self._seconds = Histogram(
            "turnkeel_request_seconds", "Time to a request's end.", ["route"], registry=registry, buckets=_SECONDS
        )
        self._calls = Counter("turnkeel_calls", "Tool calls judged.", ["verdict", "enforced"], registry=registry)
        self._findings = Counter("turnkeel_findings", "Findings recorded.", ["kind"], registry=registry)
        self._gaps = Counter("turnkeel_gaps", "Places where the journal is incomplete.", registry=registry)
        self._faults = Counter("turnkeel_faults", "Messages that an actor failed to take.", registry=registry)

    def ended(self, route: str, status: int, seconds: float) -> None:
        self._requests.labels(route, status).inc()
        self._seconds.labels(route).observe(seconds)

    def note(self, session: str, step: Step) -> None:
        """A listener for the keel."""
        if isinstance(step.message, Gap):
            self._gaps.inc()
        for event in step.events:
            if isinstance(event, Settled):
                self._calls.labels(event.action.value, event.enforced.value).inc()
            elif isinstance(event, Finding):
                self._findings.labels(event.kind).inc()
            elif isinstance(event, Fault):
                self._faults.inc()

    def text(self) -> bytes:
        return generate_latest(self._registry)
