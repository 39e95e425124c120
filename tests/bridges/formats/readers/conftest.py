import json

import pytest

from turnkeel.bridges.formats.readers import read_conversations
from turnkeel.runtime.errors import InputError


@pytest.fixture
def write(tmp_path):
    """Writes bytes or text as they are, and anything else as JSON."""

    def write(content, name="log.json"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, (bytes, str)):
            content = json.dumps(content)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def attempt(write):
    """The conversations in some content, and the errors as text."""

    def attempt(content):
        results = list(read_conversations([write(content)]))
        errors = [str(result).partition("log.json")[2] for result in results if isinstance(result, InputError)]
        return [result for result in results if not isinstance(result, InputError)], errors

    return attempt


@pytest.fixture
def read(attempt):
    def read(content):
        conversations, errors = attempt(content)
        assert errors == []
        return conversations

    return read
