"""One session in memory: its states, and the records that the store does not have yet."""

from collections.abc import Sequence
from typing import NamedTuple

from turnkeel.actors.messages import AgentSaid, Gap, Opened, Proposed, UserSaid
from turnkeel.runtime.errors import SessionError, StoreDamaged
from turnkeel.runtime.journal.records import PRUNED, Entry, Row, decode, encode, read_row
from turnkeel.runtime.journal.store import Batch, Store
from turnkeel.runtime.turn.fold import Fold
from turnkeel.runtime.turn.loop import Step
from turnkeel.runtime.turn.plan import Plan


class SessionKey(NamedTuple):
    id: str
    user: str
    inferred: bool = False


def taken(session: str) -> SessionError:
    return SessionError(f"session {session!r} belongs to another user; give each user their own session ids")


class Lane:
    """``fold`` has seen the first ``stored`` records of the session in the store, and then ``pending``."""

    def __init__(self, key: SessionKey, plan: Plan) -> None:
        self.key = key
        self.plan = plan
        self.fold = Fold(plan)
        self.stored = 0
        self.pending: list[Entry] = []
        self.spoilt = False
        """The states cannot be trusted: a core crashed, or a record that they have seen was withdrawn."""
        self.outrun = False
        """Another process continued the session first, so ``pending`` must be folded again on top of its records."""

    @property
    def ready(self) -> bool:
        return bool(self.fold.states) and not (self.spoilt or self.outrun)

    def record(self, step: Step) -> None:
        self.pending.append(encode(step))

    def batch(self) -> Batch:
        return Batch(self.key.id, self.key.user, self.stored, tuple(self.pending), self.plan)

    def open(self, at: float) -> None:
        """Begin the session, or bring it under our settings, unless it is there already."""
        if not self.fold.states or self.fold.plan.policy != self.plan.policy:
            self.fold.plan = self.plan
            key = self.key
            opened = Opened(at=at, session=key.id, user=key.user, policy=self.plan.policy, inferred=key.inferred)
            self.record(self.fold.apply(opened))

    def refresh(self, store: Store, at: float) -> None:
        """Catch up with the store, from the first record if need be. Blocks; nothing else may use the lane meanwhile.

        Raises:
            SessionError: under enforce, if the session is another user's.
            StoreError: with the lane still as it was.
        """
        rows = store.session_rows(self.key.id, self.stored)
        if rows and not self.stored and store.owner(self.key.id) != self.key.user:
            if self.plan.vital and not self.pending:
                raise taken(self.key.id)
            # What was observed must not be lost, and must not land in the other user's session either.
            self.key, self.spoilt = self.key._replace(id=f"{self.key.id}~{self.key.user}"), True
            return self.refresh(store, at)
        if self.spoilt or (rows and self.pending):
            self._rebuild(store, store.session_rows(self.key.id))
        else:
            self.spoilt = True
            self._restore(store, rows)
        self.spoilt = self.outrun = False
        self.open(at)

    def _restore(self, store: Store, rows: Sequence[Row]) -> None:
        if [row.step for row in rows] != list(range(self.stored, self.stored + len(rows))):
            raise StoreDamaged(f"{store.name}: session {self.key.id!r} lacks records; run `turnkeel verify` on it")
        pruned = max((index + 1 for index, row in enumerate(rows) if row.kind == PRUNED), default=0)
        if pruned:
            self.fold = Fold(self.plan)
        for row in rows[pruned:]:
            recorded = read_row(store.name, row, events=False)
            if isinstance(recorded.message, Opened):
                self.fold.plan = store.plan(recorded.message.policy)
            self.fold.repeat(recorded, keep_outcome=True)
        self.stored += len(rows)

    def _rebuild(self, store: Store, rows: Sequence[Row]) -> None:
        fresh = Lane(self.key, self.plan)
        fresh._restore(store, rows)
        theirs = rows[self.stored :]
        # A write whose acknowledgement was lost is in the store after all.
        landed = 0
        while landed < min(len(theirs), len(self.pending)) and theirs[landed].body == self.pending[landed].body:
            landed += 1
        # Two observing replicas may both have read one message from the resent history.
        marks = (
            set() if self.plan.vital else {_mark(decode(r.kind, r.body)) for r in theirs[landed:] if r.kind != PRUNED}
        )
        repeated = 0
        for entry in self.pending[landed:]:
            recorded = decode(entry.kind, entry.body, events=False)
            fresh.open(entry.at)
            if isinstance(recorded.message, Proposed) and repeated:
                repeated -= 1
            elif _mark(recorded) and _mark(recorded) in marks:
                repeated = recorded.message.calls if isinstance(recorded.message, AgentSaid) else 0
            elif not isinstance(recorded.message, Opened):
                fresh.record(fresh.fold.repeat(recorded, keep_outcome=True))
        said = UserSaid.__name__
        if self.plan.vital and all(
            any(r.kind == said for r in side) for side in (theirs[landed:], self.pending[landed:])
        ):
            gap = Gap(at=self.pending[-1].at, reason="two processes heard the user, in an unknown order", dropped=1)
            fresh.record(fresh.fold.apply(gap))
        self.fold, self.stored, self.pending = fresh.fold, fresh.stored, fresh.pending


def _mark(step: Step) -> str:
    return getattr(step.message, "mark", "")
