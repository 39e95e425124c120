from contextlib import ExitStack

import pytest

from tests.bridges.agents.hooks.real.scripted import serving


@pytest.fixture
def start(tmp_path):
    """Gives a host of that class, and the model that it talks to, whose script is still empty."""
    with ExitStack() as stack:

        def started(kind, config='mode = "enforce"'):
            host, model = kind(tmp_path, config), stack.enter_context(serving({}))
            stack.callback(host.turnkeel, "hook", "stop")
            host.install(model)
            return host, model

        yield started
