"""All that leaves turnkeel, gathered so that a test can search it."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from tests.support import assert_sound, cli
from turnkeel import Keel
from turnkeel.otel import instrument


def everything_in(store):
    """Every byte of a SQLite store's files, or every row of PostgreSQL's tables."""
    if "://" not in str(store):
        return b"".join(path.read_bytes() for path in Path(store).parent.glob(f"{Path(store).name}*"))
    import psycopg

    with psycopg.connect(store) as connection:
        tables = [row[0] for row in connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")]
        return repr([connection.execute(f"SELECT * FROM {table}").fetchall() for table in tables]).encode()


def kept_of(store):
    """The store's files, its export, its requests and its report."""
    page = Path(store).with_name("report.html")
    assert cli("report", store, "--html", page).exit_code == 0
    assert_sound(store)
    printed = cli("export", store).output + cli("approvals", store).output
    return everything_in(store).decode("latin-1") + printed + page.read_text()


class _Notices(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.bodies.append(self.rfile.read(int(self.headers["content-length"])).decode())
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def webhook():
    """Yields the config's table, and the bodies that have come."""
    with HTTPServer(("127.0.0.1", 0), _Notices) as server:
        server.bodies = []
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f'[notify]\nwebhook = "http://127.0.0.1:{server.server_port}/"', server.bodies
        server.shutdown()


def telemetry(monkeypatch):
    """Instruments every keel from now on, with content. Returns a function that gives all the spans as text."""
    spans, tracers, plain = InMemorySpanExporter(), TracerProvider(shutdown_on_exit=False), Keel.__init__
    tracers.add_span_processor(SimpleSpanProcessor(spans))

    def instrumented(keel, *arguments, **options):
        plain(keel, *arguments, **options)
        instrument(keel, tracer_provider=tracers, content=True)

    monkeypatch.setattr(Keel, "__init__", instrumented)
    return lambda: "".join(span.to_json() for span in spans.get_finished_spans())
