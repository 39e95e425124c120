import pytest

from tests.bridges.review.desk.office import opening


@pytest.fixture
def office(tmp_path):
    with opening(tmp_path) as opened:
        yield opened
