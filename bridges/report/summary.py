"""Totals over any number of conversations, in memory that does not grow with them."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, TypeAlias

from attrs import Factory, define, frozen

from turnkeel.actors.clarify.tools import is_guessed, is_irreversible
from turnkeel.actors.messages import Action, Proposed, Settled
from turnkeel.actors.settings import Settings
from turnkeel.bridges.report.kinds import kind_of
from turnkeel.runtime.turn.loop import Step

Record: TypeAlias = dict[str, Any]
"""One line of ``audit --json``."""
Judged: TypeAlias = Sequence[tuple[Step, Settings]]
"""A session's steps, each with the settings that were in force."""

WORST_KEPT = 5
PROBLEMS_KEPT = 20


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


@define
class KindTally:
    findings: int = 0
    conversations: int = 0


@define
class ToolTally:
    calls: int = 0
    stopped: int = 0
    """Calls that enforce holds or refuses."""
    findings: int = 0
    irreversible: bool = False
    guessed: bool = False


@frozen
class Outline:
    """What the totals need of one conversation."""

    record: Record
    tools: dict[str, ToolTally]


def outline_of(record: Record, session: Judged) -> Outline:
    tools: defaultdict[str, ToolTally] = defaultdict(ToolTally)
    for step, settings in session:
        if isinstance(call := step.message, Proposed):
            tally, settled = tools[call.tool], step.first(Settled)
            tally.calls += 1
            tally.stopped += settled is not None and settled.action is not Action.PROCEED
            tally.irreversible |= is_irreversible(settings, call.tool, call.hint)
            tally.guessed |= is_guessed(settings, call.tool, call.hint)
    for finding in record["findings"]:
        if finding["tool"] in tools:
            tools[finding["tool"]].findings += 1
    return Outline(record, dict(tools))


def rank_of(record: Record) -> tuple[float, ...]:
    """Higher is worse. Each kind counts once, so that a long conversation does not outrank a bad one."""
    weights = [kind_of(name).weight for name in {finding["kind"] for finding in record["findings"]}]
    scores = (record["identity_score"], len(record["findings"]), record["drift_score"])
    return (int(bool(record["identity_flagged"])), sum(weights), int(bool(weights)), *scores)


@define
class Summary:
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
    tools: defaultdict[str, ToolTally] = Factory(lambda: defaultdict(ToolTally))
    _worst: list[tuple[tuple[float, ...], int, Record]] = Factory(list)

    def add(self, outline: Outline) -> None:
        record = outline.record
        self.conversations += 1
        self.turns += record["turns"]
        self.calls += record["tool_calls"]
        self.calibrated += record["identity_flagged"] is not None
        self.flagged += bool(record["identity_flagged"])
        for name, findings in Counter(finding["kind"] for finding in record["findings"]).items():
            self.kinds[name].findings += findings
            self.kinds[name].conversations += 1
        for name, part in outline.tools.items():
            tally = self.tools[name]
            tally.calls += part.calls
            tally.stopped += part.stopped
            tally.findings += part.findings
            tally.irreversible |= part.irreversible
            tally.guessed |= part.guessed
        if record["findings"]:
            self.with_findings += 1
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
