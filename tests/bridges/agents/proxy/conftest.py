from itertools import groupby
from pathlib import Path

import pytest

from tests.bridges.agents.proxy.agents import AGENTS
from tests.bridges.agents.proxy.hosting import Threaded
from tests.bridges.agents.proxy.provider import Provider
from tests.support import write_config


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Each case starts a proxy. So the quick run has one case of each test, and a different one from test to test."""
    here = [item for item in items if item.path.parent == Path(__file__).parent and "start" in item.fixturenames]
    for number, (_, group) in enumerate(groupby(here, lambda item: item.originalname)):
        cases = list(group)
        del cases[number % len(cases)]
        for case in cases:
            case.add_marker(pytest.mark.slow)


@pytest.fixture
def provider():
    provider = Provider()
    yield provider
    provider.close()


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store.db"


@pytest.fixture
def start(provider, tmp_path):
    """Starts a proxy under the usual test policy. ``policy`` changes that."""
    started = []

    def start(mode="enforce", *, policy=None, scope="send_money", upstream=None, **options):
        config = write_config(tmp_path, mode, **(policy or {}))
        config.write_text(config.read_text().replace('scope = ["send_money"]', f'scope = ["{scope}"]'))
        started.append(Threaded(upstream or provider.url, config, **options))
        return started[-1]

    yield start
    for proxy in started:
        proxy.close()


@pytest.fixture(params=[False, True], ids=["whole", "streamed"])
def stream(request):
    return request.param


@pytest.fixture(params=["chat", "messages", "responses"])
def api(request):
    """The agent of each protocol."""
    return AGENTS[request.param]


@pytest.fixture(params=AGENTS)
def kind(request):
    """Those, and the three whose history the provider keeps."""
    return AGENTS[request.param]
