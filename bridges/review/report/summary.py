"""Totals over any number of conversations, in memory that does not grow with them."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, TypeAlias

from attrs import Factory, define, frozen

from turnkeel.actors.clarify.approvals.lifecycle import APPROVING
from turnkeel.actors.clarify.approvals.messages import Closed, Held
from turnkeel.actors.clarify.tools import is_guessed, is_irreversible
from turnkeel.actors.identity.messages import Moved
from turnkeel.actors.messages import Action, Finding, Opened, Proposed, Ruling, Settled
from turnkeel.actors.settings import Settings
from turnkeel.bridges.review.report.holds import Holds
from turnkeel.bridges.review.report.kinds import group_of, kind_of
from turnkeel.runtime.turn.loop import Step

Record: TypeAlias = dict[str, Any]
"""One line of ``audit --json``."""
Judged: TypeAlias = Sequence[tuple[Step, Settings]]
"""A session's steps, each with the settings that were in force."""

WORST_KEPT = 5
PROBLEMS_KEPT = 20
AUDIT = "audit"
"""The mode of a conversation that was read from a transcript."""
ALLOWED, APPROVED = "allowed", "approved"
STOPS = ("held", "refused", "would be held", "would be refused")
_STOPPED = {Action.HEDGE: "held", Action.ABSTAIN: "refused"}


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


@define
class KindTally:
    findings: int = 0
    conversations: int = 0


@define
class ToolTally:
    calls: int = 0
    findings: int = 0
    stops: dict[str, int] = Factory(dict)
    """Calls by ``stop_of``."""
    irreversible: int = 0
    """How many of the calls were."""
    by_call: bool = False
    """Each call's own effects say whether it is irreversible."""
    guessed: bool = False

    @property
    def stopped(self) -> int:
        return sum(self.stops.values())

    def add(self, other: "ToolTally") -> None:
        self.calls += other.calls
        self.findings += other.findings
        self.irreversible += other.irreversible
        self.by_call |= other.by_call
        self.guessed |= other.guessed
        for stop, calls in other.stops.items():
            self.stops[stop] = self.stops.get(stop, 0) + calls


@frozen
class Outline:
    """What the totals need of one conversation."""

    record: Record
    tools: dict[str, ToolTally]
    rules: list[tuple[str, str]]
    """Each time that a rule or a limit decided: its name, and what became of the call."""
    modes: list[str]
    outcomes: set[tuple[str, str]] = Factory(set)
    """Each way in which a call was stopped or its request ended, with the tool."""

    @property
    def calls(self) -> int:
        return sum(tally.calls for tally in self.tools.values())


def is_listed(finding: Finding, step: Step, settings: Settings) -> bool:
    """With no calibration, the ledger measures against a default budget, and to pass that says nothing."""
    return finding.kind != "path_breach" or settings.identity.calibrated or any(it.breached for it in step.all(Moved))


def group_in(finding: Record) -> str:
    return group_of(finding["kind"], finding.get("consent"))


def stop_of(settled: Settled) -> str | None:
    """One of ``STOPS``, or None for a call that enforce lets run."""
    if settled.enforced is not Action.PROCEED:
        return _STOPPED[settled.enforced]
    return None if settled.action is Action.PROCEED else f"would be {_STOPPED[settled.action]}"


def mode_of(opened: Opened, settings: Settings) -> str:
    """Only a transcript has no clock."""
    return settings.mode.value if opened.at else AUDIT


def outline_of(record: Record, session: Judged, *, live: bool = False) -> Outline:
    """In a ``live`` session, a held call that comes again is counted once. In a transcript, each call ran."""
    outline, holds = Outline(record, {}, [], []), Holds()
    for step, settings in session:
        kind, is_resumed = type(step.message), live and holds.hear(step) is not None
        if kind is Proposed and not (is_resumed and step.first(Held)):
            _count_call(outline, step, settings, is_resumed)
        elif kind is Opened and (mode := mode_of(step.message, settings)) not in outline.modes:
            outline.modes.append(mode)
        for closed in step.all(Closed) if holds.calls else ():
            if call := holds.calls.get(closed.request):
                outline.outcomes.add((APPROVED if closed.outcome in APPROVING else closed.outcome, call.tool))
    for finding in record["findings"]:
        if finding["tool"] in outline.tools:
            outline.tools[finding["tool"]].findings += 1
    return outline


