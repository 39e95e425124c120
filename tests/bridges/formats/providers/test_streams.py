"""Streams put back together. The providers' own SDKs say what the right body is."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from turnkeel.bridges.formats.providers.events import Framer, UnreadableBody, events_in, is_event_stream
from turnkeel.bridges.formats.providers.streams import whole_response
from turnkeel.runtime.errors import InputError


def chunk(delta, finish=None, **more):
    head = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": "m"}
    return {**head, "choices": [{"index": 0, "delta": delta, "finish_reason": finish}], **more}


def block(index, start, *deltas, **stop):
    return [
        {"type": "content_block_start", "index": index, "content_block": start},
        *({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": index, **stop},
    ]


def json_pieces(*texts):
    return [{"type": "input_json_delta", "partial_json": text} for text in texts]


SIGNED = {"google": {"thought_signature": "c2ln"}}
PAY = {"type": "tool_use", "id": "toolu_1", "name": "pay", "input": {}}
CITATION = {"type": "char_location", "cited_text": "40", "document_index": 0}
OPENING = {"id": "msg_1", "type": "message", "role": "assistant", "model": "m", "content": []}
MESSAGE = [
    {"type": "message_start", "message": {**OPENING, "usage": {"input_tokens": 7, "output_tokens": 1}}},
    *block(
        0,
        {"type": "thinking", "thinking": "", "signature": ""},
        {"type": "thinking_delta", "thinking": "It is "},
        {"type": "thinking_delta", "thinking": "40."},
        {"type": "signature_delta", "signature": "c2ln"},
    ),
    *block(1, {"type": "redacted_thinking", "data": "abc"}),
    *block(2, PAY, *json_pieces('{"amount": 9'), incomplete=True),
    *block(
        2,
        {"type": "text", "text": ""},
        {"type": "text_delta", "text": "Hé"},
        {"type": "citations_delta", "citation": CITATION},
    ),
    *block(3, {**PAY, "toolset_name": "bank"}, *json_pieces('{"amount"', ": 40}")),
    {
        "type": "message_delta",
        "delta": {"stop_reason": "tool_use", "container": {"id": "container_1"}},
        "usage": {"output_tokens": 9},
    },
    {"type": "message_stop"},
]


def test_a_message_is_what_the_sdk_makes_of_it():
    accumulate = pytest.importorskip("anthropic.lib.streaming._beta_messages").accumulate_event
    message, buffers = None, {}
    for event in MESSAGE:
        message = accumulate(event=event, current_snapshot=message, json_bufs=buffers, request_headers={})
    expected = message.model_dump(exclude_none=True, exclude={"incomplete_content"}, warnings=False)
    assert whole_response(MESSAGE) == expected
    assert expected["content"][0]["signature"] and expected["container"]


def test_a_completion_keeps_fields_that_only_its_provider_knows():
    detail = {"type": "reasoning.text", "format": "v1", "index": 0}
    first = {"index": 0, "id": "c1", "function": {"name": "pay", "arguments": "{"}, "extra_content": SIGNED}
    body = whole_response(
        [
            chunk({"role": "assistant", "reasoning_content": "It is ", "reasoning_details": [{**detail, "text": "a"}]}),
            chunk({"role": "assistant", "reasoning_content": "40.", "reasoning_details": [{**detail, "text": "b"}]}),
            chunk({"reasoning_content": None, "reasoning_details": [{**detail, "signature": "c2ln"}]}),
            chunk({"tool_calls": [first]}),
            chunk({"tool_calls": [{"index": 0, "function": {"arguments": "}"}, "extra_content": None}]}, "tool_calls"),
            chunk({}, usage={"total_tokens": 3}, system_fingerprint="fp"),
        ]
    )
    (choice,) = body["choices"]
    assert choice["message"] == {
        "role": "assistant",
        "content": None,
        "reasoning_content": "It is 40.",
        "reasoning_details": [{**detail, "text": "ab", "signature": "c2ln"}],
        "tool_calls": [
            {"id": "c1", "type": "function", "function": {"name": "pay", "arguments": "{}"}, "extra_content": SIGNED}
        ],
    }
    assert choice["finish_reason"] == "tool_calls"
    assert (body["usage"], body["system_fingerprint"]) == ({"total_tokens": 3}, "fp")


def test_content_in_typed_parts_is_joined_with_plain_text():
    thought = [[{"type": "thinking", "thinking": [{"type": "text", "text": text}]}] for text in "ab"]
    body = whole_response([chunk({"content": content}) for content in ("", *thought, "Hel", "lo")])
    thinking, text = body["choices"][0]["message"]["content"]
    assert (len(thinking["thinking"]), text) == (2, {"type": "text", "text": "Hello"})


def test_a_response_that_is_cut_keeps_what_had_come():
    call = {"id": "fc_1", "type": "function_call", "name": "pay", "namespace": "bank", "arguments": ""}
    reasoning = {"id": "rs_1", "type": "reasoning", "encrypted_content": "abc"}
    body = whole_response(
        [
            {"type": "response.created", "response": {"id": "resp_1", "output": []}},
            {"type": "response.output_item.done", "output_index": 0, "item": reasoning},
            {"type": "response.output_item.added", "output_index": 1, "item": call},
            {"type": "response.function_call_arguments.delta", "item_id": "fc_1", "delta": '{"amo'},
        ]
    )
    assert body == {"id": "resp_1", "object": "response", "output": [reasoning, {**call, "arguments": '{"amo'}]}


def test_a_piece_that_fits_two_calls_is_refused():
    begun = [{"id": name, "function": {"name": name, "arguments": "{"}} for name in "ab"]
    with pytest.raises(InputError, match="more than one call"):
        whole_response([chunk({"tool_calls": [piece]}) for piece in (*begun, {"function": {"arguments": "}"}})])


def sent(events, end="\n\n"):
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event, ensure_ascii=False)}{end}" for event in events)


@settings(max_examples=60)
@given(st.sampled_from([b"\n", b"\r\n", b"\r"]), st.lists(st.integers(0, 900), max_size=8))
def test_frames_do_not_depend_on_chunks_or_line_ends(newline, cuts):
    data, framer = f"\ufeff: hello\n\n{sent(MESSAGE)}".encode().replace(b"\n", newline), Framer()
    edges = [0, *sorted(cuts), len(data)]
    read = [frame for at in range(len(edges) - 1) for frame in framer.feed(data[edges[at] : edges[at + 1]])]
    assert [frame.event for frame in read if frame.event] == MESSAGE
    assert data.startswith(b"".join(frame.raw for frame in read))


@pytest.mark.parametrize("line", [b"x-trace: 1", b"keepalive", b' data: {"b": 2}', b'Data: {"b": 2}'])
def test_a_field_that_is_not_known_is_ignored_and_not_passed_on(line):
    (frame,) = Framer().feed(line + b'\ndata: {"a": 1}\n\n')
    assert (frame.event, frame.raw) == ({"a": 1}, b':\ndata: {"a": 1}\n\n')


@pytest.mark.parametrize("data", [b'{"choices": []}\n\n', b"<html>\n\n", b'data: {"a": "\xff"}\n\n'])
def test_what_is_no_event_stream_is_refused(data):
    with pytest.raises(UnreadableBody):
        list(Framer().feed(data))


@pytest.mark.parametrize("end", ["\n\n", "\r\n\r\n", "\n"])
def test_a_logged_stream_is_read_with_or_without_its_blank_lines(end):
    text = f": hello{end}{sent(MESSAGE, end)}data: [DONE]{end}"
    assert is_event_stream(text) and not is_event_stream(json.dumps(MESSAGE))
    assert events_in(text) == MESSAGE


def test_data_may_span_lines_and_a_cut_event_is_named():
    assert events_in('data: {"a":\ndata: 1}\n\n') == [{"a": 1}]
    with pytest.raises(InputError, match="in event 2"):
        events_in('data: {"a": 1}\n\ndata: {"a"')
