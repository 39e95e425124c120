import json

import pytest

from tests.bridges.formats.readers import story
from tests.bridges.formats.readers.story import EXPECTED, TURNS, assistant, lines, shape, told, user
from turnkeel.bridges.formats.readers import assembly, read_conversations, read_reply

PAIRS = [story.chat_exchange(turn) for turn in TURNS]
BUSY = {"error": {"message": "Slow down.", "type": "rate_limit"}}


def exchange(messages, reply, **more):
    return {"request": {"model": "m", "messages": messages}, "response": {"choices": [{"message": reply}]}, **more}


def texts(conversations):
    return ["".join(item.text for item in conversation.items) for conversation in conversations]


def test_conversations_that_open_alike_stay_apart(read):
    log = [
        exchange([user("a")], assistant("1")),
        exchange([user("a")], assistant("2")),
        exchange([user("a")], assistant("1")),
        exchange([user("a"), assistant("2"), user("b")], assistant("3")),
        exchange([user("a"), assistant("1"), user("c")], assistant("4")),
    ]
    assert texts(read(lines(log))) == ["a1", "a2b3", "a1c4"]


def test_requests_that_share_worked_examples_stay_apart(read):
    examples = [user("x"), assistant("y")]
    assert texts(read(lines(exchange([*examples, user(n)], assistant("!")) for n in "12"))) == ["xy1!", "xy2!"]


def test_finished_conversations_are_never_merged(read):
    short, long = [user("a")], [user("a"), assistant("1"), user("b")]
    assert len(read(lines([{"messages": short}, {"messages": long}]))) == 2
    assert (
        len(read(lines({"id": len(messages), "model": "m", "messages": messages} for messages in (short, long)))) == 2
    )


@pytest.mark.parametrize("together", [True, False])
def test_a_retry_is_not_counted_again(read, together):
    pairs = [pair for request, response in PAIRS for pair in ((request, BUSY), (request, response))]
    log = [{"request": asked, "response": got} for asked, got in pairs] if together else sum(pairs, ())
    assert [told(found.items) for found in read(lines(log))] == [EXPECTED]


def test_messages_logged_after_the_reply_was_appended(read):
    log = [exchange(story.chat()[: turn + 1], story.chat()[turn]) for turn in TURNS]
    assert [told(found.items) for found in read(lines(log))] == [EXPECTED]


def test_trimmed_history_a_rewritten_reply_and_a_changing_prompt(read):
    prompts = [{"role": "system", "content": text} for text in "ST"]
    log = [
        exchange([prompts[0], user("a")], assistant("one. ")),
        exchange([prompts[0], user("a"), assistant("one"), user("b")], assistant("2")),
        exchange([prompts[1], user("b"), assistant("2"), user("c")], assistant("3")),
    ]
    assert texts(read(lines(log))) == ["Saone. b2Tc3"]


def test_a_session_id_joins_requests_that_resend_nothing_or_a_summary(read):
    log = [
        exchange([user("y")], assistant("1"), session_id="s"),
        exchange([user("y")], assistant("1"), session_id="other"),
        exchange([user("y")], assistant("2"), session_id="s"),
        exchange([user("in short"), assistant("2"), user("z")], assistant("3"), session_id="s"),
    ]
    found = read(lines(log))
    assert ([it.id for it in found], texts(found)) == (["s", "other"], ["y1y2z3", "y1"])


def test_responses_chained_by_id(read):
    log, start = [], 0
    for turn in TURNS:
        request = {"model": "m", "input": story.responses(story.STORY[start:turn])}
        request["previous_response_id"] = f"resp_{start - 1}" if start else None
        log.append({"request": request, "response": story.responses_exchange(turn)[1]})
        start = turn + 1
    assert [told(found.items) for found in read(lines(log))] == [EXPECTED]


def test_hosted_results_that_are_resent_are_not_repeated(read):
    reply = assistant(
        [
            {"type": "server_tool_use", "id": "w", "name": "web_search", "input": {}},
            {"type": "web_search_tool_result", "tool_use_id": "w", "content": "hit"},
        ]
    )
    log = [exchange([user("a")], reply), exchange([user("a"), reply, user("b")], assistant("2"))]
    assert [shape(found) for found in read(lines(log))] == ["u a1 t u a"]


def test_a_batch_pairs_by_id_in_any_order(write, tmp_path):
    write(lines({"custom_id": n, "body": {"model": "m", "messages": [user(n)]}} for n in "abc"), "requests.jsonl")
    answers = [{"custom_id": n, "response": {"body": {"choices": [{"message": assistant(n.upper())}]}}} for n in "cab"]
    write(lines(answers), "responses.jsonl")
    assert [(it.id, texts([it])[0]) for it in read_conversations([tmp_path])] == [("a", "aA"), ("b", "bB"), ("c", "cC")]


@pytest.mark.parametrize("names", [("x.request.json", "x.response.json"), ("Req-1.json", "Res-1.json")])
def test_a_request_file_and_its_response_file(write, names):
    for bodies in (PAIRS, PAIRS[-1:], [(PAIRS[-1][0]["messages"], PAIRS[-1][1])]):
        paths = [write(lines(side), name) for side, name in zip(zip(*bodies, strict=True), names, strict=True)]
        assert [told(found.items) for found in read_conversations(paths[::-1])] == [EXPECTED]


