"""Allow rules for the calls that a drafted config would hold, each with the number of holds that it would save.

A rule lets a call through when everything that it acts on came from the user, the operator or a field of a record,
and its amount is no more than is usual. What came from a result's prose, or from nowhere, is still asked about.
"""

import glob
import json
import math
import re
import tomllib
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from attrs import Factory, define, evolve

from turnkeel.actors.clarify.context import Reason
from turnkeel.actors.clarify.messages import CommitAudited
from turnkeel.actors.clarify.settings import CommitSettings, ToolSettings
from turnkeel.actors.clarify.tools import table_for
from turnkeel.actors.messages import Action, Proposed
from turnkeel.actors.modes import Mode
from turnkeel.actors.settings import Settings
from turnkeel.actors.text.names import name_words
from turnkeel.actors.transcript import SourceKind, TranscriptView, trace_value
from turnkeel.bridges.review.draft.toml_text import quoted, spellable
from turnkeel.bridges.review.folding import AuditFold
from turnkeel.bridges.review.report.summary import counted
from turnkeel.runtime.config.loading import load_config
from turnkeel.runtime.journal.codec import converter, plan_for
from turnkeel.runtime.turn.assumptions import audit_settings
from turnkeel.runtime.turn.conversation import Conversation

_TRUSTED = [SourceKind.USER.value, SourceKind.OPERATOR.value, SourceKind.RECORD.value]
_LIFTED = {Reason.UNCONFIRMED, Reason.MISSING_SLOT}
"""The reasons for a hold that an allow rule answers."""
_USUAL = 0.9
"""The share of the held amounts that a rule's ceiling takes in."""
_WORDS_IN_PROSE = 4
_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ][\d:.+Z-]+)?")
_EMPTY: list[Any] = [None, "", []]
_PROSE = frozenset({"subject", "title", "description", "note", "memo", "comment", "reason", "body", "text"})
_IDENTIFYING = frozenset({"id", "ids", "number", "no", "account", "recipient", "to"})
_HEAD = """
# Rules that would let some held calls run unasked, on the backstop. None is on: read each, and take away its "# ".
# Each wants every argument to come from the user, the operator or a record, but for those that it names as free.
# The holds are those of `turnkeel audit` under this file.
"""


def _is_composed(name: str, value: Any) -> bool:
    """Whether a value is one that an agent makes up, as opposed to one that names what is acted on."""
    words = name_words(name)
    if isinstance(value, str):
        return name.lower() in _PROSE or len(value.split()) >= _WORDS_IN_PROSE or _DATE.fullmatch(value) is not None
    return isinstance(value, bool) or (isinstance(value, (int, float)) and _IDENTIFYING.isdisjoint(words))


@define
class _Holds:
    """One tool's held calls. An empty argument counts as absent."""

    exposure: str | None
    held: int = 0
    filled: Counter[str] = Factory(Counter)
    composed: Counter[str] = Factory(Counter)
    any_empty: bool = False
    liftable: Counter[tuple[frozenset[str], float]] = Factory(Counter)
    """By the arguments that have no trusted source, and the exposure."""

    def add(self, call: Proposed, audited: CommitAudited, sources: TranscriptView) -> None:
        filled = {name: value for name, value in call.arguments.items() if value not in _EMPTY}
        self.held += 1
        self.any_empty |= len(filled) < len(call.arguments)
        self.filled.update(filled.keys())
        self.composed.update(name for name, value in filled.items() if _is_composed(name, value))
        if _LIFTED.issuperset(audited.reasons):
            doubted = (name for name, value in filled.items() if trace_value(sources, value).source not in _TRUSTED)
            self.liftable[frozenset(doubted), audited.exposure or 0.0] += 1

    def rule(self, tool: str) -> Iterator[str]:
        """It lists the arguments that are free, so that one which no transcript had, such as a bcc, is not."""
        free = [name for name, calls in self.filled.items() if name == self.exposure or self.composed[name] * 2 > calls]
        amounts = sorted(amount for doubted, amount in self.liftable.elements() if doubted.issubset(free))
        if not amounts or (len(free) == len(self.filled) and not self.exposure):
            return
        ceiling = _rounded_up(amounts[math.ceil(len(amounts) * _USUAL) - 1])
        ways = [f"source[name] in {json.dumps(_TRUSTED)}"]
        ways += [f"name in [{', '.join(map(quoted, free))}]"] * bool(free)
        ways += [f"args[name] in {json.dumps(_EMPTY)}"] * self.any_empty
        when = "    args.all(name, {})".format("\n        || ".join(ways))
        if self.exposure:
            when += f"\n    && args[{quoted(self.exposure)}] <= {ceiling}"
        saved = sum(amount <= ceiling for amount in amounts)
        yield f"[[rules]]  # would have saved {saved:,} of {counted(self.held, 'hold')}"
        yield f"name = {quoted(f'routine {tool}')}"
        yield f"tools = [{quoted(glob.escape(tool))}]"
        yield from (f"when = {quoted(when)}" if "'" in when else f"when = '''\n{when}'''").split("\n")
        yield 'then = "allow"'


def _rounded_up(amount: float) -> int:
    """To one of 1, 2, 5, 10, 20, 50 and so on."""
    power: int = 10 ** math.floor(math.log10(max(amount, 1)))
    return next(step * power for step in (1, 2, 5, 10) if step * power >= amount)


def _settings_in(draft: str) -> Settings:
    """What the commit gate reads of ``draft``, with the identity gate and the drive box off."""
    data, defaults = tomllib.loads(draft), load_config(None).settings
    return evolve(
        defaults,
        commit=converter.structure(data["commit"], CommitSettings),
        tools=converter.structure(data.get("tools", {}), dict[str, ToolSettings]),
        identity=evolve(defaults.identity, mode=Mode.OFF),
        drive=evolve(defaults.drive, mode=Mode.OFF),
    )


def drafted_rules(draft: str, conversations: Iterable[Conversation]) -> str:
    """The rules to add to the config ``draft``, as comments: the conversations may hold calls that nobody wanted."""
    settings = _settings_in(draft)
    folding = AuditFold(plan_for(audit_settings(settings)))
    holds: dict[str, _Holds] = {}
    for conversation in conversations:
        sources = TranscriptView()
        for step in folding.steps(conversation, conversation.id):
            call, audited = step.message, step.first(CommitAudited)
            sources.hear(call)
            # Where a command came from says nothing of what it does.
            if audited is None or audited.action is not Action.HEDGE or call.effects is not None:
                continue
            if (table := table_for(settings, call.tool)) and all(map(spellable, call.arguments)):
                holds.setdefault(call.tool, _Holds(table.amount)).add(call, audited, sources)
    rules = ["".join(f"# {line}\n" for line in each.rule(tool)) for tool, each in sorted(holds.items())]
    return "\n".join([_HEAD, *filter(None, rules)]) if any(rules) else ""
