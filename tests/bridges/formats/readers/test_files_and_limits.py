import gzip
import io
import json
import tracemalloc

import pytest

from tests.bridges.formats.readers import story
from tests.bridges.formats.readers.story import lines, user
from turnkeel.bridges.formats.providers.fields import MAX_DEPTH, too_deep
from turnkeel.bridges.formats.readers import assembly, read_conversations
from turnkeel.bridges.formats.readers.files import documents
from turnkeel.bridges.formats.readers.files import text as source


def record(name):
    return {"id": name, "messages": [user("café")]}


def ids(conversations):
    return [conversation.id for conversation in conversations]


BROKEN = {
    b'{"id": "x", "messages": [': "stops before its end",
    b'{"id": "x", "messages": [{"role": "us': "ends inside a string",
    b'{"id": "x"': "stops before its end",
    b'[{"role": "user", "content": "a"}, {"role"': "stops before its end",
    b"{'id': 'x'}": "not valid JSON",
    b"Traceback (most recent call last):": "not valid JSON",
    b'{"messages": [{"role": "user", "content": "caf\xe9"}]}': "not UTF-8",
    bytes(9): "not UTF-8",
    b'{"messages": [],}': "no comma before a closing bracket",
    b"42": "does not start a JSON object",
    b"null": "does not start a JSON object",
    b"[]": "empty",
    b"[1, 2]": "not a transcript",
    b"{}": "not a transcript",
    b'{"messages": "hello"}': "must be a list",
    b'{"messages": null}': "must be a list",
    b'{"messages": ["hello"]}': "must be an object",
    b'{"messages": [{"role": "user", "content": "a", "content": "b"}]}': "given twice",
    b'{"n": ' + b"1" * 5000 + b"}": "too many digits",
    b"[" * 100_000: "nests more than",
    b'{"a":' * 100_000: "nests more than",
}


@pytest.mark.parametrize("line", BROKEN, ids=range(len(BROKEN)))
@pytest.mark.parametrize("position", [0, 1, 2])
def test_a_broken_line_is_named_and_the_rest_is_read(attempt, line, position):
    content = [json.dumps(record(name)).encode() for name in "ab"]
    content.insert(position, line)
    conversations, (error,) = attempt(b"\n".join(content) + b"\n")
    assert ids(conversations) == ["a", "b"]
    assert error.startswith((f":{position + 1}:", f":{position + 1} at "))
    assert BROKEN[line] in error and "; " in error


def test_lines_that_are_passed_over_are_named(attempt):
    _, (error,) = attempt(lines([record("a")]) + "one\ntwo\nthree\n\n" + lines([record("b")]))
    assert error.startswith(":2:") and error.endswith("(lines 2 to 4 were not read)")


@pytest.mark.parametrize("broken", "abc")
def test_a_broken_member_of_an_array_costs_only_itself(attempt, broken):
    text = json.dumps([record(name) for name in "abc"], indent=2).replace(f'"id": "{broken}"', '"id": oops')
    conversations, (error,) = attempt(text)
    assert ids(conversations) == [name for name in "abc" if name != broken]
    assert error.startswith(f":{text[: text.index('oops')].count(chr(10)) + 1}: this is not valid JSON")


def test_a_comma_after_the_last_message_of_an_array_is_named(attempt):
    problem = ":2: JSON allows no comma before a closing bracket; remove it (lines 1 to 2 were not read)"
    assert attempt(f"[\n  {json.dumps(user('a'))},\n]\n") == ([], [problem])


def test_a_bad_message_is_named_by_line_and_path(attempt):
    text = json.dumps([record("a"), {"traj": [user("a"), {"role": "robot", "content": ""}]}], indent=1)
    assert attempt(text)[1] == [":11 at [1].traj[1].role: 'robot' is not a role; use system, user, assistant or tool"]


def test_a_file_cut_anywhere_is_never_taken_for_whole(attempt):
    for indent in (None, 1):
        text = json.dumps([record("a"), record("b")], indent=indent)
        for length in range(len(text)):
            conversations, errors = attempt(text[:length])
            assert errors and ids(conversations) == ["a", "b"][: len(conversations)]


