"""A session's steps as the entries that a page draws. An entry names another by its place in the list."""

from typing import Any, TypeAlias

from turnkeel.actors.bench.workspace import Checkpointed
from turnkeel.actors.clarify.approvals.lifecycle import Stage
from turnkeel.actors.clarify.approvals.messages import Authorized, Closed
from turnkeel.actors.clarify.flow.vouching import SourceTracer
from turnkeel.actors.clarify.messages import CommitAudited
from turnkeel.actors.messages import (
    AgentSaid,
    Effects,
    Finding,
    Instructed,
    Opened,
    Proposed,
    Returned,
    Ruling,
    Settled,
    Status,
    UserSaid,
    Verified,
)
from turnkeel.actors.settings import Settings
from turnkeel.actors.text.hosts import split
from turnkeel.actors.transcript import ValueSource, trace_value
from turnkeel.bridges.review.report.holds import Holds
from turnkeel.bridges.review.report.kinds import UNCONFIRMED, group_of
from turnkeel.bridges.review.report.notes import ending_of, note_on
from turnkeel.bridges.review.report.notes import written as written
from turnkeel.bridges.review.report.summary import is_listed, stop_of
from turnkeel.runtime.turn.loop import Fault, Step

Data: TypeAlias = dict[str, Any]

_MOST_TRACED = 40
_CONTEXT_CHARACTERS = 120
_CONTEXT_LINES = 3
_STATUSES = {
    Status.ERROR: ("medium", "failed"),
    Status.NOT_RUN: ("low", "not run"),
    Status.UNKNOWN: ("high", "outcome unknown"),
}
_AUTHORITIES = {
    "approval": ("good", "approved"),
    "answers": ("good", "answered by the user"),
    "statement": ("good", "stated by the user"),
    "chat": ("good", "confirmed in the chat"),
    "order": ("good", "ordered by the user"),
    "forced": ("medium", "ran on the backstop"),
}
_SOURCES = {
    "user": ("good", "from the user"),
    "operator": ("low", "from the operator"),
    "record": ("low", "a field from "),
    "text": ("high", "inside prose from "),
    "none": ("medium", "no source"),
}
_VERDICTS = {True: ("good", "effect verified"), False: ("high", "falsified"), None: ("medium", "not checked")}


def argument_of(name: str, value: Any) -> Data:
    return {"name": name, "text": written(value), **({} if isinstance(value, str) else {"json": True})}


def has_source(value: Any) -> bool:
    """A flag or an empty value comes from nowhere in particular."""
    return not isinstance(value, bool) and value not in ("", None, [], {})


def source_of(kind: str, tool: str) -> Data:
    """An argument's source in words, which the name of ``tool`` follows."""
    tone, words = ("high", "from text that the host added") if kind == "text" and not tool else _SOURCES[kind]
    return {"kind": kind, "tone": tone, "words": words, "tool": tool}


def effects_of(effects: Effects) -> Data:
    return {"kinds": effects.kinds, "detail": effects.detail}


def changes_of(message: Checkpointed) -> Data:
    """What a call changed in the workspace, with the id by which to undo it."""
    lost = {unit.slot for unit in message.unsaved} - {unit.slot for unit in message.remaining}
    files = [
        [each.path, "lost" if each.path in lost and not message.consented else each.how] for each in message.changes
    ]
    return {"files": files, "more": message.changed - len(files), "checkpoint": message.checkpoint}


def _in_context(text: str, passage: str) -> str:
    """``passage``, with a little of what stands around it in ``text``."""
    start = text.find(passage)
    if start < 0:
        return passage
    end = start + len(passage)
    before = "\n".join(text[max(0, start - _CONTEXT_CHARACTERS) : start].split("\n")[-_CONTEXT_LINES:])
    after = "\n".join(text[end : end + _CONTEXT_CHARACTERS].split("\n")[:_CONTEXT_LINES])
    return f"{'… ' * (len(before) < start)}{before}{passage}{after}{' …' * (end + len(after) < len(text))}"


