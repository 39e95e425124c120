import subprocess
import sys

import pytest
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.semconv._incubating.attributes import gen_ai_attributes
from opentelemetry.trace import SpanKind, StatusCode

from tests.conformance.protocol import World
from tests.conformance.suite import ADA, PAY, STATEMENT, configure
from tests.runtime.test_faults import crash, sabotage
from tests.support import held
from turnkeel import Denied, Falsified, Keel
from turnkeel.actors.messages import AgentSaid, Finding, Proposed
from turnkeel.actors.modes import Actor
from turnkeel.bridges.review import otel
from turnkeel.otel import instrument
from turnkeel.runtime.turn.loop import Step


class Backend:
    def __init__(self, folder):
        self.world = World(folder)
        self._spans, self._metrics = InMemorySpanExporter(), InMemoryMetricReader()
        self.tracers = TracerProvider(shutdown_on_exit=False)
        self.tracers.add_span_processor(SimpleSpanProcessor(self._spans))
        self.meters = MeterProvider([self._metrics], shutdown_on_exit=False)

    def keel(self, mode="enforce", content=False, **options):
        keel = Keel(configure(self.world.folder, mode), **options)
        return instrument(keel, tracer_provider=self.tracers, meter_provider=self.meters, content=content)

    def spans(self):
        return [span for span in self._spans.get_finished_spans() if span.instrumentation_scope.name == "turnkeel"]

    def metrics(self):
        data = self._metrics.get_metrics_data()
        scopes = [scope for resource in (data.resource_metrics if data else ()) for scope in resource.scope_metrics]
        return {metric.name: metric for scope in scopes for metric in scope.metrics}

    def counts(self, name, attribute):
        return {point.attributes[attribute]: point.value for point in self.metrics()[name].data.data_points}


@pytest.fixture
def backend(tmp_path):
    return Backend(tmp_path)


def pay_after_asking(keel, world):
    session = keel.session("chat")
    session.user_said("Pay the secret bill")
    pay = session.tool(world.send_money)
    session.confirm(held(pay, **PAY.arguments).id)
    pay(**PAY.arguments)


def test_a_call_is_a_span_and_a_duration_by_the_conventions(backend):
    now = [1000.0]

    def look_up(query):
        now[0] += 0.25

    with backend.keel(clock=lambda: now[0]) as keel:
        keel.session("chat").tool(look_up)("bills")
    (span,) = backend.spans()
    assert (span.name, span.kind, span.status.status_code) == (
        "execute_tool look_up",
        SpanKind.INTERNAL,
        StatusCode.UNSET,
    )
    assert (span.start_time, span.end_time) == (1000 * 10**9, 1000_250_000_000)
    assert {name: value for name, value in span.attributes.items() if not name.startswith("turnkeel.")} == {
        gen_ai_attributes.GEN_AI_OPERATION_NAME: gen_ai_attributes.GenAiOperationNameValues.EXECUTE_TOOL.value,
        gen_ai_attributes.GEN_AI_TOOL_NAME: "look_up",
        gen_ai_attributes.GEN_AI_TOOL_TYPE: "function",
        gen_ai_attributes.GEN_AI_CONVERSATION_ID: "chat",
    }
    duration = backend.metrics()["gen_ai.execute_tool.duration"]
    (point,) = duration.data.data_points
    assert (duration.unit, point.sum, point.explicit_bounds[0], point.explicit_bounds[-1]) == ("s", 0.25, 0.01, 81.92)


def test_a_held_call_and_its_approval_show(backend):
    with backend.keel() as keel:
        pay_after_asking(keel, backend.world)
    stopped, ran = backend.spans()
    assert (stopped.status.status_code, stopped.attributes["error.type"]) == (StatusCode.ERROR, "needs_confirmation")
    assert "unconfirmed_irreversible" in [event.attributes["turnkeel.finding.kind"] for event in stopped.events]
    assert (ran.attributes["turnkeel.authority"], "error.type" in ran.attributes) == ("approval", False)
    assert backend.counts("turnkeel.calls", "turnkeel.verdict") == {"hedge": 1, "proceed": 1}
    assert backend.counts("turnkeel.requests", "turnkeel.request.outcome") == {"confirmed": 1}
    assert backend.counts("turnkeel.findings", "turnkeel.finding.kind")["unconfirmed_irreversible"] == 1
    assert backend.metrics()["gen_ai.execute_tool.duration"].data.data_points[0].count == 1


def test_observe_reports_the_verdict_and_no_error(backend):
    with backend.keel("observe") as keel:
        keel.session("chat").tool(backend.world.send_money)(**PAY.arguments)
    (span,) = backend.spans()
    assert (span.attributes["turnkeel.verdict"], span.attributes["turnkeel.stopped"]) == ("hedge", False)
    assert span.status.status_code is StatusCode.UNSET