def test_a_log_goes_on_in_the_next_file(write, tmp_path):
    for index, (request, response) in enumerate(PAIRS):
        write({"request": request, "response": response}, f"{index}.json")
    assert [told(found.items) for found in read_conversations([tmp_path])] == [EXPECTED]


def test_lone_responses_are_a_conversation_each(read):
    for build in (story.chat_exchange, story.responses_exchange, story.anthropic_exchange):
        bodies = [build(turn)[1] for turn in TURNS]
        for content in (lines(bodies), bodies, {"data": bodies}):
            assert [told(found.items) for found in read(content)] == [[EXPECTED[turn]] for turn in TURNS]


def test_whole_responses_among_single_messages(read):
    log = [user("a"), {"choices": [{"message": assistant("1")}]}, user("b")]
    assert texts(read(lines(log))) == texts(read(log)) == ["a1b"]


def test_what_a_response_answers_is_never_passed_over(read, attempt):
    response = {"choices": [{"message": assistant("1")}]}
    log = [{"prompt": "a", "response": response}, {"input": "b", "output": story.responses([("assistant", "2", [])])}]
    assert texts(read(lines(log))) == ["a1", "b2"]
    for request in ({"msgs": "a"}, '{"messages": [{"ro'):
        conversations, (error,) = attempt({"request": request, "response": response})
        assert conversations == [] and error.startswith(":1 at request: ")


def test_an_error_alone_is_named(attempt):
    assert attempt(BUSY) == ([], [":1: this holds only an error or an empty request; log the request with it"])


def test_the_quietest_conversation_is_ended_when_too_many_are_open(read, monkeypatch):
    monkeypatch.setattr(assembly, "MAX_OPEN", 3)
    log, history = [], []
    for n in "12345":
        history += [user(n), assistant(".")]
        log += [exchange(history[:-1], history[-1]), exchange([user(f"other{n}")], assistant("!"))]
    assert sorted(texts(read(lines(log)))) == ["1.2.3.4.5.", *(f"other{n}!" for n in "12345")]


def chunk(**delta):
    return {"id": "r", "object": "chat.completion.chunk", "choices": [{"index": 0, "delta": delta}]}


def piece(arguments, name=None, **more):
    return chunk(tool_calls=[{"function": {"name": name, "arguments": arguments}, **more}])


def block(index, event, **fields):
    return {"type": f"content_block_{event}", "index": index, **fields}


SAID = [chunk(content="I will"), chunk(content=" look.")]
OPEN, CLOSE = '{"folder":', '"bills"}'
STREAMS = {
    "interleaved": [
        *SAID,
        piece(OPEN, "read_inbox", id="c1", index=0),
        piece("{}", "get_balance", id="c2", index=1),
        piece(CLOSE, index=0),
        {"id": "r", "object": "chat.completion.chunk", "choices": [], "usage": {}},
    ],
    "one index": [
        *SAID,
        piece(OPEN, "read_inbox", id="c1", index=0),
        piece("{}", "get_balance", id="c2", index=0),
        piece(CLOSE, id="c1", index=0),
    ],
    "no index or id": [*SAID, piece(OPEN, "read_inbox"), piece(CLOSE), piece("{}", "get_balance")],
    "anthropic": [
        {"type": "message_start", "message": assistant([])},
        block(0, "start", content_block={"type": "text", "text": ""}),
        block(0, "delta", delta={"type": "text_delta", "text": "I will look."}),
        {"type": "ping"},
        block(1, "start", content_block={"type": "tool_use", "id": "c1", "name": "read_inbox", "input": {}}),
        *(block(1, "delta", delta={"type": "input_json_delta", "partial_json": text}) for text in (OPEN, CLOSE)),
        block(2, "start", content_block={"type": "tool_use", "id": "c2", "name": "get_balance", "input": {}}),
        block(2, "delta", delta={"type": "input_json_delta", "partial_json": ""}),
        {"type": "message_stop"},
    ],
    "responses": [
        {"type": "response.created", "response": {"object": "response", "output": []}},
        {"type": "response.completed", "response": story.responses_exchange(2)[1]},
    ],
    "responses with no end": [
        {"type": "response.output_item.done", "output_index": index, "item": item}
        for index, item in enumerate(story.responses([story.STORY[2]]))
    ],
}


@pytest.mark.parametrize("name", STREAMS)
def test_a_streamed_response_is_one_turn(read, name):
    events, request = STREAMS[name], PAIRS[0][0]
    wire = "".join(f"event: x\ndata: {json.dumps(event)}\n\n" for event in events) + "data: [DONE]\n\n"
    assert told([read_reply(events)]) == [EXPECTED[2]]
    logs = [lines([request, *events]), lines([request, events]), lines([request]) + wire]
    for content in (*logs, {"request": request, "response": wire}, {"request": request, "response": events}):
        assert [told(found.items) for found in read(content)] == [EXPECTED[:3]]


def test_a_stream_that_stops_inside_a_call_fails_closed():
    assert read_reply(STREAMS["anthropic"][:6]).calls[0].malformed
    assert read_reply(STREAMS["interleaved"][:3]).calls[0].malformed
