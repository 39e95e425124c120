"""One session in memory: its states, and the records that the store does not have yet."""

import json
import time
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from turnkeel.actors.digest import digest
from turnkeel.actors.messages import AgentSaid, Gap, Opened, Proposed, UserSaid
from turnkeel.runtime.errors import SessionError, StoreDamaged, StoreError
from turnkeel.runtime.journal import snapshots
from turnkeel.runtime.journal.records import PRUNED, Entry, Row, decode, encode, read_row, since_pruning, stored_name
from turnkeel.runtime.journal.shared.saved import Snapshot
from turnkeel.runtime.journal.store import Batch, Store
from turnkeel.runtime.secrets.hiding import Secrets
from turnkeel.runtime.turn.fold import Fold
from turnkeel.runtime.turn.loop import Step
from turnkeel.runtime.turn.plan import Plan

SNAPSHOT_EVERY = 1_000
SNAPSHOT_SECONDS = 1.0
"""The records and the time that must both pass between the snapshots of a busy session. Folding is no slower than
judging was, so they bound the work after a crash."""
SNAPSHOT_ON_LEAVING = 50
"""A session that leaves memory with fewer new records than this is as quickly folded."""


class SessionKey(NamedTuple):
    id: str
    user: str
    inferred: bool = False


def taken(session: str) -> SessionError:
    return SessionError(f"session {session!r} belongs to another user; give each user their own session ids")


