"""What the rules come to on a call's real arguments, where hiding its secrets would change that.

Otherwise a result that calls a blocked address a password would take it past the rule that blocks it. No core may see
the real arguments, so this is worked out beforehand, and the outcome travels in the call.
"""

from collections.abc import Iterable
from typing import Any

from turnkeel.actors.clarify.rules.expressions import ExpressionError, Facts
from turnkeel.actors.clarify.rules.settings import Rule
from turnkeel.actors.digest import digest
from turnkeel.actors.transcript import ValueSource


def key_of(rule: Rule) -> str:
    """By content, so that a replay under other rules takes no outcome for theirs."""
    return digest(rule.then, rule.when)[:16]


def real_outcomes(rules: Iterable[Rule], real: dict[str, Any], hidden: dict[str, Any]) -> dict[str, bool]:
    """Whether each rule holds, by its key, for those that differ between the two sets of values.

    What the session has read is not known yet. Where the real outcome turns on that, the stricter one is taken.
    """
    facts, outcomes = (Facts(real, untraced), Facts(hidden, untraced)), {}
    for rule in rules:
        really, seemingly = (_outcome(each, rule) for each in facts)
        if really != seemingly:
            outcomes[key_of(rule)] = rule.then != "allow" if really is None else really
    return outcomes


def _outcome(facts: Facts, rule: Rule) -> bool | None:
    try:
        return rule.when is None or facts.hold(rule.when)
    except ExpressionError:
        return None


def untraced(name: str) -> ValueSource:
    raise ExpressionError(f"the source of {name} is not known yet")
