"""What a check sees of the transcript depends only on how far it has heard."""

import random

import pytest
from attrs import asdict

from turnkeel.actors.messages import AgentSaid, Declared, Gap, Instructed, Proposed, Returned, Status, Tool, UserSaid
from turnkeel.actors.transcript import Speaker, Transcript, TranscriptView, store, trace_value
from turnkeel.actors.transcript.entries import BRIEF_RESULT, cut


def traffic(seed, count):
    """Texts of every size, with calls that return late or never."""
    draw, waiting = random.Random(seed), []
    for number in range(count):
        text, kind = f"v{number} " * draw.choice([1, 1, 20, 500, 4000, 25_000]), draw.randrange(9)
        if kind < 3:
            tool, body = draw.choice(["get", "set"]), text[: draw.choice([5, 3000, 9000])]
            waiting.append(Proposed(at=0, call=f"c{number}", tool=tool, arguments={"body": body}))
            yield waiting[-1]
        elif kind < 6 and waiting:
            call = waiting.pop(draw.choice([-1, -1, 0]))
            yield Returned(at=0, call=call.call, tool=call.tool, status=draw.choice(list(Status)), text=text)
        else:
            tools = tuple(Tool(name=f"t{draw.randrange(900)}", description=text) for _ in range(20))
            said = [kind(at=0, text=text) for kind in (UserSaid, AgentSaid, Instructed)]
            hosted = UserSaid(at=0, text=f"<system-reminder>{text}</system-reminder>")
            yield draw.choice([*said, hosted, Declared(at=0, tools=tools)])


def seen(view):
    calls = [
        (use.serial, use.brief().arguments, (use.returned <= view.heard and cut(use.text, BRIEF_RESULT)) or "")
        for use in view.calls()
    ]
    said = [(view.said(speaker), view.forgotten(speaker)) for speaker in Speaker]
    return said, [asdict(use) for use in view.results()], calls, list(view.writes()), view.descriptions()


def views(messages, batch):
    transcript, view = Transcript(), TranscriptView()
    view.attach(transcript)
    for start in range(0, len(messages), batch):
        for message in messages[start : start + batch]:
            transcript.add(message)
        for message in messages[start : start + batch]:
            view.hear(message)
            yield seen(view)
        transcript.trim()


@pytest.mark.parametrize("batch", [7, 128])
def test_a_check_that_lags_sees_what_it_would_have_seen_at_once(batch):
    messages = list(traffic(batch, 500))
    assert all(late == prompt for late, prompt in zip(views(messages, batch), views(messages, 1), strict=True))


def test_the_store_is_bounded():
    transcript, sizes = Transcript(), []
    for number, message in enumerate(traffic(0, 3000)):
        transcript.add(message)
        transcript.trim()
        if number % 100 == 0:
            sizes.append(len(repr(transcript)))
    assert max(sizes) < 800_000


def test_a_check_relies_on_nothing_that_it_missed():
    transcript, view = Transcript(), TranscriptView()
    view.attach(transcript)
    first, missed, last = (UserSaid(at=0, text=text) for text in ("pay ann", "pay bob", "pay cy"))
    for message in (first, missed, last):
        transcript.add(message)
    for message in (first, Gap(at=0, reason="fault", dropped=1), last):
        view.hear(message)
    assert [said.text for said in view.said(Speaker.USER)] == ["pay cy"]


def test_two_checks_share_one_parse():
    transcript, one, other = Transcript(), TranscriptView(), TranscriptView()
    result = Returned(at=0, call="", tool="get", status=Status.OK, text='{"id": "A1"}')
    transcript.add(result)
    one.attach(transcript)
    other.attach(transcript)
    assert one.hear(result).fields is other.hear(result).fields


def test_what_the_agent_stored_stays_its_own_after_any_number_of_look_ups():
    view = TranscriptView()
    calls = [("add_payee", {"iban": "DE0012345"}, "ok"), *[("get", {}, "x" * 2000)] * (2 * store.MAX_CALLS)]
    for number, (tool, arguments, text) in enumerate([*calls, ("list_payees", {}, '["DE0012345", "FR0099999"]')]):
        view.hear(Proposed(at=0, call=str(number), tool=tool, arguments=arguments))
        view.hear(Returned(at=0, call=str(number), tool=tool, status=Status.OK, text=text))
    assert [trace_value(view, iban).source for iban in ("DE0012345", "FR0099999")] == ["none", "record"]
