"""Reading a journal back: as it was recorded, recomputed, or as it would have gone under other settings."""

import json
from collections.abc import Iterator
from typing import Any

from attrs import evolve, frozen

from turnkeel.actors.messages import Action, Finding, Opened, Proposed, Settled
from turnkeel.runtime.errors import StoreDamaged
from turnkeel.runtime.journal.codec import dumps
from turnkeel.runtime.journal.records import PRUNED, Row, encode, read_row
from turnkeel.runtime.journal.store import Store
from turnkeel.runtime.turn.fold import Fold
from turnkeel.runtime.turn.loop import Step
from turnkeel.runtime.turn.plan import Plan


@frozen
class Recorded:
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


def recorded_sessions(store: Store) -> Iterator[Recorded]:
    """Each session in turn, with its steps as the journal has them.

    Raises:
        StoreDamaged: at a record that cannot be read.
    """
    for session in store.sessions():
        rows = store.session_rows(session)
        rows = rows[max((index + 1 for index, row in enumerate(rows) if row.kind == PRUNED), default=0) :]
        steps = [read_row(store.name, row) for row in rows]
        if steps and not isinstance(steps[0].message, Opened):
            raise StoreDamaged(f"{store.name}: session {session!r} lacks its first record")
        if steps:
            yield Recorded(session, store.plan(steps[0].message.policy), rows, steps)


def first_mismatch(store: Store, session: Recorded) -> Mismatch | None:
    """Fold the session's inputs again, and find the first record that does not come out the same."""
    fold = Fold(session.plan)
    for row, step in zip(session.rows, session.steps, strict=True):
        if isinstance(step.message, Opened):
            fold.plan = store.plan(step.message.policy)
        body = encode(fold.repeat(step, keep_outcome=False)).body
        # Text that differs may still be the same values, printed by another version of the JSON library.
        if body != row.body and (detail := _difference(json.loads(row.body), json.loads(body), "")):
            return Mismatch(row, detail)
    return None


def _difference(recorded: Any, computed: Any, path: str) -> str:
    if recorded == computed:
        return ""
    if isinstance(recorded, dict) and isinstance(computed, dict) and recorded.keys() == computed.keys():
        return next(filter(None, (_difference(recorded[key], computed[key], f"{path}.{key}") for key in recorded)))
    if isinstance(recorded, list) and isinstance(computed, list) and len(recorded) == len(computed):
        pairs = enumerate(zip(recorded, computed, strict=True))
        return next(filter(None, (_difference(old, new, f"{path}[{index}]") for index, (old, new) in pairs)))
    return f"{path.lstrip('.') or 'the body'} is {dumps(recorded)[:200]}, but comes out as {dumps(computed)[:200]}"


def changes_under(plan: Plan, session: Recorded) -> Iterator[Change]:
    """What ``plan`` would have said of the same events. Each call still runs, or does not, as it did."""
    fold = Fold(plan)
    for step in session.steps:
        if isinstance(step.message, Opened):
            step = evolve(step, message=evolve(step.message, policy=plan.policy))
        if plan.settings.drive != session.plan.settings.drive:
            step = evolve(step, supplied={k: v for k, v in step.supplied.items() if not k.startswith("drive.")})
        before, after = _verdict(step), _verdict(fold.repeat(step, keep_outcome=True))
        if before != after:
            yield Change(session.id, step.turn, getattr(step.message, "tool", None), before, after)


_VERDICTS = {Action.PROCEED: "run", Action.HEDGE: "ask", Action.ABSTAIN: "deny"}


def _verdict(step: Step) -> str:
    kinds = ", ".join(sorted({finding.kind for finding in step.all(Finding)}))
    settled = step.first(Settled)
    if settled is None or not isinstance(step.message, Proposed):
        return kinds or "no finding"
    return f"{_VERDICTS[settled.action]} ({kinds})" if kinds else _VERDICTS[settled.action]
