import pytest

from tests.conformance.protocol import World
from tests.conformance.suite import configure


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store.db"


@pytest.fixture
def start(kind, world):
    """Opens the test's entry under a config. A test closes it before it reads the whole journal."""
    opened = []

    def starting(mode="enforce", *, adapter=(), **options):
        opened.append(kind(configure(world.folder, mode, **options), world))
        opened[-1].options.update(adapter)
        opened[-1].open()
        return opened[-1]

    yield starting
    for entry in opened:
        entry.close()