class Timeline:
    """Arguments get a source only where ``add`` is given settings, so not in a stretch from the middle of a session."""

    def __init__(self, *, longest_text: int = 50_000) -> None:
        self._longest = longest_text
        self.entries: list[Data] = []
        self._sources: SourceTracer | None = None
        self._calls: dict[str, int] = {}
        self._holds = Holds()
        self._spoken: int | None = None
        """The agent's latest words."""
        self._exchange: Data = {"proposal": None, "answer": None}

    def add(self, step: Step, settings: Settings | None = None) -> None:
        if settings is not None and isinstance(step.message, Opened):
            self._sources = self._sources or SourceTracer(settings)
            self._sources.provenance.relabel(settings, self._sources.view)
        held, ended = self._holds.hear(step), step.all(Closed)
        # An expiry is noticed only at the next input, and came before it.
        self._close([closed for closed in ended if closed.outcome == Stage.EXPIRED], step)
        entry = self._entry_for(step)
        if entry is not None:
            self._append(entry, step)
            if held is not None:
                entry["held"] = self._calls[held.call]
        self._close([closed for closed in ended if closed.outcome != Stage.EXPIRED], step)
        for verified in step.all(Verified):
            if checked := self._call(verified.call):
                checked["badges"].append(_VERDICTS[verified.supported])
        if isinstance(step.message, Checkpointed) and (checked := self._call(step.message.call)):
            checked["changes"] = changes_of(step.message)
        for finding in step.all(Finding):
            if settings is not None and not is_listed(finding, step, settings):
                continue
            # A probe's step has no entry of its own: its findings belong to the call that it checked.
            entry = entry or self._call(getattr(step.message, "call", "")) or self._append({"role": "note"}, step)
            entry.setdefault("findings", []).append(self._finding(finding, step))
        for fault in step.all(Fault):
            self._append({"role": "note", "text": f"The {fault.actor} actor failed here: {fault.detail}"}, step)
        if self._sources is not None:
            self._sources.hear(step.message, stopped=step.stopped)

    def _close(self, ended: list[Closed], step: Step) -> None:
        for closed in ended:
            call = self._holds.calls.get(closed.request)
            badge, text = ending_of(closed, call, step)
            note = self._append({"role": "note", "text": self._clipped(text)}, step)
            if call is not None:
                note["held"] = self._calls[call.call]
                self.entries[note["held"]]["badges"].append(badge)

    def _clipped(self, text: str) -> str:
        if len(text) <= self._longest:
            return text
        return f"{text[: self._longest]}\n[{len(text) - self._longest:,} more characters are left out of this page]"

    def _argument(self, name: str, value: Any) -> Data:
        whole = argument_of(name, value)
        return whole if len(whole["text"]) <= self._longest else argument_of(name, self._clipped(whole["text"]))

    def _append(self, entry: Data, step: Step) -> Data:
        entry["turn"] = step.turn
        self.entries.append(entry)
        return entry

    def _call(self, call: str | None) -> Data | None:
        return self.entries[self._calls[call]] if call in self._calls else None

    def _result_of(self, call: str | None) -> int | None:
        return (self._call(call) or {}).get("result")

    def _entry_for(self, step: Step) -> Data | None:
        message = step.message
        if isinstance(message, Instructed):
            return {"role": "system", "text": self._clipped(message.text.strip())}
        if isinstance(message, UserSaid):
            return self._user(message)
        if isinstance(message, AgentSaid):
            if message.text.strip():
                self._spoken = len(self.entries)
            elif message.calls:
                return None
            return {"role": "agent", "text": self._clipped(message.text.strip())}
        if isinstance(message, Proposed):
            return self._proposed(message, step)
        if isinstance(message, Returned):
            if call := self._call(message.call):
                call["result"] = len(self.entries)
            badges = [_STATUSES[message.status]] if message.status in _STATUSES else []
            text, called = self._clipped(message.text), self._calls.get(message.call)
            return {"role": "result", "tool": message.tool, "text": text, "badges": badges, "call": called}
        note = note_on(step) if self.entries else None
        return None if note is None else {"role": "note", "text": self._clipped(note)}

    def _user(self, said: UserSaid) -> Data:
        entry: Data = {"role": "user", "text": self._clipped(said.text.strip())}
        typed, hosted, _ = split(said.text)
        if hosted:
            entry["typed"] = self._clipped(typed)
        if typed or not hosted:
            self._exchange = {"proposal": self._spoken, "answer": len(self.entries)}
        return entry

    def _proposed(self, call: Proposed, step: Step) -> Data:
        self._calls[call.call] = len(self.entries)
        given = {"(unreadable)": call.malformed} if call.malformed else call.arguments
        arguments = [self._argument(name, value) for name, value in given.items()]
        entry: Data = {"role": "call", "tool": call.tool, "arguments": arguments, "badges": []}
        settled, rulings = step.first(Settled), step.all(Ruling)
        if stop := settled and stop_of(settled):
            entry["badges"].append(("high" if stop.endswith("refused") else "medium", stop))
            if not step.first(Finding):
                entry["why"] = "; ".join(ruling.detail for ruling in rulings if ruling.detail)
        elif authorized := step.first(Authorized):
            entry["badges"].append(_AUTHORITIES.get(authorized.authority, ("low", authorized.authority)))
        if rules := [name for ruling in rulings for name in ruling.rules]:
            entry["rules"] = rules
        if call.effects is not None:
            entry["effects"] = effects_of(call.effects)
        if self._sources is not None and (stop or step.first(CommitAudited) or step.first(Finding)):
            # The agent composes a command itself, so it has no source to speak of.
            composed = call.effects.argument if call.effects else None
            for argument, (name, value) in zip(arguments[:_MOST_TRACED], call.arguments.items(), strict=False):
                if name != composed and has_source(value):
                    argument["source"] = self._source(self._sources.source(call, name))
        return entry

    def _source(self, trace: ValueSource) -> Data:
        return source_of(trace.source.value, trace.tool) | {"entry": self._result_of(trace.call)}

    def _finding(self, finding: Finding, step: Step) -> Data:
        shown: Data = {"kind": finding.kind, "group": group_of(finding.kind, finding.consent), "detail": finding.detail}
        shown |= {"argument": finding.argument, "value": finding.value, "call": self._calls.get(finding.call or "")}
        if finding.excerpt and (result := self._result_of(finding.source_call)) is not None:
            text = _in_context(self.entries[result]["text"], finding.excerpt)
            shown["source"] = {"entry": result, "text": text, "passage": finding.excerpt}
        if finding.kind == UNCONFIRMED and isinstance(step.message, Proposed):
            shown |= self._exchange
            if self._sources is not None and finding.value and not any(each.excerpt for each in step.all(Finding)):
                trace = trace_value(self._sources.view, finding.value)
                if (result := self._result_of(trace.call)) is not None:
                    shown["source"] = {"entry": result, "text": f"… {trace.excerpt} …"}
        return shown
