import gzip
import json

import pytest

from tests.support import cli
from turnkeel.actors.clarify.loop import Loop
from turnkeel.scenarios.evals.clarify import evaluate, read_corpus

INTENTS = [
    {"name": "Find", "is_transactional": False, "required_slots": ["city"], "optional_slots": {"price": "any"}},
    {"name": "Book", "is_transactional": True, "required_slots": ["place"], "optional_slots": {"seats": "2"}},
]
CALLS = [
    ("Find", {"city": "Oslo"}),
    ("Find", {"city": "Oslo", "price": "low"}),
    ("Book", {"place": "Fjord", "seats": "4"}),
]
TURNS = [{"frames": [{"service": "Food", "service_call": {"method": m, "parameters": p}}]} for m, p in CALLS]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "schema.json").write_text(json.dumps([{"service_name": "Food", "intents": INTENTS}]))
    (tmp_path / "dialogues_001.json.gz").write_bytes(gzip.compress(json.dumps([{"turns": TURNS}]).encode()))
    return tmp_path


def test_it_counts_the_questions_of_each_phase(folder):
    report = json.loads(cli("eval", "clarify", folder, "--json").stdout)
    columns = ("tasks", "ask_everything", "reversible", "irreversible")
    counts = {phase: [report[phase][column] for column in columns] for phase in ("first", "revised", "repeat")}
    assert counts == {"first": [2, 3, 1, 1], "revised": [1, 1, 0, 0], "repeat": [2, 4, 0, 2]}
    assert report["passed"]
    assert "Irreversible slots bound without an answer:       0" in cli("eval", "clarify", folder).stdout


def test_it_fails_a_loop_that_forgets(folder, monkeypatch):
    monkeypatch.setattr(Loop, "conclude", lambda *_: [])
    result = cli("eval", "clarify", folder, "--json")
    assert (result.exit_code, json.loads(result.stdout)["remembered_but_asked"]) == (1, 2)


def test_it_fails_a_loop_that_binds_an_irreversible_slot_from_memory(folder, monkeypatch):
    clarify = Loop.clarify
    monkeypatch.setattr(Loop, "clarify", lambda self, move, _, since, ask: clarify(self, move, (), since, ask=ask))
    result = cli("eval", "clarify", folder, "--json")
    assert (result.exit_code, json.loads(result.stdout)["irreversible_from_memory"]) == (1, 2)


@pytest.mark.parametrize("name", ["schema.json", "dialogues_001.json.gz"])
@pytest.mark.parametrize("content", [b"", b"{", b"[1]", b'[{"turns": 3}]', b"\x1f\x8bnot gzip", b"\xff\xfe\xfd"])
def test_a_bad_file_exits_2_and_is_named(folder, name, content):
    (folder / name).write_bytes(content)
    result = cli("eval", "clarify", folder)
    assert (result.exit_code, name in result.stderr) == (2, True)


@pytest.mark.slow
def test_on_the_dialogues_repeats_ask_only_what_is_irreversible(shared_data):
    report = evaluate(read_corpus(shared_data / "sgd")[::12])
    assert report["passed"]
    assert report["repeat"]["reversible"] == 0 < report["repeat"]["irreversible"]
    assert report["first"]["reversible"] > 0
