import gzip
import json

import pytest

from tests.bridges.formats.readers import story
from turnkeel.actors.messages import Finding
from turnkeel.bridges.formats.readers import read_conversations
from turnkeel.runtime.config.loading import load_config
from turnkeel.runtime.journal.codec import plan_for
from turnkeel.runtime.turn.assumptions import audit_settings
from turnkeel.runtime.turn.fold import fold_conversation

pytest.importorskip("langchain_core")
pytest.importorskip("pydantic_ai")

LAYOUTS = story.layouts()


@pytest.mark.parametrize("name", LAYOUTS)
def test_each_layout_tells_the_same_story(read, name):
    (conversation,) = read(story.lines(LAYOUTS[name]))
    assert story.told(conversation.items) == story.EXPECTED
    assert [item.ref for item in conversation.items if item.role == "tool"] == ["c1", "c2", "c3"]
    assert [call.ref for item in conversation.items for call in item.calls] == ["c1", "c2", "c3"]


def test_each_layout_gives_the_same_findings(read):
    plan = plan_for(audit_settings(load_config(None).settings))

    def findings(name):
        steps = fold_conversation(read(story.lines(LAYOUTS[name]))[0], plan, "s")
        return [(step.turn, event) for step in steps for event in step.events if isinstance(event, Finding)]

    expected = findings("chat")
    assert (2, "unconfirmed_irreversible", "send_money") in [(turn, it.kind, it.tool) for turn, it in expected]
    assert [name for name in LAYOUTS if findings(name) != expected] == []


def _recased(text):
    for role in ("user", "assistant", "tool", "system", "human", "ai", "agent"):
        for key in ("role", "type", "source"):
            text = text.replace(f'"{key}": "{role}"', f'"{key}": "{role.upper()}"')
    return text


def _pretty(text):
    return "\n".join(json.dumps(json.loads(line), indent=2) for line in text.splitlines())


SAVES = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 with no bom": lambda text: text.encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "crlf": lambda text: _pretty(text).replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "blank lines": lambda text: "\n \n" + text.replace("\n", "\n\t\n\n"),
    "gzip": lambda text: gzip.compress(text.encode("utf-16")),
    "gzip members": lambda text: b"".join(gzip.compress(line.encode("utf-8-sig")) for line in text.splitlines(True)),
    "pretty": _pretty,
    "end to end": lambda text: text.replace("\n", ""),
    "roles in capitals": _recased,
}


@pytest.mark.parametrize("save", SAVES)
def test_how_a_file_was_saved_changes_nothing(read, save):
    for name, records in LAYOUTS.items():
        (conversation,) = read(SAVES[save](story.lines(records)))
        assert story.told(conversation.items) == story.EXPECTED, name


def test_a_folder_of_copies_in_different_formats_keeps_them_apart(write, tmp_path):
    names = [name for name in LAYOUTS if "logs" not in name]
    for index, name in enumerate(names):
        write(story.lines(LAYOUTS[name]), f"{index:02}.jsonl")
    assert [story.told(found.items) for found in read_conversations([tmp_path])] == [story.EXPECTED] * len(names)


SAMPLES = {
    "langfuse/langchain-js.json": "u a1 t a",
    "langfuse/langchain-python.json": "u a1 t a",
    **{f"lingua/{api}.request.json": "u a2 t t a u" for api in ("anthropic", "chat-completions", "responses")},
    **{f"lingua/{api}.response.json": "a" for api in ("anthropic", "chat-completions", "responses")},
    "phoenix/harbor_openhands.json": "s u s s a1 t a1",
    "phoenix/harbor_terminus2_invalid_json.json": "u a t a1 t a1 t a1 t",
    "pydantic-ai/all_messages.json": "s u a4 t t t t a",
    "strands/openai_agents_genai_live_spans.json": "s u a1 s s a1 t a t a1 s s a1 t a1 t a t a",
    "strands/pydantic_ai_live_spans.json": "s u a1 t a",
}


@pytest.mark.parametrize("name", SAMPLES)
def test_the_public_samples(shared_data, name):
    (conversation,) = read_conversations([shared_data / "formats" / name])
    assert story.shape(conversation) == SAMPLES[name]
    assert not any(call.malformed for item in conversation.items for call in item.calls)


def test_the_public_samples_as_a_folder(shared_data):
    shapes = [story.shape(conversation) for conversation in read_conversations([shared_data / "formats"])]
    assert shapes == [shape + " a" * ("request" in name) for name, shape in SAMPLES.items() if ".response." not in name]


@pytest.fixture(scope="module")
def airline(shared_data):
    return list(read_conversations([shared_data / "tau-airline" / "gpt-4o-airline.json"]))


def test_the_airline_runs(airline):
    turns = [item for conversation in airline for item in conversation.items if item.role == "assistant"]
    assert (len({run.id for run in airline}), len(turns), sum(len(turn.calls) for turn in turns)) == (200, 2454, 1164)
    assert (airline[0].id, airline[0].labels) == ("task-0/trial-0", {"task_id": 0, "reward": 0.0, "trial": 0})


@pytest.mark.slow
@pytest.mark.parametrize("responses", [True, False])
def test_the_airline_runs_come_back_out_of_one_interleaved_request_log(shared_data, airline, read, responses):
    runs = json.loads((shared_data / "tau-airline" / "gpt-4o-airline.json").read_text())
    log, expected = [], []
    for run, conversation in zip(runs, airline, strict=True):
        turns = [index for index, message in enumerate(run["traj"]) if message["role"] == "assistant"]
        expected.append(repr(story.told(conversation.items[1 : turns[-1] + responses])))
        for turn in turns:
            record = {"request": {"model": "m", "messages": run["traj"][1:turn]}}
            log.append(
                (turn, record | ({"response": {"choices": [{"message": run["traj"][turn]}]}} if responses else {}))
            )
    log.sort(key=lambda entry: entry[0])
    found = read(story.lines(record for _, record in log))
    assert sorted(repr(story.told(conversation.items)) for conversation in found) == sorted(expected)
