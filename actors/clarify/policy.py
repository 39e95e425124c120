"""The operator's rules and limits, applied to one call."""

import math
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import Any

from msgspec import structs

from turnkeel.actors.clarify.context import Objection, Reason, exposure_of
from turnkeel.actors.clarify.rules.expressions import ExpressionError, Facts, records_in
from turnkeel.actors.clarify.rules.limits import key_of_value, overrun
from turnkeel.actors.clarify.rules.matching import Match, matches
from turnkeel.actors.clarify.rules.patterns import covers
from turnkeel.actors.clarify.rules.real import real_outcomes, untraced
from turnkeel.actors.clarify.rules.settings import Limit
from turnkeel.actors.clarify.state import CommitState, Policy
from turnkeel.actors.clarify.tools import limits_for, table_for
from turnkeel.actors.digest import PLACEHOLDER
from turnkeel.actors.messages import Arguments, Opened, Proposed
from turnkeel.actors.settings import Settings

SILENT = Policy({}, {})


def policy_on(state: CommitState, call: Proposed, *, irreversible: bool, flagged: bool) -> Policy:
    """``SILENT`` itself if no rule applies to ``call`` and no limit counts it."""
    settings = state.settings
    found = _matches(state, call, irreversible, flagged)
    limits, failures = _fitting(state, call, flagged) if settings.limits else ([], [])
    if not found and not limits:
        return SILENT

    objections: dict[str, dict[str, Objection]] = {"ask": {}, "deny": {}}
    for match in found:
        if match.rule.then != "allow":
            objections[match.rule.then][match.rule.name] = Reason.RULE, match.detail
    for limit in limits:
        if limit.is_keyed and limit.per not in call.keys:
            failures.append(detail := f"the limit {limit.name!r} counts by {limit.per}, which this call does not give")
        else:
            detail = overrun(limit, call.tallies.get(limit.name, (0, 0.0)), exposure_of(settings, call))
        if detail:
            objections[limit.then][limit.name] = Reason.LIMIT, detail
    allows = [match.rule for match in found if match.rule.then == "allow" and not match.failure]
    return Policy(
        denies=objections["deny"],
        asks=objections["ask"],
        allows=tuple(rule.name for rule in allows),
        roles=tuple(sorted({match.rule.role for match in found if match.rule.role})),
        failures=(*(match.detail for match in found if match.failure), *failures),
        limits=tuple(limit.name for limit in limits),
        until=max((state.grants.deadlines.get(rule, math.inf) for rule in allows), default=math.inf),
    )


def _matches(state: CommitState, call: Proposed, irreversible: bool, flagged: bool) -> list[Match]:
    rules, screen, records = state.rulebook.on(call.tool, irreversible)
    grants = state.grants.on(call.tool, state.clock.now) if irreversible else ()
    if not rules and not grants:
        return []
    values = _known(state, call, [*records, *(tool for grant in grants for tool in records_in(grant.when))])
    values["flagged"] = flagged
    if screen is not None and not call.outcomes and screen.rules_out(values):
        rules = ()
    if not rules and not grants:
        return []
    return matches((*rules, *grants), Facts(values, partial(state.source_of, call)), call.outcomes)


def _fitting(state: CommitState, call: Proposed, flagged: bool) -> tuple[list[Limit], list[str]]:
    """The limits that count ``call``, and how their conditions failed. One whose condition fails counts it."""
    limits = limits_for(state.settings, call.tool)
    if all(limit.when is None for limit in limits):
        return limits, []
    values = _known(state, call, [tool for limit in limits for tool in records_in(limit.when)]) | {"flagged": flagged}
    facts = Facts(values, partial(state.source_of, call))
    found = {each.rule.name: each.failure for each in matches([it.condition for it in limits], facts, call.outcomes)}
    failures = [f"the limit {name!r} fails on this call ({why}), so it counts it" for name, why in found.items() if why]
    return [limit for limit in limits if limit.name in found], failures


def with_keys(state: CommitState, call: Proposed) -> Proposed:
    """``call`` with a key for each expression by which a limit counts it."""
    records = [tool for limit in limits_for(state.settings, call.tool) for tool in records_in(limit.per)]
    return _keyed(state.settings, call, Facts(_known(state, call, records), partial(state.source_of, call)))


def with_own_keys(
    settings: Settings, opened: Opened, context: Arguments, arguments: Arguments, hidden: Proposed
) -> Proposed:
    """``hidden`` with the keys that follow from ``arguments``, and need nothing that the session has read."""
    values = _facts_of(settings, structs.replace(hidden, arguments=arguments), opened.user, opened.session, context)
    return _keyed(settings, hidden, Facts(values, untraced))


def _keyed(settings: Settings, call: Proposed, facts: Facts) -> Proposed:
    keys = {}
    for limit in limits_for(settings, call.tool):
        if limit.is_keyed and limit.per not in call.keys:
            with suppress(ExpressionError):
                keys[limit.per] = key_of_value(facts.value(limit.per))
    return structs.replace(call, keys=call.keys | keys) if keys else call


def with_real_outcomes(
    settings: Settings, opened: Opened, context: Arguments, real: Proposed, hidden: Proposed
) -> Proposed:
    """``hidden``, with what the rules come to on the arguments of ``real``."""
    # A secret in the context is known only by its digest, so a rule that reads it must compare digests.
    is_hidden = PLACEHOLDER.search(str(context)) is not None
    every = (*settings.rules, *(limit.condition for limit in settings.limits))
    rules = [r for r in every if covers(r.tools, real.tool) and not (is_hidden and "context" in (r.when or ""))]
    facts = (_facts_of(settings, call, opened.user, opened.session, context) for call in (real, hidden))
    outcomes = real_outcomes(rules, *facts) | real.outcomes
    return structs.replace(hidden, outcomes=outcomes) if outcomes else hidden


def _known(state: CommitState, call: Proposed, records: Iterable[str]) -> dict[str, Any]:
    """The facts of a call and of its session, with the ``records`` of those tools. An empty name stands for all."""
    provenance, view = state.provenance, state.dialogue.view
    values = _facts_of(state.settings, call, state.loop.user, state.loop.session, state.situation)
    tools = {tool for name in records for tool in ([name] if name else provenance.successes)}
    values["tainted"], values["records"] = bool(provenance.taint), {it: provenance.records(it, view) for it in tools}
    return values


def _facts_of(settings: Settings, call: Proposed, user: str, session: str, context: Arguments) -> dict[str, Any]:
    arguments: dict[str, Any] = call.arguments
    table = table_for(settings, call.tool)
    # A Decimal arrives as its digits. Where the config says that it is an amount, a rule may compare it as one.
    if table and table.amount and isinstance(digits := arguments.get(table.amount), str):
        amount = exposure_of(settings, call)
        if amount is not None:
            arguments = arguments | {table.amount: int(digits) if digits.isdecimal() else amount}
    return {
        "tool": call.tool,
        "args": arguments,
        "user": user,
        "session": session,
        "context": context,
        "agent": call.agent,
        "effects": call.effects.kinds if call.effects else (),
    }
