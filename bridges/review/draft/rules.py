"""Allow rules for the calls that a drafted config would hold, each with the number of holds that it would save.

A rule lets a call through when everything that it acts on came from the user, the operator or a trusted field of a
record, and its amount is no more than is usual. What came from anywhere else is still asked about. As drafted, hardly
a field is trusted, so the holds are counted again under the narrower labels that the draft offers.
"""

import glob
import json
import math
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from attrs import Factory, define, evolve

from turnkeel.actors.clarify.context import Reason
from turnkeel.actors.clarify.flow.vouching import SourceTracer
from turnkeel.actors.clarify.messages import CommitAudited
from turnkeel.actors.messages import Action, Proposed
from turnkeel.actors.modes import Actor, Mode
from turnkeel.actors.registry import checks
from turnkeel.actors.settings import Settings
from turnkeel.actors.transcript import SourceKind
from turnkeel.bridges.review.draft.tables import offered
from turnkeel.bridges.review.draft.toml_text import quoted, rounded_up, spellable, written
from turnkeel.bridges.review.draft.usage import ToolUsage
from turnkeel.bridges.review.folding import AuditFold
from turnkeel.bridges.review.report.summary import counted
from turnkeel.runtime.config.documents import Document
from turnkeel.runtime.config.loading import read_settings
from turnkeel.runtime.journal.codec import plan_for
from turnkeel.runtime.turn.assumptions import audit_settings
from turnkeel.runtime.turn.conversation import Conversation

_TRUSTED = [SourceKind.USER.value, SourceKind.OPERATOR.value, SourceKind.RECORD.value]
_LIFTED = {Reason.UNCONFIRMED, Reason.MISSING_SLOT, Reason.NO_ARGUMENTS}
"""The reasons for a hold that an allow rule answers. Those of the flow check are not among them."""
_USUAL = 0.9
"""The share of the held amounts that a rule's ceiling takes in."""
_EMPTY: list[Any] = [None, "", []]
_HEAD = """
# Rules that would let some held calls run unasked, on the backstop. None is on: read each, and take away its "# ".
# Each wants every argument to come from the user, the operator or a trusted field, but for those that it names as free.
# None lifts a hold of the flow check. "Narrowed" is with every `untrusted` above changed to what its comment offers.
# The holds are those of `turnkeel audit` under this file, or of a live run with chat_confirmation = true.
"""


class _Hold(NamedTuple):
    call: Proposed
    amount: float
    doubted: list[str] | None
    """The arguments that have no trusted source, or None if no rule would lift it."""


@define
class _Holds:
    """One tool's held calls, under one set of labels. An empty argument counts as absent."""

    held: int = 0
    amounts: list[float] = Factory(list)
    """Of those that the rule would lift, if it had no ceiling."""

    def saved(self, ceiling: int) -> str:
        return f"{sum(amount <= ceiling for amount in self.amounts):,} of {counted(self.held, 'hold')}"


@define
class _Rule:
    """It lists the arguments that are free, so that one which no transcript had, such as a bcc, is not."""

    tool: ToolUsage
    free: tuple[str, ...]
    drafted: _Holds = Factory(_Holds)
    narrowed: _Holds = Factory(_Holds)
    any_empty: bool = False

    def add(self, hold: _Hold, holds: _Holds) -> None:
        holds.held += 1
        self.any_empty |= any(value in _EMPTY for value in hold.call.arguments.values())
        if hold.doubted is not None and set(hold.doubted).issubset(self.free):
            holds.amounts.append(hold.amount)

    def lines(self) -> Iterator[str]:
        tool, exposure = self.tool.name, self.tool.exposure()
        amounts = sorted(self.narrowed.amounts or self.drafted.amounts)
        if not amounts or (len(self.free) == len(self.tool.passed) and not exposure):
            return
        ceiling = rounded_up(amounts[math.ceil(len(amounts) * _USUAL) - 1])
        ways = [f"source[name] in {json.dumps(_TRUSTED)}"]
        ways += [f"name in {written(self.free)}"] * bool(self.free)
        ways += [f"args[name] in {json.dumps(_EMPTY)}"] * self.any_empty
        when = "    args.all(name, {})".format("\n        || ".join(ways))
        if exposure:
            when += f"\n    && args[{quoted(exposure)}] <= {ceiling}"
        drafted, narrowed = self.drafted.saved(ceiling), self.narrowed.saved(ceiling)
        yield f"[[rules]]  # would have saved {drafted}{f'; narrowed, {narrowed}' * (narrowed != drafted)}"
        yield f"name = {quoted(f'routine {tool}')}"
        yield f"tools = [{quoted(glob.escape(tool))}]"
        yield from (f"when = {quoted(when)}" if "'" in when else f"when = '''\n{when}'''").split("\n")
        yield 'then = "allow"'


def _settings_in(draft: str) -> Settings:
    """With only the commit gate on."""
    data = tomllib.loads(draft)
    del data["store"]
    data |= {name: {"mode": Mode.OFF.value} for name in checks() if name != Actor.COMMIT}
    return audit_settings(read_settings(Document(Path("draft"), {}), data))


def _holds_in(conversation: Conversation, folding: AuditFold) -> list[_Hold]:
    holds, sources, unheard = [], SourceTracer(folding.plan.settings), []
    for step in folding.steps(conversation, conversation.id):
        call, audited = step.message, step.first(CommitAudited)
        unheard.append(call)
        # Where a command came from says nothing of what it does.
        if audited is None or audited.action is not Action.HEDGE or call.effects is not None:
            continue
        doubted = None
        if _LIFTED.issuperset(audited.reasons):
            for message in unheard:
                sources.hear(message)
            unheard.clear()
            filled = (name for name, value in call.arguments.items() if value not in _EMPTY)
            doubted = [name for name in filled if sources.source(call, name).source not in _TRUSTED]
        holds.append(_Hold(call, audited.exposure or 0.0, doubted))
    return holds


def drafted_rules(draft: str, tools: Mapping[str, ToolUsage], conversations: Iterable[Conversation]) -> str:
    """The rules to add to the config ``draft``, as comments: the conversations may hold calls that nobody wanted."""
    named = {name: tool for name, tool in sorted(tools.items()) if spellable(name)}
    rules = {
        name: _Rule(tool, tuple(each for each in tool.passed if spellable(each) and tool.is_composed(each)))
        for name, tool in named.items()
        if tool.is_irreversible() and tool.reading() is None
    }
    settings = _settings_in(draft)
    offers = {name: label for name, tool in named.items() if (label := offered(tool)) is not None}
    tables = {glob.escape(name): evolve(settings.tools[glob.escape(name)], untrusted=offers[name]) for name in offers}
    drafted, narrowed = (AuditFold(plan_for(evolve(settings, tools=settings.tools | each))) for each in ({}, tables))
    for conversation in conversations:
        called = {call.tool for item in conversation.items for call in item.calls}
        holds = [] if called.isdisjoint(rules) else _holds_in(conversation, drafted)
        for hold in holds:
            if rule := rules.get(hold.call.tool):
                rule.add(hold, rule.drafted)
        for hold in _holds_in(conversation, narrowed) if holds and not called.isdisjoint(offers) else holds:
            if rule := rules.get(hold.call.tool):
                rule.add(hold, rule.narrowed)
    texts = ["".join(f"# {line}\n" for line in rule.lines()) for rule in rules.values()]
    return "\n".join([_HEAD, *filter(None, texts)]) if any(texts) else ""
