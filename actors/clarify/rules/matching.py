"""Which of the operator's rules, and of the grants that people made in the session, apply to a call."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from attrs import frozen

from turnkeel.actors.clarify.rules.expressions import ExpressionError, Facts, JoinedRules, records_in, screen_for
from turnkeel.actors.clarify.rules.patterns import covers
from turnkeel.actors.clarify.rules.real import key_of
from turnkeel.actors.clarify.rules.settings import Rule

_MAX_TOOLS = 256


@frozen
class Match:
    """A rule that holds for a call, or that has a ``failure`` on it. Such an allow does not apply, and the rest do."""

    rule: Rule
    failure: str = ""

    @property
    def detail(self) -> str:
        rule = self.rule
        if self.failure:
            effect = {"allow": "does not apply", "ask": "asks", "deny": "denies"}[rule.then]
            return f"the rule {rule.name!r} fails on this call ({self.failure}), so it {effect}"
        if rule.then == "ask":
            return f"the rule {rule.name!r} asks for an approval{f' by the role {rule.role}' if rule.role else ''}"
        return f"the rule {rule.name!r} {'allows' if rule.then == 'allow' else 'denies'} it"


class ToolRules(NamedTuple):
    rules: tuple[Rule, ...]
    screen: JoinedRules | None
    """For all of them, if each has a condition."""
    records: tuple[str, ...]
    """The tools whose records they read."""


class Rulebook:
    """The operator's rules, sorted by the calls that they can decide."""

    def __init__(self, rules: tuple[Rule, ...], *, reads_taint: bool = False) -> None:
        self._rules = rules
        self.reads_taint = reads_taint
        self._by_call: dict[tuple[str, bool], ToolRules] = {}

    def on(self, tool: str, irreversible: bool) -> ToolRules:
        """The rules for such a call."""
        if (known := self._by_call.get((tool, irreversible))) is not None:
            return known
        if len(self._by_call) >= _MAX_TOOLS:
            self._by_call.clear()
        # A reversible call runs anyway, so it has no use for an allow.
        rules = tuple(r for r in self._rules if covers(r.tools, tool) and (irreversible or r.then != "allow"))
        conditions = tuple(rule.when for rule in rules if rule.when is not None)
        screen = screen_for(conditions) if rules and len(conditions) == len(rules) else None
        records = tuple(name for condition in conditions for name in records_in(condition))
        known = self._by_call[tool, irreversible] = ToolRules(rules, screen, records)
        return known


def matches(rules: Sequence[Rule], facts: Facts, outcomes: Mapping[str, bool]) -> list[Match]:
    """Each of ``rules`` that is not plainly false of the call. Those with ``outcomes`` were worked out before."""
    found = []
    for rule in rules:
        known = outcomes.get(key_of(rule)) if outcomes else None
        try:
            if known or (known is None and (rule.when is None or facts.hold(rule.when))):
                found.append(Match(rule))
        except ExpressionError as failure:
            found.append(Match(rule, str(failure)))
    return found
