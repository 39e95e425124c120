"""The operator's rules and limits, applied to one call."""

import math
from typing import Any

from attrs import evolve

from turnkeel.actors.clarify.context import Objection, Reason, exposure_of
from turnkeel.actors.clarify.rules.expressions import Facts
from turnkeel.actors.clarify.rules.limits import overrun
from turnkeel.actors.clarify.rules.matching import Match, matches
from turnkeel.actors.clarify.rules.patterns import covers
from turnkeel.actors.clarify.rules.real import real_outcomes
from turnkeel.actors.clarify.state import CommitState, Policy
from turnkeel.actors.clarify.tools import limits_for, table_for
from turnkeel.actors.digest import PLACEHOLDER
from turnkeel.actors.messages import Arguments, Opened, Proposed
from turnkeel.actors.settings import Settings
from turnkeel.actors.transcript import trace_value

SILENT = Policy({}, {})


def policy_on(state: CommitState, call: Proposed, *, irreversible: bool, flagged: bool) -> Policy:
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


def _matches(state: CommitState, call: Proposed, irreversible: bool, flagged: bool) -> list[Match]:
    rules, screen = state.rulebook.on(call.tool, irreversible)
    grants = state.grants.on(call.tool, state.clock.now) if irreversible else ()
    if not rules and not grants:
        return []
    values = _facts_of(state.settings, call, state.loop.user, state.loop.session, state.situation)
    values["flagged"] = flagged
    if screen is not None and not call.outcomes and screen.rules_out(values):
        rules = ()
    if not rules and not grants:
        return []
    facts = Facts(values, lambda name: trace_value(state.dialogue.view, call.arguments[name]))
    return matches((*rules, *grants), facts, call.outcomes)


def with_real_outcomes(
    settings: Settings, opened: Opened, context: Arguments, real: Proposed, hidden: Proposed
) -> Proposed:
    """``hidden``, with what the rules come to on the arguments of ``real``."""
    # A secret in the context is known only by its digest, so a rule that reads it must compare digests.
    is_hidden = PLACEHOLDER.search(str(context)) is not None
    rules = [
        r for r in settings.rules if covers(r.tools, real.tool) and not (is_hidden and "context" in (r.when or ""))
    ]
    facts = (_facts_of(settings, call, opened.user, opened.session, context) for call in (real, hidden))
    outcomes = real_outcomes(rules, *facts) | real.outcomes
    return evolve(hidden, outcomes=outcomes) if outcomes else hidden


def _facts_of(settings: Settings, call: Proposed, user: str, session: str, context: Arguments) -> dict[str, Any]:
    arguments: dict[str, Any] = call.arguments
    table = table_for(settings, call.tool)
    # A Decimal arrives as its digits. Where the config says that it is an amount, a rule may compare it as one.
    if table and table.exposure and isinstance(digits := arguments.get(table.exposure), str):
        amount = exposure_of(settings, call)
        if amount is not None:
            arguments = arguments | {table.exposure: int(digits) if digits.isdecimal() else amount}
    return {
        "tool": call.tool,
        "args": arguments,
        "user": user,
        "session": session,
        "context": context,
        "effects": call.effects.kinds if call.effects else (),
    }
