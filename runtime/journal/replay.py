"""Reading a journal back: as it was recorded, recomputed, or as it would have gone under other settings."""

import json
from collections.abc import Iterator
from typing import Any

from attrs import evolve, frozen
from msgspec import structs

from turnkeel.actors.messages import Action, Finding, Opened, Proposed, Settled, Verified
from turnkeel.actors.modes import Actor
from turnkeel.runtime.errors import StoreDamaged
from turnkeel.runtime.journal.codec import dumps
from turnkeel.runtime.journal.records import Row, encode, read_row, since_pruning
from turnkeel.runtime.journal.shared.budgets import Offline
from turnkeel.runtime.journal.store import Store
from turnkeel.runtime.secrets.hiding import Secrets
from turnkeel.runtime.turn.fold import Fold, Prepare
from turnkeel.runtime.turn.loop import Fault, Step
from turnkeel.runtime.turn.plan import Plan


@frozen
class RecordedSession:
    """One session, since it was last pruned. ``plan`` holds the settings that it opened under."""

    id: str
    plan: Plan
    rows: list[Row]
    steps: list[Step]


@frozen
class Mismatch:
    row: Row
    detail: str


@frozen
class Change:
    """A verdict or a finding that other settings would alter."""

    session: str
    turn: int
    tool: str | None
    before: str
    after: str


def recorded_sessions(store: Store) -> Iterator[RecordedSession]:
    """Each session in turn, with its steps as the journal has them.

    Raises:
        StoreDamaged: at a record that cannot be read.
    """
    for session in store.sessions():
        rows = list(since_pruning(store.session_rows(session)))
        steps = [read_row(store.name, row) for row in rows]
        if steps and not isinstance(steps[0].message, Opened):
            raise StoreDamaged(f"{store.name}: session {session!r} lacks its first record")
        if steps:
            yield RecordedSession(session, store.plan(steps[0].message.policy), rows, steps)


def outdated(store: Store, session: RecordedSession) -> list[str]:
    """What has changed in the code since it judged any part of ``session``."""
    policies = dict.fromkeys(step.message.policy for step in session.steps if isinstance(step.message, Opened))
    return [change for policy in policies for change in store.plan(policy).outdated()]


def first_mismatch(store: Store, session: RecordedSession) -> Mismatch | None:
    """Fold the session's inputs again, and find the first record that does not come out the same.

    Of a record that another version wrote, only the verdict is compared.
    """
    fold, exact = Fold(session.plan), True
    for row, step in zip(session.rows, session.steps, strict=True):
        if isinstance(step.message, Opened):
            fold.plan = store.plan(step.message.policy)
            exact = not fold.plan.outdated()
        again = fold.repeat(step, keep_outcome=not exact)
        if not exact:
            if _outcome(step) != _outcome(again) and not step.first(Fault):
                return Mismatch(row, f"its verdict was {_outcome(step)}, and is now {_outcome(again)}")
        # Text that differs may still be the same values, printed by another version of the JSON library.
        elif (body := encode(again).body) != row.body and (
            detail := _difference(json.loads(row.body), json.loads(body), "")
        ):
            return Mismatch(row, detail)
    return None


def _outcome(step: Step) -> str:
    verdicts = [_VERDICTS[settled.action] for settled in step.all(Settled)]
    return ", ".join(verdicts + [_FOUND[verified.supported] for verified in step.all(Verified)]) or "none"


def _difference(recorded: Any, computed: Any, path: str) -> str:
    if recorded == computed:
        return ""
    if isinstance(recorded, dict) and isinstance(computed, dict) and recorded.keys() == computed.keys():
        return next(filter(None, (_difference(recorded[key], computed[key], f"{path}.{key}") for key in recorded)))
    if isinstance(recorded, list) and isinstance(computed, list) and len(recorded) == len(computed):
        pairs = enumerate(zip(recorded, computed, strict=True))
        return next(filter(None, (_difference(old, new, f"{path}[{index}]") for index, (old, new) in pairs)))
    return f"{path.lstrip('.') or 'the body'} is {dumps(recorded)[:200]}, but comes out as {dumps(computed)[:200]}"


def changes_under(plan: Plan, session: RecordedSession, counts: Offline, inspect: Prepare | None) -> Iterator[Change]:
    """What ``plan`` would have said of the same events. Each call still runs, or does not, as it did.

    ``counts`` carries the plan's limits from session to session. ``inspect`` gives effects to the calls that have none.
    """
    fold, user, secrets = Fold(plan), session.steps[0].message.user, Secrets(b"", plan.settings.journal.redact)
    for step in session.steps:
        message = step.message
        if isinstance(message, Opened):
            message = structs.replace(message, policy=plan.policy)
        elif isinstance(message, Proposed):
            if inspect is not None and message.effects is None:
                message = inspect(message, fold.history.footprint, fold.transcript, secrets)
            message = fold.keyed(message)
            message = structs.replace(message, tallies=counts.stamp(session.id, user, message).tallies)
        supplied = step.supplied
        if plan.settings.drive != session.plan.settings.drive:
            supplied = {key: value for key, value in supplied.items() if not key.startswith(f"{Actor.DRIVE}.")}
        again = fold.repeat(evolve(step, message=message, supplied=supplied), keep_outcome=True)
        counts.take(session.id, user, message.at, again.events)
        if (before := _verdict(step)) != (after := _verdict(again)):
            yield Change(session.id, step.turn, getattr(message, "tool", None), before, after)


_VERDICTS = {Action.PROCEED: "run", Action.HEDGE: "ask", Action.ABSTAIN: "deny"}
_FOUND = {True: "supported", False: "falsified", None: "unchecked"}


def _verdict(step: Step) -> str:
    kinds = ", ".join(sorted({finding.kind for finding in step.all(Finding)}))
    settled = step.first(Settled)
    if settled is None or not isinstance(step.message, Proposed):
        return kinds or "no finding"
    return f"{_VERDICTS[settled.action]} ({kinds})" if kinds else _VERDICTS[settled.action]