class SessionLog:
    """``fold`` has heard the first ``stored`` records of the session in the store, and then ``pending``."""

    def __init__(self, key: SessionKey, plan: Plan, secrets: Secrets) -> None:
        self.key = key
        self.plan = plan
        self.secrets = secrets
        self.fold = Fold(plan, forgiving=True)
        self.stored = 0
        self.pending: list[Entry] = []
        self.suspect: set[str] = set()
        """The checks whose states must be folded again: they crashed, or heard a record that was withdrawn."""
        self.overtaken = False
        """Another process continued the session first, so ``pending`` must be folded again on top of its records."""
        self.snapshot: Snapshot | None = None
        """One that is still to be stored."""
        self._kept = 0
        self._kept_at = time.monotonic()

    @property
    def is_open(self) -> bool:
        """It has begun, and goes on under our settings."""
        return self.fold.opened is not None and self.fold.opened.policy == self.plan.policy

    @property
    def ready(self) -> bool:
        return self.is_open and not (self.suspect or self.overtaken)

    @property
    def unwritten(self) -> bool:
        return bool(self.pending or self.snapshot)

    def hidden(self, message: Any) -> Any:
        return self.fold.hidden(message, self.secrets)

    def record(self, step: Step) -> None:
        self.pending.append(encode(step))

    def withdraw(self) -> None:
        """Take back the last record, which speaks of something that must not happen unrecorded."""
        self.pending.pop()
        self.distrust()

    def distrust(self) -> None:
        self.suspect.update(self.plan.active)
        self.snapshot = None

    def keep(self, after: int) -> None:
        """Take a snapshot, if there are ``after`` records since the last. No step may be unfinished."""
        steps = self.stored + len(self.pending)
        if steps - self._kept >= after and self.ready:
            self.snapshot, self._kept = snapshots.take(self.fold, steps), steps

    def keep_if_due(self) -> None:
        if self.stored + len(self.pending) - self._kept >= SNAPSHOT_EVERY and (
            time.monotonic() - self._kept_at >= SNAPSHOT_SECONDS
        ):
            self.keep(SNAPSHOT_EVERY)
            self._kept_at = time.monotonic()

    def batch(self) -> Batch:
        return Batch(self.key.id, self.key.user, self.stored, tuple(self.pending), self.plan, self.snapshot)

    def acknowledge(self, batch: Batch, *, won: bool) -> None:
        self.overtaken = not won
        if won:
            self.stored += len(batch.entries)
            del self.pending[: len(batch.entries)]
        if self.snapshot is batch.snapshot:
            self.snapshot = None

    def open(self, at: float) -> None:
        """Begin the session, or bring it under our settings, unless it is there already."""
        if not self.is_open:
            self.fold.plan = self.plan
            key = self.key
            opened = Opened(at=at, session=key.id, user=key.user, policy=self.plan.policy, inferred=key.inferred)
            try:
                self.record(self.fold.apply(opened))
            except Exception:
                self.distrust()
                raise

    def is_current(self, store: Store) -> bool:
        """Whether the store has the session, and no record of it that we lack. Only a record could change its owner."""
        return self.stored > 0 and not self.overtaken and store.steps(self.key.id) == self.stored

    def refresh(self, store: Store) -> None:
        """Catch up with the store. Blocks; nothing else may use the session meanwhile.

        Raises:
            SessionError: under enforce, if the session is another user's.
            StoreError: with no record lost.
        """
        owner, steps = (None, self.stored) if self.is_current(store) else store.standing(self.key.id)
        if owner not in (None, self.key.user):
            if self.plan.essential and not self.pending:
                raise taken(self.key.id)
            # What was observed must not be lost, and must not land in the other user's session either.
            # The chain covers an id for good, so it must not hold the name of a person who may ask to be erased.
            apart = self.secrets.keyed(digest(self.key.id, self.key.user))[:16]
            self.key, self.stored = self.key._replace(id=f"{self.key.id}~{apart}"), 0
            self.distrust()
            return self.refresh(store)
        if self.suspect or (steps != self.stored and (self.pending or not self.stored)):
            self._rebuild(store, steps)
        elif steps != self.stored:
            self.distrust()
            self._follow(store, steps)
        self.suspect.clear()
        self.overtaken = False
        self.secrets.recall(self.fold.history.secrets)

    def _load(self, store: Store, steps: int) -> None:
        snapshot = store.snapshot(self.key.id) if steps >= SNAPSHOT_ON_LEAVING else None
        if snapshot and (fold := snapshots.restore(snapshot, store.plan(snapshot.policy))):
            self.fold, self.stored, self._kept, fold.forgiving = fold, snapshot.steps, snapshot.steps, True
        self._follow(store, steps)

    def _follow(self, store: Store, steps: int) -> None:
        """Fold the stored records that are new to us. There must be ``steps`` in all, or more by now."""
        rows = store.session_rows(self.key.id, self.stored)
        last = self.stored + len(rows)
        if last < steps or [row.step for row in rows] != list(range(self.stored, last)):
            raise StoreDamaged(f"{store.name}: session {self.key.id!r} lacks records; run `turnkeel verify` on it")
        kept = since_pruning(rows)
        if len(kept) < len(rows):
            self.fold, self._kept = Fold(self.plan, forgiving=True), last - len(kept)
        for row in kept:
            recorded = read_row(store.name, row, events=False)
            if isinstance(recorded.message, Opened):
                self.fold.plan = store.plan(recorded.message.policy)
            self.fold.repeat(recorded, keep_outcome=True)
        self.stored = last

    def _rebuild(self, store: Store, steps: int) -> None:
        fresh = SessionLog(self.key, self.plan, self.secrets)
        fresh._load(store, steps)
        if self.pending:
            fresh._redo(self.pending, store.session_rows(self.key.id, self.stored, fresh.stored))
        self.fold, self.stored, self.pending, self._kept = fresh.fold, fresh.stored, fresh.pending, fresh._kept
        self.snapshot = None

    def _redo(self, ours: Sequence[Entry], theirs: Sequence[Row]) -> None:
        """Fold ``ours`` on top of ``theirs``, which reached the store first."""
        # A write whose acknowledgement was lost is in the store after all.
        landed = 0
        while landed < min(len(theirs), len(ours)) and theirs[landed].body == ours[landed].body:
            landed += 1
        ours, theirs = ours[landed:], theirs[landed:]
        # What a person said before they were erased must not come back from memory.
        for erasure in [json.loads(row.body) for row in theirs if row.kind == PRUNED]:
            ours = [entry for entry in ours if not erasure.get("erased") or entry.at > erasure["at"]]
        theirs = since_pruning(theirs)
        # Two observing replicas may both have read one message from the resent history.
        marks = set() if self.plan.essential else {_mark(decode(r.kind, r.body, events=False)) for r in theirs}
        repeated = 0
        for entry in ours:
            recorded = decode(entry.kind, entry.body, events=False)
            self.open(entry.at)
            if isinstance(recorded.message, Proposed) and repeated:
                repeated -= 1
            elif _mark(recorded) and _mark(recorded) in marks:
                repeated = recorded.message.calls if isinstance(recorded.message, AgentSaid) else 0
            elif not isinstance(recorded.message, Opened):
                # Their records may tell of a secret that ours did not know.
                if self.fold.history.secrets:
                    recorded.message = self.hidden(recorded.message)
                self.record(self.fold.repeat(recorded, keep_outcome=True))
        said = stored_name(UserSaid)
        if self.plan.essential and any(r.kind == said for r in theirs) and any(e.kind == said for e in ours):
            gap = Gap(at=ours[-1].at, reason="two processes heard the user, in an unknown order", dropped=1)
            self.record(self.fold.apply(gap))


def _mark(step: Step) -> str:
    return getattr(step.message, "mark", "")


def write_out(store: Store, sessions: Iterable[SessionLog], attempts: int = 5) -> None:
    """Store all that ``sessions`` hold, with no event loop.

    Raises:
        StoreError: if the store is away, or other processes keep getting there first.
    """
    waiting = list(sessions)
    for _ in range(attempts):
        for session in waiting:
            if session.overtaken and session.pending:
                session.refresh(store)
        waiting = [session for session in waiting if session.unwritten]
        if not waiting:
            return
        batches = [session.batch() for session in waiting]
        lost = store.append(batches)
        for position, session in enumerate(waiting):
            session.acknowledge(batches[position], won=position not in lost)
    if any(session.pending for session in waiting):
        raise StoreError(f"{store.name}: other processes kept writing to the same sessions")
