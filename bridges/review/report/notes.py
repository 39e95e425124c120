"""What a timeline says of all that is no message and no call: answers to held calls, grants and gaps."""

import json
from typing import Any

from turnkeel.actors.clarify.approvals.messages import Closed, Decided, Granted, Revoked, Undecidable
from turnkeel.actors.drive.messages import Rested
from turnkeel.actors.messages import Cleared, Gap, Opened, Proposed
from turnkeel.runtime.turn.loop import Step

_LONGEST_VALUE, _LONGEST_CALL = 60, 240
_ENDINGS = {
    "confirmed": ("good", "{who} confirmed {call}"),
    "edited": ("good", "{who} edited {call}, to {edit}"),
    "rejected": ("high", "{who} rejected {call}"),
    "taken back": ("high", "{who} took back the approval of {call}"),
    "withdrawn": ("low", "The user called off {call}"),
    "expired": ("low", "Nobody answered in time for {call}"),
}
_OTHER_ENDING = ("low", "The request for {call} ended as {outcome}")


def written(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _cut(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[:longest]}…"


def _named(call: Proposed | None) -> str:
    if call is None:
        return "a held call"
    arguments = ", ".join(f"{name} {_cut(written(value), _LONGEST_VALUE)}" for name, value in call.arguments.items())
    return f"{call.tool} ({_cut(arguments, _LONGEST_CALL)})" if arguments else call.tool


def ending_of(closed: Closed, call: Proposed | None, step: Step) -> tuple[tuple[str, str], str]:
    """The badge that the held ``call`` gets, and the note. ``call`` is None where it lies before the steps at hand."""
    by, reason = closed.by, closed.reason
    tone, words = _ENDINGS.get(closed.outcome, _OTHER_ENDING)
    signed = f"{closed.outcome} by {by}" if by else closed.outcome
    edit = written(step.message.arguments) if isinstance(step.message, Decided) else "other arguments"
    said = words.format(who=by or "A person", call=_named(call), edit=edit, outcome=signed)
    return (tone, signed), f"{said}: {reason}" if reason else f"{said}."


def note_on(step: Step) -> str | None:
    message = step.message
    if isinstance(message, Granted) and not step.first(Undecidable):
        where = f", where {message.when}" if message.when else ""
        return f"{message.by or 'A person'} allowed {message.tool} for this session{where}."
    if isinstance(message, Revoked) and not step.first(Undecidable):
        return f"{message.by or 'A person'} ended a grant{f': {message.reason}' if message.reason else '.'}"
    if isinstance(message, Gap):
        return f"The record has a gap here ({message.reason}). Messages lost: {message.dropped:,}."
    if isinstance(message, Cleared):
        return f"An operator cleared the path breach: {message.reason}"
    if isinstance(message, Opened):
        return "The session goes on under other settings."
    return "The agent rested." if isinstance(message, Rested) else None