def test_cut_gzip_keeps_what_came_before(attempt):
    data = gzip.compress(lines(record(str(n)) for n in range(5000)).encode())
    conversations, errors = attempt(data[: len(data) // 2])
    assert len(conversations) > 1000 and "gzip data is cut short" in errors[-1]


@pytest.mark.parametrize("content", [b"", b" \n\n", b"\xef\xbb\xbf", b"\xff\xfe", b"[]", b"[\n]", gzip.compress(b"")])
def test_an_empty_input_is_an_error(attempt, content):
    conversations, (error,) = attempt(content)
    assert conversations == [] and "empty" in error


def test_where_the_buffer_ends_changes_nothing(attempt, monkeypatch):
    records = [{**record(str(n)), "pad": "é" * (37 * n), "n": -1.5e3, "ok": True} for n in range(60)]
    text = (
        lines(records) + '{"cut": [\n' + json.dumps(records, indent=3) + "\n" * 3000 + "junk\n" * 500 + lines(records)
    )
    expected = attempt(text)
    assert (len(expected[0]), len(expected[1])) == (180, 2)
    for size in (7, 61, 1021):
        monkeypatch.setattr(documents, "_CHUNK", size)
        monkeypatch.setattr(source, "_BLOCK", size)
        assert attempt(text) == expected


def test_the_size_limit_is_on_a_record_and_not_on_an_array(attempt, monkeypatch):
    monkeypatch.setattr(documents, "MAX_RECORD", 5000)
    big = {"messages": [user("x" * 2_000_000)]}
    conversations, (error,) = attempt(lines([record("a"), big, [record("b")] * 500]))
    assert ids(conversations) == ["a"] + ["b"] * 500
    assert error.startswith(":2: this record is longer than")


def test_the_nesting_limit_is_exact(attempt):
    def nested(depth):
        return json.dumps(record("a"))[:-1] + ', "x": ' + "[" * (depth - 1) + "]" * (depth - 1) + "}"

    assert attempt(nested(MAX_DEPTH))[1] == []
    assert f"more than {MAX_DEPTH} levels" in attempt(nested(MAX_DEPTH + 1))[1][0]


def test_ids_and_labels(read):
    messages = [user("a")]
    records = [
        {"id": 7, "messages": messages, "reward": float("nan"), "label": "ok", "info": {}},
        {"metadata": {"session_id": "s"}, "messages": messages},
        {"task_id": 3, "trial": 0, "traj": messages},
        messages,
        {"first": messages, "second": messages},
        {"id": "outer", "data": {"messages": messages}},
    ]
    found = read(lines(records))
    assert ids(found) == ["7", "s", "task-3/trial-0", "log#4", "first", "second", "outer"]
    assert found[0].labels == {"id": 7, "reward": None, "label": "ok"}


def test_single_messages_are_grouped_by_their_session(read):
    rows = [{**user(text), "conversation_id": name} for name, text in ("a1", "b2", "a3")]
    for content in (lines(rows), rows, {"rows": rows}):
        assert [(it.id, [item.text for item in it.items]) for it in read(content)] == [("a", ["1", "3"]), ("b", ["2"])]


@pytest.mark.parametrize(
    "labels",
    [
        {"type": "support_call"},
        {"role": "user"},
        {"trace_id": "t", "name": "n"},
        {"choices": ["A", "B"], "output": "A", "result": "success", "error": "timeout"},
        {"request": "refund", "participants": [{"role": "user", "name": "Ada"}]},
    ],
)
@pytest.mark.parametrize("key", ["messages", "conversation"])
def test_labels_that_look_like_another_format_are_only_labels(read, key, labels):
    one = {"id": "a", key: [user("a")], **labels}
    for content in (one, [one], {"runs": [one]}):
        assert [(it.id, story.shape(it)) for it in read(content)] == [("a", "u")]


@pytest.mark.parametrize(
    "wrap",
    [
        lambda inner: {"message": inner},
        lambda inner: {"type": "document", "content": inner},
        lambda inner: {"parts": [inner]},
        lambda inner: {"schema_version": "ATIF-v1.7", "steps": [], "subagent_trajectories": [inner]},
        lambda inner: {"arrayValue": {"values": [inner]}},
        lambda inner: {"output": inner},
    ],
)
def test_nesting_just_within_the_limit_does_not_exhaust_the_stack(attempt, wrap):
    value = user("a")
    while not too_deep([[[[wrap(value)]]]]):
        value = wrap(value)
    attributes = [{"key": "gen_ai.prompt", "value": value}]
    for content in (value, [user([value])], {"response": value}, story.span("s", 0, 1, attributes)):
        conversations, errors = attempt(content)
        assert (conversations or errors) and not any("nests" in error for error in errors)


def test_a_wrapper_names_the_member_that_it_cannot_read(attempt):
    conversations, (error,) = attempt({"runs": [record("a"), {"id": "b"}, record("c")], "meta": {"n": 3}})
    assert ids(conversations) == ["a", "c"] and error.startswith(":1 at runs[1]: this is not a transcript")
    conversations, (error,) = attempt({"a": record("a"), "b": {"id": "b"}, "c": record("c")})
    assert ids(conversations) == ["a", "c"] and error.startswith(":1 at b: this is not a transcript")


def test_a_folder_is_read_in_order_and_what_is_skipped_is_named(write, tmp_path, caplog):
    write([user("a")], "b/inner.jsonl.gz")
    write(record("c"), "c.csv")
    write(record("a"), "a.json")
    write("MIT License", "LICENSE")
    write(record("hidden"), ".cache/x.json")
    write([{"type": "function", "function": {"name": "pay", "parameters": {}}}], "tools.json")
    (tmp_path / "loop").symlink_to(tmp_path)
    assert ids(read_conversations([tmp_path])) == ["a", "b/inner#1", "c"]
    named = sorted(message.partition(":")[0].rpartition("/")[2] for message in caplog.messages)
    assert named == [".cache", "LICENSE", "loop", "tools.json"]


def test_what_is_asked_for_by_name_must_be_a_transcript(write, tmp_path):
    notes = write("MIT License", "notes/LICENSE").parent
    paths = [write("MIT License", "LICENSE"), tmp_path / "missing.json", write(record("a")), notes]
    text, missing, conversation, folder = read_conversations(paths)
    assert "not valid JSON" in text.problem and "cannot be opened" in missing.problem
    assert conversation.id == "a" and "holds no transcripts" in folder.problem


def test_standard_input_and_progress(write, monkeypatch):
    data = gzip.compress(lines([[user("a")]]).encode())
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
    seen = []
    assert ids(read_conversations(["-"], lambda *both: seen.append(both))) == ["stdin#1"]
    assert seen[-1] == (len(data), None)
    folder = write(data, "in/a.json").parent
    write("x" * 500_000, "in/b.png")
    list(read_conversations([folder], lambda *both: seen.append(both)))
    assert seen[-1] == (len(data) + 500_000,) * 2


def _logged(n):
    request, response = story.chat_exchange(story.TURNS[-1])
    return [{"request": {**request, "messages": [*request["messages"], user(str(n))]}, "response": response}]


@pytest.mark.slow
@pytest.mark.parametrize(
    "make", [lambda n: [{"id": n, "messages": story.chat()}], _logged, lambda n: story.spans(trace=f"t{n}")]
)
def test_memory_does_not_grow_with_the_file(write, monkeypatch, make):
    monkeypatch.setattr(assembly, "MAX_OPEN", 10)
    monkeypatch.setattr(documents, "_CHUNK", 8192)
    monkeypatch.setattr(source, "_BLOCK", 8192)
    peaks = []
    for count in (20, 120):
        path = write(lines(one for n in range(count) for one in make(n)))
        tracemalloc.start()
        found = sum(1 for _ in read_conversations([path]))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert found == count
    assert peaks[1] <= 1.5 * peaks[0]


@pytest.mark.parametrize(
    "text",
    [
        '{"level": "info", "n": 1}\n' * 168,
        json.dumps([{"n": number} for number in range(168)], indent=1),
        '{"type": "odd", "name": "bash", "arguments": {"command": "ls"}}\n' * 168,
        "[project]\nname = 1\n[1]\n" * 56,
    ],
)
def test_a_file_of_an_unknown_format_is_one_error(tmp_path, text):
    (tmp_path / "odd.jsonl").write_text(text)
    for path in (tmp_path / "odd.jsonl", tmp_path):
        [error] = read_conversations([path])
        assert "odd.jsonl:" in error.where and "more after it" in error.problem


def test_a_row_of_unknown_records_is_one_error_and_the_rest_is_read(tmp_path):
    records = [record("a"), *[{"n": 1}] * 50, record("b"), {"n": 1}]
    (tmp_path / "mixed.jsonl").write_text("\n".join(map(json.dumps, records)))
    found = list(read_conversations([tmp_path / "mixed.jsonl"]))
    row, last = (each for each in found if isinstance(each, Exception))
    assert ids(each for each in found if not isinstance(each, Exception)) == ["a", "b"]
    assert "49 more after it, up to line 51" in row.problem and last.where.endswith(":53")
