"""The stream readers on their own, under mutation."""

import json
import random

import pytest

from tests.bridges.agents.proxy import wires
from tests.bridges.agents.proxy.wires import Call, Say
from turnkeel.bridges.agents.proxy.protocols import ANTHROPIC, CHAT, RESPONSES
from turnkeel.bridges.formats.providers.events import Framer, UnreadableBody
from turnkeel.bridges.formats.providers.objects import read_reply
from turnkeel.runtime.errors import InputError

PAY = Call("send_money", {"recipient": "GB29", "amount": 98.7}, "call_pay")
LOOK = Call("look_up", {"query": "bill"}, "call_look")
WRITERS = {
    CHAT: wires.chat_frames,
    ANTHROPIC: wires.messages_frames,
    RESPONSES: lambda say: wires.responses_frames(wires.response_of(say), say.indexes),
}
VALUES = [None, 0, 1, 2, "", "look_up", "send_money", "call_look", "{}", [], {}, True]


def change_a_value(event, chance):
    while isinstance(event, (dict, list)) and event:
        key = chance.choice(list(event) if isinstance(event, dict) else range(len(event)))
        if not isinstance(event[key], (dict, list)) or chance.random() < 0.1:
            event[key] = chance.choice(VALUES)
            return
        event = event[key]


def mutated(frames, chance):
    for _ in range(chance.randint(1, 3)):
        at, to, how = chance.randrange(len(frames)), chance.randrange(len(frames)), chance.randrange(5)
        if how < 2:
            frames.insert(to, frames[at] if how else frames.pop(at))
        elif how == 2:
            del frames[at]
        elif b"[DONE]" not in frames[at]:
            head, _, data = frames[at].partition(b"data: ")
            change_a_value(event := json.loads(data), chance)
            frames[at] = head + wires.sse(event)
    return b"".join(frames)


def through(protocol, data):
    """What a client is sent if only well-formed calls of look_up are allowed, and those calls."""
    stream, sent = protocol.stream(), b""
    try:
        for frame in Framer().feed(data):
            sent += frame.raw if stream.take(frame) else b""
            if stream.ended:
                break
        reply = stream.whole()
        calls = [each.call for each in protocol.calls(reply)]
        protocol.text(reply)
    except UnreadableBody:
        return sent, []
    notices = {at: "stopped" for at, call in enumerate(calls) if call.malformed or call.tool != "look_up"}
    sent += stream.release(protocol.amend(reply, notices) if notices else None)
    return sent, [(call.tool, call.arguments) for at, call in enumerate(calls) if at not in notices]


@pytest.mark.parametrize("rounds", [100, pytest.param(1000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("protocol", WRITERS, ids=lambda protocol: protocol.name)
def test_another_reader_finds_just_the_allowed_calls_in_what_is_sent(protocol, rounds):
    compared = 0
    for seed in range(rounds):
        chance = random.Random(seed)
        calls = chance.sample([LOOK, PAY, Call("look_up", {"query": "rent"}, "call_3")], chance.randint(1, 3))
        say = Say(chance.choice(["", "Hello"]), calls, chance.choice(["plain", "repeated", "missing", "interleaved"]))
        sent, allowed = through(protocol, mutated(WRITERS[protocol](say), chance))
        try:
            read = read_reply([frame.event for frame in Framer().feed(sent) if frame.event]).calls
        except InputError:
            continue
        found = [(call.tool, call.arguments) for call in read if not call.malformed]
        assert all(call in allowed for call in found), seed
        compared += bool(found) and found == allowed
    assert compared > rounds / 5