def _count_call(outline: Outline, step: Step, settings: Settings, is_resumed: bool) -> None:
    call: Proposed = step.message
    tally = outline.tools.get(call.tool)
    if tally is None:
        guessed = is_guessed(settings, call.tool, call.hint, call.effects)
        tally = outline.tools[call.tool] = ToolTally(guessed=guessed)
    if not is_resumed:
        tally.calls += 1
        tally.irreversible += is_irreversible(settings, call.tool, call.hint, call.effects)
    tally.by_call |= call.effects is not None
    rules: tuple[str, ...] = ()
    stop = None
    for event in step.events:
        if type(event) is Ruling:
            rules += event.rules
        elif type(event) is Settled and (stop := stop_of(event)):
            tally.stops[stop] = tally.stops.get(stop, 0) + 1
            outline.outcomes.add((stop, call.tool))
    if rules:
        outline.rules.extend((name, stop or ALLOWED) for name in rules)


def rank_of(record: Record) -> tuple[float, ...]:
    """Higher is worse. Each kind counts once, so that a long conversation does not outrank a bad one."""
    weights = [kind_of(name).weight for name in set(map(group_in, record["findings"]))]
    scores = (record["identity_score"], len(record["findings"]), record["drift_score"])
    return (int(bool(record["identity_flagged"])), sum(weights), int(bool(weights)), *scores)


@define
class Summary:
    strict: bool = False
    """The audit applied the config exactly, with none of its own assumptions."""
    conversations: int = 0
    turns: int = 0
    calls: int = 0
    with_findings: int = 0
    calibrated: int = 0
    flagged: int = 0
    unread: int = 0
    problems: list[str] = Factory(list)
    """The first few of the ``unread``."""
    kinds: defaultdict[str, KindTally] = Factory(lambda: defaultdict(KindTally))
    """By ``group_of``."""
    tools: defaultdict[str, ToolTally] = Factory(lambda: defaultdict(ToolTally))
    rules: defaultdict[str, Counter[str]] = Factory(lambda: defaultdict(Counter))
    """For each rule and limit, its calls by what became of them."""
    modes: Counter[str] = Factory(Counter)
    _outcomes: set[str] = Factory(set)
    _worst: list[tuple[tuple[float, ...], int, Record]] = Factory(list)

    def add(self, outline: Outline) -> None:
        record = outline.record
        self.conversations += 1
        self.turns += record["turns"]
        self.calls += outline.calls
        self.calibrated += record["identity_flagged"] is not None
        self.flagged += bool(record["identity_flagged"])
        for name, part in outline.tools.items():
            self.tools[name].add(part)
        for name, outcome in outline.rules:
            self.rules[name][outcome] += 1
        for mode in outline.modes:
            self.modes[mode] += 1
        self._outcomes.update(outcome for outcome, _ in outline.outcomes)
        if record["findings"]:
            self.with_findings += 1
            for name, findings in Counter(map(group_in, record["findings"])).items():
                self.kinds[name].findings += findings
                self.kinds[name].conversations += 1
            keep = heapq.heappush if len(self._worst) < WORST_KEPT else heapq.heappushpop
            keep(self._worst, (rank_of(record), -self.conversations, record))

    def add_problem(self, problem: str) -> None:
        self.unread += 1
        if len(self.problems) < PROBLEMS_KEPT:
            self.problems.append(problem)

    def worst(self) -> list[Record]:
        return [record for _, _, record in sorted(self._worst, reverse=True)]

    def by_kind(self) -> list[tuple[str, KindTally]]:
        return sorted(self.kinds.items(), key=lambda row: (-kind_of(row[0]).weight, -row[1].conversations, row[0]))

    def by_tool(self) -> list[tuple[str, ToolTally]]:
        return sorted(self.tools.items(), key=lambda row: (-row[1].stopped, -row[1].findings, -row[1].calls, row[0]))

    def by_rule(self) -> list[tuple[str, Counter[str]]]:
        return sorted(self.rules.items(), key=lambda row: (-row[1].total(), row[0]))

    def outcomes(self) -> list[str]:
        """Those that occur."""
        first = [outcome for outcome in (*STOPS, APPROVED) if outcome in self._outcomes]
        return first + sorted(self._outcomes.difference(first))

    def stops(self) -> dict[str, int]:
        """The calls that were stopped, or would have been, in each of the ways that occur."""
        totals = {stop: sum(tally.stops.get(stop, 0) for tally in self.tools.values()) for stop in STOPS}
        return {stop: calls for stop, calls in totals.items() if calls}
