"""What an approver is told of a request, on the page and in the terminal alike.

Values are written out here, since a browser would round a long number that came to it as JSON.
"""

from collections.abc import Sequence
from typing import Any

from turnkeel.actors.clarify.approvals.messages import Held
from turnkeel.bridges.review.report.timeline import (
    Data,
    Timeline,
    argument_of,
    effects_of,
    has_source,
    source_of,
    written,
)
from turnkeel.bridges.terminal import printable, quoted
from turnkeel.runtime.journal.shared.requests import APPROVING, StoredRequest
from turnkeel.runtime.turn.loop import Step

RECORDS_READ = 100
"""How far back the turns that led to a request are looked for."""
_ENTRIES_KEPT = 30
_LONGEST_TEXT = 10_000
_BRIEF_VALUE, _BRIEF = 80, 240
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


def answer_of(request: StoredRequest) -> Data | None:
    """None while it waits."""
    if not request.outcome:
        return None
    before = request.held.arguments
    edit = [_value(name, value) for name, value in (request.edit or {}).items() if value != before.get(name)]
    return {
        "outcome": request.outcome,
        "by": request.by,
        "reason": request.reason,
        "at": request.answered_at,
        "edit": edit or None,
        "spent": request.spent,
        "revocable": request.outcome in APPROVING and not request.spent,
    }


def row_of(request: StoredRequest) -> Data:
    """Enough to list a request, and to find it by."""
    held = request.held
    brief = ", ".join(f"{name} {written(value)[:_BRIEF_VALUE]}" for name, value in held.arguments.items())
    row = {"id": held.request, "tool": held.tool, "session": request.session, "user": request.user}
    answer = {"outcome": request.outcome, "by": request.by, "at": request.answered_at} if request.outcome else {}
    return {**row, "brief": brief[:_BRIEF], **answer}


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
        "ran_before": _ran_before(held),
        # A hold that release 0.1.0 recorded names neither its call nor that call's earlier runs.
        "first_run": bool(held.call) and not (held.ran or held.unknown or request.outcome),
        "held_at": request.at,
        "expires": held.expires,
        "answer": answer_of(request),
    }


def entries_before(steps: Sequence[Step], most: int = _ENTRIES_KEPT) -> list[Data]:
    """The last entries before the hold that ends ``steps``, and the user's last message even if that is earlier."""
    timeline = Timeline(longest_text=_LONGEST_TEXT)
    for step in steps[:-1] if steps and steps[-1].stopped else steps:
        timeline.add(step)
    entries = [entry for entry in timeline.entries if entry["role"] != "note" or "text" in entry]
    said = [entry for entry in entries if entry["role"] == "user"][-1:]
    latest = entries[-most:]
    return latest if any(entry["role"] == "user" for entry in latest) else said + latest
