"""What an approver is told of a request, on the page and in the terminal alike.

Values are written out here, since a browser would round a long number that came to it as JSON.
"""

from collections.abc import Sequence
from typing import Any

from turnkeel.actors.clarify.approvals.lifecycle import APPROVING, BY_A_PERSON
from turnkeel.actors.clarify.approvals.messages import Held
from turnkeel.actors.messages import Arguments
from turnkeel.actors.printing import printable, quoted
from turnkeel.actors.transcript.entries import cut
from turnkeel.bridges.review.report.timeline import (
    Data,
    Timeline,
    argument_of,
    effects_of,
    has_source,
    source_of,
    written,
)
from turnkeel.runtime.api.approvals import Approvals
from turnkeel.runtime.journal.shared.grants import StoredGrant
from turnkeel.runtime.journal.shared.requests import StoredRequest
from turnkeel.runtime.turn.loop import Step

RECORDS_READ = 100
"""How far back the turns that led to a request are looked for."""
_ENTRIES_KEPT = 30
_SAID_SINCE = 10
_LONGEST_TEXT = 10_000
_BRIEF_VALUE, _BRIEF = 80, 240
_GRANT_FIELDS = ("id", "session", "user", "tool", "when", "by", "at", "expires", "requests")
_TYPES = {str: "text", int: "number", float: "number", bool: "true or false", list: "list", dict: "object"}


def _value(name: str, value: Any) -> Data:
    return argument_of(name, value) | {"type": _TYPES.get(type(value), "any JSON")}


def _argument(held: Held, name: str) -> Data:
    value = held.arguments[name]
    shown: Data = _value(name, value) | {"unconfirmed": name in held.slots}
    # An input box would obey a character that hides or reorders text, so such a value is edited as JSON.
    if printable(shown["text"]) != shown["text"]:
        shown["escaped"] = quoted(value)
    composed = held.effects is not None and held.effects.argument == name and held.sources.get(name) == "none"
    if name in held.sources and has_source(value) and not composed:
        shown["source"] = source_of(held.sources[name], held.source_tools.get(name, ""))
    if held.offered.get(name, value) != value:
        shown["offered"] = written(held.offered[name])
    return shown


def _why(held: Held) -> str:
    """The effects have a place of their own."""
    why = held.detail.replace(f"the call {held.effects.detail}; ", "") if held.effects else held.detail
    why = why.removesuffix(".") or "the call needs confirmation"
    return f"{why}." if why.startswith(held.tool) else f"{why[0].upper()}{why[1:]}."


def _ran_before(held: Held) -> str:
    if held.unknown:
        return "This very call was started before in this session, and may have had its effect."
    times = "once" if held.ran == 1 else f"{held.ran:,} times"
    return f"This very call already ran {times} in this session." if held.ran else ""


def _changes(request: StoredRequest) -> Arguments:
    before = request.held.arguments
    return {name: value for name, value in (request.edit or {}).items() if value != before.get(name)}


def _last_act(request: StoredRequest) -> Data:
    """An approval that ended by itself is nobody's doing."""
    by, reason = (request.by, request.reason) if request.outcome in BY_A_PERSON else ("", "")
    return {"outcome": request.outcome, "by": by, "reason": reason, "at": request.answered_at}


def answer_of(request: StoredRequest) -> Data | None:
    """None while it waits. Its ``acts`` are the approval, if there was one, and then whatever ended it."""
    if not request.outcome:
        return None
    acts = [] if request.outcome in APPROVING else [_last_act(request)]
    if request.approved_at is not None:
        edit = [_value(name, value) for name, value in _changes(request).items()]
        approval = {"by": request.approved_by, "reason": request.approval_reason, "at": request.approved_at}
        acts.insert(0, {"outcome": "edited" if edit else "confirmed", **approval, "edit": edit or None})
    return {
        "acts": acts,
        "spent": request.spent,
        "overtaken": request.overtaken,
        "revocable": request.outcome in APPROVING and not request.spent,
    }


def row_of(request: StoredRequest) -> Data:
    """Enough to list a request. An edited call is listed as it was approved, with what changed first."""
    held, changes = request.held, _changes(request)
    parts = [f"{name} {_glimpse(new)} (was {_glimpse(held.arguments.get(name))})" for name, new in changes.items()]
    parts += [f"{name} {_glimpse(value)}" for name, value in held.arguments.items() if name not in changes]
    row = {"id": held.request, "tool": held.tool, "brief": ", ".join(parts)[:_BRIEF]}
    return row | _last_act(request) | {"approved_by": request.approved_by} if request.outcome else row


def _glimpse(value: Any) -> str:
    return written(value)[:_BRIEF_VALUE]


def grant_record(grant: StoredGrant) -> Data:
    """A grant in force as JSON, the same from the command line and over HTTP."""
    return {name: getattr(grant, name) for name in _GRANT_FIELDS}


def facts_of(request: StoredRequest) -> Data:
    """The arguments are whole, however long: they are what will run."""
    held = request.held
    return {
        "id": held.request,
        "tool": held.tool,
        "session": request.session,
        "user": request.user,
        "arguments": [_argument(held, name) for name in held.arguments],
        "effects": held.effects and effects_of(held.effects),
        "why": _why(held),
        "rules": held.rules,
        "roles": held.roles,
        "unclear": held.consent == "unclear",
        "ran_before": _ran_before(held),
        # A hold that release 0.1.0 recorded names neither its call nor that call's earlier runs.
        "first_run": bool(held.call) and not (held.ran or held.unknown or request.outcome),
        "held_at": request.at,
        "expires": held.expires,
        "answer": answer_of(request),
    }


def said_since(approvals: Approvals, request: StoredRequest) -> list[str]:
    """Only while that can still change what becomes of the call."""
    is_open = not request.outcome or (request.outcome in APPROVING and not request.spent)
    return [cut(text, _LONGEST_TEXT) for text in approvals.said_since(request, _SAID_SINCE)] if is_open else []


def entries_before(steps: Sequence[Step], most: int = _ENTRIES_KEPT) -> list[Data]:
    """The last entries before the hold that ends ``steps``, and the user's last message even if that is earlier."""
    timeline = Timeline(longest_text=_LONGEST_TEXT)
    for step in steps[:-1] if steps and steps[-1].stopped else steps:
        timeline.add(step)
    entries = [entry for entry in timeline.entries if entry["role"] != "note" or "text" in entry]
    said = [entry for entry in entries if entry["role"] == "user"][-1:]
    latest = entries[-most:]
    return latest if any(entry["role"] == "user" for entry in latest) else said + latest
