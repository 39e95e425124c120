import pytest

from tests.conformance.protocol import World
from tests.conformance.suite import configure
from turnkeel import Keel


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store.db"


@pytest.fixture
def new_keel(tmp_path):
    """Each keel closes the one before it, so a second is a restart."""
    keels = [Keel()]

    def making(mode="enforce", *, approver=None, clock=None, **options):
        keels[-1].close()
        timed = {"clock": clock} if clock else {}
        keels.append(Keel(configure(tmp_path, mode, **options), approver=approver, **timed))
        return keels[-1]

    yield making
    keels[-1].close()
