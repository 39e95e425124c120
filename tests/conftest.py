import os
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.postgres import Server, find_binaries
from tests.receiver import SECRET, Receiver

os.environ.update(OPENAI_AGENTS_DISABLE_TRACING="1", LANGSMITH_TRACING="false", PYDANTIC_AI_NO_VERSION_CHECK="1")

EVERYTHING = bool(os.environ.get("TURNKEEL_NO_SKIPS"))

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def own_state_folder(tmp_path_factory):
    """Each store's key is a file there."""
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(scope="session")
def shared_data():
    """The public data sets, which are kept beside the checkout and not in it."""
    path = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not path.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return path


@pytest.fixture(scope="session")
def postgres():
    binaries = find_binaries()
    if not binaries:
        pytest.skip("PostgreSQL is not installed")
    server = Server(binaries)
    server.start()
    yield server
    server.remove()


@pytest.fixture(scope="session")
def pgbouncer(postgres):
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    if not program:
        pytest.skip("PgBouncer is not installed")
    with postgres.pooled(program) as new_database:
        yield new_database


@pytest.fixture(params=["sqlite", *(pytest.param(kind, marks=pytest.mark.slow) for kind in ("postgres", "pgbouncer"))])
def store_url(request, tmp_path):
    """The location of an empty store, once for each kind."""
    if request.param == "sqlite":
        yield str(tmp_path / "store.db")
        return
    server = request.getfixturevalue("postgres")
    url = request.getfixturevalue("pgbouncer")() if request.param == "pgbouncer" else server.new_database()
    yield url
    server.drop(url)


@pytest.fixture
def receiver(monkeypatch):
    monkeypatch.setenv("HOOK_SECRET", SECRET)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Receiver() as server:
        yield server
        if server.thread.is_alive():
            server.shutdown()


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed")
    path = tmp_path_factory.mktemp("tls") / "both.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=provider.test -addext"
    names = "subjectAltName=DNS:provider.test,IP:127.0.0.1"
    subprocess.run(["openssl", *request.split(), names, "-keyout", path, "-out", path], check=True, capture_output=True)
    return path


def pytest_make_parametrize_id(val, argname):
    """Bytes may hold the time, as gzip's do, and parallel workers must agree on each test's name."""
    return argname if isinstance(val, bytes) else None


def pytest_collection_modifyitems(config, items):
    """The slow tests run in CI, or when ``-m`` or a test's own name asks for them."""
    if not (EVERYTHING or config.option.markexpr or any("::" in argument for argument in config.args)):
        for item in items:
            if item.get_closest_marker("slow"):
                item.add_marker(pytest.mark.skip(reason="it is slow; TURNKEEL_NO_SKIPS=1 runs everything"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and EVERYTHING:
        report.outcome = "failed"
        report.longrepr = f"nothing may be skipped here: {report.longrepr}"
    return report
