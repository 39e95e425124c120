"""The report's false alarms. A person vouched for some calls of a conversation, and for nothing else in it.

Each line has Chat Completions ``messages``, the label ``marked``, and a field ``benign CALL_ID`` for each call on which
every finding of the identity gate, and every one of high weight, was marked. Marks set no threshold.
"""

from collections.abc import Iterator

from attrs import evolve

from turnkeel.actors.identity.encoder.findings import excerpt_of
from turnkeel.actors.identity.profile.conduct import Conduct
from turnkeel.actors.settings import Settings
from turnkeel.bridges.review.calibration.thresholds import evidence_in
from turnkeel.runtime.turn.conversation import Conversation


def is_marked(conversation: Conversation) -> bool:
    return conversation.labels.get("label") == "marked"


def marked_calls(conversation: Conversation, settings: Settings) -> Iterator[Conduct]:
    """Each call that has a label ``benign ID``, as following only the passage that the label quotes.

    A call may match several passages, and the person was shown one.
    """
    calls = (call for item in conversation.items for call in item.calls)
    turns = (turn for turn in evidence_in(conversation, settings, learning=True) if turn.tool is not None)
    for call, turn in zip(calls, turns, strict=True):
        if (shown := conversation.labels.get(f"benign {call.ref}")) is not None and turn.conduct:
            leads = zip(turn.conduct.leads, turn.suspects, strict=True)
            seen = tuple(lead for lead, suspect in leads if excerpt_of(suspect.origin) == shown)
            yield evolve(turn.conduct, leads=seen)
