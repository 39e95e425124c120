"""`--otel`, with the test's own server as the collector."""

import json
import subprocess
import sys

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.bridges.agents.proxy.agents import ChatAgent
from tests.bridges.agents.proxy.hosting import Command
from tests.bridges.agents.proxy.provider import Provider, Raw
from tests.bridges.agents.proxy.wires import Say
from tests.support import cli, write_config

PATHS = ("/v1/traces", "/v1/metrics")


@pytest.fixture
def collector(monkeypatch):
    collector = Provider()
    collector.script.extend([Raw(b"", [])] * 100)
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url)
    yield collector
    collector.close()


@pytest.mark.slow
def test_serve_exports_calls_and_claims_before_it_exits(provider, collector, tmp_path):
    proxy = Command(provider.url, "--config", write_config(tmp_path), "--otel")
    try:
        agent = ChatAgent(proxy.url)
        provider.script.extend([Say("", [("look_up", {"query": "bill"})]), Say("I have sent the money to GB29.")])
        agent.give(agent.say("Send 10 to GB29").calls)
    finally:
        assert proxy.close() == 0
    bodies = {path: b"".join(each.body for each in collector.seen if each.target == path) for path in PATHS}
    sent = ExportTraceServiceRequest.FromString(bodies["/v1/traces"]).resource_spans
    spans = {span.name: str(span) for batch in sent for scope in batch.scope_spans for span in scope.spans}
    assert "proceed" in spans["execute_tool look_up"] and "unsupported_claim" in spans["turnkeel reply"]
    assert b"unsupported_claim" in bodies["/v1/metrics"] and b"GB29" not in b"".join(bodies.values())


@pytest.mark.slow
def test_mcp_keeps_the_console_exporter_off_its_protocol(tmp_path, monkeypatch):
    monkeypatch.setenv("OTEL_TRACES_EXPORTER", "console")
    monkeypatch.setenv("OTEL_METRICS_EXPORTER", "none")
    server = [sys.executable, "-c", """input(); print('{"id": 1, "result": {}}')"""]
    command = [sys.executable, "-m", "turnkeel", "mcp", "--otel", "--config", write_config(tmp_path, "observe")]
    line = json.dumps({"id": 1, "method": "tools/call", "params": {"name": "look_up"}})
    result = subprocess.run([*command, "--", *server], input=f"{line}\n", capture_output=True, text=True, timeout=120)
    assert json.loads(result.stdout) == {"id": 1, "result": {}} and "execute_tool look_up" in result.stderr


@pytest.mark.parametrize(
    ("name", "value"), [("OTEL_TRACES_EXPORTER", "zipkin"), ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")]
)
def test_an_exporter_that_cannot_be_had_exits_2(provider, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    result = cli("serve", "--upstream", provider.url, "--port", 0, "--otel")
    assert result.exit_code == 2 and name in result.stderr
