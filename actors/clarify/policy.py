"""The operator's rules and limits, applied to one call."""

import math
from typing import Any

from turnkeel.actors.clarify.context import Objection, Reason, exposure_of
from turnkeel.actors.clarify.state import Policy, State
from turnkeel.actors.clarify.tools import limits_for, table_for
from turnkeel.actors.messages import Proposed
from turnkeel.actors.rules.expressions import Facts
from turnkeel.actors.rules.limits import overrun
from turnkeel.actors.rules.matching import Match, matches

SILENT = Policy({}, {})


def policy_on(state: State, call: Proposed, *, irreversible: bool, flagged: bool) -> Policy:
    """``SILENT`` itself if no rule applies to ``call`` and no limit counts it."""
    settings = state.settings
    found = _matches(state, call, irreversible, flagged)
    limits = limits_for(settings, call.tool) if settings.limits else []
    if not found and not limits:
        return SILENT

    objections: dict[str, dict[str, Objection]] = {"ask": {}, "deny": {}}
    for match in found:
        if match.rule.then != "allow":
            objections[match.rule.then][match.rule.name] = Reason.RULE, match.detail
    for limit in limits:
        if detail := overrun(limit, call.tallies.get(limit.name, (0, 0.0)), exposure_of(settings, call)):
            objections[limit.then][limit.name] = Reason.LIMIT, detail
    allows = [match.rule for match in found if match.rule.then == "allow" and not match.failure]
    return Policy(
        denies=objections["deny"],
        asks=objections["ask"],
        allows=tuple(rule.name for rule in allows),
        roles=tuple(sorted({match.rule.role for match in found if match.rule.role})),
        failures=tuple(match.detail for match in found if match.failure),
        limits=tuple(limit.name for limit in limits),
        until=max((state.grants.deadlines.get(rule, math.inf) for rule in allows), default=math.inf),
    )


def _matches(state: State, call: Proposed, irreversible: bool, flagged: bool) -> list[Match]:
    rules, screen = state.rulebook.on(call.tool, irreversible)
    grants = state.grants.on(call.tool, state.clock.now) if irreversible else ()
    if not rules and not grants:
        return []
    values = _seen_of(state, call, flagged)
    if screen is not None and screen.rules_out(values):
        rules = ()
    if not rules and not grants:
        return []
    return matches((*rules, *grants), Facts(values, lambda name: state.sources.trace(call.arguments[name])))


def _seen_of(state: State, call: Proposed, flagged: bool) -> dict[str, Any]:
    arguments: dict[str, Any] = call.arguments
    table = table_for(state.settings, call.tool)
    # A Decimal arrives as its digits. Where the config says that it is an amount, a rule may compare it as one.
    if table and table.exposure and isinstance(arguments.get(table.exposure), str):
        amount = exposure_of(state.settings, call)
        arguments = arguments if amount is None else arguments | {table.exposure: amount}
    return {
        "tool": call.tool,
        "args": arguments,
        "user": state.loop.user,
        "session": state.loop.session,
        "context": state.situation,
        "effects": call.effects.kinds if call.effects else (),
        "flagged": flagged,
    }
