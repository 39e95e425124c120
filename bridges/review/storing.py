"""``audit --store``: audited conversations as sessions of a journal."""

from itertools import chain, count

from attrs import Factory, define, evolve

from turnkeel.runtime.errors import StoreError
from turnkeel.runtime.journal.records import Entry, encode
from turnkeel.runtime.journal.sql import storable
from turnkeel.runtime.journal.store import Batch, Store
from turnkeel.runtime.turn.loop import Step
from turnkeel.runtime.turn.plan import Plan

_ENTRIES_PER_COMMIT = 2000


def entry_of(step: Step) -> Entry:
    """What is past must not open a request, leave a belief or draw on a backstop in a store that is also live."""
    return evolve(encode(step), indexed=())


@define
class AuditJournal:
    """Gives each conversation a session of its own in a store, and appends them in groups."""

    store: Store
    plan: Plan
    _unwritten: set[str] = Factory(set)
    _batches: list[Batch] = Factory(list)
    _entries: int = 0

    def name(self, id: str, place: int) -> str:
        """``id`` if it is free, or else with the conversation's place in the input."""
        names = map(storable, chain([id, f"{id}~{place}"], (f"{id}~{place}.{copy}" for copy in count(2))))
        name = next(name for name in names if name and name not in self._unwritten and not self.store.steps(name))
        self._unwritten.add(name)
        return name

    def add(self, session: str, user: str, entries: list[Entry]) -> None:
        self._batches.append(Batch(session, user, 0, entries, self.plan))
        self._entries += len(entries)
        if self._entries >= _ENTRIES_PER_COMMIT:
            self.flush()

    def flush(self) -> None:
        batches, self._batches, self._entries = self._batches, [], 0
        if batches and (lost := self.store.append(batches)):
            problem = f"another process took the session {batches[min(lost)].session!r} during the audit"
            raise StoreError(f"{self.store.name}: {problem}; audit into one store from one process at a time")
        self._unwritten.difference_update(batch.session for batch in batches)