@pytest.mark.parametrize("content", [False, True])
def test_content_leaves_only_when_asked_for(backend, content):
    with backend.keel(content=content) as keel:
        pay_after_asking(keel, backend.world)
    spans = "".join(span.to_json() for span in backend.spans())
    assert [word in spans for word in (ADA, "sent 12.5", "recipient")] == [content] * 3
    assert ADA not in str(backend.metrics())
    assert "secret" not in spans


def test_each_way_of_failing_has_its_type(backend, monkeypatch):
    world = backend.world
    with backend.keel() as keel:
        session = keel.session("chat")
        with pytest.raises(Falsified):
            session.tool(world.write_file, effect=world.effects["write_file"])("lost", "x")
        with pytest.raises(OSError):
            session.tool(world.write_file)("no/such/folder", "x")
        sabotage(monkeypatch, Actor.COMMIT, lambda message: isinstance(message, Proposed), crash)
        with pytest.raises(Denied):
            session.tool(world.send_money)(ADA)
    assert [span.attributes["error.type"] for span in backend.spans()] == ["falsified", "tool_error", "denied"]
    assert backend.spans()[0].attributes["turnkeel.effect"] == "falsified"
    assert backend.counts("turnkeel.faults", "turnkeel.actor") == {"commit": 1}


@pytest.mark.parametrize("mode", ["observe", "enforce"])
@pytest.mark.trio
async def test_a_span_is_a_child_of_the_callers_and_of_no_other(backend, mode):
    async def look_up(query):
        return query

    tracer = backend.tracers.get_tracer("host")
    keel = backend.keel(mode)
    with tracer.start_as_current_span("start-up"):
        await keel.__aenter__()
    tool = keel.session("chat").tool(look_up)
    with tracer.start_as_current_span("request") as request:
        await tool("inside")
    await tool("outside")
    await keel.__aexit__()
    assert [span.parent and span.parent.span_id for span in backend.spans()] == [request.context.span_id, None]


def test_an_adapters_call_has_its_id_and_its_parent(backend):
    from langchain.agents import create_agent

    from tests.bridges.agents.adapters.scripted_langchain import Scripted
    from turnkeel.langchain import middleware

    with backend.keel() as keel, backend.tracers.get_tracer("host").start_as_current_span("request") as request:
        model = Scripted(replies=[[(PAY.tool, PAY.arguments, "call_7")]])
        agent = create_agent(model, backend.world.tools, middleware=[middleware(keel, session="chat")])
        agent.invoke({"messages": STATEMENT})
    (span,) = backend.spans()
    assert (span.attributes["gen_ai.tool.call.id"], span.parent.span_id) == ("call_7", request.context.span_id)


def test_a_call_that_never_returns_is_given_up_and_an_inferred_session_is_no_conversation(backend, monkeypatch):
    monkeypatch.setattr(otel, "MAX_OPEN_CALLS", 1)
    calls = [{"id": ref, "function": {"name": "look_up", "arguments": "{}"}} for ref in "ab"]
    with backend.keel("observe") as keel:
        keel.wrap(lambda messages: {"role": "assistant", "tool_calls": calls})(["Hello"])
    (span,) = backend.spans()
    assert (span.attributes["gen_ai.tool.call.id"], span.attributes["error.type"]) == ("a", "unknown")
    assert "gen_ai.conversation.id" not in span.attributes


def test_a_finding_about_a_reply_has_a_span_of_its_own(backend):
    (report,) = backend.keel()._listeners
    report("chat", Step(AgentSaid(at=1.0, text="Yes"), [], {}))
    report("chat", Step(AgentSaid(at=2.0, text="No"), [Finding(kind="stance_shift", detail="it gave in")], {}))
    (span,) = backend.spans()
    assert (span.name, dict(span.events[0].attributes)) == ("turnkeel reply", {"turnkeel.finding.kind": "stance_shift"})


def test_off_reports_nothing_and_twice_is_an_error(backend):
    with backend.keel("off") as keel:
        keel.session("chat").tool(backend.world.look_up)("bills")
    assert (backend.spans(), backend.metrics()) == ([], {})
    with pytest.raises(ValueError, match="already"):
        instrument(backend.keel())


def test_a_missing_extra_is_named():
    program = """
import importlib, sys
sys.modules.update(dict.fromkeys(["langchain", "agents", "pydantic_ai", "opentelemetry"]))
for name in ("langchain", "openai_agents", "pydantic_ai", "otel"):
    try:
        importlib.import_module(f"turnkeel.{name}")
    except ImportError as error:
        print(str(error).rpartition(" ")[2])
"""
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert printed.split() == [f"'.[{name}]'" for name in ("langchain", "openai-agents", "pydantic-ai", "otel")]
