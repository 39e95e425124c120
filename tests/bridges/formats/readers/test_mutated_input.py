"""Whatever is done to a transcript, the readers give conversations or named errors."""

import contextlib
import json
import random

import pytest

from tests.bridges.formats.readers import frameworks, hosts, story
from tests.bridges.formats.readers.test_request_logs import STREAMS
from turnkeel.actors.digest import digest
from turnkeel.bridges.formats.readers import read_conversations, read_messages, read_reply, read_request
from turnkeel.runtime.errors import InputError
from turnkeel.runtime.turn.conversation import Role

pytest.importorskip("langchain_core")
pytest.importorskip("pydantic_ai")

ROUNDS = [4, pytest.param(40, marks=pytest.mark.slow)]
LAYOUTS = story.layouts() | STREAMS | frameworks.layouts()
LAYOUTS |= {name: records for name, (_, _, records) in hosts.layouts().items()}
ODD = [
    None,
    True,
    0,
    -1,
    1.5,
    1e999,
    10**40,
    "",
    "²",
    "[",
    "{}",
    "[1]",
    "\ud800",
    [],
    [[]],
    [None],
    ["x"],
    {},
    {"a": 1},
]


def _places(value):
    members = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, member in members:
        yield value, key
        yield from _places(member)


_EVERYWHERE = list(_places(LAYOUTS))
KEYS = sorted({key for _, key in _EVERYWHERE if isinstance(key, str)})


def mutated(value, rng):
    value = json.loads(json.dumps(value))
    for _ in range(rng.randint(1, 4)):
        if not (places := list(_places(value))):
            break
        parent, key = rng.choice(places)
        donor, name = rng.choice(_EVERYWHERE)
        other = json.loads(json.dumps(rng.choice([rng.choice(ODD), donor[name]])))
        action = rng.randrange(6)
        if action == 0:
            del parent[key]
        elif action == 1 and isinstance(parent, dict):
            parent[rng.choice(KEYS)] = other
        elif action == 1:
            parent.insert(key, other)
        elif action == 2 and isinstance(parent[key], str) and parent[key].startswith(("[{", '{"')):
            with contextlib.suppress(ValueError):
                parent[key] = json.dumps(mutated(json.loads(parent[key]), rng))
        elif action == 3:
            parent[key] = rng.choice([[parent[key]], json.dumps(parent[key])])
        else:
            parent[key] = other
    return value


def damaged(data, rng):
    start = rng.randrange(len(data))
    patch = rng.choice([b"", b"\n", b"]", b"[", b"{", b'"', b"\xff", rng.randbytes(3), data[: rng.randrange(200)]])
    return data[:start] + patch + data[start + rng.choice([0, 1, 50, len(data)]) :]


def check_items(items):
    for item in items:
        assert isinstance(item.role, Role)
        assert all(isinstance(field, str) for field in (item.text, item.ref, item.tool))
        assert item.role is Role.ASSISTANT or not item.calls
        for call in item.calls:
            assert call.tool and isinstance(call.ref, str) and digest(call.arguments)


def check_file(path):
    results = list(read_conversations([path]))
    assert results
    for result in results:
        if isinstance(result, InputError):
            assert result.where.startswith(str(path)) and "; " in result.problem
        else:
            assert result.id
            check_items(result.items)


@pytest.mark.parametrize("name", LAYOUTS)
@pytest.mark.parametrize("rounds", ROUNDS)
def test_changed_values(write, name, rounds):
    rng = random.Random(name)
    for _ in range(rounds):
        records = mutated(LAYOUTS[name], rng)
        check_file(write("\n".join(map(json.dumps, records))))
        for read in (read_messages, read_request, lambda source: [read_reply(source)]):
            with contextlib.suppress(InputError):
                check_items(read(rng.choice([records, *records])))


@pytest.mark.parametrize("name", LAYOUTS)
@pytest.mark.parametrize("rounds", ROUNDS)
def test_damaged_bytes(write, name, rounds):
    rng = random.Random(name)
    for _ in range(rounds // 2):
        text = "\n".join(json.dumps(record, indent=rng.choice([None, 1])) for record in LAYOUTS[name])
        check_file(write(damaged(text.encode(rng.choice(["utf-8", "utf-8", "utf-16"])), rng)))
