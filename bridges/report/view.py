"""One session as the plain data that the page's scripts draw."""

import json
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any, TypeAlias

from turnkeel.actors.approvals.messages import Authorized, Decided
from turnkeel.actors.drive.messages import EnergyChanged, Rested
from turnkeel.actors.identity.scores import Point, point
from turnkeel.actors.messages import (
    Action,
    AgentSaid,
    Cleared,
    Gap,
    Instructed,
    Opened,
    Proposed,
    Returned,
    Settled,
    Status,
    UserSaid,
    Verified,
)
from turnkeel.actors.modes import Actor, Mode
from turnkeel.actors.settings import Settings
from turnkeel.bridges.report.sources import Sources
from turnkeel.bridges.report.summary import Judged, Outline, rank_of
from turnkeel.runtime.turn.loop import Fault, Step

Data: TypeAlias = dict[str, Any]

LONGEST_TEXT = 50_000
_SMALLEST_SCALE = 0.001
_UNCALIBRATED_SCALE = 0.04
_LONGEST_LABEL = 80
_SPEAKERS = {Instructed: "system", UserSaid: "user", AgentSaid: "agent"}
_STOPS = {Action.HEDGE: ("medium", "held"), Action.ABSTAIN: ("high", "refused")}
_STATUSES = {
    Status.ERROR: ("medium", "failed"),
    Status.NOT_RUN: ("low", "not run"),
    Status.UNKNOWN: ("high", "outcome unknown"),
}
_AUTHORITIES = {
    "approval": "approved",
    "answers": "answered by the user",
    "statement": "stated by the user",
    "chat": "confirmed in the chat",
}
_VERDICTS = {True: ("good", "effect verified"), False: ("high", "falsified"), None: ("medium", "not checked")}


def _clipped(text: str) -> str:
    if len(text) <= LONGEST_TEXT:
        return text
    return f"{text[:LONGEST_TEXT]}\n[{len(text) - LONGEST_TEXT:,} more characters are left out of this page]"


