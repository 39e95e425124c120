"""The verdict on one call, with its reasons, from the same checks that enforce runs."""

import os
import time
from collections.abc import Iterator, Sequence
from typing import Any

from attrs import evolve, frozen

from turnkeel.actors.clarify.approvals.messages import Held
from turnkeel.actors.clarify.flow.vouching import SourceTracer
from turnkeel.actors.clarify.messages import Authority, CommitAudited
from turnkeel.actors.clarify.rules.patterns import covers
from turnkeel.actors.clarify.tools import allowed_by, declaration, lags, limits_for, table_name
from turnkeel.actors.messages import (
    Action,
    Arguments,
    Finding,
    Input,
    Instructed,
    Opened,
    Proposed,
    Returned,
    Ruling,
    Settled,
    Situated,
    Status,
    UserSaid,
)
from turnkeel.actors.modes import Actor, Mode
from turnkeel.actors.settings import Settings
from turnkeel.bridges.effects.commands import inspector
from turnkeel.runtime.config.loading import Config
from turnkeel.runtime.journal.codec import plan_for
from turnkeel.runtime.journal.keys import KEY_BYTES
from turnkeel.runtime.journal.opening import open_store
from turnkeel.runtime.secrets.hiding import Secrets
from turnkeel.runtime.turn.assumptions import strict_settings
from turnkeel.runtime.turn.fold import Fold
from turnkeel.runtime.turn.loop import Step

_VERDICTS = {Action.PROCEED: "allow", Action.HEDGE: "ask", Action.ABSTAIN: "deny"}


@frozen(kw_only=True)
class CallContext:
    """What went before the call. It is otherwise the first thing that happens in its session."""

    session: str
    user: str
    context: Arguments
    agent: str
    flagged: bool
    prompt: str | None
    """The system prompt."""
    said: str | None
    results: Sequence[tuple[str, str]]
    """Tools, each with what it returned."""

    def inputs(self, now: float) -> Iterator[Input]:
        yield Situated(at=now, context=self.context)
        if self.prompt is not None:
            yield Instructed(at=now, text=self.prompt)
        if self.said is not None:
            yield UserSaid(at=now, text=self.said)
        for place, (tool, text) in enumerate(self.results):
            yield Proposed(at=now, call=f"r{place}", tool=tool, arguments={}, past=True)
            yield Returned(at=now, call=f"r{place}", tool=tool, status=Status.OK, text=text)


def explain(config: Config, tool: str, arguments: Arguments, given: CallContext) -> dict[str, Any]:
    """What enforce would do with the call now. It reads the disk and the store's counts, and changes neither."""
    settings, now = strict_settings(config.settings), time.time()
    # The identity gate judges a call by its whole conversation, and would object to nearly any that stands alone.
    identity, drive = evolve(settings.identity, mode=Mode.OFF), evolve(settings.drive, mode=Mode.OFF)
    plan = plan_for(evolve(settings, identity=identity, drive=drive))
    fold, sources, secrets = Fold(plan), SourceTracer(settings), Secrets(os.urandom(KEY_BYTES), settings.journal.redact)
    opened = Opened(at=now, session=given.session, user=given.user, policy=plan.policy)
    for message in (opened, *given.inputs(now)):
        sources.hear(fold.apply(fold.hidden(message, secrets)).message)
    call = Proposed(at=now, call="call", tool=tool, arguments=arguments, directory=os.getcwd(), agent=given.agent)
    if inspect := inspector(settings, disk=True, own=config.own_files, host=config.host):
        call = inspect(call, fold.history.footprint, None, secrets)
    call = fold.keyed(fold.hidden(call, secrets))
    # A server may be away, or not ours to reach from here, and only a limit is worth the wait.
    if limits_for(settings, tool) if "://" in config.store else os.path.isfile(config.store):
        with open_store(config.store) as store:
            call = store.stamped(settings, given.session, given.user, call)
    objection = Ruling(actor=Actor.IDENTITY, action=Action.ABSTAIN, binding=False)
    step = Step(call, [objection] if given.flagged else [])
    fold.run(fold.take(step))
    traces = {name: sources.source(call, name) for name in call.arguments}
    return _account(settings, step) | {
        "tainted": bool(sources.provenance.taint),
        "sources": {name: trace.source.value for name, trace in traces.items()},
        "source_tools": {name: trace.tool for name, trace in traces.items() if trace.tool},
    }


def _account(settings: Settings, step: Step) -> dict[str, Any]:
    call, [settled], held = step.message, step.all(Settled), step.first(Held)
    against = [ruling for ruling in step.all(Ruling) if ruling.binding and ruling.action is settled.action]
    deciding = [name for ruling in against for name in ruling.rules]
    why = held.detail if held else "; ".join(ruling.detail for ruling in against if ruling.detail)
    if settled.enforced is not settled.action:
        whose = "this tool" if lags(settings, call.tool) else "the commit gate"
        why = f"{whose} is only observed; otherwise the verdict would be {_VERDICTS[settled.action]}: {why}"
    return {
        "tool": call.tool,
        "verdict": _VERDICTS[settled.enforced],
        "why": why or _unopposed(settings, step),
        "reasons": list(held.reasons) if held else [reason for ruling in against for reason in ruling.reasons],
        "rules": deciding,
        "roles": list(held.roles) if held else [],
        "other_rules": [r.name for r in settings.rules if covers(r.tools, call.tool) and r.name not in deciding],
        "failures": [finding.detail for finding in step.all(Finding) if finding.kind == "rule_failed"],
        "table": table_name(settings, call.tool),
        "irreversible": declaration(settings, call.tool, None, call.effects) is not False,
        "effects": list(call.effects.kinds) if call.effects else [],
        "limits": {
            limit.name: dict(zip(("calls", "total"), call.tallies.get(limit.name, (0, 0.0)), strict=True))
            for limit in limits_for(settings, call.tool)
        },
    }


def _unopposed(settings: Settings, step: Step) -> str:
    audited = step.first(CommitAudited)
    if audited is not None and audited.authority is Authority.STATEMENT:
        return "the user's message states this very call"
    if audited is not None and audited.authority is Authority.ORDER:
        return "the user's message orders calls of this kind"
    if patterns := allowed_by(settings, step.message):
        return f"`turnkeel allow` was given {' and '.join(map(repr, patterns))}"
    if settings.mode_of(Actor.COMMIT) is Mode.OFF or lags(settings, step.message.tool):
        return "the commit gate does not enforce for this tool"
    return "the call is reversible, and no rule or limit stops it"