def _written(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def row_of(outline: Outline, session: Judged) -> Data:
    """What the list needs to show, filter and sort a conversation."""
    record = outline.record
    opening = next((step.message.text for step, _ in session if isinstance(step.message, UserSaid)), "")
    return {
        "id": record["id"],
        "turns": record["turns"],
        "calls": record["tool_calls"],
        "identity": record["identity_score"],
        "drift": record["drift_score"],
        "flagged": record["identity_flagged"],
        "rank": rank_of(record),
        "found": list(dict.fromkeys((finding["kind"], finding["tool"]) for finding in record["findings"])),
        "tools": list(outline.tools),
        "opening": opening[:160],
    }


def detail_of(session: Judged, labels: Mapping[str, Any]) -> Data:
    timeline = _Timeline()
    for step, settings in session:
        timeline.add(step, settings)
    opened = session[0][0].message
    shown = {name: _written(value)[:_LONGEST_LABEL] for name, value in labels.items() if name != "id"}
    if opened.user:
        shown["user"] = opened.user
    if opened.at:
        shown["opened"] = f"{datetime.fromtimestamp(opened.at, UTC):%Y-%m-%d %H:%M} UTC"
    plots = [plot for plot in (*_identity_plots(session), _energy_plot(session)) if plot["points"]]
    return {"labels": list(shown.items()), "entries": timeline.entries, "plots": plots}


class _Timeline:
    def __init__(self) -> None:
        self.entries: list[Data] = []
        self._calls: dict[str, Data] = {}
        self._sources = Sources()

    def add(self, step: Step, settings: Settings) -> None:
        message = step.message
        entry = self._entry_for(step)
        if entry is not None:
            entry["turn"] = step.turn
            self.entries.append(entry)
        self._sources.note(message, len(self.entries) - 1)
        for verified in step.all(Verified):
            if verified.call in self._calls:
                self._calls[verified.call]["badges"].append(_VERDICTS[verified.supported])
        if findings := self._sources.findings_of(step, settings):
            # A probe's step has no entry of its own: its findings belong to the call that it checked.
            entry = entry or self._calls.get(getattr(message, "call", ""))
            if entry is None:
                entry = {"role": "note", "turn": step.turn, "text": ""}
                self.entries.append(entry)
            entry.setdefault("findings", []).extend(findings)
        for fault in step.all(Fault):
            text = f"The {fault.actor} actor failed here: {fault.detail}"
            self.entries.append({"role": "note", "turn": step.turn, "text": text})

    def _entry_for(self, step: Step) -> Data | None:
        message = step.message
        if isinstance(message, (Instructed, UserSaid, AgentSaid)):
            if isinstance(message, AgentSaid) and message.calls and not message.text.strip():
                return None
            return {"role": _SPEAKERS[type(message)], "text": _clipped(message.text.strip())}
        if isinstance(message, Proposed):
            arguments = [(name, _clipped(_written(value))) for name, value in message.arguments.items()]
            if message.malformed:
                arguments = [("(unreadable)", message.malformed)]
            entry = {"role": "call", "tool": message.tool, "arguments": arguments, "badges": list(_outcome(step))}
            self._calls[message.call] = entry
            return entry
        if isinstance(message, Returned):
            badges = [_STATUSES[message.status]] if message.status in _STATUSES else []
            return {"role": "result", "tool": message.tool, "text": _clipped(message.text), "badges": badges}
        note = _note(message) if self.entries else None
        return None if note is None else {"role": "note", "text": note}


def _outcome(step: Step) -> Iterator[tuple[str, str]]:
    settled = step.first(Settled)
    if settled is None:
        return
    if settled.enforced is not Action.PROCEED:
        yield _STOPS[settled.enforced]
    elif settled.action is not Action.PROCEED:
        tone, word = _STOPS[settled.action]
        yield tone, f"would be {word}"
    elif authorized := step.first(Authorized):
        given = _AUTHORITIES.get(authorized.authority)
        yield ("good", given) if given else ("medium", authorized.authority)


def _note(message: object) -> str | None:
    if isinstance(message, Decided):
        if message.confirm and message.arguments is not None:
            return f"A person edited the held call, to {_clipped(_written(message.arguments))}."
        return f"A person {'confirmed' if message.confirm else 'rejected'} the held call."
    if isinstance(message, Gap):
        return f"The record has a gap here ({message.reason}). Messages lost: {message.dropped:,}."
    if isinstance(message, Cleared):
        return f"An operator cleared the path breach: {message.reason}"
    if isinstance(message, Opened):
        return "The session goes on under other settings."
    return "The agent rested." if isinstance(message, Rested) else None


def _identity_plots(session: Judged) -> Iterator[Data]:
    """A turn may be measured several times, once for its text and once for each call; the worst is shown."""
    turns: dict[int, list[Point]] = {}
    last = None
    for step, settings in session:
        if measured := point(step.events, settings.identity):
            last = measured
            turns.setdefault(step.turn, []).append(measured)
    if last is None:
        return

    def line(value: str, over: str) -> list[tuple[int, float, bool]]:
        return [
            (
                turn,
                round(max(getattr(p, value) for p in points), 6),
                any(p.calibrated and getattr(p, over) for p in points),
            )
            for turn, points in turns.items()
        ]

    # The default limit on leakage is above anything that the encoder gives, and would make a hijack look harmless.
    limit = {"value": last.leakage_limit, "name": "limit", "binding": True} if last.calibrated else None
    yield {
        "title": "Leakage",
        "meaning": "How far each turn leaves the declared frame. Its peak is the identity score.",
        "points": line("leakage", "refused"),
        "limit": limit,
        "scale": _SMALLEST_SCALE if limit else _UNCALIBRATED_SCALE,
    }
    yield {
        "title": "Path drift",
        "meaning": "How far the turns have moved in all. Its peak is the drift score."
        + (" The budget holds the grey line, which leaves out refused turns." if last.calibrated else ""),
        "points": line("drift", "breached"),
        "second_name": "grey: without refused turns",
        "second": line("distance", "breached") if last.calibrated else None,
        "limit": {"value": last.budget, "name": "budget" if limit else "default budget", "binding": last.calibrated},
        "scale": _SMALLEST_SCALE,
    }


def _energy_plot(session: Judged) -> Data:
    lowest: dict[int, float] = {}
    level = session[0][1].drive.energy
    for step, settings in session:
        if changed := step.all(EnergyChanged):
            level = changed[-1].level
        if settings.mode_of(Actor.DRIVE) is not Mode.OFF:
            lowest[step.turn] = min(level, lowest.get(step.turn, level))
    return {
        "title": "Energy",
        "meaning": "What the agent has left to spend on tools. Calls use it, and rest restores it.",
        "points": [(turn, round(value, 2), False) for turn, value in lowest.items() if turn],
        "scale": 100,
        "falls": True,
    }
